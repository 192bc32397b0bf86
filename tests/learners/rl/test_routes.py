"""The network that scores routes: PPO(network="routes") and MAPPO."""

import json
import subprocess
import sys

import numpy as np
import pytest
import stable_baselines3 as sb3
import torch

import congestion_env as ce
from learners import A2C, MAPPO, PPO, Hedge, RoutePolicy
from learners.rl.actor_critic import RouteActorCritic, scorer_of
from learners.rl.pool import Pool

GRIDS = [ce.load_game("grid", rows=4, columns=4, seed=seed, players=100) for seed in range(3)]
PIGOU = ce.load_game("pigou", players=100)


@pytest.fixture(scope="module")
def policy():
    return MAPPO(steps=300_000, max_cycles=20).train(GRIDS)


@pytest.mark.parametrize("players", [None, 1000])
def test_a_policy_from_three_grids_nears_the_equilibrium_of_a_fourth(policy, players):
    game = ce.load_game("grid", rows=4, columns=4, seed=3, players=players)
    cost = ce.equilibrium(game).total_cost / game.total_demand
    regret = ce.simulate(game, policy, 100, burn_in=50, metrics=["regret"]).summary["regret"]
    assert regret / cost < 0.05


def test_a_population_plays_as_many_players_do(policy):
    game, scenario = ce.load_game("braess"), ce.Scenario(capacity={4: {4: 0}, 6: {}})
    population, players = (
        ce.simulate(each, policy, 9, metrics=[], scenario=scenario).link_loads
        for each in (game, game.replace(players=40_000))
    )
    assert population == pytest.approx(players, abs=0.015)


@pytest.mark.parametrize("window", [1, 2])
def test_numpy_gives_the_chances_that_torch_does_on_games_with_unequal_routes(window):
    games = [ce.batch_env(each, observe="routes", window=window) for each in (PIGOU, GRIDS[0])]
    pool = Pool(games, centralised=True, bootstrap=False)
    model = sb3.PPO(RouteActorCritic, pool, policy_kwargs={"gamma": 0}, n_steps=8, seed=0)
    for weights in model.policy.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    learner = RoutePolicy("ppo", scorer_of(model.policy), "full", window)
    parallel = [ce.parallel_env(each.game) for each in games]
    players, seen = [ce.Policy(each, learner, seed=3) for each in parallel], pool.reset()
    for each in parallel:
        each.reset(seed=3)
    for _ in range(4):
        actions = [each.act() for each in players]
        for each, env, own in zip(players, parallel, actions, strict=True):
            each.learn(*env.step(own)[:2])
        last, seen = seen, pool.step(np.array([a for own in actions for a in own.values()]))[0]
    chances = model.policy.get_distribution(model.policy.obs_to_tensor(last)[0]).distribution.probs
    for each, own in zip(games, chances.detach().numpy().reshape(2, 100, -1), strict=True):
        strategies = ce.simulate(each.game, learner, 4, seed=3, metrics=[]).strategies
        assert strategies == pytest.approx(own[:, : each.routes], abs=1e-5)
        assert not own[:, each.routes :].any()


def test_only_mappos_critic_sees_what_happens_on_other_pairs_links():
    game = ce.resource_game(
        [ce.Affine(slope) for slope in (1, 2, 3, 4)], [[{0}, {1}], [{2}, {3}]], players=2
    )

    def first_agents_view(centralised, other):
        pool = Pool([ce.batch_env(game, observe="routes")], centralised, bootstrap=False)
        return {key: each[0].tolist() for key, each in pool.step(np.array([0, other]))[0].items()}

    assert first_agents_view(False, 0) == first_agents_view(False, 1)
    one, other = first_agents_view(True, 0), first_agents_view(True, 1)
    assert one["routes"] == other["routes"]
    assert one["critic"] != other["critic"]


