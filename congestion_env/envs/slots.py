"""Copies of a game as single-agent libraries take them: a slot for each agent of each copy."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from congestion_env.arrays import Bools, Floats
from congestion_env.checks import InputError
from congestion_env.envs.figures import each_copy
from congestion_env.envs.observation import unit_box
from congestion_env.envs.vector_game import Seed, VectorGame, as_actions


class Slots:
    """Arrays are [slot, ...], copy by copy. A continuous action a in [-1, 1] means (a + 1) / 2."""

    def __init__(self, games: VectorGame) -> None:
        self.games, self.size, space = games, games.copies * games.agents, games.action_space
        self.action_space = (
            space if isinstance(space, spaces.Discrete) else unit_box(*space.shape or ())
        )

    def reset(self, seed: Seed = None, options: Any = None) -> Any:
        """Start every episode. Returns the observations."""
        return self._flat(self.games.reset(seed, options)[0])

    def step(self, actions: Any) -> tuple[Any, Floats, list[dict[str, Any]]]:
        """Play a round. Returns observations, rewards and, after the last, each copy's metrics."""
        (games := self.games).check_playing()
        given = as_actions(actions, (self.size,), self.action_space)
        if isinstance(self.action_space, spaces.Box):
            if not -1 <= given.min() <= given.max() <= 1:
                slot = np.argwhere(~(abs(given) <= 1))[0, 0]
                raise InputError(
                    f"the action {given[slot]} of slot {slot} is not in {self.action_space}"
                )
            given = fractions(given)
        shape = games.copies, games.agents, *given.shape[1:]
        observations, rewards, _, _, info = games.step(given.reshape(shape))
        figures = each_copy(info["metrics"], games.copies) if info else []
        return self._flat(observations), rewards.ravel(), figures

    def action_masks(self) -> Bools:
        """Which routes each slot can take, [slot, route]."""
        return self.games.action_masks().reshape(self.size, -1)

    def _flat(self, observations: Any) -> Any:
        if isinstance(observations, dict):
            return {key: self._flat(each) for key, each in observations.items()}
        return observations.reshape(self.size, -1)


def fractions(actions: NDArray[Any]) -> Floats:
    """Continuous actions, taken from [-1, 1] to [0, 1]."""
    return (actions.astype(np.float64, "C") + 1) / 2


def rows_of(observations: Any) -> list[Any]:
    """Each slot's observation."""
    if isinstance(observations, dict):
        return [
            dict(zip(observations, each, strict=True))
            for each in zip(*observations.values(), strict=True)
        ]
    return list(observations)
