"""Players through a day's queues."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints, Keys, aligned_zeros, inner
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, step_kernel
from congestion_env.compiled.maths import smaller
from congestion_env.compiled.pointers import view
from congestion_env.compiled.random import OFFSET, SAMPLE, agent_keys, draws, uniform
from congestion_env.engine.agents import (
    AgentArrays,
    Block,
    block_at,
    by_column,
    by_route,
    rows_of,
    width,
)
from congestion_env.engine.loadings.listed import Expected
from congestion_env.engine.loadings.loading import Traffic
from congestion_env.engine.loadings.queued import (
    REPLAYS,
    DayArrays,
    QueuedLoading,
    report,
    roads_in,
)
from congestion_env.engine.stages import Stage, Step, kernel_step, program_of
from congestion_env.games.day import Roads
from congestion_env.queues.crowd import Crowd, cost_without, load_crowd, new_crowd, settle
from congestion_env.queues.probes import (
    Probes,
    new_probes,
    prepare_probes,
    price_choices,
    price_day,
    price_legs,
)

# Of steered players × all players, for the difference reward.
MAX_REPLAYED = 4_000_000


class _Players(NamedTuple):
    agents: AgentArrays
    crowd: Crowd
    order: Ints  # the players, block by block


class QueuedPlayerLoading(QueuedLoading):
    """A player keeps one offset within the slots for an episode. Probes price its other choices."""

    def moving(self) -> Iterator[Step]:
        yield kernel_step(Stage.DEPART, _depart, self._players)
        yield self._surveying()
        yield kernel_step(Stage.TRAVEL, _travel, (self._crowd, self._arrays, self.traffic))

    def pricing(self, in_full: bool) -> Iterator[Step]:
        yield kernel_step(Stage.PRICE, _pay, self._players)
        if in_full or set(self.models) != {"bandit"}:
            yield kernel_step(Stage.TRAVEL, _prepare, (self._crowd, self._probes, self._arrays))
        fully = np.arange(self.layout.blocks) if in_full else self.blocks_told("full")
        if fully.size:
            yield kernel_step(Stage.PRICE, _probe, (self._players, self._probes, 1), fully)

    def telling(self) -> Iterator[Step]:
        if (blocks := self.blocks_told("observed")).size:
            yield kernel_step(Stage.TELL, _probe, (self._players, self._probes, 0), blocks)
        if (blocks := self.blocks_told("semi_bandit")).size:
            yield kernel_step(Stage.TELL, _legs_used, (self._players, self._probes), blocks)

    def admit_contributors(self, agents: int) -> None:
        checks.count(REPLAYS + "all players", agents * self.layout.size, most=MAX_REPLAYED)

    def contributing(self, added: Floats, blocks: Ints) -> Iterator[Step]:
        yield kernel_step(Stage.MEASURE, _contribute, (self._players, self._arrays, added), blocks)

    def paid_and_best(self) -> tuple[Floats, Floats]:
        best, crowd = aligned_zeros(self.agents.paid.size), self._crowd
        finding = kernel_step(Stage.MEASURE, _find_best, (self._any_agents, best))
        program_of([*self.pricing(True), finding], self.layout.blocks).run(0, 1)
        least = self.layout.unpack_row(best)
        return inner(crowd.weights, crowd.paid), inner(crowd.weights, least)

    def _expected_costs(
        self, seeds: Keys, weights: Floats, shares: Floats
    ) -> tuple[Expected, bool]:
        routes, day, links = self.timeline.routes.roads, self._arrays, self.timeline.game.links
        crowd = new_crowd(routes, self._day, links, self.pairs, 1)
        probes, keys = new_probes(crowd, links), agent_keys(seeds, self.layout.size)

        def costs(copy: int, sample: int) -> Floats:
            sums, found = shares[copy].cumsum(axis=1), np.zeros(shares.shape[1:])
            drawn = draws(keys[:, copy].copy(), 1, sample, SAMPLE).T * sums[:, -1:]
            crowd.chosen[0] = (sums <= drawn).sum(axis=1)
            crowd.offsets[0], crowd.weights[0] = self._crowd.offsets[copy], weights[copy]
            roads = Roads(day.free_time[copy], day.capacity[copy])
            price_day(crowd, probes, roads, day.tolls[copy], day.tally, found)
            return found

        return costs, False

    def _last_trips(self, copy: int) -> tuple[Ints, Floats, Floats]:
        crowd, first = self._crowd, self.timeline.routes.flat.first_route[self.pairs]
        return first + crowd.chosen[copy], crowd.offsets[copy], crowd.weights[copy].copy()

    @cached_property
    def _crowd(self) -> Crowd:
        routes, links = self.timeline.routes.roads, self.timeline.game.links
        return new_crowd(routes, self._day, links, self.pairs, self.layout.copies)

    @cached_property
    def _players(self) -> _Players:
        return _Players(self._any_agents, self._crowd, self.layout.order)

    @cached_property
    def _probes(self) -> Probes:
        return new_probes(self._crowd, self.timeline.game.links)


@inline
def _who(players: _Players, block: Block, column: int) -> tuple[int, int]:
    """The copy and the player of a block's column."""
    place, copy = divmod(np.uint32(column), np.uint32(width(players.agents.copies)))
    return int(copy), players.order[block.agent + place]


