"""Copies of a game, stepped together in arrays. Gymnasium and stable-baselines3 adapt these."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from congestion_env import checks
from congestion_env.arrays import Floats
from congestion_env.checks import InputError
from congestion_env.engine.metrics.meter import checked_metrics
from congestion_env.engine.metrics.plan import NEVER, Plan
from congestion_env.engine.simulation import Simulation
from congestion_env.envs.observation import Singles
from congestion_env.envs.seeds import Seeds
from congestion_env.games.cohorts import MAX_AGENTS
from congestion_env.games.game import Game
from congestion_env.learning.scales import cost_scale

FIGURES = ("regret", "cost_ratio", "nash_gap", "flow_variance", "amplitude")
# These follow a disturbance, and nothing says how an outside policy would react to one.
UNKNOWABLE = ("lyapunov", "verdict")
MAX_COPIES = 100_000


class VectorGame:
    """Games that start and end together. A slot is one steered agent of one copy.

    Args:
        reward_scale: The cost that makes a reward of -1; by default, the mean cost of a route
            under uniform play.
        metrics: Which of `simulate`'s to measure in each episode, in true units.
        burn_in: The rounds at the start of an episode that they leave out.

    Attributes:
        seats: The number of slots in each copy.
        simulation: What plays them.
    """

    seats: int
    observation_space: spaces.Space[Singles]
    action_space: spaces.Space[Any]
    simulation: Simulation

    def __init__(
        self,
        game: Game,
        copies: int,
        max_cycles: int,
        reward_scale: float | None,
        metrics: Iterable[str],
        burn_in: int,
    ) -> None:
        self.game, self.copies = game, checks.count("copies", copies, most=MAX_COPIES)
        checks.count("copies × agents", self.copies * game.agents, most=MAX_AGENTS)
        scale = cost_scale(game) if reward_scale is None else reward_scale
        self.reward_scale = checks.number("reward_scale", scale, positive=True)
        self.metrics = checked_metrics(FIGURES if metrics is None else metrics)
        if unknown := [name for name in UNKNOWABLE if name in self.metrics]:
            raise InputError(f"{unknown[0]} cannot be measured while actions come from outside")
        self.plan = Plan(checks.count("burn_in", burn_in, least=0), NEVER)
        self.max_cycles, self._seeds, self._started = max_cycles, Seeds(self.copies), False

    @property
    def max_cycles(self) -> int:
        """The length of an episode."""
        return self._max_cycles

    @max_cycles.setter
    def max_cycles(self, rounds: int) -> None:
        checks.count(
            "burn_in", self.plan.burn_in, least=0, most=checks.count("max_cycles", rounds) - 1
        )
        self._max_cycles = int(rounds)

    @property
    def masks(self) -> NDArray[np.int8] | None:
        """Which routes each slot has in the coming round, [slot, route]."""
        return None

    @property
    def slots(self) -> int:
        """The number of slots in all."""
        return self.copies * self.seats

    @property
    def ended(self) -> bool:
        """Whether the episodes have reached their time limit."""
        return self._started and self.simulation.round >= self.max_cycles

    def reset(self, seeds: int | Sequence[int | None] | None = None) -> Singles:
        """Start each copy's episode. Returns the observations, [slot, entry]."""
        self.simulation.reset(self._seeds.next(seeds), self.max_cycles)
        self._last, self._started = self._start(), True
        return self._last.copy()

    def step(self, actions: Any) -> tuple[Singles, Floats]:
        """Play a round. Returns observations and rewards. A bad action changes nothing."""
        if not self._started or self.ended:
            raise InputError("no episode is in progress: call reset()")
        self._last, costs = self._play(self._checked(actions), self._last)
        return self._last.copy(), costs / -self.reward_scale

    def figures(self) -> list[dict[str, Any]]:
        """Each copy's metrics over its episode, without those that are undefined."""
        values = {name: self.simulation.meter.values(name) for name in self.metrics}
        return [
            {name: each[copy] for name, each in values.items() if each[copy] is not None}
            for copy in range(self.copies)
        ]

    def _start(self) -> Singles:
        """The first observations."""
        raise NotImplementedError

    def _play(self, actions: NDArray[Any], last: Singles) -> tuple[Singles, Floats]:
        """The next observations, and each slot's cost."""
        raise NotImplementedError

    def _checked(self, actions: Any) -> NDArray[Any]:
        """Routes as [slot], or numbers in [0, 1] as [slot, entry]."""
        space = self.action_space
        if discrete := isinstance(space, spaces.Discrete):
            kinds, low, high = "iu", 0, int(space.n) - 1
        else:
            kinds, low, high = "iuf", -1, 1
        try:
            given = np.asarray(actions)
        except ValueError:
            given = np.empty(0)
        shape = space.shape or ()
        if given.shape != (self.slots, *shape) or given.dtype.kind not in kinds:
            raise InputError(
                f"expected {self.slots} × an action from {space}, "
                f"not {given.dtype} with shape {given.shape}"
            )
        if not low <= given.min() <= given.max() <= high:
            slot = np.argwhere(~((given >= low) & (given <= high)))[0, 0]
            raise InputError(f"the action {given[slot]} of slot {slot} is not in {space}")
        return given.astype(np.int64, "C") if discrete else fractions(given)


def fractions(actions: NDArray[Any]) -> Floats:
    """Continuous actions, taken from [-1, 1] to [0, 1]."""
    return (actions.astype(np.float64, "C") + 1) / 2
