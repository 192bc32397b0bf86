"""Pricing the known routes, and adding each pair's shortest."""

from typing import NamedTuple

import numpy as np

from congestion_env.arrays import Bools, Floats, Indices, Ints
from congestion_env.compiled.decorators import inline
from congestion_env.compiled.pointers import view
from congestion_env.games.cost_table import CostTable
from congestion_env.games.network import Graph, Search, search_within
from congestion_env.solvers.wardrop.balance import Rivals, enter_contest
from congestion_env.solvers.wardrop.pool import Pool, add_route, total_along
from congestion_env.solvers.wardrop.pricing import Lanes
from congestion_env.solvers.wardrop.wide_search import (
    WIDTH,
    WideSearch,
    copy_labels,
    search_together,
)


class Problem(NamedTuple):
    """What is to be solved."""

    graph: Graph
    origins: Ints  # [pair]
    destinations: Ints  # [pair]
    searches: Ints  # [pair]: a number for its class and origin
    first_lanes: Ints  # [pair]: where its class's lanes begin
    shares: Floats  # [pair]: its load for each unit of total demand
    order: Indices  # the pairs, by origin and then by class
    totals: Floats  # [point]: the total demand, rising
    table: CostTable
    goal: float
    max_iterations: int
    slack: float  # balancing skips the pairs that are level to this part of the iteration's gap


@inline
def price_routes(problem: Problem, pool: Pool, lanes: Lanes, radius: Floats, started: bool) -> None:
    """Set each route's cost, and how far from each origin a shortest route can end."""
    for search in range(radius.size):
        radius[search] = 0.0 if started else np.inf
    for number in range(1, pool.last[0] + 1):
        route = pool.routes[number]
        route.cost = total_along(pool.lanes, route.start, route.end, lanes.cost)
        if route.flow > 0:
            search = problem.searches[route.pair]
            radius[search] = max(radius[search], route.cost)


@inline
def survey(
    problem: Problem,
    total: float,
    pool: Pool,
    rivals: Rivals,
    lanes: Lanes,
    search: Search,
    wide: WideSearch | None,
    radius: Floats,
    negligible: float,
    stop: Bools,
) -> tuple[int, float]:
    """Add each pair's shortest route, which takes all its demand if it is the first.

    A pair that has one route in use, and a ``negligible`` excess cost, waits for a later survey.
    Returns the number of pairs with rival routes, or -1 if cut short, and the mean cost on
    shortest routes.
    """
    contests, least, searched, links = 0, 0.0, -1, problem.table.first_term.size - 1
    taken = ready = 0
    for place in range(problem.order.size):
        pair = problem.order[place]
        origin, first_lane = problem.origins[pair], problem.first_lanes[pair]
        if problem.searches[pair] != searched:
            if stop[0]:
                return -1, least
            searched = problem.searches[pair]
            if wide is None:
                costs = view(lanes.cost, first_lane, (links,))
                search_within(problem.graph, costs, origin, radius[searched], search)
            else:
                if taken == ready:
                    taken, ready = 0, _next_searches(problem, place, lanes, radius, wide)
                    search_together(problem.graph, ready, wide)
                copy_labels(wide, taken, search)
                taken += 1
        cheapest, dearest, used, number = np.inf, 0.0, 0, pool.newest[pair]
        while number:
            route = pool.routes[number]
            cheapest = min(cheapest, route.cost)
            if route.flow > 0:
                dearest, used = max(dearest, route.cost), used + 1
            number = route.older
        destination, share = problem.destinations[pair], problem.shares[pair]
        shortest = min(search.distance[destination], cheapest)  # which may be to stay at home
        least += share * shortest
        if used == 1 and share * (dearest - shortest) < negligible:
            continue
        # Both sums run in the order travelled, so a known route never looks new.
        if shortest < cheapest:
            last = search.arrival[destination]
            if not add_route(pool, pair, problem.graph, search.arrival, origin, last, first_lane):
                return -1, least
            route = pool.routes[pool.last[0]]
            route.cost, route.flow = shortest, 0.0 if used else share * total
        if used > 1 or shortest < dearest:
            enter_contest(pool, pair, dearest, rivals, contests, lanes.mark)
            contests += 1
    return contests, least


@inline
def _next_searches(
    problem: Problem, first: int, lanes: Lanes, radius: Floats, wide: WideSearch
) -> int:
    """Give ``wide`` the searches from a place in the order on. Returns how many it took."""
    count, searched = 0, -1
    for place in range(first, problem.order.size):
        pair = problem.order[place]
        if problem.searches[pair] != searched:
            if count == WIDTH:
                break
            searched, first_lane = problem.searches[pair], problem.first_lanes[pair]
            wide.origins[count], wide.radii[count] = problem.origins[pair], radius[searched]
            if first == 0 or wide.first_lanes[count] != first_lane:
                wide.first_lanes[count] = first_lane
                for link in range(len(wide.costs)):
                    wide.costs[link, count] = lanes.cost[np.uint64(first_lane + link)]
            count += 1
    return count
