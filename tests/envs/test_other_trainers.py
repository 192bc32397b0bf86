import re
import sys

import numpy as np
import pytest
import torch
from supersuit import concat_vec_envs_v1, frame_skip_v0, pettingzoo_env_to_vec_env_v1

import congestion_env as ce
from experiments.examples import plain_ppo


def test_a_missing_torchrl_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torchrl", None)
    with pytest.raises(ce.InputError, match=re.escape("congestion-env[torchrl]")):
        ce.torchrl_env()


def test_figures_are_undefined_before_a_round():
    env = ce.batch_env("braess", 2, players=4, steered=[0])
    env.reset(seed=0)
    assert np.isnan([env.figures()[name] for name in ("cost_ratio", "steered_cost")]).all()


def test_metrics_come_through_supersuits_pickled_copies():
    measured = ce.with_metrics(ce.parallel_env("pigou", 2, players=2))
    env = concat_vec_envs_v1(pettingzoo_env_to_vec_env_v1(measured), 2)
    env.reset(seed=0)
    first, last = (env.step(np.array([0, 1, 0, 0]))[4] for _ in range(2))
    assert not any("metrics" in info for info in first)
    assert [info["metrics"]["cost_ratio"] for info in last] == pytest.approx([1, 1, 4 / 3, 4 / 3])


@pytest.mark.parametrize("frames", [2, (1, 3)])
def test_frame_skip_loses_no_reward_and_no_metric(frames):
    env = frame_skip_v0(ce.with_metrics(ce.parallel_env("pigou", 5, players=2)), frames)
    env.reset(seed=0)
    total = 0
    while env.agents:
        _, rewards, _, _, infos = env.step(dict.fromkeys(env.agents, 0))
        total += rewards["driver_0"]
    assert (total, infos["driver_0"]["metrics"]["cost_ratio"]) == pytest.approx((-5, 4 / 3))


def test_the_plain_loops_advantages_bootstrap_from_the_last_value():
    settings = plain_ppo.Settings(gamma=0.5, gae_lambda=1.0)
    gains = plain_ppo.advantages(torch.tensor([1.0, 2.0]), torch.tensor([3.0, 5.0, 8.0]), settings)
    assert gains.tolist() == [1 + 2 / 2 + 8 / 4 - 3, 2 + 8 / 2 - 5]


def test_the_plain_loop_finds_pigous_equilibrium():
    costs = plain_ppo.train(plain_ppo.Settings(players=20, rounds=5, episodes=20))
    assert costs[0] < 0.6 and costs[-1] > 0.9
