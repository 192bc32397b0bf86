"""The stable-baselines3 environment and callback. Importing this module loads torch."""

from itertools import repeat
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from congestion_env.checks import InputError
from congestion_env.envs.config import refuse_settings
from congestion_env.envs.vector_game import VectorGame


class SlotEnv(VecEnv):
    """A slot for each steered agent of each copy, copy by copy.

    The step that reaches the time limit resets too. It marks the limit in every slot's info, so
    that values are bootstrapped, and the first slot of each copy gets that copy's ``metrics``.
    """

    def __init__(self, games: VectorGame) -> None:
        self.games, self.game, self.render_mode = games, games.game, None
        super().__init__(games.slots, games.observation_space, games.action_space)

    def reset(self) -> NDArray[Any]:
        """Start every episode. After ``seed(s)``, copy i takes s + i."""
        observations = self.games.reset(self._seeds[: self.games.copies])
        self._reset_seeds()
        self._returns = np.zeros(self.num_envs)
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        """Keep the actions for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Play one round in every copy."""
        games = self.games
        observations, rewards = games.step(self._actions)
        self._returns += rewards
        infos: list[dict[str, Any]] = [{} for _ in repeat(None, self.num_envs)]
        if ended := games.ended:
            for info, last, total in zip(infos, observations, self._returns.tolist(), strict=True):
                info["terminal_observation"], info["TimeLimit.truncated"] = last, True
                info["episode"] = {"r": total, "l": games.max_cycles}
            for info, figures in zip(infos[:: games.seats], games.figures(), strict=True):
                info["metrics"] = figures
            observations, self._returns = games.reset(), np.zeros(self.num_envs)
        return observations, rewards.astype(np.float32), np.full(self.num_envs, ended), infos

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """An attribute, which all slots share."""
        owner = self.games if attr_name == "max_cycles" else self
        return [getattr(owner, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute for all slots. Of the environment's settings, only ``max_cycles``."""
        if attr_name == "max_cycles":
            self.games.max_cycles = value
        else:
            refuse_settings({attr_name: value}, type(self.games))
            setattr(self, attr_name, value)

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        """Options for the next reset, which may not be settings of the environment."""
        for each in options if isinstance(options, list) else [options]:
            refuse_settings(each, type(self.games))

    def action_masks(self) -> NDArray[np.bool_]:
        """Which routes each slot has, [slot, route], for maskable algorithms."""
        if (masks := self.games.masks) is None:
            raise InputError("a planner has no routes to mask")
        return masks.astype(bool)

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **options: Any
    ) -> list[Any]:
        """A slot is not an environment of its own, so its one method is "action_masks"."""
        if method_name != "action_masks":
            raise AttributeError(f"a slot has no method {method_name}")
        return list(self.action_masks()[list(self._get_indices(indices))])

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: Any = None
    ) -> list[bool]:
        """No slot is."""
        return [False for _ in self._get_indices(indices)]


class MetricsCallback(BaseCallback):
    """Logs the metrics of the episodes that end, as ``congestion/regret`` and so on."""

    def _on_step(self) -> bool:
        ended = np.flatnonzero(self.locals["dones"]).tolist()
        episodes = [m for slot in ended if (m := self.locals["infos"][slot].get("metrics"))]
        for figures in episodes:
            for name, value in figures.items():
                if np.isscalar(value):
                    self.logger.record_mean(f"congestion/{name}", value)  # type: ignore[arg-type]
        if episodes:
            self.logger.dump(self.num_timesteps)
        return True