@step_kernel
def _depart(bundle: Bundle[_Players], round: int, index: int) -> None:
    agents, crowd, _ = players = bundle.contents
    block = block_at(agents, index)
    for column in range(block.columns):
        who, place = _who(players, block, column), block.column + column
        crowd.chosen[who], crowd.weights[who] = agents.route[place], agents.weight[place]
        crowd.offsets[who] = uniform(agents.keys[place], 0, OFFSET)


@step_kernel
def _travel(bundle: Bundle[tuple[Crowd, DayArrays, Traffic]], round: int, _: int) -> None:
    crowd, day, traffic = bundle.contents
    for copy in range(len(crowd.paid)):
        load_crowd(crowd, copy, roads_in(day, copy))
        settle(crowd, copy, day.tolls[copy], day.tally)
        report(day, traffic, copy)


@step_kernel
def _pay(bundle: Bundle[_Players], round: int, index: int) -> None:
    agents, crowd, _ = players = bundle.contents
    block = block_at(agents, index)
    for column in range(block.columns):
        agents.paid[block.column + column] = crowd.paid[_who(players, block, column)]


@step_kernel
def _prepare(bundle: Bundle[tuple[Crowd, Probes, DayArrays]], round: int, _: int) -> None:
    crowd, probes, day = bundle.contents
    for copy in range(len(crowd.paid)):
        prepare_probes(crowd, probes, copy, roads_in(day, copy), day.tolls[copy])


@step_kernel
def _probe(bundle: Bundle[tuple[_Players, Probes, int]], round: int, index: int) -> None:
    players, probes, moves = bundle.contents
    block = block_at(players.agents, index)
    copies = width(players.agents.copies)
    members = view(players.order, block.agent, (block.columns // copies,))
    for copy in range(copies):
        costs, strides = view(players.agents.costs, copy, (0,)), (copies, block.columns)
        price_choices(players.crowd, probes, copy, members, moves > 0, costs, strides)


@step_kernel
def _legs_used(bundle: Bundle[tuple[_Players, Probes]], round: int, index: int) -> None:
    players, probes = bundle.contents
    agents, block = players.agents, block_at(players.agents, index)
    size = agents.blocks[index].links * block.columns
    for entry in range(size):
        agents.link_costs[entry] = 0.0
    for column in range(block.columns):
        place, copy = divmod(column, width(agents.copies))
        alone, costs = (
            view(players.order, block.agent + place, (1,)),
            view(agents.link_costs, column, (0,)),
        )
        price_legs(players.crowd, probes, copy, alone, costs, block.columns)


@step_kernel
def _contribute(bundle: Bundle[tuple[_Players, DayArrays, Floats]], round: int, index: int) -> None:
    """The day is played again without each player."""
    players, day, added = bundle.contents
    block, crowd = block_at(players.agents, index), players.crowd
    for column in range(block.columns):
        copy, player = _who(players, block, column)
        saved = day.social_cost[copy] - cost_without(crowd, copy, roads_in(day, copy), player)
        added[block.column + column] = saved / crowd.weights[copy, player]


@step_kernel
def _find_best(bundle: Bundle[tuple[AgentArrays, Floats]], round: int, index: int) -> None:
    agents, packed = bundle.contents
    block = block_at(agents, index)
    costs, offered = rows_of(agents.costs, block.routes, block), by_route(agents.open, block)
    best, paid = by_column(packed, block), by_column(agents.paid, block)
    for column in range(block.columns):
        best[column] = paid[column]
        for route in range(block.routes):
            if not agents.open.size or offered[route, column]:
                best[column] = smaller(costs[route, column], best[column])
