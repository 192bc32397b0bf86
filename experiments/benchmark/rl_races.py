"""The batched environments beside the usual ways to step many agents."""

import importlib
from typing import Any

import numpy as np

import congestion_env as ce
from experiments.benchmark.ratios import Race
from experiments.benchmark.timing import Job

_PLAYERS, _STEPS = 4200, 20
OBSERVED = ("action", "cost", "costs")


def _stepper(env: Any) -> Job:
    env.reset()
    actions = np.random.default_rng(0).integers(3, size=_PLAYERS)

    def job() -> None:
        for _ in range(_STEPS):
            env.step(actions)

    return job


def batch_stepper(game: ce.Game, copies: int, steps: int, **options: Any) -> Job:
    """A job that plays an episode of `batch_env` on fixed random actions."""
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
            env.step(actions)

    return job


def _batch(game: ce.Game, copies: int, target: float) -> Race:
    """The peer's observation and reward, over an episode. Only ours counts its reset."""
    jax_env, lone = importlib.import_module("jax_env"), ce.batch_env(game)
    if game.name == "braess":
        step = jax_env.braess(game.agents)
    else:
        level, *_, fourth = game.costs.table.quartic.astype(np.float32)
        roads = lone.incidence, game.agent_pairs, game.cohorts.weight
        step = jax_env.stepper(*roads, lambda load: level + fourth * load**4)
    actions = np.random.default_rng(0).integers(
        lone.routes, size=(copies, game.agents), dtype=np.int32
    )
    steps = 10_000_000 // actions.size
    ours = batch_stepper(game, copies, steps, observe=OBSERVED, metrics=())
    return Race(
        "agent-steps",
        actions.size * steps,
        ours,
        "JAX",
        lambda: [step(actions) and None for _ in range(steps)],
        target,
    )


def batch_of_small_games() -> Race:
    """`batch_env.step`: 4,096 copies of 8 players on Braess."""
    return _batch(ce.load_game("braess", players=8), 4096, 2)


def batch_of_middling_games() -> Race:
    """`batch_env.step`: 1,024 copies of 64 players on Braess."""
    return _batch(ce.load_game("braess", players=64), 1024, 2)


def batch_of_crowds() -> Race:
    """`batch_env.step`: 16 copies of 4,200 players on Braess."""
    return _batch(ce.load_game("braess", players=4200), 16, 2)


def batch_of_cities() -> Race:
    """`batch_env.step`: 128 copies of 3,606 players on Sioux Falls, 4 routes a pair."""
    return _batch(ce.load_game("SiouxFalls", players=3606, routes=4), 128, 3)


def sb3_step() -> Race:
    """stable-baselines3 `VecEnv.step`: 4,200 agents on Braess."""
    import supersuit

    game = ce.load_game("braess", players=_PLAYERS)
    slots = supersuit.pettingzoo_env_to_vec_env_v1(ce.parallel_env(game, 10**9))
    theirs = supersuit.concat_vec_envs_v1(slots, 1, base_class="stable_baselines3")
    ours = ce.sb3_vec_env(game, max_cycles=10**9)
    return Race("agent-steps", _PLAYERS * _STEPS, _stepper(ours), "SuperSuit", _stepper(theirs), 30)
