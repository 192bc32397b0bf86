"""Non-atomic play: each population splits its demand over its listed routes."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from congestion_env.arrays import Floats, Ints, aligned_zeros, inner, locked
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import step_kernel
from congestion_env.compiled.expressions import ROUTE, dot, given
from congestion_env.engine.agents import AgentArrays
from congestion_env.engine.formulas import SHARES, WEIGHT, agent_formula
from congestion_env.engine.loadings import contributions
from congestion_env.engine.loadings.listed import ListedLoading, RouteTree
from congestion_env.engine.loadings.splittable import Margins, team_gaps
from congestion_env.engine.stages import Stage, Step, kernel_step
from congestion_env.games.cost_table import FUNCTION, CostTable, evaluate, times_slopes
from congestion_env.solvers.routes.tree import Tree, gather_loads, spread_costs

_ALONG = given("nodes", ROUTE)
_SENT: Any = {"nodes": SHARES * WEIGHT}
_TOLD: Any = {"costs": _ALONG}
_PAID = _TOLD | {"paid": dot(SHARES, _ALONG)}  # a population pays its routes' mean cost


class FlowLoading(ListedLoading):
    """A population is too fine to move a cost, so every feedback model tells it the same.

    The tree's last nodes are the agents' routes, packed as their shares are.
    """

    def moving(self) -> Iterator[Step]:
        tree = self._tree
        yield self._on_routes(Stage.DEPART, self.agents, _SENT, tree.flows)
        yield self._travelling(tree)

    def pricing(self, in_full: bool) -> Iterator[Step]:
        yield self._pricing(self.agents, self._tree)

    def constants(self) -> list[Any]:
        return [*super().constants(), vars(self).get("_ending_at_agents")]

    def contributing(self, added: Floats, blocks: Ints) -> Iterator[Step]:
        routes, pairs = self.timeline.routes, self.layout.pack_row(self.pairs)
        where = pairs, routes.flat.first_route, self.timeline.local_links
        contents = self.agents, self.traffic, self.conditions.real_table, self._lanes, *where, added
        yield kernel_step(Stage.MEASURE, contributions.of_populations, contents, blocks)

    @property
    def differentiable(self) -> bool:
        return FUNCTION not in self.conditions.table.terms["kind"]

    def derivative(self, shares: Floats, costs: Floats) -> list[Step]:
        # All is linear but the links' costs, so small changes take the very same steps.
        # One array holds the change of flow and then that of cost.
        agents = self.agents._replace(shares=shares, costs=costs)
        changes = aligned_zeros(self._flows.size)
        tree = self._tree._replace(flows=changes, costs=changes)
        return [
            self._on_routes(Stage.DEPART, agents, _SENT, changes),
            self._travelling_changes(tree),
            self._on_routes(Stage.PRICE, agents, _TOLD, changes),
        ]

    def _travelling_changes(self, changes: RouteTree) -> Step:
        contents = self.agents.copies, changes, self.conditions.table, self.traffic.loads
        return kernel_step(Stage.TRAVEL, _travel_changes, contents)

    def _pricing(self, agents: AgentArrays, tree: RouteTree) -> Step:
        return self._on_routes(Stage.PRICE, agents, _PAID, tree.costs)

    def _on_routes(self, stage: Stage, agents: AgentArrays, outputs: Any, nodes: Floats) -> Step:
        """A formula whose "nodes" are the agents' part of an array over the tree."""
        own: Any = {"nodes": (nodes[-agents.shares.size :], agents.blocks["entry"])}
        return Step(stage, agent_formula(agents, outputs, own))

    def _flow_entries(self) -> int:
        return int(self.layout.padded(super()._flow_entries())) + self.agents.shares.size

    @property
    def _tree(self) -> RouteTree:
        return super()._tree._replace(tree=locked(self._ending_at_agents))  # as the game's is

    @cached_property
    def _ending_at_agents(self) -> Tree:
        """Routes are taken agent by agent, so no sum's order depends on the blocks."""
        routes, counts = self.timeline.routes, self._option_counts()
        route: Any = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        entry, stride = (each.repeat(counts) for each in self.layout.entries())
        places = self._flows.size - self.agents.shares.size + entry + route * stride
        leaves = routes.leaf[routes.flat.first_route[self.pairs].repeat(counts) + route]
        return routes.tree.ending_at(places // self.layout.copies, leaves, self.timeline.game.lanes)

    def paid_and_best(self) -> tuple[Floats, Floats]:
        weights = self.layout.unpack_row(self.agents.weight)
        best = inner(weights, self._least_costs().take(self.pairs, axis=1))
        return self._paid_on(self.timeline.game.lanes), best

    def _least_costs(self) -> Floats:
        """That of each pair's cheapest route in the whole network, [copy, pair]."""
        prices = self.by_copy(self.traffic.link_costs + self._detours().ravel())
        return np.array([self.timeline.game.network.shortest_costs(each) for each in prices])

    def splittable_gaps(self, agents: Ints, reward: str) -> Floats:
        game, social = self.timeline.game, reward in ("social", "difference")
        if not (own := self._own_costs(tolled=not social)):
            return super().splittable_gaps(agents, reward)
        (costs, rises, drivers), roads = own, game.traits.size.size * game.links
        lane = np.arange(game.lanes)
        places = np.where(lane < roads, lane % game.links, lane - roads + game.links)
        if social:
            costs, rises = costs + rises * drivers[places], 0 * rises
        weights = self.layout.unpack_row(self.agents.weight)[:, agents, None]
        flows = np.ascontiguousarray(weights * self.layout.unpack(self.agents.shares)[:, agents])
        return team_gaps(
            self.timeline.routes.lanes,
            Margins(costs, rises, places),
            self.pairs[agents],
            flows,
            self.offered(self.round),
            agents.size if reward == "team" else 1,
        )

    def _own_costs(self, tolled: bool) -> tuple[Floats, Floats, Floats] | None:
        """What each lane costs a driver, how a driver raises that, and each place's drivers."""
        table = self.conditions.table if tolled else self.conditions.real_table
        loads = self.traffic.loads
        return *self._costs_and_slopes(table, loads), loads.reshape(-1, self.layout.copies)

    def _costs_and_slopes(self, table: CostTable, loads: Floats) -> tuple[Floats, Floats]:
        """Both as [link, copy]. A difference stands in for the slope of a user's function."""
        near = np.outer([1, 1 - 1e-6, 1 + 1e-6], loads)
        costs, slopes = np.empty_like(near), np.empty_like(near)
        evaluate(table, near, costs, slopes)
        with np.errstate(invalid="ignore"):
            rise = np.where(np.isnan(slopes[0]), (costs[2] - costs[1]) / (2e-6 * loads), slopes[0])
        shape = -1, self.layout.copies
        return costs[0].reshape(shape), np.where(loads > 0, rise, 0.0).reshape(shape)


@step_kernel
def _travel_changes(
    bundle: Bundle[tuple[int | None, RouteTree, CostTable, Floats]], round: int, _: int
) -> None:
    copies, tree, table, loads = bundle.contents
    gather_loads(tree.tree, tree.flows, copies)
    times_slopes(table, loads, tree.costs)
    spread_costs(tree.tree, tree.costs, copies)
