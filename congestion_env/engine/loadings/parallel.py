"""A lone population on parallel links with polynomial costs, as most sweeps have it."""

from collections.abc import Iterator

import numpy as np

from congestion_env.arrays import Floats, Indices
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import step_kernel
from congestion_env.compiled.pointers import opaque, view
from congestion_env.engine.agents import AgentArrays, width
from congestion_env.engine.loadings.flows import FlowLoading
from congestion_env.engine.loadings.loading import Traffic
from congestion_env.engine.stages import Stage, Step, kernel_step
from congestion_env.games.cost_table import quartic_and_slope

_FEW = 16  # links. In a single copy, the usual steps vectorise along more.


class ParallelLoading(FlowLoading):
    """Where each route is a link of its own, nothing needs adding up, and one pass does a round."""

    def moving(self) -> Iterator[Step]:
        return iter(()) if self._direct else super().moving()

    def pricing(self, in_full: bool) -> Iterator[Step]:
        if not self._direct:
            return super().pricing(in_full)
        return iter([kernel_step(Stage.DEPART, _travel, self._parts(self.agents))])

    def derivative(self, shares: Floats, costs: Floats) -> list[Step]:
        if not self._direct:
            return super().derivative(shares, costs)
        changes = self.agents._replace(shares=shares, costs=costs)
        return [kernel_step(Stage.PRICE, _price_changes, self._parts(changes))]

    @property
    def _direct(self) -> bool:
        routes, polynomial = self.timeline.routes, not self.conditions.table.terms.size
        if self.layout.copies == 1 and routes.nodes > _FEW:
            return False
        return polynomial and routes.leaf.size == routes.nodes and not self._keeps_whole()

    def _parts(self, agents: AgentArrays) -> "_Parts":
        return agents, self.traffic, self.conditions.table.quartic, self.timeline.routes.leaf


_Parts = tuple[AgentArrays, Traffic, Floats, Indices]


@step_kernel
def _travel(bundle: Bundle[_Parts], round: int, _: int) -> None:
    agents, traffic, quartic, links = bundle.contents
    copies, paid = width(agents.copies), agents.paid
    for copy in range(copies):
        paid[copy] = 0.0
    for route in range(links.size):
        first, own = opaque(np.int64(links[route]) * copies), opaque(route * copies)
        shares, told = view(agents.shares, own, (copies,)), view(agents.costs, own, (copies,))
        loads, costs = (
            view(traffic.loads, first, (copies,)),
            view(traffic.link_costs, first, (copies,)),
        )
        for copy in range(copies):
            load = loads[copy] = shares[copy] * agents.weight[copy]
            costs[copy] = quartic_and_slope(quartic, np.uint64(first + copy), load)[0]
        for copy in range(copies):  # while they are in the first cache
            told[copy] = costs[copy]
            paid[copy] += shares[copy] * costs[copy]


@step_kernel
def _price_changes(bundle: Bundle[_Parts], round: int, _: int) -> None:
    """The changes of cost may take the place of those of the shares."""
    agents, traffic, quartic, links = bundle.contents
    copies, in_place = width(agents.copies), agents.costs.ctypes.data == agents.shares.ctypes.data
    for route in range(links.size):
        first, own = opaque(np.int64(links[route]) * copies), opaque(route * copies)
        shares, costs = view(agents.shares, own, (copies,)), view(agents.costs, own, (copies,))
        loads = view(traffic.loads, first, (copies,))
        for copy in range(0 if in_place else copies):
            costs[copy] = shares[copy]
        for copy in range(copies):
            slope = quartic_and_slope(quartic, np.uint64(first + copy), loads[copy])[1]
            costs[copy] = costs[copy] * agents.weight[copy] * slope
