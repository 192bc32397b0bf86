"""The growth of a small disturbance of the learners' state, which is scaled back as it goes.

The disturbance is either an array of its own, or the distance of a twin's state from the run's.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Bools, Floats, Ints, Keys
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, step_kernel
from congestion_env.compiled.maths import larger, log
from congestion_env.compiled.pointers import opaque, view
from congestion_env.compiled.random import DISTURBANCE, uniform
from congestion_env.engine.agents import AgentArrays, block_at, by_column, by_route, width
from congestion_env.engine.metrics.periods import window_of
from congestion_env.engine.metrics.plan import Plan
from congestion_env.engine.stages import Stage, Step, kernel_step, program_of
from congestion_env.learning.shifts import FACTOR
from congestion_env.solvers.routes.tree import at

# Growth is noted when the burn-in ends, halfway from there, before the last window, and at the end.
WHOLE, LATER_HALF, LAST_WINDOW, _END = range(4)
_SIZE, _LOGS, _JUMPS = range(3)
# The least part of an entry that its disturbance is, which leaves it five digits.
_DIGITS = 1e-11
# A direction that has died out in a calm may matter in a storm, so every so many rounds each gets
# this part of the disturbance back.
_RENEWAL, _TRACE = 32, 1e-4


class Memory(NamedTuple):
    """An array of the run, its counterpart, and the stretches of them that are disturbed."""

    own: Floats | None  # None if the other is the disturbance itself
    other: Floats
    stretches: Ints  # as in `Population.memory`


class Scaling(NamedTuple):
    """How a disturbance is kept in hand."""

    stride: int  # the most rounds between scalings
    least: float  # growth below this in a stride means that it has vanished
    most: float  # and above this, that the dynamics have jumped
    size: float = 1.0  # of an entry's disturbance, if the entry is 0
    unit: float = 1.0  # entries larger than this get a larger one, or rounding would hide it
    unused: float = -1.0  # the score of a route with a share below this is not disturbed


class Growth(NamedTuple):
    """For each copy, the logarithm of the growth and the number of jumps, as at some rounds."""

    marks: Ints
    sums: Floats  # [statistic, copy]
    noted: Floats  # [mark, statistic, copy]

    @classmethod
    def new(cls, copies: int, plan: Plan) -> "Growth":
        rounds = plan.end - plan.burn_in
        marks = [plan.burn_in, plan.burn_in + rounds // 2, plan.end - window_of(rounds), plan.end]
        return cls(np.array(marks), np.zeros((3, copies)), np.zeros((4, 3, copies)))

    def following(self, agents: AgentArrays, memories: list[Memory], scaling: Scaling) -> Step:
        """The step that measures the disturbance and scales it back."""
        return kernel_step(Stage.END, _follow, (agents, tuple(memories), scaling, self))

    def begin(self, following: Step) -> None:
        """Make the first disturbance."""
        program_of([following], 1).run(-1, 0)

    def total(self, since: int) -> Floats:
        """The logarithm of the growth from a mark to the end."""
        return self.noted[_END, _LOGS] - self.noted[since, _LOGS]  # type: ignore[no-any-return]

    def rate(self, since: int) -> Floats:
        """That, for each round."""
        return self.total(since) / int(self.marks[_END] - self.marks[since])

    def smooth(self) -> Bools:
        """Whether jumps were rare in the later half."""
        jumps = self.noted[_END, _JUMPS] - self.noted[LATER_HALF, _JUMPS]
        return jumps <= max(1, 1e-3 * (self.marks[_END] - self.marks[LATER_HALF]))  # type: ignore[no-any-return]


@inline
def _distance(own: Floats | None, other: Floats, entry: Any) -> float:
    if own is None:
        return float(other[entry])
    return 0.0 if other[entry] == own[entry] else other[entry] - own[entry]


@inline
def _reach(own: Floats | None, scaling: Scaling, entry: Any) -> float:
    """The disturbance of an entry that counts as being of size 1."""
    if own is None:
        return 1.0
    # The root keeps it small beside scores that have drifted far from 0.
    return float(
        scaling.size * math.sqrt(1 + abs(own[entry]) / scaling.unit) + _DIGITS * abs(own[entry])
    )


@inline
def _place(own: Floats | None, other: Floats, entry: Any, distance: float) -> None:
    if own is None:
        other[entry] = distance
    else:
        other[entry] = own[entry] + distance if abs(own[entry]) < np.inf else own[entry]


@step_kernel
def _follow(
    bundle: Bundle[tuple[AgentArrays, tuple[Memory, ...], Scaling, Growth]], round: int, _: int
) -> None:
    agents, memories, scaling, (marks, sums, noted) = bundle.contents
    played, copies, size = round + 1, width(agents.copies), sums[_SIZE]
    marked = played == marks[0] or played == marks[1] or played == marks[2] or played == marks[3]
    if played & (scaling.stride - 1) and not marked:
        return
    for copy in range(copies):
        size[copy] = 0.0
    for own, other, stretches in memories:
        for stretch in range(len(stretches)):
            start, entries, index, freedom = _stretch(stretches, stretch)
            if freedom:
                _anchor(agents, index, own, other, start, freedom == FACTOR, scaling.unused)
            for row in range(entries // copies):
                first = opaque(start + row * copies)
                for copy in range(copies):
                    entry = np.uint64(first + copy)
                    part = abs(_distance(own, other, entry)) / _reach(own, scaling, entry)
                    size[copy] = larger(part if part == part else np.inf, size[copy])
    due = not played & (_RENEWAL - 1)
    logs, jumps, least, most, lost = sums[_LOGS], sums[_JUMPS], scaling.least, scaling.most, 0
    for copy in range(copies if played else 0):
        logs[copy] += log(1.0 if size[copy] > most else larger(size[copy], least))
        jumps[copy] += 1.0 if size[copy] > most else 0.0
    for copy in range(copies):
        kept = (size[copy] > least) & (size[copy] <= most)
        size[copy] = 1 / size[copy] if kept else 0.0
        lost += not kept
    for mark in range(4 if marked else 0):
        for copy in range(copies if played == marks[mark] else 0):
            noted[mark, _LOGS, copy] = sums[_LOGS, copy]
            noted[mark, _JUMPS, copy] = sums[_JUMPS, copy]
    for own, other, stretches in memories:
        for stretch in range(len(stretches)):
            start, entries, index, _freedom = _stretch(stretches, stretch)
            for row in range(entries // copies):
                first = opaque(start + row * copies)
                for copy in range(copies):
                    entry = np.uint64(first + copy)
                    _place(own, other, entry, _distance(own, other, entry) * size[copy])
            if lost or due:
                _renew(
                    by_column(agents.keys, block_at(agents, index)),
                    own,
                    other,
                    start,
                    entries,
                    scaling,
                    size,
                    _TRACE * due,
                )


@inline
def _renew(
    keys: Keys,
    own: Floats | None,
    other: Floats,
    start: int,
    entries: int,
    scaling: Scaling,
    kept: Floats,
    trace: float,
) -> None:
    """Add a trace of a seeded direction, or all of it in copies that have ``kept`` nothing."""
    for row in range(entries // keys.size):
        first = opaque(start + row * keys.size)
        for agent in range(keys.size // kept.size):
            for copy in range(kept.size):
                column = at(agent, kept.size, copy)
                entry, part = np.uint64(first) + column, trace if kept[copy] else 1.0
                added = part * uniform(keys[column], row, DISTURBANCE) * _reach(own, scaling, entry)
                _place(own, other, entry, _distance(own, other, entry) + added)


@inline
def _stretch(stretches: Ints, index: int) -> tuple[int, int, int, int]:
    return stretches[index, 0], stretches[index, 1], stretches[index, 2], stretches[index, 3]


@inline
def _anchor(
    agents: AgentArrays,
    index: int,
    own: Floats | None,
    other: Floats,
    start: int,
    factor: bool,
    unused: float,
) -> None:
    """Leave each agent's likeliest route undisturbed, by a shift or a factor that changes no play.

    Nothing else would ever undo that part of the disturbance.
    """
    block = block_at(agents, index)
    shares = by_route(agents.shares, block)
    most, excess = view(agents.work, 0, (block.columns,)), view(agents.costs, 0, (block.columns,))
    for column in range(block.columns):
        most[column] = -1.0
    for route in range(block.routes):
        for column in range(block.columns):
            entry, share = at(route, block.columns, start + column), shares[route, column]
            free = _free(own, entry, factor)
            part = _distance(own, other, entry) / free if free else 0.0
            excess[column] = part if share > most[column] else excess[column]
            most[column] = larger(share, most[column])
    for route in range(block.routes):
        for column in range(block.columns):
            entry = at(route, block.columns, start + column)
            part = excess[column] * _free(own, entry, factor)
            left = _distance(own, other, entry) - part
            _place(own, other, entry, left if shares[route, column] > unused else 0.0)


@inline
def _free(own: Floats | None, entry: Any, factor: bool) -> float:
    """How a unit of that shift or factor moves an entry."""
    if own is None:
        return 1.0
    return float(own[entry]) if factor else 1.0
