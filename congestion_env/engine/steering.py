"""Agents who are steered from outside: their actions go in, and reports come out.

A seat is a steered agent, and R is the most routes that any agent has.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from congestion_env.arrays import Bools, Floats, Indices, Ints, Records, aligned_zeros, records
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, kernel, step_kernel
from congestion_env.compiled.pointers import view
from congestion_env.compiled.program import Programmed
from congestion_env.engine.agents import (
    AgentArrays,
    block_at,
    by_column,
    by_route,
    rows_of,
    width,
)
from congestion_env.engine.loadings.listed import ListedLoading
from congestion_env.engine.stages import Stage, Step, kernel_step
from congestion_env.engine.system import System
from congestion_env.engine.timeline import Timeline
from congestion_env.learning.contract import ROUTE_COSTS

# Arrays of [copy, seat] are crossed in strips of this many copies: a cache line of the engine's.
_STRIP = 8


class Reports(NamedTuple):
    """What agents are told after a round, a column for each report. Until then, all is 0."""

    mask: Bools  # [R, report]: the routes that are open in the coming round
    played: Floats  # [R, report]: the shares, or the route
    paid: Floats  # [report]
    costs: Floats  # [route, or link under semi-bandit feedback, report]; none under bandit feedback
    of_routes: int  # 1 if those are the routes'


class _Seats(NamedTuple):
    agents: AgentArrays
    seats: Records
    masks: Bools  # [pair, route, copy or 1], for the coming round
    owners: Indices  # [copy, seat]: each one's report
    per_route: int  # how far apart the reports of a seat's routes are; 0 if it has one of its own


class Steering(Programmed):
    """The ``steered`` agents of a system, who must be its first group.

    Where they outnumber their situations, and no noise or delay tells them apart, there is a
    report for each situation, and the agents themselves need no pricing.

    Args:
        contributions: Whether to find what each adds to social cost.

    Attributes:
        masks: Which routes each pair has in the coming round, [pair, route, copy or 1].
        masks_until: The round in which they next change.
        owners: Each seat's report, [copy, seat].
        pairs: Each report's pair.
        report_stops: Where the reports that each seat can have end.
        tabled: Whether the reports are of situations. Their `played` then never changes.
    """

    def __init__(self, system: System, steered: Ints, contributions: bool = False) -> None:
        layout, loading, agents = system.layout, system.loading, system.agents
        assert isinstance(loading, ListedLoading)
        self._system, self._loading, self.places = system, loading, layout.places[steered]
        self._blocks, copy = np.flatnonzero(layout.group == 0), np.arange(layout.copies)
        model, counts = loading.models[0], system.timeline.routes.counts
        most, pairs = int(counts.max()), loading.pairs[steered]
        alike = model in ("full", "bandit") and not system.relay
        table = loading.situations(steered) if alike else None
        if table:
            self.pairs, report = table.pair.repeat(copy.size), table.first * copy.size
            self._played = np.eye(most).take(table.route.repeat(copy.size), axis=1)
            self._told = table.costs
        else:
            size, report = layout.column_starts[self._blocks.size], self.places
            self.pairs = layout.pack_row(loading.pairs)[:size]
            self._played = np.zeros((most, size))
            self._told = np.zeros((costs_told(system.timeline, model) + 1, size))
        self._mask, self._copy = np.zeros(self._played.shape, bool), np.zeros_like(self.pairs)
        firsts = np.arange(0, self.pairs.size, copy.size) if table else report
        self._copy[firsts[:, None] + copy] = copy
        self.tabled, self.owners = bool(table), (report + copy[:, None]).astype(np.uint32)
        self.masks, self._masks_from, self.masks_until = loading.offered(system.first), 0, 0
        entry, stride = (each[steered] for each in layout.entries())
        seats = records(
            place=self.places,
            entry=entry,
            stride=stride,
            routes=counts[pairs],
            pair=pairs,
            report=report,
        )
        self._arrays = _Seats(agents, seats, self.masks, self.owners, copy.size * self.tabled)
        self.report_stops = report + copy.size * (counts[pairs] if table else 1)
        if contributions:
            loading.admit_contributors(steered.size)
        self._added = aligned_zeros(agents.paid.size * contributions)
        self.look_ahead()

    @property
    def reports(self) -> Reports:
        """Views of the last round's."""
        model = self._loading.models[0]
        costs = self._told[: costs_told(self._system.timeline, model)]
        return Reports(self._mask, self._played, self._told[-1], costs, int(model in ROUTE_COSTS))

    @property
    def unpriced(self) -> int:
        """How many of the system's first blocks need no costs for the reports' sake."""
        return self._blocks.size * self.tabled

    def take(self, actions: Any) -> int:
        """Set routes as [copy, seat], or weights as [copy, seat, route].

        A route that an agent lacks wraps round to one that it has, and all zeros mean uniform.
        Returns -1, or else the flat position of a bad action, having set nothing.
        """
        return int((_take_routes if actions.ndim == 2 else _take_weights)(self._parts, actions))

    def steps(self) -> list[Step]:
        """Those that write the reports."""
        system, loading = self._system, self._loading
        steps = list(loading.billing(self._blocks))
        if steps:  # they are rewarded for what they pay themselves, whatever their class's aim
            contents: Any = system.agents, loading.bills
            steps.append(kernel_step(Stage.TELL, _tell_bills, contents, self._blocks))
        if not self.tabled:
            contents = system.heard, self.reports, system.first + system.config.delay
            steps.append(kernel_step(Stage.HEAR, _report, contents, self._blocks))
        if self._added.size:
            steps += self._loading.contributing(self._added, self._blocks)
        return steps

    def look_ahead(self) -> None:
        """Bring the masks up to the coming round."""
        round = self._system.round
        if not self._masks_from <= round < self.masks_until:
            openings = np.r_[0, self._loading.openings, 2**62]
            later = openings.searchsorted(round, "right")
            self._masks_from, self.masks_until = openings[later - 1 : later + 1].tolist()
            self.masks[:] = self._loading.offered(round)
            self._mask[:] = self.masks[self.pairs, :, self._copy % self.masks.shape[2]].T

    def by_seat(self, packed: NDArray[Any]) -> NDArray[Any]:
        """A packed array of one row as [copy, seat]."""
        return packed.take(self.places + np.arange(len(self.owners))[:, None])

    def paid(self) -> Floats:
        """What each truly paid in the last round, [copy, seat]."""
        return (
            self._told[-1].take(self.owners)
            if self.tabled
            else self.by_seat(self._system.agents.paid)
        )

    def added(self) -> Floats:
        """What each added to social cost then, per unit of its demand."""
        return self.by_seat(self._added)

    @cached_property
    def _parts(self) -> Bundle[_Seats]:
        return Bundle(self._arrays)


