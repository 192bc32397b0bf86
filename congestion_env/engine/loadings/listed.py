"""What loadings over listed routes share: the prefix tree, and routes that open."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from congestion_env.arrays import Bools, Floats, Indices, Ints, Keys
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, step_kernel
from congestion_env.compiled.expressions import dot, where
from congestion_env.compiled.pointers import view
from congestion_env.engine.agents import (
    AgentArrays,
    Block,
    block_at,
    by_column,
    by_route,
    rows_of,
    width,
)
from congestion_env.engine.formulas import SHARES, agent_formula
from congestion_env.engine.layout import Batch
from congestion_env.engine.loadings.loading import Loading, price_links
from congestion_env.engine.schedule import Schedules
from congestion_env.engine.stages import Stage, Step, kernel_step, program_of
from congestion_env.engine.starts import Start, named_start
from congestion_env.engine.timeline import Timeline, refuse_closure
from congestion_env.games.cost_table import CostTable
from congestion_env.learning.contract import ROUTE_COSTS
from congestion_env.learning.tracing import COSTS, OPEN
from congestion_env.solvers.exploitability import exploitability
from congestion_env.solvers.routes.shares import agent_shares
from congestion_env.solvers.routes.tree import Tree, at, gather_loads, spread_costs

# A population does not use a route with less than this share.
_UNUSED = 1e-4
# A route is cheaper if it saves this part of the cost.
SAVING = 1e-6
# A closed route is said to cost the mean under the agent's shares.
_CLOSED_AT_MEAN: Any = {"costs": where(OPEN, COSTS, dot(SHARES, COSTS))}
Expected = Callable[[int, int], Floats]  # from a copy and a sample, to [agent, route]


class RouteTree(NamedTuple):
    """The routes' prefix tree, with what lies on its nodes."""

    tree: Tree
    flows: Floats  # [node, copy]: the links' are their loads
    costs: Floats  # [node, copy]: of reaching it
    links: int  # × copies; with classes, lanes


