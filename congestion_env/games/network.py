"""The graph that routes run through, and its shortest routes."""

import copy
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from congestion_env import checks
from congestion_env.arrays import Bools, Floats, Indices, Ints, Locked, locked, offsets
from congestion_env.compiled.decorators import allocating_kernel, inline

# Searching this many arcs takes less time than importing SciPy's graph module.
_FEW_STEPS = 5_000_000


class Graph(NamedTuple):
    """Arcs grouped by tail, for the kernels. An arc charges the cost of its link."""

    first_arc: Indices  # [node + 1]
    tail: Indices  # [arc]
    head: Indices  # [arc]
    link: Indices  # [arc]
    closed: Bools  # [node]: a zone, which routes may start or end at but not pass through


class Network(Locked):
    """A directed multigraph with origin-destination pairs.

    Rosenthal's general form is a graph too: each strategy is a chain of arcs, and ``links`` says
    which resource each arc stands for. In a road network, arc and link are the same thing.

    Attributes:
        nodes: The name of each node.
        tails, heads: Each arc's ends, as positions in ``nodes``.
        origins, destinations: Each pair's ends, likewise.
        by_origin: The pairs in an order that lets one search serve all those of an origin.
        positions: Coordinates for drawing, [node, 2], if known.
        classes: The names of the classes of driver, if any. Each has pairs of its own, in turn.
        pair_class: Each pair's class.
        banned: The links that each class may not use, [class, link].
    """

    classes: tuple[str, ...] = ()

    def __init__(
        self,
        nodes: Sequence[Hashable],
        arcs: ArrayLike,
        pairs: ArrayLike,
        closed: ArrayLike = (),
        links: ArrayLike | None = None,
        positions: Floats | None = None,
    ) -> None:
        self.nodes, self.positions = tuple(nodes), positions
        self.tails, self.heads = np.array(arcs, np.int64).reshape(-1, 2).T.copy()
        self.is_road_map = links is None
        self.links = np.arange(self.tails.size) if links is None else np.array(links, np.int64)
        self.closed = np.isin(np.arange(len(nodes)), closed)
        self.graph = self._grouped(self.tails, self.heads)
        self._set_pairs(pairs)

    def with_classes(self, names: Sequence[str], travel: Bools, banned: Bools) -> "Network":
        """These roads with a pair for each class that has one to ``travel``, [class, pair]."""
        other, (kinds, pairs) = copy.copy(self), np.nonzero(travel)
        for remembered in ("by_class", "stranded_pairs"):
            vars(other).pop(remembered, None)
        other._set_pairs(self.pairs()[pairs])
        other.classes, other.pair_class, other.banned = tuple(names), kinds.copy(), banned
        return other

    def of_class(self, kind: int) -> "Network":
        """One class's pairs, on the roads that are open to it."""
        if not self.classes:
            return self
        own = self.with_pairs(self.pairs()[self.pair_class == kind])
        return own.without(self.banned[kind])

    @cached_property
    def by_class(self) -> dict[int, "Network"]:
        """`of_class` for each class that has pairs."""
        return {kind: self.of_class(kind) for kind in np.unique(self.pair_class).tolist()}

    def reversed(self) -> Graph:
        """The graph with every arc turned round."""
        return self._grouped(self.heads, self.tails)

    def shortest_costs(self, link_costs: Floats) -> Floats:
        """The cost of each pair's cheapest route; infinite where it has none.

        ``link_costs`` are [link], or [class, link].
        """
        if self.classes or np.ndim(link_costs) == 2:
            rows = np.broadcast_to(link_costs, (len(self.banned), np.shape(link_costs)[-1]))
            parts = self.by_class.items() if self.classes else [(0, self)]
            return np.concatenate([own.shortest_costs(rows[kind]) for kind, own in parts])
        ends, used = (self.origins, self.destinations), int(self.links.max()) + 1
        costs = checks.floats("link_costs", link_costs[:used], (used,))
        return _shortest_costs(self.graph, *ends, self.by_origin, costs)

    @cached_property
    def stranded_pairs(self) -> Ints:
        """The pairs that have no route."""
        if self.classes:
            firsts, parts = self.pair_class.searchsorted, self.by_class.items()
            return locked(np.concatenate([firsts(k) + own.stranded_pairs for k, own in parts]))
        network = self
        if np.count_nonzero(np.bincount(self.origins)) * self.tails.size > _FEW_STEPS:
            # All nodes of a component reach the same nodes, so each component is searched as one.
            part = self.components()
            arcs, pairs = part[self.arcs()], part[self.pairs()]
            between = np.r_[arcs[:1], arcs[arcs[:, 0] != arcs[:, 1]]]  # never empty
            network = Network(range(part.max() + 1), between, pairs, part[self.closed])
        costs = network.shortest_costs(np.zeros(network.links.max() + 1))
        return locked(np.flatnonzero(np.isinf(costs)))

    def components(self) -> Ints:
        """Each node's strongly connected component. A zone is one by itself."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        tails, heads = self.arcs()[~self.closed[self.heads]].T
        joins = csr_array((np.ones(tails.size), (tails, heads)), shape=(len(self.nodes),) * 2)
        return connected_components(joins, connection="strong")[1].astype(np.int64)

    def arcs(self) -> Ints:
        """Each arc's tail and head, [arc, 2]."""
        return np.column_stack([self.tails, self.heads])

    def pairs(self) -> Ints:
        """Each pair's origin and destination, [pair, 2]."""
        return np.column_stack([self.origins, self.destinations])

    def with_pairs(self, pairs: ArrayLike) -> "Network":
        """The same roads with other pairs, [pair, 2]."""
        return self._rebuilt(self.arcs(), pairs)

    def without(self, links: Bools) -> "Network":
        """This network with some links closed: they keep their numbers, and lead nowhere."""
        if not links.any():
            return self
        arcs = np.c_[self.tails, np.where(links[self.links], self.tails, self.heads)]
        other = self._rebuilt(arcs, self.pairs())
        other.classes, other.pair_class, other.banned = self.classes, self.pair_class, self.banned
        return other

    def named_pairs(self) -> list[tuple[Hashable, Hashable]]:
        """Each pair's origin and destination, by name."""
        return [(self.nodes[start], self.nodes[end]) for start, end in self.pairs().tolist()]

    def pair_name(self, pair: int) -> str:
        """A pair as messages show it."""
        whose = f" of the class {self.classes[self.pair_class[pair]]}" if self.classes else ""
        if not self.is_road_map:
            return f"group {pair}{whose}"
        return f"{self.nodes[self.origins[pair]]} → {self.nodes[self.destinations[pair]]}{whose}"

    def link_name(self, link: int) -> str:
        """A link as tables show it."""
        if not self.is_road_map:
            return f"resource {link}"
        return f"{self.nodes[self.tails[link]]} → {self.nodes[self.heads[link]]}"

    def _set_pairs(self, pairs: ArrayLike) -> None:
        self.origins, self.destinations = np.array(pairs, np.int64).reshape(-1, 2).T.copy()
        self.by_origin = np.argsort(self.origins, kind="stable").astype(np.uint32)
        self.pair_class: Ints = np.zeros(self.origins.size, np.int64)
        self.banned: Bools = np.zeros((1, self.links.max(initial=-1) + 1), bool)

    def _rebuilt(self, arcs: Ints, pairs: ArrayLike) -> "Network":
        zones, numbers = np.flatnonzero(self.closed), None if self.is_road_map else self.links
        return Network(self.nodes, arcs, pairs, zones, numbers, self.positions)

    def _grouped(self, tails: Ints, heads: Ints) -> Graph:
        order = np.argsort(tails, kind="stable")
        first_arc = offsets(np.bincount(tails, minlength=len(self.nodes))).astype(np.uint32)
        tail, head, link = (each[order].astype(np.uint32) for each in (tails, heads, self.links))
        return locked(Graph(first_arc, tail, head, link, self.closed))


