"""Exponential weights over every route of a subgraph, without listing them.

A route's score is the sum of its links' scores. So the learner keeps one score for each link, as
if it were one population on parallel links, and weight pushing takes the place of its softmax.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Bools, Floats, Ints, inner
from congestion_env.checks import InputError
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, step_kernel
from congestion_env.compiled.maths import exp, larger
from congestion_env.compiled.pointers import view
from congestion_env.engine.agents import (
    AgentArrays,
    block_at,
    by_column,
    by_route,
    column_dot,
    copy_rows,
    rows_of,
)
from congestion_env.engine.layout import Batch
from congestion_env.engine.loadings.listed import SAVING
from congestion_env.engine.loadings.loading import Loading, Traffic, clear, price_links
from congestion_env.engine.stages import Stage, Step, kernel_step
from congestion_env.engine.starts import Start, named_start
from congestion_env.engine.timeline import Timeline
from congestion_env.games.cost_table import CostTable
from congestion_env.solvers.routes.acyclic import Subgraphs, subgraphs


class _Work(NamedTuple):
    by_link: Floats  # [2, link]: one copy's scores, and its loads over the total demand
    weight: Floats  # [arc of one origin]
    by_node: Floats  # [3, node of one origin]


class ImplicitLoading(Loading):
    """One agent stands for all the demand. Its shares are the links' parts of that."""

    by_link = True
    _phase = 0

    @staticmethod
    def agent_pairs(timeline: Timeline) -> Ints:
        if timeline.demand.values.shape[1] > 1:
            raise InputError("with routes='implicit', demand can change only for all pairs alike")
        return np.zeros(1, np.int64)

    @cached_property
    def _milestones(self) -> dict[int, Any]:
        """The game whose equilibrium the subgraphs are built around, from each round on."""
        return dict(self.timeline.milestones)

    @cached_property
    def openings(self) -> Ints:
        return np.array(list(self._milestones)[1:], np.int64)

    def open_routes(self, round: int) -> None:
        self._phase = max(first for first in self._milestones if first <= round)

    @staticmethod
    def checked_start(timeline: Timeline, start: Any) -> Start:
        if not isinstance(start, str | None):
            raise InputError("with routes='implicit', start can only be uniform or random")
        return named_start(start)

    def moving(self) -> Iterator[Step]:
        graphs = subgraphs(self._milestones[self._phase])
        work = _Work(
            np.empty((2, self.timeline.game.links)),
            np.empty(np.diff(graphs.first_arc).max()),
            np.empty((3, graphs.head.max() + 1)),
        )
        contents = self.agents, self.traffic, self.conditions.table, graphs, work
        yield kernel_step(Stage.TRAVEL, _travel, contents, refuse=self._refusal())

    def reloading(self) -> list[Step]:
        contents = self.agents, self.traffic, self.conditions.table
        return [kernel_step(Stage.TRAVEL, _reload, contents, refuse=self._refusal())]

    def pricing(self, in_full: bool) -> Iterator[Step]:
        yield kernel_step(Stage.PRICE, _price, (self.agents, self.traffic))

    def constants(self) -> list[Any]:
        return [*super().constants(), self._milestones]

    def along_options(self, by_link: Floats) -> Floats:
        return self.layout.pack([by_link])

    def paid_and_best(self) -> tuple[Floats, Floats]:
        least = self._least(self.by_copy(self.traffic.link_costs))
        return self._paid_on(self.timeline.game.links), self.traffic.demand * least

    def lulls(self) -> Bools:
        return self.nash_gaps() > SAVING

    def network_regret(self, regrets: Floats, paid: Floats) -> Floats:
        """Against each pair's best route in the whole network.

        ``regrets`` are against single links: what was ``paid`` in all, minus the link's cost.
        """
        total = self.layout.unpack_row(paid)
        return total[:, 0] - self._least(np.maximum(0.0, total - self.layout.unpack(regrets)[:, 0]))  # type: ignore[no-any-return]

    def _least(self, link_costs: Floats) -> Floats:
        """The mean over the demand of the cheapest routes' costs, for [copy, link]."""
        game = self.timeline.game
        least = np.array([game.network.shortest_costs(each) for each in link_costs])
        mean: Floats = inner(least, game.demand) / game.total_demand
        return mean

    def _option_counts(self) -> Ints:
        return np.array([self.timeline.game.links])

    def _agent_weights(self) -> Floats:
        total: Floats = self.by_copy(self.demands.by_pair).sum(axis=1)
        return total[None, :]

    def _rows_told(self, batch: Batch) -> tuple[int, int]:
        return batch.routes, 0