@pytest.mark.parametrize("network", ["routes", "table"])
def test_a_fleet_on_difference_rewards_reaches_the_cost_that_theory_gives_on_pigou(network):
    # A share α ≤ 1/2 that minimises social cost leaves it at 1 - α + α².
    roles = {"others": Hedge(), "steered": 0.4, "warm_up": 300}
    fleet = PPO(network=network, steps=100_000).train(PIGOU, reward="difference", **roles)
    table = fleet.before_and_after(PIGOU, 100, **roles)
    assert table["mean_cost"].tolist() == pytest.approx([1, 0.76], abs=0.02)
    assert table.loc["after", ["steered_cost", "others_cost"]].tolist() == pytest.approx(
        [1, 0.6], abs=0.03
    )


def test_a_reward_that_all_slots_share_still_teaches():
    # A lone player on Pigou's network with demand 1/2 pays 1/2 on the first link, and else 1.
    game = ce.load_game("pigou", players=1, demand=0.5)
    policy = MAPPO(steps=1000).train(game, copies=1, reward="team")
    assert ce.simulate(game, policy, 50).summary["mean_link_flows"][0] > 0.45


def test_before_is_the_others_own_run_with_the_scenario_after_the_warm_up(policy):
    game = ce.load_game("braess", populations=5)
    table = policy.before_and_after(
        game, 7, burn_in=2, steered=[0], warm_up=5, scenario=ce.Scenario(demand={4: 2})
    )
    run = ce.simulate(game, Hedge(), 7, burn_in=7, scenario=ce.Scenario(demand={9: 2}))
    for name in ("regret", "cost_ratio", "nash_gap"):
        assert table.loc["before", name] == pytest.approx(run.summary[name])


def test_a_discounted_policy_learns_the_interior_equilibrium():
    game = ce.load_game("two_links", b=0.7, players=100)
    run = ce.simulate(game, MAPPO(steps=100_000, gamma=0.5, max_cycles=40), 200)
    assert run.summary["mean_link_flows"][0] == pytest.approx(0.7, abs=0.03)


@pytest.mark.parametrize("source", [lambda s: s, lambda s: [None, s], lambda s: lambda _: s])
def test_training_reaches_a_scenarios_last_change_or_is_refused(source):
    scenario, demands = source(ce.Scenario(demand={130: 2})), set()

    def reward(played):
        demands.update(played.total_demand.round(6).tolist())
        return -played.costs

    A2C(steps=6000).train(ce.load_game("pigou"), scenario=scenario, reward=reward)
    assert demands == {1, 2}
    with pytest.raises(ce.InputError, match="changes up to round 130"):
        A2C(steps=1000).train(PIGOU, scenario=scenario)


def test_a_saved_policy_plays_as_before_without_torch(policy, tmp_path):
    policy.save(tmp_path)
    script = f"""
import sys, congestion_env as ce
game = ce.load_game("braess", players=9)
print(ce.simulate(game, ce.load_learner({str(tmp_path)!r}), 5, metrics=[]).strategies.tolist())
assert "torch" not in sys.modules
"""
    printed = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout
    run = ce.simulate(ce.load_game("braess", players=9), policy, 5)
    assert json.loads(printed) == run.strategies.tolist()
    header = json.loads((tmp_path / "policy.json").read_text())
    (tmp_path / "policy.json").write_text(json.dumps(header | {"features": ["open"]}))
    with pytest.raises(ce.InputError, match="it sees"):
        ce.load_learner(str(tmp_path))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: A2C(network="routes"), "network of A2C"),
        (lambda: MAPPO(shared=False), "is shared"),
        (lambda: MAPPO().train(ce.load_game("pigou")), "give the game players"),
        (lambda: MAPPO().train([]), "at least one game"),
        (lambda: MAPPO().train(PIGOU, observe="cost"), "leave that option out"),
        (lambda: PPO().train(GRIDS), "several games"),
        (lambda: PPO(network="routes").train_planner(PIGOU, Hedge()), "takes no routes"),
        (
            lambda: ce.simulate(ce.load_game("pigou"), MAPPO(steps=1, window=2).train(PIGOU)),
            "give the game players",
        ),
    ],
)
def test_bad_use_is_refused_with_its_cause(make, cause):
    with pytest.raises(ce.InputError, match=cause):
        make()
