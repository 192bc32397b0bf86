"""BPR and affine costs in arrays, so that a large network needs no object for each link."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from congestion_env.arrays import Floats, Ints
from congestion_env.games.cost_table import POWER, CostTable, Term, tabulate_curves
from congestion_env.games.costs import BPR, Affine, Cost, PowerSum


class Curves(NamedTuple):
    """Costs level + factor·(x/unit)^power, whose numbers have been checked. All are [curve]."""

    level: Floats
    factor: Floats
    unit: Floats
    power: Floats
    stated: Floats  # [curve, 3]: a `BPR`'s free time, b and fixed cost; NaN for an `Affine`

    def take(self, rows: Ints) -> "Curves":
        """The curves at these positions."""
        return Curves._make(field[rows] for field in self)

    def marginal(self) -> "Curves":
        """c(x) + x·c'(x) for each."""
        with np.errstate(over="ignore"):
            stated = self.stated.copy()
            stated[:, 1] *= self.power + 1
            return self._replace(factor=self.factor * (self.power + 1), stated=stated)

    def table(self) -> CostTable:
        """The form that kernels take, with a link for each curve."""
        return tabulate_curves(self.level, self.factor, self.unit, self.power)

    def functions(self) -> list[Cost]:
        """Each curve as an object."""
        return list(map(_function, *(field.tolist() for field in self), strict=True))


def bpr_curves(
    free_time: Floats,
    capacity: Floats,
    b: Floats | float = 0.15,
    power: Floats | float = 4.0,
    fixed: Floats | float = 0.0,
) -> Curves:
    """`BPR` for arrays."""
    unit, powers = np.where(capacity > 0, capacity, np.inf), np.full(free_time.size, power)
    stated = np.column_stack(np.broadcast_arrays(free_time, b, fixed))
    return Curves(free_time + fixed, free_time * b, unit, powers, stated)


def affine_curves(slope: Floats, intercept: Floats) -> Curves:
    """`Affine` for arrays."""
    ones = np.ones(slope.size)
    return Curves(intercept, slope, ones, ones, np.full((slope.size, 3), np.nan))


def joined(parts: Sequence[Curves]) -> Curves:
    """The curves of each part in turn."""
    return Curves._make(map(np.concatenate, zip(*parts, strict=True)))


def _function(level: float, factor: float, unit: float, power: float, stated: list[float]) -> Cost:
    if math.isnan(stated[0]):
        return Affine(factor, level)
    cost = BPR.__new__(BPR)  # from its terms, which keeps a marginal cost's bits
    PowerSum.__init__(cost, [Term(POWER, level), Term(POWER, factor, unit, power)])
    cost.power, (cost.free_time, cost.b, cost.fixed) = power, stated
    return cost
