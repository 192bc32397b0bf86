"""Routes that a change of conditions calls for open then, and no sooner."""

import numpy as np
import pytest

import congestion_env as ce
from learners import EWA, Hedge, LogitResponse, Uniform
from tests.engine.test_run import PlainHedge
from tests.learners.test_every_learner import DEFAULTS

# "auto" lists the first three. At 30 times the demand the fourth is needed, and never the fifth.
LINKS = ce.load_game(
    "parallel_links", slopes=[1] * 5, intercepts=[0, 0.1, 0.2, 3, 90], routes="auto"
)
RUSH = ce.Scenario(demand={40: 30})
GRID = ce.load_game("grid", rows=4, columns=4)
JAM = ce.Scenario(capacity={30: dict.fromkeys(range(0, GRID.links, 5), 0.05)})
SIOUX_FALLS_JAM = {26: 0.1, 31: 0.1}


@pytest.mark.parametrize("learner", DEFAULTS, ids=repr)
@pytest.mark.parametrize("players", [None, 200])
def test_rounds_before_a_change_equal_the_run_without_it(learner, players):
    if learner.atomic_only and not players:
        pytest.skip("it needs players")
    game = GRID.replace(players=players)
    calm, jammed = (ce.simulate(game, learner, 30, seed=2, scenario=each) for each in (None, JAM))
    assert jammed.strategies.shape[1] > calm.strategies.shape[1]
    assert np.array_equal(jammed.link_loads, calm.link_loads)
    assert np.array_equal(jammed.agent_regrets, calm.agent_regrets)


@pytest.mark.parametrize("routes", ["auto", "implicit"])
def test_on_sioux_falls_the_future_does_not_leak_and_play_reaches_the_new_equilibrium(
    public, routes
):
    game = public("SiouxFalls", routes=routes)
    late, early = (ce.Scenario(capacity={round: SIOUX_FALLS_JAM}) for round in (999, 10))
    calm, waiting = (ce.simulate(game, Hedge(), 999, scenario=each) for each in (None, late))
    assert np.array_equal(waiting.link_loads, calm.link_loads)
    summary = ce.simulate(game, Hedge(0.01), 100, burn_in=20_000, scenario=early).summary
    assert summary["nash_gap"] < 1e-4
    assert summary["cost_ratio"] == pytest.approx(summary["price_of_anarchy"], abs=1e-3)


@pytest.mark.parametrize("learner", [Hedge(0.05), EWA(0.05), Uniform()], ids=repr)
def test_under_a_softmax_a_route_that_opens_gets_an_even_share(learner):
    before, after = (ce.simulate(LINKS, learner, n, scenario=RUSH).strategies[0] for n in (40, 41))
    assert (before[3], after[3]) == (0, pytest.approx(1 / 4))


@pytest.mark.parametrize(
    "learner", [each for each in DEFAULTS if each.deterministic and not each.atomic_only], ids=repr
)
def test_every_rule_that_learns_from_route_costs_takes_a_route_up(learner):
    if isinstance(learner, Uniform.__base__):
        pytest.skip("it learns nothing")
    # A small game's default rate would be far too high after so great a change.
    slow = learner.tuned(LINKS.replace(demand=30))
    run = ce.simulate(LINKS, slow, 2000, burn_in=4000, scenario=RUSH)
    # With cost c on each link in use, 4c - 3.3 = 30.
    error = 0.5 if isinstance(learner, LogitResponse) else 0.25  # it rests far short of equilibrium
    assert run.summary["mean_link_flows"][3] == pytest.approx(33.3 / 4 - 3, rel=error)


def test_regret_against_a_route_counts_only_its_open_rounds():
    tolls = np.outer(np.arange(45) >= 40, [9, 9, 9, 0, 0])
    run = ce.simulate(LINKS, Hedge(0.01), 45, scenario=ce.Scenario(tolls=tolls))
    costs = LINKS.costs(run.link_loads) + tolls
    regrets = np.vecdot(run.link_loads, costs)[:, None] - costs
    assert regrets[:, 3].sum() < regrets[:, :3].sum(axis=0).max() < regrets[40:, 3].sum()
    assert run.summary["regret"] == pytest.approx(regrets[40:, 3].sum() / 45)


def test_a_plug_in_never_plays_a_closed_route_and_is_told_the_mean_cost_for_it():
    class Keen(PlainHedge):
        def strategy(self, scores):
            return np.array([[0.0], [0], [0], [1]])

        def update(self, scores, told):
            heard.append((told.shares[:, 0].copy(), told.costs[:, 0].copy()))
            return scores

    heard = []
    ce.simulate(LINKS, Keen(1), 41, scenario=RUSH, metrics=[])
    (shares, costs), (opened, _) = heard[39:]
    assert shares == pytest.approx([1 / 3] * 3 + [0])
    assert costs == pytest.approx(1 / 3 + np.array([0, 0.1, 0.2, 0.1]))
    assert opened.tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("learner", [Hedge(0.05), PlainHedge(0.05)], ids=["built-in", "plug-in"])
@pytest.mark.parametrize("players", [None, 12])
def test_an_environment_masks_a_route_until_it_opens_and_plays_as_simulate_does(learner, players):
    game, key = LINKS.replace(players=players), "action_mask" if players else "route_mask"
    env = ce.with_metrics(ce.parallel_env(game, 50, scenario=RUSH))
    for _ in range(2):
        policy, (seen, infos) = ce.Policy(env, learner, seed=1), env.reset(seed=1)
        for round in range(50):
            assert (
                infos["driver_0"][key].tolist()
                == seen["driver_0"][:4].tolist()
                == [1, 1, 1, round >= 40]
            )
            seen, rewards, *_, infos = env.step(policy.act())
            policy.learn(seen, rewards)
        run = ce.simulate(game, learner, 50, seed=1, scenario=RUSH)
        assert env.log.steps["social_cost"][-50:].tolist() == run.history["social_cost"].tolist()
        assert env.log.summary["regret"] == run.summary["regret"]


def test_a_player_who_names_a_closed_route_wraps_round_to_an_open_one():
    env = ce.parallel_env(LINKS, players=1, scenario=RUSH)
    env.reset(seed=0)
    assert env.step({"driver_0": 3})[0]["driver_0"][4:8].tolist() == [1, 0, 0, 0]
