import numpy as np
import pytest

import congestion_env as ce
from congestion_env.learning.plugins import load_policy
from learners import A2C, DQN, MAPPO, PPO, TrainedPolicy

sb3 = pytest.importorskip("stable_baselines3")


@pytest.mark.parametrize(
    ("track", "trainer", "steps"),
    [
        ("fleet", A2C(), 700),
        ("rush_hour", DQN(), 700),
        ("unseen", MAPPO(), 7000),
        ("planner", PPO(), 3000),
    ],
)
def test_a_baseline_trains_on_the_whole_rollouts_that_fit_the_budget(track, trainer, steps):
    task = ce.training_task(track, steps=steps)
    trainer.train_on(task)
    assert 0 < task.left < steps / 2


def test_a_policy_for_the_junctions_track_is_saved_with_its_need_of_advice(tmp_path):
    task = ce.training_task("junctions", steps=30_000)
    PPO().train_on(task).save(tmp_path)
    policy, env = load_policy(tmp_path), task.env()
    observations, random = env.reset()[0], np.random.default_rng(0)
    with pytest.raises(ce.InputError, match="needs advice"):
        policy.act(observations, random)
    actions = policy.act(observations, random, env.reference("current_queues"))
    assert np.take_along_axis(env.action_masks(), actions[..., None], axis=2).all()


def test_a_users_model_is_counted_and_becomes_a_policy():
    task = ce.training_task("rush_hour", steps=1000)
    env = task.sb3_env()
    model = sb3.A2C("MlpPolicy", env, n_steps=5).learn(900)
    assert task.left == 100
    assert isinstance(TrainedPolicy.from_sb3(model, env), TrainedPolicy)
    with pytest.raises(ce.InputError, match="is spent"):
        model.learn(100)


@pytest.mark.parametrize(
    ("track", "trainer", "message"),
    [
        ("planner", MAPPO(), "use ppo"),
        ("unseen", PPO(), "cannot be one policy"),
        ("planner", PPO(seed=3), "sets the seed and the steps"),
        ("planner", PPO(), "less than one rollout"),
        ("junctions", PPO(), "less than a rollout"),
    ],
)
def test_a_baseline_that_does_not_fit_the_task_says_why(track, trainer, message):
    with pytest.raises(ce.InputError, match=message):
        trainer.train_on(ce.training_task(track, steps=100))
