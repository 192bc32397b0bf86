"""Regret: the cost paid, minus that of the best fixed route in hindsight."""

from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Floats, aligned_zeros
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, kernel
from congestion_env.compiled.expressions import ROUTE, given, where
from congestion_env.compiled.maths import larger
from congestion_env.compiled.pointers import opaque, view
from congestion_env.engine.agents import AgentArrays, block_at, by_route, width
from congestion_env.engine.formulas import PAID, WEIGHT, agent_formula
from congestion_env.engine.stages import Stage, Step
from congestion_env.engine.system import System
from congestion_env.learning.tracing import COSTS, OPEN

# Agents are summed in this many interleaved parts, which vectorises, whatever the blocks' sizes.
_PARTS = 64
_BEFORE, _EXCESS = given("regrets", ROUTE), WEIGHT * (PAID - COSTS)
_ADDED = _BEFORE + _EXCESS
_ADDED_IF_OPEN = where(OPEN, where(-np.inf < _BEFORE, _BEFORE, 0.0) + _EXCESS, _BEFORE)


class Regrets(NamedTuple):
    """Weight × regret against each route over its open rounds; -inf until it has had one."""

    totals: Floats  # packed, [route, column]
    parts: Floats  # [part, copy]: working space
    unopened: float

    @classmethod
    def new(cls, system: System) -> "Regrets":
        agents, layout = system.agents, system.layout
        parts = aligned_zeros(min(_PARTS, layout.size) * layout.copies)
        return cls(aligned_zeros(agents.shares.size), parts, -np.inf if agents.open.size else 0.0)

    def clear(self) -> None:
        self.totals[:] = self.unopened

    def steps(self, system: System) -> list[Step]:
        agents = system.agents
        added: Any = {"regrets": _ADDED_IF_OPEN if agents.open.size else _ADDED}
        own: Any = {"regrets": (self.totals, agents.blocks["entry"])}
        return [Step(Stage.MEASURE, agent_formula(agents, added, own))]


@kernel
def read_regret(bundle: Bundle[tuple[AgentArrays, Regrets]], sums: Floats) -> None:
    """`sum_regret`, from Python."""
    sum_regret(*bundle.contents, sums)


@inline
def sum_regret(agents: AgentArrays, regrets: Regrets, sums: Floats) -> None:
    """Each copy's sum over agents of weight × regret against the agent's best route."""
    copies, parts = width(agents.copies), regrets.parts
    for entry in range(parts.size):
        parts[entry] = 0.0
    for index in range(agents.blocks.size):
        block = block_at(agents, index)
        totals, worst = by_route(regrets.totals, block), view(agents.work, 0, (block.columns,))
        last = block.routes - 1
        for route in range(0, block.routes, 4):  # four at a time, for fewer stores
            a, b = totals[opaque(route)], totals[opaque(min(route + 1, last))]
            c, d = totals[opaque(min(route + 2, last))], totals[opaque(min(route + 3, last))]
            for column in range(block.columns):
                most = larger(larger(a[column], b[column]), larger(c[column], d[column]))
                worst[column] = larger(most, worst[column]) if route else most
        done, place = 0, block.agent % _PARTS * copies
        while done < block.columns:
            size = min(parts.size - place, block.columns - done)
            own, added = view(parts, place, (size,)), view(worst, done, (size,))
            for entry in range(size):
                own[entry] += added[entry]
            done, place = done + size, 0
    for copy in range(copies):
        sums[copy] = 0.0
    for part in range(parts.size // copies):
        for copy in range(copies):
            sums[copy] += parts[part * copies + copy]
