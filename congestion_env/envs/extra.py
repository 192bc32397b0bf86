"""The ways in to stable-baselines3, which is imported only when one of them is called."""

import importlib.util
from typing import TYPE_CHECKING, Any

from congestion_env.checks import InputError
from congestion_env.envs.batch import BatchEnv
from congestion_env.envs.tolls import Tolls
from congestion_env.games.game import Game

if TYPE_CHECKING:
    from congestion_env.envs.sb3 import MetricsCallback, SlotEnv


def require(module: str = "stable_baselines3") -> None:
    """Say what to install if this part of the ``rl`` extra is missing."""
    if importlib.util.find_spec(module) is None:
        raise InputError(f"this needs {module}: pip install 'congestion-env[rl]'")


def sb3_vec_env(game: Game | str = "two_links", others: Any = None, **options: Any) -> "SlotEnv":
    """A `VecEnv` with one slot an agent, for a shared policy, with the options of `BatchEnv`."""
    require()
    from congestion_env.envs.sb3 import SlotEnv

    return SlotEnv(BatchEnv(game, others=others, **options))


def sb3_planner_env(
    game: Game | str = "two_links", learner: Any = None, **options: Any
) -> "SlotEnv":
    """A `VecEnv` with a planner for each copy, with the options of `Tolls`."""
    require()
    from congestion_env.envs.sb3 import SlotEnv

    return SlotEnv(Tolls(game, learner, **options))


def sb3_callback() -> "MetricsCallback":
    """A callback that writes each episode's metrics to the model's log, such as TensorBoard."""
    require()
    from congestion_env.envs.sb3 import MetricsCallback

    return MetricsCallback()