def costs_told(timeline: Timeline, model: str) -> int:
    """How many costs a report has besides the agent's own."""
    if model == "semi_bandit":
        return int(timeline.local_links.counts.max())
    return int(timeline.routes.counts.max()) * (model in ROUTE_COSTS)


@kernel
def _take_routes(bundle: Bundle[_Seats], actions: Ints) -> int:
    agents, seats, masks, owners, per_route = bundle.contents
    copies, most = width(agents.copies), np.uint64(masks.shape[1])
    flat, bad = view(actions, 0, (actions.size,)), 0
    for slot in range(flat.size):
        bad += int(np.uint64(flat[slot]) >= most)
    for slot in range(flat.size if bad else 0):
        if np.uint64(flat[slot]) >= most:
            return slot
    masked, reports = agents.open.size > 0, view(owners, 0, (owners.size,))
    for first in range(0, copies, _STRIP):
        for index in range(seats.size):
            seat, size = seats[index], min(_STRIP, copies - first)
            chosen, routes = view(agents.route, seat.place + first, (size,)), seat.routes
            report, slot = seat.report + first, first * seats.size + index
            if (
                size == _STRIP and routes == masks.shape[1] and not masked
            ):  # no route wraps, and it unrolls
                for copy in range(_STRIP):
                    own = np.uint64(slot + copy * seats.size)
                    chosen[copy], reports[own] = flat[own], report + flat[own] * per_route + copy
                continue
            for copy in range(size):
                own = np.uint64(slot + copy * seats.size)
                route = flat[own]
                if masked:
                    route = _take_open(seat, masks[seat.pair], first + copy, route)
                elif route >= routes:
                    route %= routes
                chosen[copy], reports[own] = route, report + route * per_route + copy
    return -1


@inline
def _take_open(seat: Any, masks: Bools, copy: int, action: int) -> int:
    """With n routes open, a closed one means that at position ``action`` mod n among them."""
    column, chosen = copy % masks.shape[1], action
    if not masks[action, column]:
        count = 0
        for route in range(seat.routes):
            count += masks[route, column]
        left, chosen = action % count, -1
        while left >= 0:
            chosen += 1
            left -= masks[chosen, column]
    return chosen


@kernel
def _take_weights(bundle: Bundle[_Seats], weights: Floats) -> int:
    agents, seats, masks, _, _ = bundle.contents
    copies, flat = width(agents.copies), view(weights, 0, (weights.size,))
    for entry in range(flat.size):
        if not 0 <= flat[entry] <= 1:
            return int(entry // weights.shape[2])
    for first in range(0, copies, _STRIP):
        for index in range(seats.size):
            seat = seats[index]
            for copy in range(first, min(first + _STRIP, copies)):
                own, total, column = weights[copy, index], 0.0, min(copy, masks.shape[2] - 1)
                for route in range(seat.routes):
                    total += own[route] * masks[seat.pair, route, column]
                # Weights so small that their sum has no reciprocal are scaled up first.
                scale = 1e300 if total < 1e-300 else 1.0
                for route in range(seat.routes):
                    place = np.uint64(seat.entry + route * seat.stride + copy)
                    agents.shares[place] = own[route] * scale if total else 1.0
    return -1


@step_kernel
def _tell_bills(bundle: Bundle[tuple[AgentArrays, Floats]], round: int, index: int) -> None:
    agents, bills = bundle.contents
    block = block_at(agents, index)
    paid, own = by_column(agents.paid, block), by_column(bills, block)
    for column in range(block.columns):
        paid[column] = own[column]


@step_kernel
def _report(bundle: Bundle[tuple[AgentArrays, Reports, int]], round: int, index: int) -> None:
    heard, reports, first_informed = bundle.contents
    block, told, informed = block_at(heard, index), heard.blocks[index], round >= first_informed
    rows = told.links + told.costs
    costs = rows_of(heard.link_costs if told.links else heard.costs, rows, block)
    shares, taken = by_route(heard.shares, block), by_column(heard.route, block)
    for route in range(block.routes):
        played = by_column(reports.played[route], block)
        for column in range(block.columns):
            share = 1.0 * (taken[column] == route) if heard.route.size else shares[route, column]
            played[column] = share if informed else 0.0
    for row in range(rows + 1):
        own = costs[row] if row < rows else by_column(heard.paid, block)
        report = by_column(reports.costs[row] if row < rows else reports.paid, block)
        for column in range(block.columns):
            report[column] = own[column] if informed else 0.0
