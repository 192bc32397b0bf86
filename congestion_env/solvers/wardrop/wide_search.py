"""Several searches for cheapest routes at once, with a vector of labels on each node.

A search spends its time on branches that it cannot predict. The classes of one origin, and origins
that are near each other, reach most nodes in much the same order, and so can share them.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from congestion_env.arrays import Bools, Floats, Indices, Ints, aligned_zeros
from congestion_env.compiled.decorators import inline
from congestion_env.compiled.scans import repeated
from congestion_env.games.network import Graph, Search

WIDTH = 4


class WideSearch(NamedTuple):
    """The result of `search_together` and its working space."""

    distance: Floats  # [node, search]
    arrival: Ints  # [node, search]: the cheapest route's last arc, as wide as a distance
    costs: Floats  # [link, search]
    first_lanes: Ints  # [search]: where its costs were copied from
    origins: Ints  # [search]
    radii: Floats  # [search]: distances stop there
    queue: Indices  # [node + 1]
    queued: Bools  # [node]

    @classmethod
    def room_for(cls, nodes: int, links: int) -> "WideSearch":
        """Space for searching a graph of so many nodes and links."""
        labels = aligned_zeros((nodes, WIDTH)), aligned_zeros((nodes, WIDTH), np.int64)
        costs, (first_lanes, origins) = (
            aligned_zeros((links, WIDTH)),
            np.zeros((2, WIDTH), np.int64),
        )
        queue = np.empty(nodes + 1, np.uint32), np.empty(nodes, np.bool_)
        return cls(*labels, costs, first_lanes, origins, np.zeros(WIDTH), *queue)


@inline
def search_together(graph: Graph, count: int, search: WideSearch) -> None:
    """Search from the first ``count`` of its origins, by label correcting."""
    distance, arrival, costs, _, origins, radii, queue, queued = search
    for place in range(count, WIDTH):
        radii[place] = 0.0
    for node in range(queued.size):
        queued[node] = graph.closed[node]  # so a zone is never expanded
        for place in range(WIDTH):
            distance[node, place] = radii[place]
    zero, one, last = np.uint64(0), np.uint64(1), np.uint64(queued.size)
    front = back = zero
    for place in range(count):  # but a zone is expanded for its own search
        distance[origins[place], place] = 0.0
        for arc in range(graph.first_arc[origins[place]], graph.first_arc[origins[place] + 1]):
            head, cost = graph.head[arc], costs[graph.link[arc], place]
            if cost < distance[head, place]:
                distance[head, place], arrival[head, place] = cost, arc
                if not queued[head]:
                    queued[head], queue[back] = True, head
                    back += one
    while front != back:
        tail = queue[front]
        front = front + one if front < last else zero
        queued[tail] = False
        for arc in range(graph.first_arc[tail], graph.first_arc[tail + 1]):
            head, link = graph.head[arc], graph.link[arc]
            joins = _relax(distance, arrival, costs, tail, head, link, arc) & (not queued[head])
            queue[back], queued[head] = head, queued[head] | joins
            back += np.uint64(joins)
            back = back if back <= last else zero


@inline
def copy_labels(wide: WideSearch, place: int, search: Search) -> None:
    """Give ``search`` the result of one of them."""
    for node in range(search.distance.size):
        search.distance[node] = wide.distance[node, place]
        search.arrival[node] = wide.arrival[node, place]


def _relaxation(
    _: Any, distance: Any, arrival: Any, costs: Any, tail: Any, head: Any, link: Any, arc: Any
) -> Any:
    """Lower the head's labels that ``arc`` improves. Returns whether there were any."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def row(array: int, node: int) -> Any:
            kind = signature.args[array]
            data = context.make_array(kind)(context, builder, values[array]).data
            vector = ir.VectorType(context.get_data_type(kind.dtype), WIDTH)
            return builder.gep(builder.bitcast(data, vector.as_pointer()), [values[node]])

        reached = builder.fadd(builder.load(row(0, 3), align=8), builder.load(row(2, 5), align=8))
        better = builder.fcmp_ordered("<", reached, builder.load(row(0, 4), align=8))
        for labels, new in ((row(0, 4), reached), (row(1, 4), repeated(builder, values[6], WIDTH))):
            old = builder.load(labels, align=8)
            builder.store(builder.select(better, new, old), labels, align=8)
        bits = builder.bitcast(better, ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(distance, arrival, costs, *[types.uint64] * 4), generate


_relax: Any = intrinsic(_relaxation)
