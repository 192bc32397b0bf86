"""What steered drivers are rewarded for."""

from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints, inner
from congestion_env.checks import InputError
from congestion_env.compiled.random import NOISE, bells
from congestion_env.engine.steering import Steering
from congestion_env.engine.system import System


class Round:
    """The true figures of the round just played. Arrays over agents are of the steered ones."""

    def __init__(self, system: System, steering: Steering, steered: Ints) -> None:
        self._system, self._steering, self._steered = system, steering, steered
        self._by_copy, self._traffic = system.loading.by_copy, system.loading.traffic

    @property
    def round(self) -> int:
        """Its number in the episode, from 0."""
        return self._system.round - self._system.first - 1

    @cached_property
    def actions(self) -> Any:
        """The routes taken, [copy, agent]; or the shares played, [copy, agent, route]."""
        agents = self._system.agents
        if agents.route.size:
            return self._steering.by_seat(agents.route)
        return self._system.layout.unpack(agents.shares)[:, self._steered]

    @cached_property
    def costs(self) -> Floats:
        """What each paid per unit of its demand, tolls included, [copy, agent]."""
        return self._steering.paid()

    @cached_property
    def demands(self) -> Floats:
        """Each one's demand, [copy, agent]."""
        return self._steering.by_seat(self._system.agents.weight)

    @cached_property
    def link_loads(self) -> Floats:
        """The load of all agents, [copy, link]."""
        return self._by_copy(self._traffic.loads).copy()

    @cached_property
    def link_costs(self) -> Floats:
        """The links' costs without tolls, [copy, link]."""
        return self._by_copy(self._traffic.real_costs).copy()

    @cached_property
    def tolls(self) -> Floats:
        """The links' tolls, [copy, link]."""
        return self._by_copy(self._traffic.link_costs) - self.link_costs

    @property
    def total_demand(self) -> Floats:
        """The demand of all agents, [copy]."""
        return self._traffic.demand.copy()

    @property
    def social_cost(self) -> Floats:
        """The cost of all drivers, without tolls, [copy]."""
        return self._system.loading.social_costs()


# Each takes a `Round`. "selfish" is the cost in the agent's report.
_REWARDS: dict[str, Callable[[Round], Any]] = {
    "team": lambda played: -inner(played.demands, played.costs) / played.demands.sum(axis=1),
    "social": lambda played: -played.social_cost / played.total_demand,
    "difference": lambda played: -played._steering.added(),
}


def checked_reward(reward: Any) -> Any:
    """A reward's name, or a function of a `Round`."""
    return reward if callable(reward) else checks.one_of("reward", reward, ["selfish", *_REWARDS])


class Rewards:
    """One episode's rewards of any kind but "selfish", over ``scale``, with noise and delay."""

    def __init__(
        self, reward: Any, scale: float, system: System, steering: Steering, steered: Ints
    ) -> None:
        self._reward, self._scale, self._parts = reward, scale, (system, steering, steered)
        self._waiting: deque[Floats] = deque()

    def __call__(self) -> Floats:
        """Those that arrive after the round just played, [copy, agent]."""
        (system, steering, _), shape = self._parts, self._parts[1].owners.shape
        function = self._reward if callable(self._reward) else _REWARDS[self._reward]
        given = checks.floats("a reward", function(Round(*self._parts)))
        if given.shape not in (shape, shape[:1]) or not np.isfinite(given).all():
            raise InputError(
                f"a reward must be finite, for each copy or as [copy, agent] = {shape}, "
                f"not {given!r:.60} with shape {given.shape}"
            )
        rewards = given if given.shape == shape else given[:, None].repeat(shape[1], axis=1)
        if noise := system.config.noise:
            keys = steering.by_seat(system.agents.keys).ravel()
            rewards += noise * bells(keys, system.round - 1, NOISE).reshape(shape)
        self._waiting.append(rewards / self._scale)
        return (
            self._waiting.popleft() if len(self._waiting) > system.config.delay else np.zeros(shape)
        )
