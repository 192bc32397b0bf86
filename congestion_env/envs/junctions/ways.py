"""The way from every node to every destination on empty roads, under each set of closures."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from congestion_env import checks
from congestion_env.arrays import Bools, Floats, Indices, Ints, Singles
from congestion_env.compiled.decorators import allocating_kernel
from congestion_env.games.game import Game
from congestion_env.games.network import Graph, new_search, search_from
from congestion_env.queues.drive import roads_for

NO_LINK = -1
MAX_ENTRIES = 100_000_000


class Streets(NamedTuple):
    """The network for the kernels. A *goal* is a position among the distinct destinations."""

    out: Graph  # a node's arcs are its exits, in the order of their links
    back: Graph
    heads: Ints  # [link]
    free_time: Floats  # [link]
    capacity: Floats  # [link]
    goals: Ints  # [goal]: its node


class Ways(NamedTuple):
    """A map is a set of closed links; in the first, none is."""

    time: Floats  # [map, goal, node]; infinite where there is no way
    link: NDArray[np.int32]  # [map, goal, node]: the first on the quickest way, or NO_LINK
    forks: Bools  # [map, goal, node]: whether more than one exit is allowed
    through: Singles  # [map, goal, arc]: the time by way of an exit, or -1 if it is not allowed
    onward: Indices  # [map, goal, link + 1]: the next on the quickest way, or the number of links


def streets_of(game: Game) -> Streets:
    """Those of a game with a day."""
    network = game.network
    goals = np.unique(network.destinations)
    # Writable, as in a copied environment, so that kernels are compiled for one type.
    return deepcopy(
        Streets(network.graph, network.reversed(), network.heads, *roads_for(game), goals)
    )


def exits_of(streets: Streets) -> Ints:
    """Each node's links, [node, exit], and then NO_LINK."""
    counts = np.diff(streets.out.first_arc)
    most = int(counts.max())
    checks.count("nodes × the most links out of one", counts.size * most, most=MAX_ENTRIES)
    exits = np.full((counts.size, most), NO_LINK)
    exits[np.arange(most) < counts[:, None]] = streets.out.link
    return exits


def ways_under(streets: Streets, closed: Bools) -> Ways:
    """The ways on each map of ``closed``, [map, link]."""
    shape = len(closed), streets.goals.size, streets.out.closed.size
    by_arc = *shape[:2], streets.heads.size
    checks.count("sets of closures × destinations × links", np.prod(by_arc), most=MAX_ENTRIES)
    by_node = np.empty(shape), np.empty(shape, np.int32), np.empty(shape, bool)
    onward = np.full((*shape[:2], streets.heads.size + 1), streets.heads.size, np.uint32)
    ways = Ways(*by_node, np.empty(by_arc, np.float32), onward)
    _find_ways(streets, np.where(closed, np.inf, streets.free_time), ways)
    return ways


@allocating_kernel
def _find_ways(streets: Streets, link_times: Floats, ways: Ways) -> None:
    search, out = new_search(streets.back), streets.out
    for map in range(len(link_times)):
        for goal in range(streets.goals.size):
            search_from(streets.back, link_times[map], streets.goals[goal], search)
            for node in range(out.closed.size):
                allowed = 0
                for arc in range(out.first_arc[node], out.first_arc[node + 1]):
                    head = out.head[arc]
                    time = link_times[map, out.link[arc]] + search.distance[head]
                    leads_on = time < np.inf and (
                        head == streets.goals[goal] or not out.closed[head]
                    )
                    ways.through[map, goal, arc] = time if leads_on else -1
                    allowed += leads_on
                ways.time[map, goal, node] = search.distance[node]
                ways.link[map, goal, node], ways.forks[map, goal, node] = NO_LINK, False
                if allowed and node != streets.goals[goal]:
                    ways.link[map, goal, node] = streets.back.link[search.arrival[node]]
                    ways.forks[map, goal, node] = allowed > 1
            for link, head in enumerate(streets.heads):
                if ways.link[map, goal, head] != NO_LINK:
                    ways.onward[map, goal, link] = ways.link[map, goal, head]


@allocating_kernel
def slowest_trip(streets: Streets, ways: Ways, origins: Ints, goals: Ints, demand: Floats) -> float:
    """A bound on any trip's time if all take the way that is quickest on empty roads.

    Nobody waits on a link for longer than it takes to let through all who use it.
    """
    link_times, slowest = streets.free_time.copy(), 0.0
    for counting in (True, False):
        for pair in range(origins.size):
            time, link = 0.0, ways.link[0, goals[pair], origins[pair]]
            while link != NO_LINK:
                link_times[link] += counting * demand[pair] / streets.capacity[link]
                time += link_times[link]
                link = ways.link[0, goals[pair], streets.heads[link]]
            slowest = max(slowest, time)
    return slowest