class ListedLoading(Loading):
    """Agents choose among the routes of a route set."""

    @staticmethod
    def nodes(timeline: Timeline) -> int:
        return timeline.routes.nodes

    @staticmethod
    def offer(timeline: Timeline) -> Hashable:
        return tuple(each.tobytes() for each in (*timeline.routes.flat, timeline.routes.opens))

    @staticmethod
    def masked(timeline: Timeline, schedules: Schedules) -> bool:
        return schedules.closes or bool(timeline.routes.opens.any())

    @cached_property
    def openings(self) -> Ints:
        opens, schedules = self.timeline.routes.opens, self.schedules
        for round in [0, *schedules.closings] if schedules.closes else ():
            if (stranded := np.argwhere(~self.offered(round).any(axis=1))).size:
                (pair, schedule), closed = stranded[0], schedules.closed_in(round)
                first = schedules.each[schedule].first
                refuse_closure(schedules.game, closed[:, schedule], round - first, pair)
        later = opens[opens > 0]
        return np.union1d(later, schedules.closings) if later.size else schedules.closings

    def offered(self, round: int) -> Bools:
        """Which routes each pair has in a round, [pair, route, copy or 1]."""
        offered: Bools = self.timeline.routes.by_pair(self._open_routes(round))
        return offered

    def open_in(self, round: int) -> Bools:
        return self._packed(self._open_routes(round))

    @staticmethod
    def checked_start(timeline: Timeline, start: Any) -> Start:
        routes = timeline.routes
        if isinstance(start, str | None):
            return named_start(start)
        return agent_shares("start", start, timeline.game, routes)

    def along_options(self, by_link: Floats) -> Floats:
        return self._packed(self._along_routes(by_link))

    def telling_closed(self, stage: Stage, agents: AgentArrays | None = None) -> Iterator[Step]:
        if self.agents.open.size:
            formula = agent_formula(agents or self.agents, _CLOSED_AT_MEAN, {})
            yield Step(stage, formula, self.blocks_told(*ROUTE_COSTS))

    def uses(self, batch: Batch) -> Bools:
        if not (links := self._rows_told(batch)[1]):
            return super().uses(batch)
        first = self.timeline.routes.flat.first_route[self.pairs[batch.agents]]
        used = self.timeline.local_links.used[first + np.arange(batch.routes)[:, None], :links]
        return used.swapaxes(1, 2).repeat(self.layout.copies, axis=2)

    def exploitabilities(self, seeds: Keys) -> Floats:
        layout, offered = self.layout, self.offered(self.round)
        weights, shares = layout.unpack_row(self.agents.weight), layout.unpack(self.agents.shares)
        costs, exact = self._expected_costs(seeds, weights, shares)
        masks = (offered[self.pairs, :, copy % offered.shape[2]] for copy in range(seeds.size))
        return np.array(
            [
                exploitability(weights[copy], shares[copy], mask, partial(costs, copy), exact)
                for copy, mask in enumerate(masks)
            ]
        ).T

    def _expected_costs(
        self, seeds: Keys, weights: Floats, shares: Floats
    ) -> tuple[Expected, bool]:
        """What gives `exploitability` its costs in each copy, and whether they are exact."""
        routes = self.timeline.routes
        by_pair = routes.by_pair(
            routes.along(self._costs[: self._tree.links].reshape(-1, seeds.size))
        )
        return lambda copy, _: by_pair[self.pairs, :, copy], True

    def lulls(self) -> Bools:
        lulls = np.zeros(self.layout.copies, bool)
        finding = kernel_step(Stage.MEASURE, _find_lulls, (self.agents, lulls))
        program_of([*self.pricing(True), finding], self.layout.blocks).run(0, 1)
        return lulls

    @property
    def _tree(self) -> RouteTree:
        lanes = self.timeline.game.lanes * self.layout.copies
        return RouteTree(self.timeline.routes.tree, self._flows, self._costs, lanes)

    @property
    def _lanes(self) -> Any:
        """The `LaneArrays` of a game that is not plain. None compiles them away."""
        return None

    @cached_property
    def _leaf(self) -> Indices:
        """The node at which each route ends, as a packed array."""
        leaf: Indices = self._packed(self.timeline.routes.leaf[:, None])
        return leaf

    def _along_routes(self, by_link: NDArray[Any]) -> Floats:
        """Values of [link, copy or 1], summed along each route of the route set."""
        routes = self.timeline.routes
        return routes.along(routes.on_lanes(by_link))

    def _open_routes(self, round: int) -> Bools:
        opened = self.timeline.routes.open_in(round)[:, None]
        if not self.schedules.closes:
            return opened
        passable: Bools = self._along_routes(self.schedules.closed_in(round)) == 0
        return opened & passable

    def _detours(self) -> Floats:
        """What keeps a search off the links that were closed in the last round, [link, copy]."""
        none = np.zeros((self.timeline.game.links, self.layout.copies))
        closed = self.schedules.closes and self.schedules.closed_in(self.round)
        return np.where(closed, np.inf, none)

    def _travelling(self, tree: RouteTree) -> Step:
        contents = self.agents.copies, tree, self.conditions.table
        return kernel_step(Stage.TRAVEL, _travel, contents, refuse=self._refusal())

    def _packed(self, values: NDArray[Any]) -> NDArray[Any]:
        """Values of [route of the route set, copy or 1] as a packed array."""
        first, parts = self.timeline.routes.flat.first_route[self.pairs], []
        spread = np.broadcast_to(values, (len(values), self.layout.copies))
        for batch in self.layout.batches:
            routes = first[batch.agents] + np.arange(batch.routes)[:, None]
            parts.append(spread[routes].reshape(batch.routes, -1))
        return self.layout.pack(parts, values.dtype)

    def _option_counts(self) -> Ints:
        return self.timeline.routes.counts[self.pairs]

    def _rows_told(self, batch: Batch) -> tuple[int, int]:
        if self.models[batch.group] != "semi_bandit":
            return super()._rows_told(batch)
        return 0, int(self.timeline.local_links.counts[self.pairs[batch.agents]].max())


@inline
def read_route_costs(agents: AgentArrays, tree: RouteTree, leaves: Indices, block: Block) -> None:
    """Price a block's routes as they were this round."""
    copies, leaf = width(agents.copies), by_route(leaves, block)
    costs = rows_of(agents.costs, block.routes, block)
    for route in range(block.routes):
        for agent in range(block.columns // copies):
            first = at(agent, copies, 0)
            node = view(tree.costs, np.int64(leaf[route, first]) * copies, (copies,))
            own = view(costs[route], np.int64(first), (copies,))
            for copy in range(copies):
                own[copy] = node[copy]


@step_kernel
def _travel(bundle: Bundle[tuple[int | None, RouteTree, CostTable]], round: int, _: int) -> int:
    copies, tree, table = bundle.contents
    gather_loads(tree.tree, tree.flows, copies)
    failed = price_links(
        table, view(tree.flows, 0, (tree.links,)), view(tree.costs, 0, (tree.links,))
    )
    spread_costs(tree.tree, tree.costs, copies)
    return failed


@step_kernel
def _find_lulls(bundle: Bundle[tuple[AgentArrays, Bools]], round: int, index: int) -> None:
    agents, lulls = bundle.contents
    block = block_at(agents, index)
    costs, shares = rows_of(agents.costs, block.routes, block), by_route(agents.shares, block)
    paid, offered = by_column(agents.paid, block), by_route(agents.open, block)
    for route in range(block.routes):
        for column in range(block.columns):
            unused = agents.route.size > 0 or shares[route, column] < _UNUSED
            cheaper = costs[route, column] < (1 - SAVING) * paid[column]
            if unused and cheaper and (not agents.open.size or offered[route, column]):
                lulls[column % lulls.size] = True
