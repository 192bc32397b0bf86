"""For each origin, an acyclic subgraph that holds the equilibrium's routes.

The nodes are put in an order, and every arc that runs forward is kept. The order follows the arcs
that the origin's traffic uses at equilibrium and those that lie on no cycle, and otherwise the
distance from the origin at equilibrium. So an acyclic network is kept whole.
"""

import heapq
from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Bools, Floats, Indices, Ints, offsets
from congestion_env.compiled.decorators import allocating_kernel
from congestion_env.games.game import Game
from congestion_env.games.memory import per_traffic
from congestion_env.games.network import Graph, new_search, search_from
from congestion_env.games.route_list import route_pairs
from congestion_env.solvers.wardrop.solver import known_flows


class Subgraphs(NamedTuple):
    """Each origin's arcs, sorted by head. Its nodes are numbered in order, with itself as 0."""

    first_arc: Ints  # [origin + 1]
    tail: Indices
    head: Indices
    link: Indices
    first_pair: Ints  # [origin + 1]
    destination: Indices  # [pair], sorted by origin
    share: Floats  # [pair]: of the total demand


@per_traffic
def subgraphs(game: Game) -> Subgraphs:
    """The subgraphs of the game's origins."""
    network, graph = game.network, game.network.graph
    origins, sizes = np.unique(network.origins, return_counts=True)
    by_origin = np.split(network.by_origin, offsets(sizes)[1:-1])
    component, costs = network.components(), np.zeros(game.links)
    on_no_cycle = component[graph.tail] != component[graph.head]
    used = np.zeros((origins.size, game.links), bool)
    if not on_no_cycle.all():
        solved = known_flows(game)[0]
        routes, costs = solved.routes, solved.link_costs
        origin = origins.searchsorted(network.origins[route_pairs(routes)])
        used[origin.repeat(np.diff(routes.first_link)), routes.links] = True
    parts: list[list[Any]] = []
    for origin, pairs, own in zip(origins.tolist(), by_origin, used, strict=True):
        goals = network.destinations[pairs]
        rank = _rank(graph, costs, origin, on_no_cycle | own[graph.link], goals)
        tail, head = rank[graph.tail], rank[graph.head]
        forward = np.flatnonzero(
            (tail >= 0) & (tail < head) & ~(graph.closed[graph.tail] & (tail > 0))
        )
        arcs = forward[np.argsort(head[forward], kind="stable")]
        parts.append(
            [
                each.astype(np.uint32)
                for each in (tail[arcs], head[arcs], graph.link[arcs], rank[goals])
            ]
        )
    tails, heads, link, destination = (np.concatenate(each) for each in zip(*parts, strict=True))
    share = game.demand[np.concatenate(by_origin)] / game.total_demand
    return Subgraphs(
        offsets([len(p[0]) for p in parts]), tails, heads, link, offsets(sizes), destination, share
    )


@allocating_kernel
def _rank(graph: Graph, link_costs: Floats, origin: int, binding: Bools, goals: Ints) -> Ints:
    """Each node's place in the order; -1 if no forward route to a goal passes it.

    This is Kahn's sort on the ``binding`` arcs. Should those form a cycle, which only free links
    allow, the nearest node that has been reached breaks it.
    """
    search, nodes = new_search(graph), graph.closed.size
    search_from(graph, link_costs, origin, search)
    waiting, rank = np.zeros(nodes, np.int64), np.full(nodes, -1)
    passes = np.empty(nodes, np.bool_)
    for node in range(nodes):
        passes[node] = search.distance[node] < np.inf and (node == origin or not graph.closed[node])
    for arc in range(binding.size):
        waiting[graph.head[arc]] += binding[arc] and passes[graph.tail[arc]]
    frontier, order = [(False, 0.0, origin)], [origin][:0]
    while frontier:
        node = heapq.heappop(frontier)[2]
        if rank[node] < 0:
            rank[node] = len(order)
            order.append(node)
            for arc in range(graph.first_arc[node], graph.first_arc[node + passes[node]]):
                head: Any = np.int64(graph.head[arc])
                waiting[head] -= binding[arc]
                heapq.heappush(frontier, (waiting[head] > 0, search.distance[head], head))
    useful = np.zeros(nodes, np.bool_)
    for goal in goals:
        useful[goal] = True
    for node in order[::-1]:
        for arc in range(graph.first_arc[node], graph.first_arc[node + passes[node]]):
            useful[node] |= useful[graph.head[arc]] and rank[graph.head[arc]] > rank[node]
    kept = 0
    for node in order:
        rank[node] = kept if useful[node] else -1
        kept += useful[node]
    return rank