class Search(NamedTuple):
    """The result of `search_from` and its working space, all [node]."""

    distance: Floats
    arrival: Indices  # the last arc of the cheapest route
    queue: Indices
    queued: Bools


@inline
def new_search(graph: Graph) -> Search:
    """Space for searching ``graph``."""
    size = graph.closed.size
    arrival, queue = np.empty(size, np.uint32), np.empty(size + 1, np.uint32)
    return Search(np.empty(size), arrival, queue, np.empty(size, np.bool_))


@inline
def search_from(graph: Graph, link_costs: Floats, origin: int, search: Search) -> None:
    """Cheapest routes from ``origin``."""
    search_within(graph, link_costs, origin, np.inf, search)


@inline
def search_within(
    graph: Graph, link_costs: Floats, origin: int, radius: float, search: Search
) -> None:
    """`search_from`, by label correcting with small labels first. Distances stop at ``radius``."""
    distance, arrival, queue, queued = search
    for node in range(distance.size):
        distance[node] = radius
        queued[node] = graph.closed[node]  # so a zone is never expanded
    distance[origin] = 0.0
    queue[0] = origin
    zero, one = np.uint64(0), np.uint64(1)  # unsigned, so that indices are not tested for sign
    front, back, last = zero, one, np.uint64(distance.size)
    while front != back:
        tail = queue[front]
        front = front + one if front < last else zero
        queued[tail], behind = False, distance[tail]
        for arc in range(graph.first_arc[tail], graph.first_arc[tail + 1]):
            head = graph.head[arc]
            reached = behind + link_costs[graph.link[arc]]
            if reached < distance[head]:
                distance[head], arrival[head] = reached, arc
                if not queued[head]:
                    queued[head] = True
                    if front != back and reached < distance[queue[front]]:
                        front = front - one if front else last
                        queue[front] = head
                    else:
                        queue[back] = head
                        back = back + one if back < last else zero


@allocating_kernel
def _shortest_costs(
    graph: Graph, origins: Ints, destinations: Ints, order: Indices, link_costs: Floats
) -> Floats:
    search, costs, origin = new_search(graph), np.empty(origins.size), -1
    for pair in order:
        if origins[pair] != origin:
            origin = origins[pair]
            search_from(graph, link_costs, origin, search)
        costs[pair] = search.distance[destinations[pair]]
    return costs
