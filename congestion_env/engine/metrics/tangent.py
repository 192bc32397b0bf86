"""Following an infinitesimal disturbance exactly, through the derivatives of a rule's formulas."""

import functools
from collections.abc import Hashable
from typing import Any

import numpy as np

from congestion_env.arrays import aligned_zeros
from congestion_env.compiled.derivatives import NotSmoothError, derivatives
from congestion_env.compiled.expressions import ROUTE, given, inputs_of
from congestion_env.compiled.formula_kernel import Place
from congestion_env.engine.metrics.growth import Growth, Memory, Scaling
from congestion_env.engine.stages import Stage, Step
from congestion_env.engine.system import System
from congestion_env.learning import tracing
from congestion_env.learning.primitives import among, if_open, normalised, softmax, total
from congestion_env.learning.shifts import FACTOR, NEITHER
from congestion_env.learning.tracing import Formulas

_SCALING = Scaling(stride=16, least=1e-256, most=1e128)
_SHARES, _COSTS = given("change of shares", ROUTE), given("change of costs", ROUTE)


class Tangent:
    """The disturbance of a system, if it is `possible` to follow it so."""

    failed = False  # as a `Twin` can

    def __init__(self, system: System, growth: Growth, unused: float) -> None:
        self._system, self._growth, agents = system, growth, system.agents
        self._state = aligned_zeros(system.population.state.size)
        self._shares = self._costs = aligned_zeros(agents.shares.size)
        self._derived = [
            _derived(g.formulas, agents.open.size > 0) for g in system.population.groups
        ]
        if any(_SHARES.detail in inputs_of(*step.values()) for _, step in self._derived):
            self._costs = aligned_zeros(agents.costs.size)  # or else one array will do
        stretches = system.stretches()[0]
        # Scores that the derivative centres in each round need no more of that, and a factor
        # cannot be taken off without the state itself.
        centred = np.array([len(choice) > 1 and unused < 0 for choice, _ in self._derived])
        own = centred[system.layout.group[stretches[:, 2]]]
        stretches[own | (stretches[:, 3] == FACTOR), 3] = NEITHER
        self._scaling = _SCALING._replace(unused=unused)
        self._memory = Memory(None, self._state, stretches)

    @staticmethod
    def possible(system: System) -> bool:
        """Whether every rule is compiled and smooth, and the loading has a derivative."""
        masked, groups = system.agents.open.size > 0, system.population.groups
        return (
            system.loading.differentiable
            and not system.config.delay
            and all(
                g.formulas and not g.shared_fields and _derived(g.formulas, masked) for g in groups
            )
        )

    def steps(self) -> list[Step]:
        """Those that carry the disturbance through a round."""
        system, population = self._system, self._system.population
        places: dict[Hashable, Place] = {
            _SHARES.detail: (self._shares, system.layout.entry_starts[:-1]),
            _COSTS.detail: (self._costs, 0),
        }
        learners, steps = system.learner_steps(places), []
        for number, derived in enumerate(self._derived):
            fields = population.field_starts(number).items()
            own: Any = {("change", name): (self._state, starts) for name, starts in fields}
            for stage, outputs in zip((Stage.CHOOSE, Stage.HEAR), derived, strict=True):
                steps.append(learners.compiled(stage, number, outputs, more=own, passing=places))
        following = self._growth.following(system.agents, [self._memory], self._scaling)
        return [*steps, *system.loading.derivative(self._shares, self._costs), following]


@functools.lru_cache(maxsize=256)
def _derived(formulas: Formulas, masked: bool) -> Any:
    """What gives the change of shares, and then that of the state; None if the rule jumps."""
    state, shares = formulas.state, given("shares", ROUTE)
    changes = {state[k]: given(("change", k), *state[k].axes) for k in formulas.stepped}
    first = next(iter(state.values()))
    try:
        with among(tracing.OPEN if masked else None):
            choice = {}
            if first in changes and formulas.weights is softmax(first):  # the shares are at hand
                centred = changes[first] - total(shares * changes[first])
                moved = shares * centred
                if next(iter(state)) in formulas.settled:
                    choice[changes[first].detail] = centred
            else:
                (moved,) = derivatives([normalised(formulas.weights)], changes)
            told = {tracing.SHARES: _SHARES, tracing.COSTS: _COSTS}
            told[tracing.PAID] = total(_SHARES * tracing.COSTS + tracing.SHARES * _COSTS)
            stepped = derivatives(list(formulas.stepped.values()), changes | told)
            choice[_SHARES.detail] = if_open(moved, 0.0)
            return choice, {
                ("change", name): if_open(change, 0.0) if change.axes else change
                for name, change in zip(formulas.stepped, stepped, strict=True)
            }
    except NotSmoothError:
        return None
