"""Newton steps that level the costs of each pair's routes."""

from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Bools, Floats, Indices, Ints
from congestion_env.compiled.decorators import inline, kernel
from congestion_env.games.cost_table import CostTable, cost_and_slope
from congestion_env.solvers.wardrop.pool import Pool, total_along

_PASSES = 10
_signed: Any = np.int64  # numba's int() would leave an index unsigned


class Links(NamedTuple):
    """Each link's state, [link]."""

    load: Floats
    cost: Floats
    slope: Floats
    spare: Floats  # working space
    mark: Ints  # working space, zero between uses


class Rivals(NamedTuple):
    """The routes that compete for flow, side by side and without the links that they all share."""

    first_route: Indices  # [contest + 1]
    first_link: Indices  # [route + 1]
    links: Indices
    source: Indices  # [route]: its number in the pool
    flow: Floats  # [route]
    drift: Floats  # [route]: the recent change in its flow
    change: Floats  # working space, [route]
    unsettled: Indices  # working space, [contest]

    @classmethod
    def room_for(cls, pool: Pool) -> "Rivals":
        """Space for all of a pool."""
        first_route, first_link, source, unsettled = np.zeros((4, pool.routes.size + 1), np.uint32)
        flow, drift, change = np.empty((3, pool.routes.size))
        links = np.empty_like(pool.links)
        return cls(first_route, first_link, links, source, flow, drift, change, unsettled)


@inline
def enter_contest(
    pool: Pool, pair: int, dearest: float, rivals: Rivals, at: int, mark: Ints
) -> None:
    """Make contest ``at`` of a pair's routes that are in use or cost less than ``dearest``."""
    begin = stop = _signed(rivals.first_route[at])
    number = pool.newest[pair]
    while number:
        route = pool.routes[number]
        if route.flow > 0 or route.cost < dearest:
            rivals.source[stop], rivals.flow[stop], rivals.drift[stop] = number, route.flow, 0.0
            stop += 1
            for step in range(route.start, route.end):
                mark[pool.links[step]] += 1
        number = route.older
    rivals.first_route[at + 1], end = stop, _signed(rivals.first_link[begin])
    for rival in range(begin, stop):
        route = pool.routes[rivals.source[rival]]
        for step in range(route.start, route.end):
            rivals.links[end] = pool.links[step]
            end += mark[pool.links[step]] < stop - begin
        rivals.first_link[rival + 1] = end
    for rival in range(begin, stop):
        route = pool.routes[rivals.source[rival]]
        for step in range(route.start, route.end):
            mark[pool.links[step]] = 0


@kernel
def balance(
    table: CostTable,
    rivals: Rivals,
    contests: int,
    links: Links,
    total: float,
    tolerance: float,
    stop: Bools,
) -> int:
    """Make a few passes over the pairs whose excess cost over ``total`` tops ``tolerance``.

    Returns whether there were any, as 1 or 0, or -1 at a NaN cost.

    Flow moves from routes above the middle of a pair's range of costs to routes below it, until
    one side runs out. That halves the range in linear time, however many routes there are.
    """
    flow, waiting = rivals.flow, contests
    for sweep in range(_PASSES):
        listed, waiting = waiting, 0
        for place in range(listed):
            contest = rivals.unsettled[place] if sweep else place
            begin, end = _signed(rivals.first_route[contest]), rivals.first_route[contest + 1]
            least, most, paid, volume = np.inf, 0.0, 0.0, 0.0
            for route in range(begin, end):
                cost, share = _cost(rivals, route, links), flow[route] / total
                paid, volume = paid + share * cost, volume + share
                least, most = min(least, cost), max(most, cost if flow[route] > 0 else 0.0)
            if paid - volume * least <= tolerance:
                continue
            rivals.unsettled[waiting] = contest
            waiting += 1
            middle, dear, cheap = 0.5 * (least + most), begin, begin
            while dear < end and cheap < end and not stop[0]:
                if flow[dear] == 0 or _cost(rivals, dear, links) < middle:
                    dear += 1
                elif cheap == dear or _cost(rivals, cheap, links) > middle:
                    cheap += 1
                else:
                    moved = _shift(table, rivals, dear, cheap, links)
                    if np.isnan(moved):
                        return -1
                    flow[dear] -= moved
                    flow[cheap] += moved
                    rivals.drift[dear] -= moved
                    rivals.drift[cheap] += moved
                    if end - begin == 2:
                        break
                    if flow[dear] > 0 and _cost(rivals, dear, links) >= middle:
                        cheap += 1
                    else:
                        dear += 1
        if sweep == 0 and waiting == 0:
            return 0
    return 1


@inline
def _cost(rivals: Rivals, route: int, links: Links) -> float:
    start, end = rivals.first_link[np.uint64(route)], rivals.first_link[np.uint64(route + 1)]
    return total_along(rivals.links, start, end, links.cost)


@inline
def _shift(table: CostTable, rivals: Rivals, dear: int, cheap: int, links: Links) -> float:
    """Move enough load between two routes to halve their difference in cost at least.

    Newton's step nearly always does. Where it would leave the bracket, that is halved on a log
    scale: a concave cost can reach its level at a minute load.
    """
    _mark(rivals, dear, cheap, links.mark, 1)
    flow, low, high, moved, target, first = rivals.flow[dear], 0.0, np.inf, 0.0, 0.0, 0.0
    for attempt in range(50):
        change, moved = target - moved, target
        excess = curvature = size = 0.0
        for route in (dear, cheap):
            for step in range(rivals.first_link[route], rivals.first_link[route + 1]):
                link = rivals.links[step]
                side = links.mark[link]
                if side:
                    if not attempt:
                        links.spare[link] = links.load[link]
                    elif change:
                        load = links.load[link] = max(0.0, links.spare[link] + side * moved)
                        cost, slope = cost_and_slope(table, link, load)
                        if np.isnan(slope):  # a user's function, for which the secant serves
                            slope = (cost - links.cost[link]) / (side * change)
                        links.cost[link], links.slope[link] = cost, slope
                    excess -= side * links.cost[link]
                    curvature += links.slope[link]
                    size += links.cost[link]
        if np.isnan(size):
            return np.nan
        first = first if attempt else excess
        emptied = moved == flow and excess > 0
        if first <= 0 or emptied or abs(excess) <= 0.5 * first + 1e-15 * size:
            break
        low, high = (moved, high) if excess > 0 else (low, moved)
        target = moved + excess / curvature
        if not low < target < high:
            target = np.sqrt(low) * np.sqrt(high) if low else high / (1 << attempt)
        target = min(flow, target)
    _mark(rivals, dear, cheap, links.mark, -1)
    return moved


@inline
def _mark(rivals: Rivals, dear: int, cheap: int, mark: Ints, sign: int) -> None:
    """Add ``sign`` on the cheaper route's links, and take it off the dearer's."""
    for step in range(rivals.first_link[dear], rivals.first_link[dear + 1]):
        mark[rivals.links[step]] -= sign
    for step in range(rivals.first_link[cheap], rivals.first_link[cheap + 1]):
        mark[rivals.links[step]] += sign
