"""The stable-baselines3 environment and callback. Importing this module loads torch."""

from itertools import repeat
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from congestion_env.checks import InputError
from congestion_env.envs.config import RENDER_MODES, refuse_settings
from congestion_env.envs.slots import Slots, rows_of
from congestion_env.envs.vector_game import VectorGame
from congestion_env.envs.views import View
from congestion_env.garbage import uncollected


class SlotEnv(View, VecEnv):
    """A slot for each steered agent of each copy, copy by copy.

    The step that reaches the time limit resets too. It marks the limit in every slot's info, so
    that values are bootstrapped, and the first slot of each copy gets that copy's ``metrics``.
    """

    def __init__(self, games: VectorGame) -> None:
        self.games, self.game, self.render_mode = games, games.game, games.render_mode
        self._slots = Slots(games)
        super().__init__(self._slots.size, games.observation_space, self._slots.action_space)
        self.metadata = {"render_modes": RENDER_MODES}
        self._coming: dict[str, Any] = {}

    def reset(self) -> Any:
        """Start every episode. After ``seed(s)``, copy i takes s + i."""
        observations = self._slots.reset(self._seeds[: self.games.copies], self._coming)
        self._reset_seeds()
        self._returns, self._coming = np.zeros(self.num_envs), {}
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        """Keep the actions for `step_wait`."""
        self._actions = actions

    @uncollected
    def step_wait(self) -> VecEnvStepReturn:
        """Play one round in every copy."""
        games = self.games
        observations, rewards, figures = self._slots.step(self._actions)
        self._returns += rewards
        infos: list[dict[str, Any]] = [{} for _ in repeat(None, self.num_envs)]
        if ended := games.ended:
            ends = zip(infos, rows_of(observations), self._returns.tolist(), strict=True)
            for info, last, total in ends:
                info["terminal_observation"], info["TimeLimit.truncated"] = last, True
                info["episode"] = {"r": total, "l": games.max_cycles}
            for info, own in zip(infos[:: games.agents], figures, strict=True):
                info["metrics"] = own
            observations = self.reset()
        return observations, rewards.astype(np.float32), np.full(self.num_envs, ended), infos

    def close(self) -> None:
        """There is nothing to release."""

    def render(self, mode: str | None = None) -> Any:
        """The first copy's last round, as the ``render_mode`` says."""
        return self.games.render()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """An attribute, which all slots share."""
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute for all slots. Of the environment's settings, only those of a `View`."""
        if not hasattr(View, attr_name):
            refuse_settings({attr_name: value}, type(self.games))
        elif len(set(self._get_indices(indices))) < self.num_envs:
            raise InputError(f"{attr_name} can only be set for all slots at once")
        setattr(self, attr_name, value)

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        """Options for the next reset. In a list, the slots of a copy need one "scenario"."""
        listed = options if isinstance(options, list) else [options]
        for each in listed:
            refuse_settings(each, type(self.games))
        if not isinstance(options, list):
            self._coming = dict(options or {})
        elif any(each and "scenario" in each for each in options):
            given = [(each or {}).get("scenario", ...) for each in options]
            agents = self.games.agents
            own = given[::agents]
            shared = [own[slot // agents % len(own)] for slot in range(self.num_envs)]
            if ... in own or given != shared:
                raise InputError("give one dict, or a scenario for each slot that its copy shares")
            self._coming = {"scenario": own}

    def action_masks(self) -> NDArray[np.bool_]:
        """Which routes each slot has, [slot, route], for maskable algorithms."""
        return self._slots.action_masks()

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
