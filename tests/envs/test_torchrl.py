import pickle

import numpy as np
import pytest

import congestion_env as ce

pytest.importorskip("torchrl")

import torch
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper, RewardSum, TransformedEnv, check_env_specs

ACTION, REWARD = ("agents", "action"), ("next", "agents", "reward")
OPTIONS = {
    "atomic": {"players": 4},
    "non-atomic": {"populations": 2, "noise": 0.1, "metrics": ["period", "mean_link_flows"]},
    "fleet": {"players": 10, "steered": 0.4, "warm_up": 5, "reward": "difference", "burn_in": 1},
    "sampled": {"players": 3, "scenario": lambda rng: ce.Scenario(demand=rng.uniform(1, 2))},
    "closed": {"players": 2, "scenario": ce.Scenario(capacity={2: {4: 0}}), "metrics": ()},
}


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_two_episodes_meet_the_specs_and_equal_those_of_batch_env(options):
    env, games = (f("braess", 3, max_cycles=4, **options) for f in (ce.torchrl_env, ce.batch_env))
    check_env_specs(env)
    env.set_seed(7)
    played = env.rollout(8, break_when_any_done=False)
    for round, step in enumerate(played.unbind(1)):
        if round % 4 == 0:
            seen, _ = games.reset(seed=None if round else 7)
        assert np.array_equal(step["agents", "observation"].numpy(), seen)
        assert np.array_equal(step["agents", "action_mask"].numpy(), games.action_masks())
        seen, rewards, _, _, info = games.step(step[ACTION].numpy())
        assert np.array_equal(step["next", "agents", "observation"].numpy(), seen)
        assert np.array_equal(step[REWARD].numpy()[..., 0], rewards.astype(np.float32))
        assert np.array_equal(step["next", "state"].numpy(), games.state())
        for name, values in info.get("metrics", {}).items():
            np.testing.assert_equal(step["next", "metrics", name].numpy(), values.reshape(3, -1))


def test_a_collector_sees_time_limits_and_the_metrics_of_whole_episodes():
    base = ce.torchrl_env("braess", 2, players=4, max_cycles=3, reward_scale=1)
    env = TransformedEnv(pickle.loads(pickle.dumps(base)), RewardSum())

    def two_a_side(step):
        return step.set(ACTION, torch.tensor([[*outer, *outer]] * 2))

    outer = np.flatnonzero(base.games.incidence[0].sum(axis=1) == 2).tolist()
    sizes = {"frames_per_batch": 8, "total_frames": 16, "trust_policy": True}
    collector = Collector(env, two_a_side, auto_register_policy_transforms=False, **sizes)
    after = torch.cat([batch["next"].clone() for batch in collector], dim=1)
    collector.shutdown()
    last = (torch.arange(8) % 3 == 2).expand(2, 8)
    for flags in (after, after["agents"][..., 0]):
        assert flags["truncated"][..., 0].equal(last) and flags["done"][..., 0].equal(last)
        assert not flags["terminated"].any()
    costs = after["metrics", "mean_cost"][..., 0]
    assert (costs[last] == 1.5).all() and costs[~last].isnan().all()
    assert (after["agents", "episode_reward"][last] == -4.5).all()


def test_a_reset_takes_a_seed_and_a_scenario():
    env = ce.torchrl_env("braess", 2, players=4, noise=1.0)
    closed = {"scenario": [None, ce.Scenario(capacity={0: {4: 0}})]}
    masks = env.reset(options=closed)["agents", "action_mask"]
    assert masks.sum(dim=2).tolist() == [[3] * 4, [2] * 4]
    zeros = torch.zeros(2, 4, dtype=torch.long)
    first, again, next_seed = (
        env.step(env.reset(seed=seed).set(ACTION, zeros))[REWARD] for seed in (1, 1, 2)
    )
    assert first.equal(again) and first[1].equal(next_seed[0]) and not first.equal(next_seed)


def test_what_cannot_be_done_is_refused():
    env = ce.torchrl_env("braess", 2, players=2)
    some = torch.tensor([True, False])
    with pytest.raises(ce.InputError, match="start together"):
        env.reset(env.reset().set("_reset", some[:, None]))
    with pytest.raises(ce.InputError, match="move together"):
        env.step(env.rand_action(env.reset()).set("_step", some))
    with pytest.raises(ce.InputError, match="under the key"):
        env.step(env.reset())
    with pytest.raises(ce.InputError, match="action 3 of agent 0"):
        env.step(env.reset().set(ACTION, torch.full((2, 2), 3)))
    with pytest.raises(ce.InputError, match="dict_observations"):
        ce.torchrl_env(dict_observations=True)


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL", "ignore:The given NumPy array")
@pytest.mark.parametrize(("agents", "in_infos"), [("players", True), ("populations", False)])
def test_torchrls_pettingzoo_wrapper_plays_under_the_metric_wrappers(agents, in_infos):
    plain = ce.parallel_env("braess", 3, observe="cost", **{agents: 2})
    measured = ce.with_metrics(plain, in_infos=in_infos)
    rewards = PettingZooWrapper(measured, seed=0).rollout(3)["next", "driver", "reward"]
    assert measured.log.summary["cost_ratio"] == pytest.approx(-rewards.mean().item() / 1.5)
