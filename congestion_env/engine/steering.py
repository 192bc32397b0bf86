"""Agents who are steered from outside: their actions go in, and reports come out.

A report is what an agent is told after a round: its mask (R), the shares or route that it played
(R), its cost (1), and then its routes' costs (R) or, under semi-bandit feedback, its pair's link
costs. R is the most routes that any agent has. Under bandit feedback it ends with the cost.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Bools, Floats, Ints, offsets
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, kernel, step_kernel
from congestion_env.compiled.program import Programmed
from congestion_env.engine.agents import AgentArrays, Heard, block_at, by_column, by_route, rows_of
from congestion_env.engine.stages import Stage, Step, kernel_step
from congestion_env.engine.system import System


class _Parts(NamedTuple):
    agents: AgentArrays
    heard: Heard
    blocks: int  # the steered agents' come first
    most: int
    delay: int
    slot: Ints  # [column]: its position in arrays of [copy, steered agent]
    # Without noise or delay, players of a cohort who took the same route share a report.
    situation: Ints  # [column]
    by_route: int  # 1 if the route is to be added to that
    coming: Bools  # the routes that are open in the coming round, as in `AgentArrays.open`
    reports: Floats  # [report, entry]
    used: Ints  # [1]: how many of them there are
    report_of_situation: Ints
    report_of_slot: Ints


class Steering(Programmed):
    """The ``steered`` agents of a system, who must be its first group, and reports of ``size``."""

    def __init__(self, system: System, steered: Ints, size: int) -> None:
        self._system, game, layout = system, system.timeline.game, system.layout
        counts, copy = system.timeline.routes.counts, np.arange(layout.copies)
        seat = np.zeros((game.agents, 1), np.int64)
        seat[steered, 0] = np.arange(steered.size)
        situation, situations = seat, steered.size
        if shared := game.atomic and not system.relay:
            starts = offsets(counts[game.cohorts.pair])
            situation, situations = np.repeat(starts[:-1], game.cohorts.size)[:, None], starts[-1]
        self._arrays = _Parts(
            system.agents,
            system.heard,
            blocks=int((layout.group == 0).sum()),
            most=int(counts.max()),
            delay=system.config.delay,
            slot=layout.pack_row(seat + steered.size * copy),
            situation=layout.pack_row(situation + situations * copy),
            by_route=int(shared),
            coming=system.agents.open.copy(),
            reports=np.zeros((min(situations, steered.size) * layout.copies, size)),
            used=np.zeros(1, np.int64),
            report_of_situation=np.empty(situations * layout.copies, np.int64),
            report_of_slot=np.empty(steered.size * layout.copies, np.int64),
        )
        self.reset()

    def reset(self) -> None:
        """Report nothing but the masks."""
        self._system.agents.route[:], self._arrays.coming[:] = 0, self._system.agents.open
        _report_nothing(self._parts)

    def take(self, actions: Any) -> int:
        """Set each slot's route, or its weights as [slot, route]. Returns a bad one's slot, or -1.

        A route that an agent lacks wraps round to one that it has. All zeros mean uniform.
        """
        system = self._system
        if system.round + 1 == system.next_opening:
            self._arrays.coming[:] = system.loading.open_in(system.next_opening)
        return int((_take_routes if actions.ndim == 1 else _take_weights)(self._parts, actions))

    def steps(self) -> list[Step]:
        """The step that writes the reports."""
        return [kernel_step(Stage.HEAR, _report, self._arrays, np.arange(self._arrays.blocks))]

    def reports(self) -> tuple[Floats, Ints]:
        """The distinct reports, and which is each slot's. Both hold until the next round."""
        return self._arrays.reports[: self._arrays.used[0]], self._arrays.report_of_slot

    @cached_property
    def _parts(self) -> Bundle[_Parts]:
        return Bundle(self._arrays)


