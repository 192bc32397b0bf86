"""The order of a round. Every part of a simulation gives its steps, each for one stage."""

from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Ints
from congestion_env.compiled.program import Call, Program, Refusal, kernel_call


class Stage(IntEnum):
    """Stages with one tens digit form a pass. Passes 1 and 3 are made for one block at a time."""

    BEGIN = 0  # the round's conditions come in
    CHOOSE = 10  # learners give shares, and players draw routes
    DEPART = 11  # those are put on the network
    TRAVEL = 20  # loads become costs
    PRICE = 30  # each agent finds what it paid, and what its other routes cost
    MEASURE = 31  # meters read those true costs
    TELL = 32  # they become what the feedback model shows
    RELAY = 33  # noise and delay apply
    HEAR = 34  # others may read, or nudge, the feedback
    LEARN = 35  # learners take their step
    END = 40  # what concerns the round as a whole


class Step(NamedTuple):
    """A call at a stage. If that is made block by block, it may be for some ``blocks`` only."""

    stage: Stage
    call: Call
    blocks: Ints | None = None

    def without(self, first: int, of: int) -> "Step":
        """This step, but not for the ``first`` of so many blocks."""
        blocks = np.arange(of) if self.blocks is None else self.blocks
        return self._replace(blocks=blocks[blocks >= first]) if first else self


def kernel_step(
    stage: Stage,
    kernel: Callable[..., Any],
    contents: Any,
    blocks: Ints | None = None,
    refuse: Refusal | None = None,
) -> Step:
    """The step that calls a `step_kernel` on a bundle of ``contents``."""
    return Step(stage, kernel_call(kernel, contents, refuse), blocks)


def program_of(steps: Iterable[Step], blocks: int) -> Program:
    """The steps in order: by pass, by block, by stage, and then as given."""
    ordered = sorted(steps, key=lambda step: step.stage)
    every, once = np.arange(blocks), np.zeros(1, np.int64)
    passes = [step.stage // 10 for step in ordered]
    parts = [
        once if not number % 2 else every if step.blocks is None else step.blocks
        for step, number in zip(ordered, passes, strict=True)
    ]
    sizes, block = [part.size for part in parts], np.concatenate(parts)
    order = np.lexsort((block, np.repeat(passes, sizes)))
    source = np.repeat(np.arange(len(ordered)), sizes)
    return Program([step.call for step in ordered], source[order], block[order])
