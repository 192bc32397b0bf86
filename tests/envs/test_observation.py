import numpy as np
import pytest

import congestion_env as ce
from learners import Hedge

# Uniform play costs (1 + 2 + 4)/3 for one pair and (8 + 16)/2 for the other.
GAME = ce.resource_game([1, 2, 4, 8, 16], [[{0}, {1}, {2}], [{3}, {4}]], players=2)
SCALE = (7 / 3 + 12) / 2
EVERYTHING = ["action", "cost", "costs", "loads", "mask", "pair"]


def squashed(*costs):
    return [cost / (cost + SCALE) for cost in costs]


def test_an_observation_is_frames_newest_first_then_mask_and_pair():
    env = ce.parallel_env(GAME, observe=EVERYTHING, window=2)
    assert env.reset(seed=0)[0]["driver_1"].tolist() == [0] * 20 + [1, 1, 0] + [0, 1]
    env.step({"driver_0": 0, "driver_1": 0})
    observations, rewards, *_ = env.step({"driver_0": 0, "driver_1": 1})
    newest = [0, 1, 0, *squashed(16), *squashed(8, 16, 0), 0, 0.5, 0]
    older = [1, 0, 0, *squashed(8), *squashed(8, 16, 0), 0.5, 0, 0]
    assert observations["driver_1"] == pytest.approx([*newest, *older, 1, 1, 0, 0, 1])
    assert rewards["driver_1"] == -16


@pytest.mark.parametrize("observe", ["routes", "cost", "costs", "pair", EVERYTHING])
def test_every_interface_shows_the_same(observe):
    options = {"observe": observe, "window": 3}
    parallel, slots = (
        ce.parallel_env(GAME, **options),
        ce.sb3_vec_env(GAME, reward_scale=SCALE, **options),
    )
    parallel.reset(seed=0), slots.reset()
    for routes in np.random.default_rng(0).integers(3, size=(5, 2)):
        seen, rewards, *_ = parallel.step(dict(zip(parallel.agents, routes, strict=True)))
        stacked, scaled, *_ = slots.step(routes)
        assert np.array_equal(list(seen.values()), stacked)
        assert scaled * SCALE == pytest.approx(list(rewards.values()))


def test_under_bandit_feedback_the_cost_of_another_route_leaves_no_trace():
    def seen(other):
        env = ce.gym_env(GAME, feedback="bandit", scenario=ce.Scenario(extra_costs={0: {1: other}}))
        env.reset(seed=0)
        return env.step(0)[0]

    assert np.array_equal(seen(0.0), seen(50.0))


def test_observations_stay_in_their_space_under_noise_and_shocks():
    scenario = ce.Scenario(demand={3: 1e6})
    env = ce.gym_env("grid", Hedge(), players=30, noise=1e3, scenario=scenario, window=2)
    env.reset(seed=0)
    assert all(env.step(0)[0] in env.observation_space for _ in range(8))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"observe": "costs", "feedback": "bandit"}, "own cost alone"),
        ({"observe": "loads", "feedback": "semi_bandit"}, "loads need full"),
        ({"observe": "loads", "noise": 0.1}, "without noise"),
        ({"observe": "loads", "delay": 1}, "or delay"),
        ({"observe": ["laods"]}, "Did you mean 'loads'"),
        ({"observe": []}, "at least one"),
        ({"window": 0}, "window must be"),
        ({"window": 10**9}, "over the limit"),
    ],
)
def test_what_the_feedback_hides_cannot_be_asked_for(options, cause):
    with pytest.raises(ce.InputError, match=cause):
        ce.parallel_env(GAME, **options)


def test_learners_refuse_scaled_observations():
    with pytest.raises(ce.InputError, match="default observation"):
        ce.Policy(ce.parallel_env(GAME, window=1), Hedge())
