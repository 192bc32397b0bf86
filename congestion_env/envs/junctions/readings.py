"""What can be read off the copies of a day: questions, times, costs, queues and pictures."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from congestion_env import checks
from congestion_env.arrays import Bools, Floats, Ints, Singles, inner
from congestion_env.checks import InputError
from congestion_env.compiled.bundle import Bundle
from congestion_env.envs.junctions.conditions import Conditions
from congestion_env.envs.junctions.references import REFERENCES, quickest_exits
from congestion_env.envs.junctions.screen import Screen
from congestion_env.envs.junctions.world import Log, Setup, State, World, by_link, time_of
from congestion_env.games.game import Game
from congestion_env.games.scenario import Scenario
from congestion_env.plots.network import rendered
from congestion_env.queues.drive import DayTraffic, trip_costs


class _ChangingTraffic(DayTraffic):
    """That of a day in which free times change, [phase, link], at the times when phases end."""

    def __init__(self, ends: Floats, free_times: Floats, *day: Any) -> None:
        super().__init__(*day)
        self._ends, self._free_times = ends, free_times

    def link_times(self, times: Any) -> Floats:
        spent = super().link_times(times)
        return spent.clip(min=self._free_times[self._ends.searchsorted(times, "right")])


class Readings:
    """The part of `JunctionBatch` that changes nothing."""

    game: Game
    steered: Ints
    copies: int
    agents: int
    time_scale: float
    render_mode: str | None
    _setup: Setup
    _state: State
    _conditions: Conditions
    _log: Log
    _weights: Floats  # [copy, player]
    _screen: Screen
    _started: bool
    _ended: bool

    @property
    def scenarios(self) -> list[Scenario | None]:
        """Each copy's scenario in this episode."""
        drawn = self._conditions.scenarios
        return drawn * (self.copies // len(drawn))

    @property
    def ended(self) -> bool:
        """Whether every copy's day is over."""
        return self._ended

    @property
    def clock(self) -> Floats:
        """Each copy's time of day."""
        return np.asarray(time_of(self._setup, self._playing().clocks["tick"]))

    @property
    def departures(self) -> Floats:
        """When each agent sets out, [copy, agent]."""
        return self._playing().departures[:, : self.agents].copy()

    @property
    def arrivals(self) -> Floats:
        """When each arrived or, if it was truncated, would; infinite for one still to arrive."""
        return self._playing().arrivals[:, : self.agents].copy()

    def action_masks(self) -> Bools:
        """Which exits each agent may take, [copy, agent, X]."""
        self._playing()
        return self._screen.masks()

    def asked(self) -> tuple[Ints, Ints, Ints]:
        """The copy, the agent and the node of each choice that the coming step takes, in order."""
        state = self._playing()
        own = state.questions[: state.progress[0]["asked"]]
        copy, seat, node = (own[name].astype(np.int64) for name in ("copy", "seat", "node"))
        order = (copy * self.agents + seat).argsort(kind="stable")
        return copy[order], seat[order], node[order]

    def reference(self, policy: str) -> Ints:
        """The actions of the shortest route at "free_flow", or on the "current_queues"."""
        on_queues = checks.one_of("reference policy", policy, REFERENCES) == "current_queues"
        self._playing()
        actions = np.zeros((self.copies, self.agents), np.int64)
        quickest_exits(self._world, on_queues, actions)
        return actions

    def costs(self) -> Floats:
        """What each agent's whole trip cost, tolls included; infinite where its arrival is."""
        self._playing()
        return self._paid()[:, : self.agents]

    def figures(self) -> dict[str, NDArray[Any]]:
        """By copy and weight, the agents' mean cost and travel time, and the share that arrived.

        Among others, "others_cost" is their mean cost.
        """
        state, paid, weights = self._playing(), self._paid(), self._weights.take(self.steered, 1)
        each, total = (paid, state.arrivals - state.departures, state.terminated), weights.sum(1)
        means = (inner(own[:, : self.agents], weights) / total for own in each)
        found = dict(zip(("mean_cost", "travel_time", "arrived"), means, strict=True))
        if self.agents < self.game.agents:
            rest = np.delete(self._weights, self.steered, axis=1)
            found["others_cost"] = np.average(paid[:, self.agents :], 1, rest)
        return found

    def state(self) -> Singles:
        """The wait on each link, and the time since the day's start, over ``time_scale``."""
        state, free = self._playing(), self._setup.normal
        now, phases = self.clock[:, None], self._conditions.phases
        cleared = state.last_exits - now
        waits = np.maximum(phases.free_time[state.clocks["phase"]], cleared) - free
        return (np.hstack([waits[:, :-1], now - self._setup.start]) / self.time_scale).astype(
            np.float32
        )

    def traffic(self) -> DayTraffic:
        """The first copy's day so far, for every player, as `drive` gives one."""
        state, seats = self._playing(), self._setup.players["seat"]
        departures, tolls, cars = state.departures[0, seats], state.tolls[0, seats], state.cars[0]
        on_last_link = cars["node"] == self._setup.streets.goals[cars["goal"]]
        arrivals = np.where(on_last_link, cars["time"], np.inf)
        record = partial(
            by_link, self._log.passages[0, : self._log.used[0]].copy(), self.game.links
        )
        until, free_times = self._conditions.free_times()
        day = self.game, departures, arrivals, self._weights[0].copy(), record, tolls
        return _ChangingTraffic(time_of(self._setup, until), free_times, *day)

    def render(self) -> Any:
        """The first copy's traffic now, as the ``render_mode`` says."""
        closed = self._conditions.phases.capacity[self._playing().clocks[0]["phase"]] == 0
        traffic, now = self.traffic(), self.clock[0]
        costs = np.where(closed, np.nan, traffic.link_times(now))
        return rendered(
            self.render_mode, self.game, traffic.loads(now), costs, f"{self.game.name} at {now:g}"
        )

    @cached_property
    def _world(self) -> Bundle[World]:
        conditions = self._conditions
        return Bundle(
            World(self._setup, self._state, conditions.phases, conditions.ways, self._log)
        )

    def _playing(self) -> State:
        if not self._started:
            raise InputError("the environment has not started: call reset() first")
        return self._state

    def _paid(self) -> Floats:
        """Each trip's cost, [copy, seat]."""
        return trip_costs(
            self.game, self._state.departures, self._state.arrivals, self._state.tolls
        )
