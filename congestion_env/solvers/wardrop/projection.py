"""Path-based gradient projection with column generation, at a rising series of demands.

An iteration adds each pair's shortest route to those that it knows, and then levels their costs.
"""

from typing import NamedTuple

import numpy as np

from congestion_env.arrays import Bools, Floats, Indices, Ints
from congestion_env.compiled.decorators import inline, kernel
from congestion_env.games.cost_table import CostTable, cost_and_slope
from congestion_env.games.network import Graph, Search, search_within
from congestion_env.solvers.wardrop.balance import Links, Rivals, balance, enter_contest
from congestion_env.solvers.wardrop.drift import follow_drift
from congestion_env.solvers.wardrop.pool import Pool, add_route, total_along

SOLVED, FULL, NOT_FINITE, UNCONVERGED = range(4)
# How often an iteration may balance the routes and follow their drift.
_ROUNDS = 8


class Problem(NamedTuple):
    """What is to be solved."""

    graph: Graph
    origins: Ints  # [pair]
    destinations: Ints  # [pair]
    shares: Floats  # [pair]: its part of the total demand
    order: Indices  # the pairs, those of one origin together
    totals: Floats  # [point]: the total demand, rising
    table: CostTable
    goal: float
    max_iterations: int
    slack: float  # balancing skips the pairs that are level to this part of the iteration's gap


class Progress(NamedTuple):
    """What has been solved."""

    loads: Floats  # [point, link]
    gaps: Floats  # [point]
    iterations: Ints  # [point]
    point: Ints  # [1]: the one in hand


@kernel
def advance(
    problem: Problem,
    pool: Pool,
    rivals: Rivals,
    links: Links,
    search: Search,
    radius: Floats,
    progress: Progress,
    stop: Bools,
) -> int:
    """Solve the remaining points. After `FULL`, it can be called again with a larger pool."""
    while not stop[0]:
        point = progress.point[0]
        started = pool.newest[problem.order[-1]] > 0
        # Costs are per unit of demand, since load × cost could underflow and fake a gap of 0.
        total = problem.totals[point]
        paid = _load(problem.table, pool, links, total)
        if not paid * total < np.inf:
            return NOT_FINITE
        _price(problem, pool, links, radius, started)
        contests, least = _survey(problem, total, pool, rivals, links, search, radius, stop)
        if contests < 0:
            return FULL
        if not started:
            continue
        gap = progress.gaps[point] = (paid - least) / paid if paid > 0 else 0.0
        if gap <= problem.goal:
            for link in range(links.load.size):
                progress.loads[point, link] = links.load[link]
            _move_on(problem, point, pool)
            if point + 1 == problem.totals.size:
                return SOLVED
            progress.point[0] += 1
        elif progress.iterations[point] == problem.max_iterations:
            break
        else:
            progress.iterations[point] += 1
            tolerance = problem.slack * gap * paid / problem.shares.size
            for _ in range(_ROUNDS):
                moved = balance(problem.table, rivals, contests, links, total, tolerance, stop)
                if moved == 0 or stop[0]:
                    break
                if moved < 0 or not follow_drift(problem.table, rivals, contests, links, total):
                    return NOT_FINITE
            for rival in range(rivals.first_route[contests]):
                pool.routes[rivals.source[rival]].flow = rivals.flow[rival]
    return UNCONVERGED


@inline
def _load(table: CostTable, pool: Pool, links: Links, total: float) -> float:
    """Set the links' state from route flows, free of drift. Returns the mean cost."""
    for link in range(links.load.size):
        links.load[link] = 0.0
    for number in range(1, pool.last[0] + 1):
        route = pool.routes[number]
        flow = route.flow
        if flow > 0:
            for step in range(route.start, route.end):
                links.load[pool.links[step]] += flow
    paid = 0.0
    for link in range(links.load.size):
        links.cost[link], links.slope[link] = cost_and_slope(table, link, links.load[link])
        paid += links.load[link] / total * links.cost[link]
    return paid


@inline
def _price(problem: Problem, pool: Pool, links: Links, radius: Floats, started: bool) -> None:
    """Set each route's cost, and how far from each origin a shortest route can end."""
    for node in range(radius.size):
        radius[node] = 0.0 if started else np.inf
    for number in range(1, pool.last[0] + 1):
        route = pool.routes[number]
        route.cost = total_along(pool.links, route.start, route.end, links.cost)
        if route.flow > 0:
            origin = problem.origins[route.pair]
            radius[origin] = max(radius[origin], route.cost)


@inline
def _survey(
    problem: Problem,
    total: float,
    pool: Pool,
    rivals: Rivals,
    links: Links,
    search: Search,
    radius: Floats,
    stop: Bools,
) -> tuple[int, float]:
    """Add each pair's shortest route, which takes all its demand if it is the first.

    Returns the number of pairs with rival routes, or -1 if cut short, and the mean cost on
    shortest routes.
    """
    contests, least, origin = 0, 0.0, -1
    for pair in problem.order:
        if problem.origins[pair] != origin:
            if stop[0]:
                return -1, least
            origin = problem.origins[pair]
            search_within(problem.graph, links.cost, origin, radius[origin], search)
        cheapest, dearest, used, number = np.inf, 0.0, 0, pool.newest[pair]
        while number:
            route = pool.routes[number]
            cheapest = min(cheapest, route.cost)
            if route.flow > 0:
                dearest, used = max(dearest, route.cost), used + 1
            number = route.older
        destination, share = problem.destinations[pair], problem.shares[pair]
        shortest = search.distance[destination]
        least += share * shortest
        # Both sums run in the order travelled, so a known route never looks new.
        if shortest < cheapest:
            last = search.arrival[destination]
            if not add_route(pool, pair, problem.graph, search.arrival, origin, last):
                return -1, least
            route = pool.routes[pool.last[0]]
            route.cost, route.flow = shortest, 0.0 if used else share * total
        if used > 1 or shortest < dearest:
            enter_contest(pool, pair, dearest, rivals, contests, links.mark)
            contests += 1
    return contests, least


@inline
def _move_on(problem: Problem, point: int, pool: Pool) -> None:
    """Note the routes in use, and extrapolate their flows to the next point, if there is one."""
    totals = problem.totals
    ahead = totals[min(point + 1, totals.size - 1)]
    reach = (
        min(2.0, (ahead - totals[point]) / (totals[point] - totals[point - 1])) if point else 0.0
    )
    for pair in range(problem.shares.size):
        volume, number = 0.0, pool.newest[pair]
        while number:
            route = pool.routes[number]
            flow = route.flow
            route.flow = max(0.0, flow + reach * (flow - route.earlier_flow))
            route.earlier_flow = flow
            volume, number = volume + route.flow, route.older
        number = pool.newest[pair]
        while number and point + 1 < totals.size:
            route = pool.routes[number]
            route.flow, number = route.flow / volume * ahead * problem.shares[pair], route.older
