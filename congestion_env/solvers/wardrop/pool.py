"""Every route that the solver has met, with its flow."""

from typing import NamedTuple

import numpy as np

from congestion_env.arrays import Bools, Floats, Indices, Ints, Records
from congestion_env.compiled.decorators import inline
from congestion_env.games.network import Graph
from congestion_env.games.route_list import RouteList, grouped_by_pair, route_pairs

_ROUTE = np.dtype(
    [(name, np.uint32) for name in ("start", "end", "pair", "older")]
    + [(name, np.float64) for name in ("flow", "cost", "earlier_flow")]
)


class Pool(NamedTuple):
    """Routes in the order found. Each names its pair's next older one; number 0 stands for none."""

    routes: Records
    links: Indices  # a route's lie from its start to its end
    newest: Indices  # [pair]
    last: Ints  # [1]: the highest number in use

    @classmethod
    def empty(cls, pairs: int, routes: int, steps: int) -> "Pool":
        """A pool with room for ``routes`` of ``steps`` links in all."""
        newest, last = np.zeros(pairs, np.uint32), np.zeros(1, np.int64)
        return cls(np.zeros(routes, _ROUTE), np.empty(steps, np.uint32), newest, last)

    @classmethod
    def holding(cls, routes: RouteList, flows: Floats) -> "Pool":
        """A full pool of ``routes``."""
        first_route, first_link, links = routes
        table = np.zeros(flows.size + 1, _ROUTE)
        pool = cls(table, links, first_route[1:].astype(np.uint32), np.array([flows.size]))
        found = pool.found
        found["start"], found["end"], found["flow"] = first_link[:-1], first_link[1:], flows
        found["pair"], found["older"] = route_pairs(routes), np.arange(flows.size)
        found["older"][first_route[:-1]] = 0
        return pool

    def doubled(self) -> "Pool":
        """The same routes, with twice the room."""
        larger = Pool.empty(0, 2 * self.routes.size, 2 * self.links.size)
        routes, steps = self.found.size + 1, self.routes[self.last[0]]["end"]
        larger.routes[:routes], larger.links[:steps] = self.routes[:routes], self.links[:steps]
        return larger._replace(newest=self.newest, last=self.last)

    @property
    def found(self) -> Records:
        """The routes, without the spare room."""
        return self.routes[1 : self.last[0] + 1]

    def listed(self, wanted: Bools) -> tuple[RouteList, Floats]:
        """The ``wanted`` ones of `found`, and their flows."""
        chosen = np.flatnonzero(wanted)
        chosen = chosen[np.argsort(self.found["pair"][chosen], kind="stable")]
        pair, start, end, flow = (self.found[f][chosen] for f in ("pair", "start", "end", "flow"))
        return grouped_by_pair(pair, start, end, self.links), flow


@inline
def add_route(pool: Pool, pair: int, graph: Graph, arrival: Indices, origin: int, arc: int) -> bool:
    """Add the route that ends with ``arc`` and follows ``arrival`` before it, if there is room."""
    number = pool.last[0] + 1
    start = end = np.int64(pool.routes[number - 1].end)
    if number == pool.routes.size or start + graph.closed.size > pool.links.size:
        return False
    links = pool.links
    while True:
        links[end] = graph.link[arc]
        end += 1
        if graph.tail[arc] == origin:
            break
        arc = arrival[graph.tail[arc]]
    for turn in range((end - start) // 2):
        links[start + turn], links[end - 1 - turn] = links[end - 1 - turn], links[start + turn]
    route = pool.routes[number]
    route.start, route.end, route.pair, route.older = start, end, pair, pool.newest[pair]
    pool.newest[pair] = pool.last[0] = number
    return True


@inline
def total_along(links: Indices, start: int, end: int, values: Floats) -> float:
    """The sum of ``values`` over a stretch of ``links``."""
    total = 0.0
    for step in range(np.uint64(start), np.uint64(end)):
        total += values[links[step]]
    return total
