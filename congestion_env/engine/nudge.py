"""A slight, seeded error in the costs that learners are told in chosen rounds.

Play that has converged exactly stays put by rounding, even once a change of conditions has made
that point unstable. A nudge at each change lets it leave, as any real disturbance would.
"""

from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Floats, Ints, Keys, aligned_zeros
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import step_kernel
from congestion_env.compiled.expressions import ROUTE, dot, given
from congestion_env.compiled.random import NUDGE, draws
from congestion_env.engine.agents import AgentArrays
from congestion_env.engine.formulas import PAID, SHARES, agent_formula
from congestion_env.engine.stages import Stage, Step, kernel_step
from congestion_env.learning.tracing import COSTS

_ADDED = given("added", ROUTE)
_NUDGED: Any = {"costs": COSTS + _ADDED, "paid": PAID + dot(_ADDED, SHARES)}


class Nudge(NamedTuple):
    """``amounts`` are added in these ``rounds``, each time with a sign."""

    rounds: Ints
    signs: Floats  # [round, copy or 1]
    amounts: Floats  # packed, [route, column]
    added: Floats  # likewise: those of this round
    passed: Ints  # [1]: how many of the rounds have come

    def steps(self, heard: AgentArrays, blocks: Ints) -> list[Step]:
        """Those that nudge the learners of these blocks."""
        formula = agent_formula(heard, _NUDGED, {"added": (self.added, heard.blocks["entry"])})
        return [kernel_step(Stage.BEGIN, _set_added, self), Step(Stage.HEAR, formula, blocks)]

    def restart(self, amounts: Floats) -> None:
        """Have it act again, with other ``amounts``."""
        self.amounts[:], self.added[:], self.passed[:] = amounts, 0.0, 0


def link_errors(keys: Keys, links: int) -> Floats:
    """An error from -1 to 1 for each link, [link, copy], from a key for each copy."""
    return 2 * draws(keys, links, 0, NUDGE) - 1


def new_nudge(rounds: Ints, signs: Floats, amounts: Floats) -> Nudge:
    """A nudge that has yet to act."""
    return Nudge(rounds, signs, amounts, aligned_zeros(amounts.size), np.zeros(1, np.int64))


@step_kernel
def _set_added(bundle: Bundle[Nudge], round: int, _: int) -> None:
    rounds, signs, amounts, added, passed = bundle.contents
    if passed[0] and rounds[passed[0] - 1] == round - 1:
        for entry in range(added.size):
            added[entry] = 0.0
    while passed[0] < rounds.size and rounds[passed[0]] <= round:
        for entry in range(added.size if rounds[passed[0]] == round else 0):
            added[entry] = signs[passed[0], entry % signs.shape[1]] * amounts[entry]
        passed[0] += 1
