"""Runs the compiled solver, and turns its failures into errors."""

from collections.abc import Callable
from typing import NamedTuple, NoReturn

import numpy as np

from congestion_env.arrays import Bools, Floats, Ints
from congestion_env.checks import ConvergenceError
from congestion_env.games.custom_cost import Custom
from congestion_env.games.enumeration import all_routes
from congestion_env.games.network import Graph, new_search
from congestion_env.games.route_list import pack, route_pairs
from congestion_env.solvers.wardrop import projection
from congestion_env.solvers.wardrop.balance import Rivals
from congestion_env.solvers.wardrop.groups import Groups
from congestion_env.solvers.wardrop.interruptible import interruptible
from congestion_env.solvers.wardrop.newton import Newton
from congestion_env.solvers.wardrop.pool import Pool
from congestion_env.solvers.wardrop.pricing import Lanes
from congestion_env.solvers.wardrop.projection import Progress
from congestion_env.solvers.wardrop.survey import Problem
from congestion_env.solvers.wardrop.wide_search import WideSearch

# Is told the iterations so far, and the gap.
Watcher = Callable[[int, float], None]

# A node with more arcs out than this marks a network as wide.
_WIDE = 32
_SLACK = 0.05
# Up to this many points × pairs × links, levelling to the last digit takes no time to speak of.
_TINY = 1000


class Levelled(NamedTuple):
    """The equilibria at a series of demands."""

    volumes: Floats  # [point, lane of the game]
    gaps: Floats  # [point]
    iterations: Ints  # [point]
    pool: Pool  # at the last point


def level(
    groups: Groups,
    totals: Floats,
    goal: float,
    max_iterations: int,
    watcher: Watcher | None = None,
    start: Pool | None = None,
) -> Levelled:
    """The equilibria at a rising series of total demands.

    Args:
        start: Routes that carry the first demand. They are used up.
    """
    problem, network = _problem(groups, totals, goal, max_iterations), groups.game.network
    first = start or _first_pool(groups, totals[0] * groups.shares)
    progress = Progress.empty(totals.size, groups.lanes, started=bool(first.last[0]))
    lanes, search = Lanes.empty(groups.lanes), new_search(network.graph)
    radius = np.empty(len(groups.leaders) * len(network.nodes))

    def work(stop: Bools) -> tuple[int, Pool]:
        pool, mixture = first, None if groups.plain else groups.mixture
        while True:
            rivals = Rivals.room_for(pool)
            newton = mixture and Newton.room_for(mixture, rivals)
            wide = mixture and WideSearch.room_for(len(network.nodes), groups.game.links)
            outcome = projection.advance(
                problem, mixture, newton, wide, pool, rivals, lanes, search, radius, progress, stop
            )
            if outcome == projection.CREEPING:
                mixture = groups.mixture
            elif outcome == projection.FULL and not stop[0]:
                pool = pool.doubled()
            else:
                return outcome, pool

    def report() -> None:
        point = progress.point[0]
        if watcher and np.isfinite(gap := progress.gaps[point]):
            watcher(int(progress.iterations[point]), max(float(gap), 0.0))

    outcome, pool = interruptible(work, report)
    if outcome == projection.NOT_FINITE:
        _refuse(groups, lanes.load)
    if outcome != projection.SOLVED:
        point = progress.point[0]
        raise ConvergenceError(
            f"the gap is {progress.gaps[point]:.3g} after {max_iterations} iterations, short of "
            f"{goal:g}, at a demand of {totals[point]:g}"
        )
    report()
    return Levelled(groups.volumes(progress.loads), progress.gaps, progress.iterations, pool)


def _problem(groups: Groups, totals: Floats, goal: float, max_iterations: int) -> Problem:
    game, network = groups.game, groups.game.network
    origins, destinations = network.origins[groups.pairs], network.destinations[groups.pairs]
    searches = origins * len(groups.leaders) + groups.kinds
    return Problem(
        _without_dead_ends(network.graph),
        origins,
        destinations,
        searches,
        groups.kinds * game.links,
        groups.shares,
        searches.argsort(kind="stable").astype(np.uint32),
        totals.copy(),  # writable, so that the kernel is compiled for one type
        groups.table,
        goal,
        max_iterations,
        _SLACK if totals.size * origins.size * game.links > _TINY else 0.0,
    )


def _without_dead_ends(graph: Graph) -> Graph:
    """Close the nodes with one neighbour: no route passes through, so searches need not."""
    ends, others = (
        np.concatenate([graph.tail, graph.head]),
        np.concatenate([graph.head, graph.tail]),
    )
    any_neighbour = np.zeros(graph.closed.size, np.uint32)
    any_neighbour[ends] = others
    has_more = np.bincount(ends, others != any_neighbour[ends], graph.closed.size) > 0
    return graph._replace(closed=graph.closed | ~has_more)


def _first_pool(groups: Groups, demand: Floats) -> Pool:
    """Each pair's demand split evenly over the routes that it starts with, if any.

    Those are its home and, in a wide network with no more routes than arcs, all its routes: an
    iteration finds one route a pair, which would be too slow for thousands of parallel links.
    """
    network, room = groups.game.network, 4 * demand.size + 64
    steps, every = 32 * room + 2 * len(network.nodes), []
    if np.diff(network.graph.first_arc).max() > _WIDE:
        for kind in groups.leaders:
            every += all_routes(network.of_class(kind), network.tails.size) or []
    if len(every) < demand.size:
        if groups.game.home_costs is None:
            return Pool.empty(demand.size, room, steps)
        every = [[]] * demand.size
    routes = groups.on_lanes(pack(every))
    flows = (demand / np.diff(routes.first_route))[route_pairs(routes)]
    return Pool.holding(routes, flows, room, steps)


def _refuse(groups: Groups, loads: Floats) -> NoReturn:
    """Raise the reason why a kernel met a cost that is not finite at its lanes' ``loads``."""
    game, costs = groups.game, groups.costs
    for each in filter(None, (costs.marginal, game.home_costs)):
        if any(function.interruption for _, function in each.of_kind(Custom)):
            each.refuse(np.zeros(len(each)))
    costs.refuse(loads[: len(groups.leaders) * game.links].reshape(-1, game.links).sum(axis=0))
