import itertools
import pickle
import random
import threading

import numpy as np
import pytest
import torch

import congestion_env as ce
from learners import A2C, DQN, MAPPO, PPO, Hedge, TrainedPlanner

LINKS = ce.load_game("two_links", b=0.7, players=100)


def first_share(game, learner):
    return ce.simulate(game, learner, 300).summary["mean_link_flows"][0]


@pytest.mark.parametrize("kind", [PPO, A2C, DQN])
def test_players_learn_the_interior_equilibrium(kind):
    assert first_share(LINKS, kind(steps=80_000)) == pytest.approx(0.7, abs=0.03)


@pytest.mark.parametrize(("kind", "k"), [(PPO, 2), (A2C, 4)])
def test_populations_learn_the_splittable_equilibrium_of_pigou(kind, k):
    game = ce.load_game("pigou", populations=k)
    assert first_share(game, kind(steps=80_000)) == pytest.approx(k / (k + 1), abs=0.04)


@pytest.mark.parametrize("kind", [PPO, DQN])
def test_independent_players_who_see_nothing_learn_to_take_different_links(kind):
    # No shared policy could: its best is a fair coin, whose cost ratio is 3/2.
    learner = kind(steps=40_000, shared=False, observe=["mask"])
    run = ce.simulate(ce.load_game("two_links", players=2), learner, 200)
    assert run.summary["cost_ratio"] < 1.1


def test_a_planner_calms_hedge_and_is_saved(tmp_path):
    game, hedge = ce.load_game("two_links", b=0.7, demand=20), Hedge(1.0)
    planner = PPO().train_planner(game, hedge)
    summary = planner.evaluate(game, hedge, seed=99)
    assert summary["cost_ratio"] < 1.1
    assert summary.keys() >= ce.simulate(game, hedge, 10).summary.keys()
    planner.save(tmp_path)
    np.testing.assert_equal(TrainedPlanner.load(tmp_path).evaluate(game, hedge, seed=99), summary)
    with pytest.raises(ce.InputError, match="holds a planner"):
        ce.load_learner(str(tmp_path))


@pytest.mark.parametrize(
    ("kind", "options"),
    [*itertools.product([PPO, DQN], [{}, {"shared": False}]), (MAPPO, {"max_cycles": 3})],
)
def test_training_depends_on_its_seed_alone_and_leaves_global_state_as_it_was(kind, options):
    def state():
        generators = random.getstate(), np.random.get_state(), torch.get_rng_state().tolist()  # noqa: NPY002
        return pickle.dumps((generators, torch.get_num_threads()))

    def weights(seed):
        random.random(), np.random.random(), torch.rand(1)  # noqa: NPY002
        before, game = state(), ce.load_game("braess", players=2)
        policy = kind(steps=1000, seed=seed, **options).train(game, noise=0.1)
        assert state() == before
        return policy.network.layers[-1]

    assert np.array_equal(weights(2**40), weights(2**40))
    assert not np.array_equal(weights(2**40), weights(1))


def test_a_failure_in_one_independent_model_stops_them_all():
    def fail(steps):
        if steps > 500:
            raise KeyboardInterrupt

    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        A2C(steps=10**9, shared=False).train(ce.load_game("braess", players=3), progress=fail)
    assert threading.active_count() == threads


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: PPO(steps=0), "steps must be"),
        (lambda: PPO(seed=-1), "seed must be"),
        (lambda: PPO(gamma=1), "below 1"),
        (lambda: A2C(learning_rate=float("nan")), "learning_rate must be"),
        (lambda: PPO(feedback="ful"), "Did you mean 'full'"),
        (lambda: PPO(shared=False).tuned(LINKS), "over the limit of 32"),
        (lambda: PPO(observe=["costs"]).tuned(LINKS), "own cost alone"),
        (lambda: PPO(feedback="full", observe=["loads"]).tuned(LINKS), "never loads"),
        (lambda: DQN().tuned(ce.load_game("pigou")), "give the game players"),
    ],
)
def test_bad_use_is_refused_with_its_cause(make, cause):
    with pytest.raises(ce.InputError, match=cause):
        make()
