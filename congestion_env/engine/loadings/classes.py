"""Drivers who differ, or may stay at home: populations and players on lanes."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from congestion_env.arrays import Floats, Ints, aligned_zeros
from congestion_env.checks import InputError
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import step_kernel
from congestion_env.compiled.program import Failure
from congestion_env.engine.agents import AgentArrays, width
from congestion_env.engine.conditions import NO_COSTS, side_by_side
from congestion_env.engine.formulas import agent_formula
from congestion_env.engine.loadings import lanes as kernels
from congestion_env.engine.loadings.alternatives import price_alternatives
from congestion_env.engine.loadings.flows import FlowLoading
from congestion_env.engine.loadings.lane_prices import LanePrices, price_lanes
from congestion_env.engine.loadings.lanes import LaneArrays, Tables, homes_of, set_prices
from congestion_env.engine.loadings.listed import ListedLoading, RouteTree
from congestion_env.engine.loadings.loading import Situations, Traffic
from congestion_env.engine.loadings.player_feedback import pay
from congestion_env.engine.loadings.players import PlayerLoading
from congestion_env.engine.stages import Stage, Step, kernel_step
from congestion_env.games.cost_table import FUNCTION, CostTable
from congestion_env.games.drivers import Traits
from congestion_env.games.game import Game
from congestion_env.solvers.routes.tree import Tree, spread_costs


class _OnLanes(ListedLoading):
    """The tree's flows are drivers on lanes, and its costs are what each class minimises."""

    own_marginals = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        game, copies = self.timeline.game, self.layout.copies
        self._loads, self._paid, self._everyone, self._slopes = (
            aligned_zeros(game.links * copies) for _ in range(4)
        )
        self._losses = aligned_zeros(game.pairs * copies * bool(game.home_costs))
        self._social_cost = aligned_zeros(copies)
        self.by_class = aligned_zeros((3, game.traits.size.size * copies))
        tolled = np.broadcast_to([each.marginal_tolls for each in self.schedules.each], copies)
        games = self.games * (copies // len(self.games))
        self._aims, self._bills = (_by_copy(games, tolled, billed) for billed in (False, True))

    @property
    def traffic(self) -> Traffic:
        real = self._real_costs if self.schedules.tolled else self._paid
        return Traffic(self._loads, self._paid, real, self.conditions.demand, self._social_cost)

    def constants(self) -> list[Any]:
        return [*super().constants(), self._aims, self._bills]

    def billing(self, blocks: Ints | None = None) -> Iterator[Step]:
        if self.bills is not self.agents.paid:
            tree = self._tree._replace(costs=self._charges)
            contents = self.agents.copies, self._lanes, tree, int(not self.timeline.game.atomic)
            yield kernel_step(Stage.TRAVEL, _charge, contents)
            # The route costs that this leaves behind are the agents' own to read.
            spare = aligned_zeros(self.agents.costs.size)
            yield self._paying(self.agents._replace(paid=self.bills, costs=spare), tree, blocks)

    @cached_property
    def bills(self) -> Floats:
        same = (
            all(map(np.array_equal, self._aims, self._bills, strict=True)) and not self._mean_losses
        )
        return self.agents.paid if same else aligned_zeros(self.agents.paid.size)

    def _paying(self, agents: AgentArrays, tree: RouteTree, blocks: Ints | None) -> Step:
        """The step that finds what each agent pays under the costs of this tree."""
        raise NotImplementedError

    @property
    def _mean_losses(self) -> bool:
        """Whether those at home are billed their mean loss. A player is the one at the margin."""
        return bool(self._losses.size) and not self.timeline.game.atomic

    @cached_property
    def _charges(self) -> Floats:
        return aligned_zeros(self._costs.size)

    @property
    def _lanes(self) -> LaneArrays:
        conditions, game = self.conditions, self.timeline.game
        minding = conditions.marginal_table
        homes = (self._home_table(name) for name in ("home_costs", "home_losses"))
        tables = Tables(conditions.table, conditions.real_table, minding, *homes)
        return LaneArrays(
            tuple(range(game.traits.size.size)),
            game.links,
            int(self.schedules.tolled),
            1 if self.schedules.tolled or self._losses.size or tables.real.terms.size else None,
            self._aims,
            self._bills,
            self._tree,
            self.traffic,
            tables,
            self._everyone,
            self._slopes,
            self._losses,
            game.network.pair_class,
            self.by_class,
        )

    def _home_table(self, name: str) -> CostTable:
        costs = [getattr(game, name) for game in self.games]
        return side_by_side(costs, self.layout.copies) if self._losses.size else NO_COSTS

    def _travelling(self, tree: RouteTree) -> Step:
        contents = self.agents.copies, self._lanes
        return kernel_step(Stage.TRAVEL, kernels.travel, contents, refuse=self._refusal())

    def _refusal(self) -> Any:
        of_links, paid, homes = (
            super()._refusal(),
            self.traffic.link_costs,
            self.games[0].home_costs,
        )
        staying = self._flows[: self._tree.links][self._tree.links - self._losses.size :]
        copies = self.layout.copies

        def refuse(failure: Failure) -> NoReturn:
            if homes and np.isfinite(paid).all():
                homes.refuse(staying[::copies])
            of_links(failure)
            raise AssertionError

        return refuse


class ClassFlowLoading(_OnLanes, FlowLoading):
    """Populations of several classes."""

    @cached_property
    def _direct(self) -> bool:
        """Whether each block's routes are the next lanes, which it can then use in place."""
        layout, game = self.layout, self.timeline.game
        alone = layout.blocks == layout.size == game.pairs and not np.any(np.diff(layout.order) < 0)
        return alone and np.array_equal(self.timeline.routes.leaf, np.arange(game.lanes))

    @cached_property
    def _ending_at_agents(self) -> Tree:
        return self.timeline.routes.tree if self._direct else super()._ending_at_agents

    def _on_routes(self, stage: Stage, agents: AgentArrays, outputs: Any, nodes: Floats) -> Step:
        if not self._direct:
            return super()._on_routes(stage, agents, outputs, nodes)
        own: Any = {
            "nodes": (nodes, self.timeline.routes.flat.first_route[:-1] * self.layout.copies)
        }
        return Step(stage, agent_formula(agents, outputs, own))

    @property
    def differentiable(self) -> bool:
        return not any(FUNCTION in table.terms["kind"] for table in self._lanes.tables)

    def _travelling_changes(self, changes: RouteTree) -> Step:
        work = aligned_zeros(3 * self.layout.copies)
        contents = self.agents.copies, self._lanes, changes, work
        return kernel_step(Stage.TRAVEL, kernels.travel_changes, contents)

    def _paying(self, agents: AgentArrays, tree: RouteTree, blocks: Ints | None) -> Step:
        return self._pricing(agents, tree)._replace(blocks=blocks)

    def _least_costs(self) -> Floats:
        game = self.timeline.game
        prices = self.by_copy(self._costs[: self._tree.links])
        roads, homes = np.split(prices, [game.traits.size.size * game.links], axis=1)
        roads = roads.reshape(len(roads), -1, game.links) + self._detours().T[:, None]
        least = np.array([game.network.shortest_costs(each) for each in roads])
        return np.minimum(least, homes) if homes.size else least

    def _own_costs(self, tolled: bool) -> tuple[Floats, Floats, Floats] | None:
        lanes, copies = self._lanes, self.layout.copies
        if tolled and self._bills.minds_all.any():
            return None
        times, slopes = self._costs_and_slopes(lanes.tables.real, lanes.traffic.loads)
        tolls = (lanes.traffic.link_costs - lanes.traffic.real_costs).reshape(-1, copies) * tolled
        sizes, weights = (each.reshape(-1, 1, copies) for each in self._bills[:2])
        staying = self._flows[self._tree.links - self._losses.size : self._tree.links]
        roads = times + weights * tolls, sizes * slopes, lanes.everyone.reshape(-1, copies)
        homes = *self._costs_and_slopes(lanes.tables.mean_loss, staying), staying
        costs, rises, drivers = (
            np.append(road, home).reshape(-1, copies)
            for road, home in zip(roads, homes, strict=True)
        )
        return costs, rises, drivers


class ClassPlayerLoading(_OnLanes, PlayerLoading):
    """Players of several classes. A player's weight is its drivers, who all have its size."""

    def pricing(self, in_full: bool) -> Iterator[Step]:
        """What a player minds depends on its weight, so the lanes' prices are not its own."""
        return super().pricing(in_full or not self._aims.selfish)

    def _pricing_alternatives(self, blocks: Ints) -> Iterator[Step]:
        weights, factors = self.demands.weights, self.schedules.tracks[0].values
        prices = LanePrices.of(self._cohorts, self.timeline, weights, factors)
        yield kernel_step(Stage.TRAVEL, price_lanes, (self.agents.copies, self._lanes, prices))
        traffic = self.traffic._replace(link_costs=prices.here)
        contents = self.agents, prices.players, traffic, self.conditions.table, None
        yield kernel_step(Stage.PRICE, price_alternatives, contents, blocks)

    def situations(self, agents: Ints) -> Situations | None:
        return super().situations(agents) if self.bills is self.agents.paid else None

    def _paying(self, agents: AgentArrays, tree: RouteTree, blocks: Ints | None) -> Step:
        return kernel_step(Stage.PRICE, pay, (agents, tree, self._leaf), blocks)

    @cached_property
    def _own_prices(self) -> Floats:
        return aligned_zeros(self._tree.links)

    @property
    def _priced(self) -> Traffic:
        return self.traffic._replace(link_costs=self._own_prices)

    def admit_expectations(self) -> None:
        weighed = self.schedules.tolled and (self._bills.toll_weight != 1).any()
        if weighed or self._losses.size or not self._aims.selfish:
            raise InputError(
                "expected costs, average_nash_gap and exploitability are for selfish players who "
                "all travel, and weigh tolls alike"
            )

    def _sizes(self) -> Floats:
        self.admit_expectations()
        kinds = self.timeline.game.network.pair_class[self.pairs]
        return self.by_copy(self._aims.size)[:, kinds]


def _by_copy(games: Sequence[Game], marginal_tolls: Any, billed: bool) -> Traits:
    """What drivers minimise in each copy, or what they are ``billed``."""
    rows = {
        (game, tolled): Traits.billed(game.classes.values(), tolled)
        if billed or tolled
        else game.traits
        for game, tolled in set(zip(games, marginal_tolls.tolist(), strict=True))
    }
    each = np.array([rows[key] for key in zip(games, marginal_tolls.tolist(), strict=True)])
    return Traits(*(field.ravel() for field in each.transpose(1, 2, 0)))


@step_kernel
def _charge(
    bundle: Bundle[tuple[int | None, LaneArrays, RouteTree, int]], round: int, _: int
) -> None:
    some, lanes, tree, by_mean = bundle.contents
    for link in range(lanes.links):
        set_prices(lanes, lanes.bills, link, tree.costs, width(some))
    charges, prices = homes_of(lanes, tree.costs), homes_of(lanes, lanes.tree.costs)
    for entry in range(charges.size):
        charges[entry] = lanes.losses[entry] if by_mean else prices[entry]
    spread_costs(tree.tree, tree.costs, some)
