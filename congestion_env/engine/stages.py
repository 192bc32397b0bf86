"""The order of a round. Every part of a simulation gives its steps, each for one stage."""

from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Ints
from congestion_env.compiled.formula_kernel import Formula, formula_call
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
    """A call or formula at a stage. If that goes block by block, it may be for some ``blocks``."""

    stage: Stage
    call: Call | Formula
    blocks: Ints | None = None

    def without(self, first: int, of: int) -> "Step":
        """This step, but not for the ``first`` of so many blocks."""
        if not first:
            return self
        blocks = np.arange(of) if self.blocks is None else self.blocks
        return self._replace(blocks=blocks[blocks >= first])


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
    """The steps in order: by pass, by block, by stage, and then as given.

    Formulas that follow one another on the same blocks become one call.
    """
    runs: list[tuple[int, list[int], list[Any]]] = []  # each call's pass, blocks and parts
    for stage, call, own in sorted(steps, key=lambda step: step.stage):
        number = stage // 10
        chosen = [0] if not number % 2 else [*range(blocks)] if own is None else own.tolist()
        follows = runs and runs[-1][1] == chosen and (runs[-1][0] == number or blocks == 1)
        if follows and isinstance(call, Formula) and isinstance(runs[-1][2][0], Formula):
            runs[-1][2].append(call)
        elif chosen:
            runs.append((number, chosen, [call]))
    last = sum(number < Stage.END // 10 for number, *_ in runs) - 1
    calls = [
        formula_call(parts, index == last) if isinstance(parts[0], Formula) else parts[0]
        for index, (*_, parts) in enumerate(runs)
    ]
    rows = sorted((run[0], block, source) for source, run in enumerate(runs) for block in run[1])
    _, chosen_blocks, sources = np.array(rows).T
    return Program(calls, sources, chosen_blocks)