@step_kernel
def _travel(
    bundle: Bundle[tuple[AgentArrays, Traffic, CostTable, Subgraphs, _Work]], round: int, _: int
) -> int:
    agents, traffic, table, graphs, work = bundle.contents
    shares = by_route(agents.shares, block_at(agents, 0))
    scores = work.by_link[0]
    pushed = work.by_link[1]
    links, copies = shares.shape
    for copy in range(copies):
        for link in range(links):
            scores[link] = shares[link, copy]
        _push(graphs, scores, pushed, work)
        for link in range(links):
            shares[link, copy] = pushed[link]
            traffic.loads[link * copies + copy] = pushed[link] * agents.weight[copy]
    return price_links(table, traffic.loads, traffic.link_costs)


@step_kernel
def _reload(bundle: Bundle[tuple[AgentArrays, Traffic, CostTable]], round: int, _: int) -> int:
    agents, traffic, table = bundle.contents
    for entry in range(traffic.loads.size):
        traffic.loads[entry] = agents.shares[entry] * agents.weight[entry % traffic.demand.size]
    return price_links(table, traffic.loads, traffic.link_costs)


@step_kernel
def _price(bundle: Bundle[tuple[AgentArrays, Traffic]], round: int, index: int) -> None:
    agents, traffic = bundle.contents
    block = block_at(agents, index)
    costs = rows_of(agents.costs, block.routes, block)
    copy_rows(rows_of(traffic.link_costs, block.routes, block), costs)
    column_dot(by_route(agents.shares, block), costs, by_column(agents.paid, block))


@inline
def _push(graphs: Subgraphs, scores: Floats, shares: Floats, work: _Work) -> None:
    """Set each link's share of the demand from the links' ``scores``."""
    weight, best, ways, demand = work.weight, work.by_node[0], work.by_node[1], work.by_node[2]
    clear(shares)
    for origin in range(graphs.first_arc.size - 1):
        first = graphs.first_arc[origin]
        arcs = graphs.first_arc[origin + 1] - graphs.first_arc[origin]
        tails, heads = view(graphs.tail, first, (arcs,)), view(graphs.head, first, (arcs,))
        links = view(graphs.link, first, (arcs,))
        for node in range(heads[arcs - 1] + 1):
            best[node], ways[node], demand[node] = -np.inf, 0.0, 0.0
        best[0], ways[0] = 0.0, 1.0
        # Weights are taken relative to the best route to each node, which keeps them in range.
        for arc in range(arcs):
            weight[arc] = best[tails[arc]] + scores[links[arc]]
            best[heads[arc]] = larger(weight[arc], best[heads[arc]])
        for arc in range(arcs):
            weight[arc] -= best[heads[arc]]
        for arc in range(arcs):
            weight[arc] = exp(weight[arc])
        for arc in range(arcs):
            ways[heads[arc]] += ways[tails[arc]] * weight[arc]
        # Now `demand` is the flow into a node, per unit of the weight of the ways to it.
        for pair in range(graphs.first_pair[origin], graphs.first_pair[origin + 1]):
            demand[graphs.destination[pair]] += graphs.share[pair] / ways[graphs.destination[pair]]
        for back in range(arcs):
            last = np.uint64(arcs - 1 - back)
            onward = weight[last] * demand[heads[last]]
            demand[tails[last]] += onward
            shares[links[last]] += ways[tails[last]] * onward
