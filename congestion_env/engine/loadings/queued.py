"""What the loadings of a game with a day share. A choice is a route and a slot."""

from abc import abstractmethod
from collections.abc import Hashable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Bools, Floats, Ints, aligned_zeros, read_only
from congestion_env.checks import InputError
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, inline_view, step_kernel
from congestion_env.compiled.pointers import view
from congestion_env.engine.agents import AgentArrays
from congestion_env.engine.conditions import InForce, empty_link
from congestion_env.engine.loadings.listed import ListedLoading
from congestion_env.engine.loadings.loading import Traffic
from congestion_env.engine.stages import Stage, Step, kernel_step
from congestion_env.engine.timeline import Timeline
from congestion_env.games.day import Day, Roads, roads_of
from congestion_env.queues.choices import Tally, new_tally
from congestion_env.queues.drive import DayTraffic, day_of, driven
from congestion_env.queues.trips import Trips, chain_of

REPLAYS = "the difference reward replays the day for each steered agent: their number × "
# A day has no potential, so play that drifts or slows is not converging above this Nash gap.
_ASTRAY = 0.02


class DayArrays(NamedTuple):
    """The roads and the traffic of the last day."""

    normal_capacity: Floats  # [copy or 1, link]
    free_time: Floats  # [copy, link]
    capacity: Floats  # [copy, link]
    tolls: Floats  # [copy, link]: those that hold all day
    real_costs: Floats  # [link, copy]
    social_cost: Floats  # [copy]
    pattern: Floats  # [slot, link, copy]
    tally: Tally  # working space


class QueuedLoading(ListedLoading):
    """A link's load is all who use it in the day, and its cost is their mean time on it."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        if "expected" in self.models:
            raise InputError(
                "expected feedback is for games without a day, since a queue's expected cost has "
                "no formula; use full"
            )

    @staticmethod
    def nodes(timeline: Timeline) -> int:
        return timeline.game.links * timeline.routes.slots

    @staticmethod
    def offer(timeline: Timeline) -> Hashable:
        return ListedLoading.offer(timeline), timeline.game.day

    @property
    def traffic(self) -> Traffic:
        day = self._arrays
        return super().traffic._replace(real_costs=day.real_costs, social_cost=day.social_cost)

    @property
    def pattern(self) -> Floats:
        return self._arrays.pattern

    def untolling(self) -> list[Step]:
        return []

    def astray(self) -> Bools:
        return self.nash_gaps() > _ASTRAY

    def along_options(self, by_link: Floats) -> Floats:
        routes = self.timeline.routes
        # An error that all slots shared would move nobody.
        return self._packed(self._along_routes(by_link) * np.cos(routes.slot**2)[:, None])

    def last_day(self, copy: int = 0) -> DayTraffic:
        routes, day, arrays = self.timeline.routes, self._day, self._arrays
        choices, offsets, weights = self._last_trips(copy)
        chain, starts = chain_of(routes.flat.first_link, routes.flat.links)
        departures = day.start + (routes.slot[choices] + offsets) * day.slot_length
        roads = Roads(arrays.free_time[copy].copy(), arrays.capacity[copy].copy())
        trips = Trips(chain, starts[choices], departures, weights)
        traffic = driven(self.timeline.game, roads, trips)
        if arrays.tolls[copy].any():
            all_day = routes.route_costs(arrays.tolls[copy])[choices]
            traffic.tolls = read_only(traffic.tolls + all_day)
        return traffic

    @abstractmethod
    def _last_trips(self, copy: int) -> tuple[Ints, Floats, Floats]:
        """Each one's choice in the route set, how far through its slot it left, and its weight."""

    @property
    def _day(self) -> Day:
        return day_of(self.timeline.game)

    @property
    def _any_agents(self) -> AgentArrays:
        """The agents as one type at any number of copies, since these kernels compile slowly."""
        return self.agents._replace(copies=self.layout.copies, agents=self.layout.size)

    @cached_property
    def _arrays(self) -> DayArrays:
        game, copies, day = self.timeline.game, self.layout.copies, self._day
        costs = self.conditions.costs
        capacity = {each: roads_of(game.network, each, day).capacity for each in set(costs)}
        return DayArrays(
            normal_capacity=np.array([capacity[each] for each in costs]),
            free_time=np.zeros((copies, game.links)),
            capacity=np.zeros((copies, game.links)),
            tolls=np.zeros((copies, game.links)),
            real_costs=aligned_zeros(game.links * copies),
            social_cost=np.zeros(copies),
            pattern=aligned_zeros(day.slots * game.links * copies),
            tally=new_tally(game.links, day.slots),
        )

    def _surveying(self) -> Step:
        """The step that reads the conditions in force as queues."""
        return kernel_step(Stage.TRAVEL, _survey, (self.conditions.in_force, self._arrays))


@step_kernel
def _survey(bundle: Bundle[tuple[InForce, DayArrays]], round: int, _: int) -> None:
    conditions, day = bundle.contents
    for copy in range(len(day.capacity)):
        normal = day.normal_capacity[min(copy, len(day.normal_capacity) - 1)]
        for link in range(normal.size):
            day.free_time[copy, link], day.tolls[copy, link], factor = empty_link(
                conditions, link, copy
            )
            day.capacity[copy, link] = normal[link] * factor


@inline_view
def roads_in(day: DayArrays, copy: int) -> Roads:
    """Those of one copy."""
    first, shape = copy * day.tolls.shape[1], (day.tolls.shape[1],)
    return Roads(view(day.free_time, first, shape), view(day.capacity, first, shape))


@inline
def report(day: DayArrays, traffic: Traffic, copy: int) -> None:
    """Make the tally a copy's traffic. A link that nobody used costs its free time."""
    tally, (copies, links) = day.tally, day.tolls.shape
    traffic.social_cost[copy] = tally.social_cost[0]
    for link in range(links):
        entry, load = link * copies + copy, 0.0
        for slot in range(len(tally.loads)):
            day.pattern[slot * links * copies + entry] = tally.loads[slot, link]
            load += tally.loads[slot, link]
        time, toll = day.free_time[copy, link], day.tolls[copy, link]
        if load > 1e-200:
            time, toll = max(tally.time[link] / load, time), max(tally.tolls[link] / load, toll)
        traffic.loads[entry], traffic.real_costs[entry] = load, time
        traffic.link_costs[entry] = time + toll
