"""Each agent's own record: what it paid, and how much it moved."""

from typing import Any, NamedTuple

from congestion_env.arrays import Floats, aligned_zeros
from congestion_env.compiled.expressions import ROUTE, given, where
from congestion_env.engine.formulas import PAID, WEIGHT, agent_formula, played
from congestion_env.engine.stages import Stage, Step
from congestion_env.engine.system import System

_SPENT: Any = {"total": given("total") + WEIGHT * PAID}


class Payments(NamedTuple):
    """Weight × cost, summed over the rounds."""

    paid: Floats  # packed, [column]

    @classmethod
    def new(cls, system: System) -> "Payments":
        return cls(aligned_zeros(system.agents.paid.size))

    def clear(self) -> None:
        self.paid[:] = 0.0

    def steps(self, system: System) -> list[Step]:
        billed = system.agents._replace(paid=system.loading.bills)
        adding = agent_formula(billed, _SPENT, {"total": (self.paid, billed.blocks["column"])})
        return [*system.loading.billing(), Step(Stage.MEASURE, adding)]


class Moves(NamedTuple):
    """The share of each agent's demand that changed route, summed over the rounds."""

    moved: Floats  # packed, [column]
    before: Floats  # packed, [route, column]: the split of the round before

    @classmethod
    def new(cls, system: System) -> "Moves":
        return cls(aligned_zeros(system.agents.paid.size), aligned_zeros(system.agents.shares.size))

    def clear(self) -> None:
        self.moved[:], self.before[:] = 0.0, -1.0

    def steps(self, system: System) -> list[Step]:
        agents, before = system.agents, given("before", ROUTE)
        now = played(agents.route.size > 0)
        change = where(before >= 0, abs(now - before), 0.0)  # the first round has none before it
        outputs: Any = {"moved": given("moved") + 0.5 * change.sum(axis=0), "before": now}
        own: Any = {"moved": (self.moved, agents.blocks["column"])}
        own |= {"before": (self.before, agents.blocks["entry"])}
        return [Step(Stage.MEASURE, agent_formula(agents, outputs, own))]
