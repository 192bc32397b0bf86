"""Each pair's K shortest loop-free routes, by Yen's algorithm with Lawler's partition.

Every search is an A* guided by exact distances to the destination, so most go straight there.
A search is put off until its lower bound is the least of all, and stops soon after it no longer is.
"""

import heapq
from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Bools, Floats, Indices, Ints, offsets
from congestion_env.compiled.decorators import allocating_kernel, inline
from congestion_env.games.network import Graph, Network, new_search, search_from
from congestion_env.games.route_list import RouteList, grouped_by_pair
from congestion_env.solvers.wardrop.interruptible import interruptible


def shortest_routes(network: Network, link_costs: Floats, count: int) -> RouteList:
    """Up to ``count`` routes for each pair, cheapest first."""
    graph, backward = network.graph, network.reversed()
    order = np.argsort(network.destinations, kind="stable")
    goals, firsts = np.unique(network.destinations[order], return_index=True)

    def work(stop: Bools) -> list[tuple[Ints, Ints, Indices]]:
        found = []
        for goal, pairs in zip(goals, np.split(order, firsts[1:]), strict=True):
            if stop[0]:
                break
            ends = network.origins[pairs], goal
            owner, lengths, arcs = _routes_to(graph, backward, link_costs, *ends, count, stop)
            found.append((pairs[owner], lengths, graph.link[arcs]))
        return found

    pair, lengths, links = (np.concatenate(part) for part in zip(*interruptible(work), strict=True))
    first_link = offsets(lengths)
    return grouped_by_pair(pair, first_link[:-1], first_link[1:], links)


class _Space(NamedTuple):
    """A search's labels, [node]. A label counts only while its stamp is the search's own."""

    remaining: Floats
    reached: Floats
    arrival: Ints
    stamp: Ints


@allocating_kernel
def _routes_to(
    graph: Graph,
    backward: Graph,
    link_costs: Floats,
    origins: Ints,
    goal: int,
    count: int,
    stop: Bools,
) -> tuple[Ints, Ints, Ints]:
    """For each route found: which origin it leaves and its length. Then all their arcs."""
    nodes, to_goal = graph.closed.size, new_search(graph)
    search_from(backward, link_costs, goal, to_goal)
    space = _Space(
        to_goal.distance, np.empty(nodes), np.empty(nodes, np.int64), np.zeros(nodes, np.int64)
    )
    barred, stamp = np.zeros(graph.link.size, np.int64), 0
    owners, lengths, chosen = [0][:0], [0][:0], [0][:0]
    for owner in range(origins.size):
        # A candidate keeps the arcs of an earlier route up to a fork, where it may not take that
        # route's arc, nor those that the route itself had to avoid there. It is: its cost or a
        # bound on it, its entry in `forks`, its start in `pool`, the fork, and its end once found.
        pool, queue, forks = [0][:0], [(0.0, -1, 0, 0, -1)], [(0, 0)][:0]
        origin, rank = origins[owner], 0
        while queue and not stop[0]:
            bound, taboo, start, fork, end = heapq.heappop(queue)
            if end >= 0:
                owners.append(owner)
                lengths.append(end - start)
                rank += 1
                for step in range(end - start):
                    chosen.append(pool[start + step])
                    if step >= fork and rank < count:
                        forks.append((pool[start + step], taboo if step == fork else -1))
                        heapq.heappush(queue, (bound, len(forks) - 1, start, step, -1))
                if rank == count:
                    break
                continue
            stamp += 1
            entry, node, prefix = taboo, origin, 0.0
            while entry >= 0:
                barred[forks[entry][0]], entry = stamp, forks[entry][1]
            for place in range(start, start + fork):
                space.stamp[node], space.reached[node] = stamp, -1.0
                node, prefix = graph.head[pool[place]], prefix + link_costs[graph.link[pool[place]]]
            # Doubling the detour allowed keeps the repeats of one search few.
            limit = max(queue[0][0], 2 * bound - space.remaining[origin]) if queue else np.inf
            bound, found = _spur(graph, link_costs, space, barred, stamp, node, goal, prefix, limit)
            if found:
                begin = len(pool)
                for place in range(start, start + fork):
                    pool.append(pool[place])
                _append_spur(graph, space, node, goal, pool)
                start, end = begin, len(pool)
            if bound < np.inf:
                heapq.heappush(queue, (bound, taboo, start, fork, end))
    return np.array(owners), np.array(lengths), np.array(chosen)


@inline
def _spur(
    graph: Graph,
    link_costs: Floats,
    space: _Space,
    barred: Ints,
    stamp: int,
    start: int,
    goal: int,
    prefix: float,
    limit: float,
) -> tuple[float, bool]:
    """Seek the cheapest way from ``start`` to ``goal`` that avoids what is barred.

    Returns its cost with ``prefix`` and True, or else a lower bound above ``limit`` and False.
    """
    remaining, reached, arrival, stamps = space
    stamps[start], reached[start] = stamp, 0.0
    frontier = [(remaining[start], -0.0, np.int64(start))]  # among equals, the furthest first
    while frontier:
        bound, behind, tail = heapq.heappop(frontier)
        if tail == goal or prefix + bound > limit:
            return prefix + bound, tail == goal
        if -behind > reached[tail]:
            continue
        for arc in range(graph.first_arc[tail], graph.first_arc[tail + 1]):
            head = np.int64(graph.head[arc])
            cost = reached[tail] + link_costs[graph.link[arc]]
            is_open = barred[arc] != stamp and (head == goal or not graph.closed[head])
            if (
                is_open
                and remaining[head] < np.inf
                and (stamps[head] != stamp or cost < reached[head])
            ):
                stamps[head], reached[head], arrival[head] = stamp, cost, arc
                heapq.heappush(frontier, (cost + remaining[head], -cost, head))
    return np.inf, False


@inline
def _append_spur(graph: Graph, space: _Space, start: int, goal: int, pool: list[Any]) -> None:
    near, node = len(pool), goal
    while node != start:
        pool.append(space.arrival[node])
        node = graph.tail[pool[-1]]
    for turn in range((len(pool) - near) // 2):
        pool[near + turn], pool[-1 - turn] = pool[-1 - turn], pool[near + turn]
