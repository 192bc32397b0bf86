"""The learners' state."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from congestion_env.arrays import Bools, Floats, Ints, Keys, aligned_zeros
from congestion_env.checks import InputError
from congestion_env.engine.groups import Group
from congestion_env.engine.layout import Batch, Layout
from congestion_env.learning import primitives
from congestion_env.learning.contract import Setting
from congestion_env.learning.rule import Rule
from congestion_env.learning.shifts import NEITHER, SHIFT, freedom_of
from congestion_env.learning.state import packed, rows_of, unpacked
from congestion_env.learning.tracing import is_built_in

# A batch's setting, and which of its routes are open; None for all.
Settings = Callable[[Batch], tuple[Setting, Bools | None]]


class Population:
    """The state of every agent that learns.

    Attributes:
        state: A packed array of [row, column].
        shapes: Each batch's part of it, as its learner sees it.
        learners: Each batch's own copy of its learner.
        read_game: Whether a learner read `Setting.game`.
    """

    def __init__(self, groups: Sequence[Group], layout: Layout, settings: Settings) -> None:
        self.groups, self.layout = list(groups), layout
        self.learners: list[Any] = [None] * len(layout.batches)
        states = self._first_states(settings)
        self.shapes = [state.shape for state in states]
        self.rows = np.array([math.prod(shape[:-1]) for shape in self.shapes])[layout.batch]
        self.starts = layout.starts(self.rows)
        self.state = aligned_zeros(self.starts[-1])
        self._fill(states)
        self._fields = [self._starts_of(g) if g.formulas or g.shared_fields else {} for g in groups]

    def reset(self, settings: Settings) -> None:
        """Have every learner start afresh."""
        states = self._first_states(settings)
        if [state.shape for state in states] != self.shapes:
            raise InputError("a learner's init must give a state of one shape in every episode")
        self._fill(states)

    def blocks_of(self, group: int) -> Ints:
        """The blocks of a group's agents."""
        blocks: Ints = np.nonzero(self.layout.group == group)[0]
        return blocks

    def field_starts(self, group: int) -> dict[str, Ints]:
        """Where each field of a group's rule starts in `state`, for each of its blocks."""
        return self._fields[group]

    def constants(self) -> list[Any]:
        """What a copy of this population can share with it. A compiled rule never changes."""
        batches = zip(self.learners, self.layout.batches, strict=True)
        rules = [each for each, batch in batches if self.groups[batch.group].formulas]
        return [*rules, self.groups, self.shapes, self.rows, self.starts, self._fields]

    def memory(self, cost: float, atomic: bool) -> Ints:
        """The stretches of `state` that learning changes, each (start, size, block, freedom).

        The last is as in `freedom_of`.
        For a plug-in, that takes a trial with costs of about ``cost``.
        """
        starts, columns = self.starts.tolist(), self.layout.columns.tolist()
        stretches = [
            (starts[block] + first * columns[block], rows * columns[block], block, freedom)
            for index, batch in enumerate(self.layout.batches)
            for first, rows, freedom in self._changing_rows(index, batch, cost, atomic)
            for block in batch.blocks
        ]
        return np.array(stretches, np.int64).reshape(-1, 4)

    def admit(self, offered: Bools, entering: Bools, keys: Keys, round: int) -> None:
        """Give routes that open their part of each rule's state. The arrays are packed."""
        layout = self.layout
        for batch, learner in zip(layout.batches, self.learners, strict=True):
            old, new = (
                layout.read(each, layout.entry_starts, batch, batch.routes)
                for each in (offered, entering)
            )
            if isinstance(learner, Rule) and new.any():
                before = layout.read(self.state, self.starts, batch, self.rows[batch.blocks[0]])
                learner.supply(before, layout.read(keys, layout.column_starts, batch, 1)[0], round)
                with primitives.among(old), np.errstate(all="ignore"):
                    after = learner.admit(unpacked(learner.State, before), new)
                layout.write(self.state, self.starts, batch, packed(after, *new.shape))

    def _starts_of(self, group: Group) -> dict[str, Ints]:
        rows = rows_of(group.learner.State, self.layout.routes)
        return {k: self.starts[:-1] + first * self.layout.columns for k, (first, _) in rows.items()}

    def _changing_rows(
        self, index: int, batch: Batch, cost: float, atomic: bool
    ) -> list[tuple[int, int, int]]:
        learner, group = self.learners[index], self.groups[batch.group]
        total, freedom = self.rows[batch.blocks[0]], NEITHER
        if not (group.by_link or (is_built_in(learner) and group.formulas)):
            state = self.layout.read(self.state, self.starts, batch, total)
            freedom = freedom_of(
                learner, state.reshape(self.shapes[index]), batch.routes, cost, atomic
            )
        if formulas := group.formulas:
            rows = rows_of(learner.State, batch.routes)
            free = {next(iter(rows)): freedom} | dict.fromkeys(formulas.settled, SHIFT)
            return [(*rows[k], free.get(k, NEITHER)) for k in formulas.stepped or list(rows)[:1]]
        lead = batch.routes * (freedom != NEITHER)
        return [each for each in ((0, lead, freedom), (lead, total - lead, NEITHER)) if each[1]]

    def _first_states(self, settings: Settings) -> list[Floats]:
        states, self.read_game = [], False
        for index, batch in enumerate(self.layout.batches):
            group, columns = self.groups[batch.group], batch.agents.size * self.layout.copies
            if group.learner is None:
                states.append(np.empty((0, columns)))
                continue
            setting, offered = settings(batch)
            self.learners[index] = learner = group.learner_for(batch.agents, self.layout.copies)
            with primitives.among(offered):
                states.append(_checked(np.asarray(learner.init(setting)), group, batch, columns))
            self.read_game |= "game" in vars(setting)
        return states

    def _fill(self, states: list[Floats]) -> None:
        for batch, state in zip(self.layout.batches, states, strict=True):
            if state.size:
                rows = state.reshape(-1, state.shape[-1])
                self.layout.write(self.state, self.starts, batch, rows)


def _checked(state: Floats, group: Group, batch: Batch, columns: int) -> Floats:
    if state.dtype.kind not in "biuf" or state.shape[-1:] != (columns,):
        raise InputError(
            f"{group.name}.init must return an array of numbers whose last axis is "
            f"the agent ({columns}), not one of {state.dtype} with shape {state.shape}"
        )
    if group.formulas:
        needed = sum(size for _, size in rows_of(group.learner.State, batch.routes).values())
        if state.size != needed * columns:
            raise InputError(
                f"{group.name}.init gave {state.size // columns} rows, but its State has {needed}"
            )
    return state
