import json

import numpy as np
import pytest
from click.testing import CliRunner

import congestion_env as ce
from congestion_env.cli import main
from experiments import incidents
from learners import PPO, JunctionPolicy

pytest.importorskip("stable_baselines3")

GAME = incidents.town(8)
OPTIONS = {"scenario": incidents.SCENARIOS, "departures": np.arange(8)}


@pytest.fixture(scope="module")
def policy():
    return PPO(steps=60_000).train_junctions(GAME, **OPTIONS)


def test_under_incidents_ppo_beats_every_fixed_choice_of_routes(policy):
    best = incidents.enumerated(GAME)
    blind = incidents.blind_costs(GAME, best[None])[0]
    routes = [incidents.ROUTES[route] for route in best]
    assert blind[0] == pytest.approx(ce.drive(GAME, routes, np.arange(8)).costs.mean())
    mean, reach = incidents.interval(policy.costs(GAME, 2000, **OPTIONS)["policy"])
    assert mean + reach < blind.mean()


def test_a_saved_policy_plays_another_network_through_pettingzoo(policy, tmp_path):
    policy.save(tmp_path)
    loaded, env = (
        JunctionPolicy.load(tmp_path),
        ce.junction_env("grid", players=30, day=ce.Day(0, 9)),
    )
    (seen, infos), random = env.reset(seed=0), np.random.default_rng(0)
    assert loaded.act(seen, np.random.default_rng(1)) == policy.act(seen, np.random.default_rng(1))
    for _ in range(10):
        actions = loaded.act({agent: seen[agent] for agent in env.agents}, random)
        assert all(infos[agent]["action_mask"][action] for agent, action in actions.items())
        seen, *_, infos = env.step(actions)


def test_a_seed_repeats_a_training():
    one, other = (PPO(steps=1, seed=3).train_junctions(GAME).network for _ in range(2))
    assert all((a == b).all() for a, b in zip(one.layers, other.layers, strict=True))


def test_what_has_no_meaning_at_junctions_is_refused():
    with pytest.raises(ce.InputError, match="takes only"):
        PPO(gamma=0.9).train_junctions(GAME)
    road = ce.network_game([(0, 1, 1)], {(0, 1): 1}, players=1, day=ce.Day(0, 1))
    with pytest.raises(ce.InputError, match="nobody had a choice"):
        PPO().train_junctions(road)


def test_the_command_trains_saves_and_compares(tmp_path):
    words = ["train", "grid:rows=2,columns=2,day={'start': 0, 'end': 2}", "--players", "20"]
    words += ["--junctions", "--steps", "1", "--rounds", "3", "--json", "--out", str(tmp_path)]
    assert "--noise does not go" in CliRunner().invoke(main, [*words, "--noise", "1"]).output
    summary = json.loads(CliRunner().invoke(main, words, catch_exceptions=False).stdout)
    assert summary["policy_cost"] > summary["current_queues_cost"] > 0
    assert JunctionPolicy.load(tmp_path).algorithm == "ppo"
