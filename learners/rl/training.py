"""Running stable-baselines3 on copies of a game."""

import dataclasses
import random
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat
from stable_baselines3.common.vec_env import VecEnv

from congestion_env.checks import InputError
from congestion_env.envs.sb3 import MetricsCallback, SlotEnv
from congestion_env.output import make_folder
from learners.rl.actor_critic import RoundBuffer, RouteActorCritic, scorer_of
from learners.rl.conversion import network_of
from learners.rl.network import Network
from learners.rl.pool import Pool
from learners.rl.recipe import Recipe
from learners.rl.turns import Turns

# In units of reward, in which a typical route costs 1.
_TEMPERATURE = 0.03
_ONE_AT_A_TIME = threading.RLock()


def fit(recipe: Recipe, games: Sequence[Any]) -> Network:
    """Train one model for all the steered agents of the environments, or one for each."""
    scoring = recipe.network == "routes"
    env = Pool(games, recipe.algorithm == "mappo", recipe.gamma > 0) if scoring else SlotEnv(*games)
    turns = None if recipe.shared or games[0].agents == 1 else Turns(env)
    envs: list[VecEnv] = [*turns.seats] if turns else [env]
    # Spread out, so that neighbouring seeds share no episode and an evaluation's seed is fresh.
    seeds = np.random.SeedSequence(recipe.seed).generate_state(len(envs)).tolist()

    def report(*_: Any) -> bool:
        if recipe.progress:
            recipe.progress(min(recipe.steps, models[0].num_timesteps * len(models)))
        return True

    with undisturbed(), closing(logger_in(recipe.tensorboard)) as logger:
        models = [_model(recipe, *each) for each in zip(envs, seeds, strict=True)]
        env.seed(seeds[0])
        jobs = []
        for model in models:
            first = model is models[0]
            model.set_logger(logger if first else Logger(None, []))
            callbacks = [MetricsCallback(), ConvertCallback(report)] * first
            # The callback writes the log, once an episode.
            steps = -(-recipe.steps // len(models))
            if recipe.left:
                steps = _whole_rollouts(model, recipe.steps // len(models))
            jobs.append(partial(model.learn, steps, callbacks, log_interval=None))
        if turns:
            turns.run(jobs)
        else:
            jobs[0]()
    if scoring:
        return scorer_of(models[0].policy)
    network = network_of(models)
    if recipe.algorithm != "dqn":
        return network
    layers = [*network.layers[:-1], network.layers[-1] / _TEMPERATURE]
    return dataclasses.replace(network, layers=layers, head="softmax")


def _whole_rollouts(model: Any, steps: int) -> int:
    """``steps`` rounded down, where the library would round them up."""
    rounds = model.train_freq.frequency if hasattr(model, "train_freq") else model.n_steps
    if steps < (rollout := int(rounds * model.n_envs)):
        raise InputError(f"a budget of {steps:,} steps is less than one rollout of {rollout:,}")
    return steps - steps % rollout


def logger_in(folder: Path | None) -> Logger:
    """One that writes a TensorBoard log there, or nothing."""
    if folder is None:
        return Logger(None, [])
    make_folder(folder)
    return Logger(None, [TensorBoardOutputFormat(str(folder))])


def _model(recipe: Recipe, env: VecEnv, seed: int) -> Any:
    slots, rate = env.num_envs, recipe.learning_rate
    shape: dict[str, Any] = {"net_arch": [] if recipe.network == "table" else [64, 64]}
    if isinstance(env.action_space, spaces.Box):
        shape["log_std_init"] = -1.0  # so that few actions are clipped
    common: dict[str, Any] = {"gamma": recipe.gamma, "seed": seed, "device": "cpu"}
    common |= {"learning_rate": lambda left: rate * max(0, left), "policy_kwargs": shape}
    if recipe.network == "routes":
        common |= {"policy_kwargs": {"gamma": recipe.gamma}, "rollout_buffer_class": RoundBuffer}
        # A policy that loses all its randomness can be trapped in a cycle.
        common |= {"ent_coef": 0.01, "n_epochs": 2}
        quarter = -(-16 // slots)
        return sb3.PPO(
            RouteActorCritic, env, n_steps=4 * quarter, batch_size=quarter * slots, **common
        )
    if recipe.algorithm == "ppo":
        rounds = 4 * -(-512 // slots)
        batch = rounds * slots // 4
        return sb3.PPO("MlpPolicy", env, n_steps=rounds, batch_size=batch, n_epochs=4, **common)
    if recipe.algorithm == "a2c":
        rounds = -(-256 // slots)
        return sb3.A2C("MlpPolicy", env, n_steps=rounds, normalize_advantage=True, **common)
    return _DQN(
        "MlpPolicy",
        env,
        # Older rounds were played against other opponents, and replaying them sets off cycles.
        buffer_size=max(256, 2 * slots),
        batch_size=256,
        train_freq=-(-128 // slots),
        gradient_steps=-(-slots // 128),
        target_update_interval=max(1000, slots),
        exploration_fraction=0.5,
        exploration_final_eps=_TEMPERATURE,
        **common,
    )


class _DQN(sb3.DQN):
    """DQN with Boltzmann exploration, whose temperature is the library's exploration rate.

    Greedy agents who share a network crowd onto one route. The library's ε-greedy rule also
    tosses one coin for all slots, so that they would all explore in the same rounds.
    """

    def predict(self, observation: Any, *_: Any, **__: Any) -> Any:
        with torch.no_grad():
            values = self.q_net(torch.as_tensor(observation))
        chances = torch.softmax(values / max(self.exploration_rate, _TEMPERATURE), dim=1)
        return torch.multinomial(chances, 1)[:, 0].numpy(), None


@contextmanager
def undisturbed() -> Iterator[None]:
    """Lend the global generators to stable-baselines3, and put them back afterwards.

    Networks this small train fastest on one thread, which also keeps their bits the same on any
    number of cores.
    """
    with _ONE_AT_A_TIME, torch.random.fork_rng(devices=[]):
        python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
            random.setstate(python)
            np.random.set_state(numpy)  # noqa: NPY002