@kernel
def _take_routes(bundle: Bundle[_Parts], actions: Ints) -> int:
    parts = bundle.contents
    agents = parts.agents
    for slot in range(actions.size):
        if not 0 <= actions[slot] < parts.most:
            return slot
    for index in range(parts.blocks):
        block = block_at(agents, index)
        chosen, slots = by_column(agents.route, block), by_column(parts.slot, block)
        for column in range(block.columns):
            route = actions[np.uint64(slots[column])]
            chosen[column] = route if route < block.routes else route % block.routes
        offered = by_route(agents.open, block)
        for column in range(block.columns if agents.open.size else 0):
            route = actions[slots[column]]
            if route >= block.routes or not offered[route, column]:
                chosen[column] = _wrapped(offered, column, route)
            for route in range(block.routes):  # closed routes are priced at the mean under these
                agents.shares[block.entry + route * block.columns + column] = (
                    route == chosen[column]
                )
    return -1


@inline
def _wrapped(offered: Bools, column: int, action: int) -> int:
    """With n routes open, the one at position ``action`` mod n among them."""
    count = 0
    for route in range(len(offered)):
        count += offered[route, column]
    left = action % count
    for route in range(len(offered)):
        left -= offered[route, column]
        if left < 0:
            return route
    return 0


@kernel
def _take_weights(bundle: Bundle[_Parts], weights: Floats) -> int:
    parts = bundle.contents
    for slot in range(weights.shape[0]):
        for route in range(weights.shape[1]):
            if not 0 <= weights[slot, route] <= 1:
                return slot
    for index in range(parts.blocks):
        block = block_at(parts.agents, index)
        shares, slots = by_route(parts.agents.shares, block), by_column(parts.slot, block)
        offered = by_route(parts.agents.open, block)
        for column in range(block.columns):
            own, total = weights[slots[column]], 0.0
            for route in range(block.routes):
                total += own[route] if not parts.agents.open.size or offered[route, column] else 0
            # Weights so small that their sum has no reciprocal are scaled up first.
            scale = 1e300 if total < 1e-300 else 1.0
            for route in range(block.routes):
                shares[route, column] = own[route] * scale if total else 1.0
    return -1


@inline
def _write_reports(parts: _Parts, index: int, informed: bool) -> None:
    agents, heard, most = parts.agents, parts.heard, parts.most
    if index == 0:
        parts.used[0] = 0
        for situation in range(parts.report_of_situation.size):
            parts.report_of_situation[situation] = -1
    block, told = block_at(agents, index), agents.blocks[index]
    costs = rows_of(
        agents.link_costs if told.links else agents.costs, told.links + told.costs, block
    )
    shares, coming = by_route(heard.shares, block), by_route(parts.coming, block)
    for column in range(block.columns):
        place = block.column + column
        situation = parts.situation[place] + (agents.route[place] if parts.by_route else 0)
        if parts.report_of_situation[situation] < 0:
            parts.report_of_situation[situation] = parts.used[0]
            report = parts.reports[parts.used[0]]
            parts.used[0] += 1
            for entry in range(report.size):
                report[entry] = 0.0
            for route in range(block.routes):
                report[route] = coming[route, column] if parts.coming.size else True
            if informed:
                for route in range(block.routes):
                    played = (
                        heard.route[place] == route if heard.route.size else shares[route, column]
                    )
                    report[most + route] = played
                report[2 * most] = heard.paid[place]
                for row in range(len(costs)):
                    report[2 * most + 1 + row] = costs[row, column]
        parts.report_of_slot[parts.slot[place]] = parts.report_of_situation[situation]


@step_kernel
def _report(bundle: Bundle[_Parts], round: int, index: int) -> None:
    _write_reports(bundle.contents, index, round >= bundle.contents.delay)


@kernel
def _report_nothing(bundle: Bundle[_Parts]) -> None:
    for index in range(bundle.contents.blocks):
        _write_reports(bundle.contents, index, False)
