"""A proven lower limit on a day's social cost, from a linear programme over time.

Charge λ(t) ≥ 0 for leaving a link at time t, and let drivers wait wherever they like but never
queue. A link lets out at most its capacity c, so every real day costs at least

    Σ demand × (the least that a driver can pay, charges included) - Σ c·∫λ.

The programme finds the best such charges among those that run straight between fixed times. Its
other unknowns are W(t) for each stream: the least arrival time + penalty + charges of a driver who
could leave its link at t. A coarse grid weakens the limit, but never makes it wrong.
"""

from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Floats, Ints
from congestion_env.games.day import Day, Roads
from congestion_env.games.route_list import RouteList, route_pairs
from congestion_env.queues.streams import streams_of

# The steps of the departures, which may be up to four times as many, and of the time after them.
_STEPS, _TAIL = 96, 48


class Limit(NamedTuple):
    """The programme's answer."""

    cost: float
    flows: Floats  # on each row of departures, such as [route × slot]; they may not attain it
    rise: float  # how far the charges climb from 0, summed over the links


class Programme:
    """That for some routes, with times in units of the day's span, from its start.

    Attributes:
        size: Its number of unknowns.
    """

    def __init__(self, routes: RouteList, roads: Roads, demand: Floats, day: Day) -> None:
        self._day, self._span, self._total = day, day.end - day.start, float(demand.sum())
        self._shares, self._pairs = demand / self._total, route_pairs(routes)
        self._free = roads.free_time / self._span
        with np.errstate(over="ignore"):  # such a link never queues
            self._capacity = roads.capacity * self._span / self._total
        self._streams = streams = streams_of(routes, self._free.size)
        self._link = np.repeat(np.arange(self._free.size), np.diff(streams.first))
        self._grids = self._times(routes)  # [link, point]
        self._points = self._grids.shape[1]
        # The unknowns: W for each stream, λ for each link, and what each pair pays.
        self._charges = self._link.size * self._points
        self._paid = self._charges + self._grids.size
        self.size = self._paid + demand.size

    def solve(self, any_time: bool = False) -> Limit | None:
        """The limit if drivers leave evenly through their slots, or else at ``any_time``."""
        from scipy import sparse
        from scipy.optimize import linprog

        routes = range(self._pairs.size)
        leaving = [self._leaving(route, any_time) for route in routes]
        rows = [*leaving, *(each for s in range(self._link.size) for each in self._going_on(s))]
        widths = np.diff(self._grids, axis=1)
        areas = (np.pad(widths, ((0, 0), (0, 1))) + np.pad(widths, ((0, 0), (1, 0)))) / 2
        limited = np.isfinite(self._capacity)
        spent = areas * np.where(limited, self._capacity, 0.0)[:, None]
        charged = limited[:, None] & (np.arange(self._points) < self._points - 1)
        bounds: Any = np.tile([-np.inf, np.inf], (self.size, 1))
        bounds[self._charges : self._paid, 0] = 0
        bounds[self._charges + np.flatnonzero(~charged), 1] = 0
        found: Any = linprog(
            np.r_[np.zeros(self._charges), spent.ravel(), -self._shares],
            sparse.vstack([matrix for matrix, _ in rows]),
            np.concatenate([most for _, most in rows]),
            bounds=bounds,
            method="highs-ipm",
        )
        if found.status:
            return None
        flows = -found.ineqlin.marginals[: sum(most.size for _, most in leaving)]
        charges = found.x[self._charges : self._paid].reshape(self._grids.shape)
        rise = np.diff(charges, axis=1, prepend=0).clip(0).sum() * self._span
        return Limit(-found.fun * self._span * self._total, flows.clip(0) * self._total, rise)

    def _times(self, routes: RouteList) -> Floats:
        """Each link's, from the first at which anyone can leave it until all surely could have."""
        steps = np.cumsum(self._free[routes.links])
        ends = steps - np.r_[0, steps][routes.first_link[:-1]].repeat(np.diff(routes.first_link))
        earliest: Floats = np.full(self._free.size, ends.max())
        np.minimum.at(earliest, routes.links, ends)
        reach = 1.05 + ends.max() + 1 / self._capacity[routes.links].min()
        leaving = min(self._day.slots * -(-_STEPS // self._day.slots), 4 * _STEPS)
        offsets: Floats = np.r_[
            np.linspace(0, 1, leaving + 1), 1 + np.geomspace(1 / leaving, reach, _TAIL)
        ]
        return earliest[:, None] + offsets

    def _going_on(self, stream: int) -> list[tuple[Any, Floats]]:
        """W(t) ≤ λ(t) + the rest of the trip, wherever either side bends; and W never falls."""
        link, onward = self._link[stream], int(self._streams.onward[stream])
        own = self._grids[link]
        if onward < self._link.size:
            following = self._link[onward]
            times = self._with(own, self._grids[following] - self._free[following])
            rest, most = self._value(onward, times + self._free[following]), np.zeros(times.size)
        else:
            due = (self._day.punctuality.arrive_by - self._day.start) / self._span
            times = np.union1d(own, max(due, own[0]))
            start = self._day.start
            rest, most = 0, self._day.costs(start, start + times * self._span) / self._span
        charge = self._between(self._charges + link * self._points, own, times)
        values = self._value(stream, own)
        return [
            (self._value(stream, times) - charge - rest, most),
            (values[:-1] - values[1:], np.zeros(own.size - 1)),
        ]

    def _leaving(self, route: int, any_time: bool) -> tuple[Any, Floats]:
        """A pair pays no more than W(departure + free time) - departure, or its mean in a slot."""
        from scipy import sparse

        stream, slots = self._streams.of_route[route], self._day.slots
        free = self._free[self._link[stream]]
        times = self._with(np.linspace(0, 1, slots + 1), self._grids[self._link[stream]] - free)
        values = self._value(stream, times + free)
        if not any_time:
            slot = ((times[1:] + times[:-1]) / 2 * slots).astype(np.int64).clip(0, slots - 1)
            halves = sparse.csr_array((np.diff(times) * slots / 2, (slot, np.arange(slot.size))))
            values, times = halves @ (values[1:] + values[:-1]), (np.arange(slots) + 0.5) / slots
        paid = np.full(times.size, self._paid + self._pairs[route])
        return self._rows(paid[:, None], np.ones((times.size, 1))) - values, -times

    @staticmethod
    def _with(own: Floats, others: Floats) -> Floats:
        """``own`` times, and the ``others`` that lie apart between them."""
        later = own.searchsorted(others).clip(1, own.size - 1)
        apart = np.minimum(others - own[later - 1], own[later] - others) > 1e-10
        return np.union1d(own, others[apart])

    def _value(self, stream: int, times: Floats) -> Any:
        return self._between(stream * self._points, self._grids[self._link[stream]], times)

    def _between(self, first: int, grid: Floats, times: Floats) -> Any:
        """Rows that read a curve whose unknowns begin at ``first``. It is level off its grid."""
        before = (grid.searchsorted(times) - 1).clip(0, grid.size - 2)
        part = ((times - grid[before]) / np.diff(grid)[before]).clip(0, 1)
        return self._rows(first + before[:, None] + [0, 1], np.column_stack([1 - part, part]))

    def _rows(self, columns: Ints, values: Floats) -> Any:
        from scipy import sparse

        starts = np.arange(len(columns) + 1) * columns.shape[1]
        return sparse.csr_array(
            (values.ravel(), columns.ravel(), starts), (len(columns), self.size)
        )
