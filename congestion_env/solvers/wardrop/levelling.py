"""Runs the compiled solver, and turns its failures into errors."""

import numpy as np

from congestion_env.arrays import Bools, Floats
from congestion_env.checks import ConvergenceError
from congestion_env.games.enumeration import all_routes
from congestion_env.games.game import Game
from congestion_env.games.link_costs import LinkCosts
from congestion_env.games.network import Graph, Network, new_search
from congestion_env.games.route_list import pack, route_pairs
from congestion_env.solvers.wardrop import projection
from congestion_env.solvers.wardrop.balance import Links, Rivals
from congestion_env.solvers.wardrop.interruptible import interruptible
from congestion_env.solvers.wardrop.pool import Pool
from congestion_env.solvers.wardrop.projection import Problem, Progress

# A node with more arcs out than this marks a network as wide.
_WIDE = 32
_SLACK = 0.05
# Up to this many points × pairs × links, levelling to the last digit takes no time to speak of.
_TINY = 1000


def level(
    game: Game, costs: LinkCosts, totals: Floats, goal: float, max_iterations: int
) -> tuple[Progress, Pool]:
    """The equilibria under ``costs``, at a rising series of total demands."""
    network, points = game.network, totals.size
    shares = game.demand / game.total_demand
    pairs = network.origins, network.destinations, shares, network.by_origin
    slack = _SLACK if points * game.pairs * game.links > _TINY else 0.0
    problem = Problem(
        _without_dead_ends(network.graph), *pairs, totals, costs.table, goal, max_iterations, slack
    )
    counters = np.zeros(points, np.int64), np.zeros(1, np.int64)
    progress = Progress(np.empty((points, game.links)), np.empty(points), *counters)
    load, cost, slope, spare = np.empty((4, game.links))
    links, search = (
        Links(load, cost, slope, spare, np.zeros(game.links, np.int64)),
        new_search(network.graph),
    )
    radius = np.empty(len(network.nodes))

    def work(stop: Bools) -> tuple[int, Pool]:
        pool = _first_pool(network, totals[0] * shares)
        while True:
            rivals = Rivals.room_for(pool)
            outcome = projection.advance(
                problem, pool, rivals, links, search, radius, progress, stop
            )
            if outcome != projection.FULL or stop[0]:
                return outcome, pool
            pool = pool.doubled()

    outcome, pool = interruptible(work)
    if outcome == projection.NOT_FINITE:
        costs.refuse(links.load)
    if outcome != projection.SOLVED:
        point = progress.point[0]
        raise ConvergenceError(
            f"the gap is {progress.gaps[point]:.3g} after {max_iterations} iterations, short of "
            f"{goal:g}, at a demand of {totals[point]:g}"
        )
    return progress, pool


def _without_dead_ends(graph: Graph) -> Graph:
    """Close the nodes with one neighbour: no route passes through, so searches need not."""
    ends, others = np.r_[graph.tail, graph.head], np.r_[graph.head, graph.tail]
    any_neighbour = np.zeros(graph.closed.size, np.uint32)
    any_neighbour[ends] = others
    has_more = np.bincount(ends, others != any_neighbour[ends], graph.closed.size) > 0
    return graph._replace(closed=graph.closed | ~has_more)


def _first_pool(network: Network, demand: Floats) -> Pool:
    """An empty pool or, for a wide network with no more routes than arcs, an even split over all.

    An iteration finds one route a pair, which would be too slow for thousands of parallel links.
    """
    room = 4 * demand.size + 64
    is_wide = np.diff(network.graph.first_arc).max() > _WIDE
    every = all_routes(network, network.tails.size) if is_wide else None
    if every is None:
        return Pool.empty(demand.size, room, 32 * room + 2 * len(network.nodes))
    routes = pack(every)
    return Pool.holding(routes, (demand / np.diff(routes.first_route))[route_pairs(routes)])
