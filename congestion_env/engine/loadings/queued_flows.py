"""Populations through a day's queues."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Indices, Ints, Keys, inner, offsets
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, step_kernel
from congestion_env.compiled.maths import larger
from congestion_env.compiled.pointers import view
from congestion_env.engine.agents import (
    AgentArrays,
    block_at,
    by_column,
    by_route,
    column_dot,
    rows_of,
)
from congestion_env.engine.loadings.listed import Expected
from congestion_env.engine.loadings.loading import Traffic, clear
from congestion_env.engine.loadings.queued import (
    REPLAYS,
    DayArrays,
    QueuedLoading,
    report,
    roads_in,
)
from congestion_env.engine.stages import Stage, Step, kernel_step
from congestion_env.games.day import Roads
from congestion_env.queues.drive import roads_for
from congestion_env.queues.fluid import Fluid, admit_queues, fluid_of, load_fluid

# Of steered populations × the game's routes, for the difference reward.
MAX_REPLAYED = 100_000
# A day is shown as about this many players.
_SHOWN = 50_000
# Up to this many streams × steps, a day takes well under a millisecond.
_QUICK = 30_000


class _Flows(NamedTuple):
    choice: Indices  # packed, [route, column]: its place in a row of these
    flows: Floats  # [copy, choice]
    costs: Floats  # [copy, choice]


class QueuedFlowLoading(QueuedLoading):
    """A population leaves evenly through a slot, and pays the mean over it."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        _ = self._fluid  # which refuses too large a day before anything else makes room for it

    def moving(self) -> Iterator[Step]:
        yield kernel_step(Stage.DEPART, _send, (self._any_agents, self._choices))
        yield self._surveying()
        contents = self._fluid, self._arrays, self._choices, self.traffic
        yield kernel_step(Stage.TRAVEL, _travel, contents)

    def pricing(self, in_full: bool) -> Iterator[Step]:
        yield kernel_step(Stage.PRICE, _price, (self._any_agents, self._choices))

    def admit_contributors(self, agents: int) -> None:
        routes = int(self.timeline.routes.roads.first_route[-1])
        checks.count(REPLAYS + "the routes", agents * routes, most=MAX_REPLAYED)

    def contributing(self, added: Floats, blocks: Ints) -> Iterator[Step]:
        day = self._any_agents, self._fluid, self._arrays, self._choices
        work = np.zeros((2, self.timeline.routes.pair.size))
        yield kernel_step(Stage.MEASURE, _contribute, (*day, work, added), blocks)

    def paid_and_best(self) -> tuple[Floats, Floats]:
        _, flows, costs = self._choices
        first = self.timeline.routes.flat.first_route[:-1]
        offered = np.where(self._open_routes(self.round).T, costs, np.inf)
        best = inner(np.add.reduceat(flows, first, 1), np.minimum.reduceat(offered, first, 1))
        return inner(flows, costs), best

    @property
    def quick(self) -> bool:
        return self._fluid.streams.onward.size * self._fluid.parts * self._day.slots <= _QUICK

    def constants(self) -> list[Any]:
        return [*super().constants(), self._fluid]

    def _expected_costs(
        self, seeds: Keys, weights: Floats, shares: Floats
    ) -> tuple[Expected, bool]:
        by_pair = self.timeline.routes.by_pair(self._choices.costs.T)
        return lambda copy, _: by_pair[self.pairs, :, copy], True

    def _last_trips(self, copy: int) -> tuple[Ints, Floats, Floats]:
        flows = self._choices.flows[copy]
        counts = np.ceil(flows / flows.sum() * _SHOWN).astype(np.int64)
        choices = np.repeat(np.arange(flows.size), counts)
        place = np.arange(choices.size) - offsets(counts)[choices]
        return choices, (place + 0.5) / counts[choices], flows[choices] / counts[choices]

    @cached_property
    def _fluid(self) -> Fluid:
        game, routes = self.timeline.game, self.timeline.routes.roads
        demand, capacity, extra, _ = (each.values for each in self.schedules.tracks)
        least = np.where(capacity > 0, capacity, 1.0).min(axis=0)
        worst = Roads(
            roads_for(game).free_time + extra.max(axis=0),
            self._arrays.normal_capacity.min(axis=0) * least,
        )
        fluid = fluid_of(routes, self._day, game.links)
        admit_queues(fluid, routes, worst, self.demands.by_pair.max(axis=1) * demand.max(axis=0))
        return fluid

    @cached_property
    def _choices(self) -> _Flows:
        size = self.timeline.routes.pair.size
        choice = self._packed(np.arange(size, dtype=np.uint32)[:, None])
        return _Flows(choice, *np.zeros((2, self.layout.copies, size)))


@step_kernel
def _send(bundle: Bundle[tuple[AgentArrays, _Flows]], round: int, index: int) -> None:
    agents, (choices, flows, _) = bundle.contents
    if index == 0:
        clear(view(flows, 0, (flows.size,)))
    block = block_at(agents, index)
    shares, weight = by_route(agents.shares, block), by_column(agents.weight, block)
    choice = by_route(choices, block)
    for column in range(block.columns):
        own = flows[column % len(flows)]
        for route in range(block.routes):
            own[choice[route, column]] += shares[route, column] * weight[column]


@inline
def _load(fluid: Fluid, day: DayArrays, copy: int, flows: Floats, costs: Floats) -> None:
    shape = flows.size // fluid.choices.slots, fluid.choices.slots
    given, found = view(flows, 0, shape), view(costs, 0, shape)
    load_fluid(fluid, roads_in(day, copy), day.tolls[copy], given, found, day.tally)


@step_kernel
def _travel(bundle: Bundle[tuple[Fluid, DayArrays, _Flows, Traffic]], round: int, _: int) -> None:
    fluid, day, (_choice, flows, costs), traffic = bundle.contents
    for copy in range(len(flows)):
        _load(fluid, day, copy, flows[copy], costs[copy])
        report(day, traffic, copy)


@step_kernel
def _price(bundle: Bundle[tuple[AgentArrays, _Flows]], round: int, index: int) -> None:
    agents, (choices, _, costs) = bundle.contents
    block = block_at(agents, index)
    choice, told = by_route(choices, block), rows_of(agents.costs, block.routes, block)
    for column in range(block.columns):
        own = costs[column % len(costs)]
        for route in range(block.routes):
            told[route, column] = own[choice[route, column]]
    column_dot(by_route(agents.shares, block), told, by_column(agents.paid, block))


@step_kernel
def _contribute(
    bundle: Bundle[tuple[AgentArrays, Fluid, DayArrays, _Flows, Floats, Floats]],
    round: int,
    index: int,
) -> None:
    """The day is played again without each population."""
    agents, fluid, day, (choices, flows, _), work, added = bundle.contents
    block = block_at(agents, index)
    shares, weight = by_route(agents.shares, block), by_column(agents.weight, block)
    choice, rest = by_route(choices, block), work[0]
    for column in range(block.columns):
        copy = column % len(flows)
        for each in range(rest.size):
            rest[each] = flows[copy, each]
        for route in range(block.routes):
            each = choice[route, column]
            rest[each] = larger(rest[each] - shares[route, column] * weight[column], 0.0)
        _load(fluid, day, copy, rest, work[1])
        saved = day.social_cost[copy] - day.tally.social_cost[0]
        added[block.column + column] = saved / weight[column]
