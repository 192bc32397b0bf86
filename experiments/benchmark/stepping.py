"""Jobs that step environments on fixed random actions."""

from typing import Any

import numpy as np

import congestion_env as ce
from experiments.benchmark.timing import Job

OBSERVED = ("action", "cost", "costs")


def stepper(env: Any, steps: int, routes: int = 3) -> Job:
    """A job that steps a PettingZoo environment."""
    env.reset(seed=0)
    chosen = np.random.default_rng(0).integers(routes, size=len(env.agents))
    actions = dict(zip(env.agents, chosen.tolist(), strict=True))

    def job() -> None:
        for _ in range(steps):
            env.agents = env.agents or list(actions)  # momaland's episodes last one step
            held = env.step(actions)  # noqa: F841 (as a trainer holds it)

    return job


def vec_stepper(env: Any, steps: int, routes: int = 3) -> Job:
    """A job that steps a stable-baselines3 `VecEnv`."""
    env.reset()
    actions = np.random.default_rng(0).integers(routes, size=env.num_envs)

    def job() -> None:
        for _ in range(steps):
            held = env.step(actions)  # noqa: F841 (as a trainer holds it)

    return job


def batch_stepper(game: ce.Game, copies: int, steps: int, **options: Any) -> Job:
    """A job that plays an episode of `batch_env`."""
    env, random = ce.batch_env(game, copies, max_cycles=steps, **options), np.random.default_rng(0)
    shape = copies, env.agents
    actions = (
        random.integers(env.routes, size=shape)
        if game.atomic
        else random.random((*shape, env.routes))
    )

    def job() -> None:
        env.reset(seed=0)
        for _ in range(steps):
            held = env.step(actions)  # noqa: F841 (as a trainer holds it)

    return job
