import itertools

import numpy as np
import pandas as pd
import pytest

import congestion_env as ce
from learners import Hedge, MirrorDescent

WRAPPERS = (ce.RegretWrapper, ce.PriceOfAnarchyWrapper, ce.InstabilityWrapper)


@pytest.mark.parametrize(
    ("settings", "learner", "feedback"),
    [
        ({"source": "two_links", "b": 0.7, "demand": 15}, Hedge(1.0), "full"),
        ({"source": "two_links", "b": 0.7, "demand": 20}, Hedge(1.0), "full"),
        ({"source": "grid", "populations": 2}, Hedge(2.0), "full"),
        ({"source": "grid"}, MirrorDescent(geometry="euclidean", sampled=True), "full"),
        ({"source": "grid", "players": 300}, Hedge(), "full"),
        ({"source": "braess", "players": 700}, Hedge(5.0), "observed"),
    ],
)
def test_a_wrapped_environment_and_simulate_agree_bit_for_bit(settings, learner, feedback):
    game = ce.load_game(**settings)
    run = ce.simulate(game, learner, 280, burn_in=20, seed=3, feedback=feedback)
    env = ce.with_metrics(ce.parallel_env(game, 300, feedback=feedback), burn_in=20)
    ce.play(env, learner, seed=3)
    for key, value in env.log.summary.items():
        expected = run.summary[key]
        # Flows alone cannot show chaos, nor that a population's learner draws lots.
        if key == "verdict" and not game.atomic and expected in ("chaotic", "fluctuating"):
            expected = "oscillating"
        assert np.array_equal(value, expected), key
    assert env.log.steps["social_cost"].equals(run.history["social_cost"])
    shared = ["round", "regret", "cost_ratio", "round_cost_ratio"]
    pd.testing.assert_frame_equal(env.log.steps[shared], run.history[shared], rtol=1e-14)
    assert np.array_equal(env.log.agents["regret"], run.agent_regrets)


def test_the_order_of_stacking_changes_nothing():
    logs = []
    for order in itertools.permutations(WRAPPERS):
        env = ce.parallel_env("braess", 10, players=12)
        for wrapper in order:
            env = wrapper(env, agent_steps=True)
        ce.play(env, Hedge(1.0))
        logs.append(env.log)
    for log, name in itertools.product(logs[1:], ("steps", "episodes", "agents", "agent_steps")):
        pd.testing.assert_frame_equal(getattr(log, name), getattr(logs[0], name))
    assert logs[0].agent_steps.shape[0] == 10 * 12


def test_each_episode_starts_afresh_and_an_unfinished_one_is_kept():
    env = ce.with_metrics(ce.parallel_env("pigou", 10), every=2)
    for split, rounds in [([1, 0], 10), ([1, 1], 3), ([0, 1], 4)]:
        env.reset()
        for _ in range(rounds):
            env.step({"driver_0": split})
    episodes = env.log.episodes
    assert episodes["rounds"].tolist() == [10, 3, 4]
    assert episodes["cost_ratio"].tolist() == pytest.approx([4 / 3, 1, 4 / 3])
    assert episodes["regret"].tolist() == pytest.approx([0, 0.25, 1])
    assert env.log.steps["round"].tolist() == [1, 3, 5, 7, 9, 1, 1, 3]


@pytest.mark.parametrize(("format", "read"), [("csv", pd.read_csv), ("parquet", pd.read_parquet)])
def test_a_saved_log_reads_back_and_is_not_overwritten(tmp_path, format, read):
    env = ce.with_metrics(ce.parallel_env("braess", 5, players=3))
    ce.play(env, Hedge(1.0))
    for path in env.log.save(tmp_path, format):
        pd.testing.assert_frame_equal(read(path), getattr(env.log, path.stem))
    with pytest.raises(ce.InputError, match="already exists"):
        env.log.save(tmp_path, format)


def test_a_learner_that_needs_more_feedback_than_the_environment_gives_is_refused():
    with pytest.raises(ce.InputError, match="gives bandit feedback"):
        ce.Policy(ce.parallel_env("braess", players=2, feedback="bandit"), Hedge())
