"""Cost functions of one link: affine, polynomial, BPR, and a table by player count."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from congestion_env import checks
from congestion_env.arrays import Floats, Locked
from congestion_env.checks import InputError
from congestion_env.games.cost_table import PIECES, POWER, Term, evaluate, tabulate


class Cost(ABC):
    """The cost per unit of flow on a link, as a function of its load.

    Call it for the cost. Every method takes a load or an array of loads.
    """

    def __call__(self, load: ArrayLike) -> Any:
        return self._evaluate(load)[0]

    @property
    def capacity(self) -> float | None:
        """The link's capacity as a queue: infinite for a constant, and None if it has none."""
        return None

    def slope(self, load: ArrayLike) -> Any:
        """c'(x)."""
        return self._evaluate(load)[1]

    def marginal(self, load: ArrayLike) -> Any:
        """c(x) + x·c'(x): what one more unit of flow adds to the social cost."""
        return self.marginal_cost()(load)

    @abstractmethod
    def integral(self, load: ArrayLike) -> Any:
        """∫₀ˣ c: the link's part of the potential."""

    @abstractmethod
    def marginal_cost(self) -> "Cost":
        """`marginal` as a cost function of its own."""

    @abstractmethod
    def terms(self) -> Sequence[Term]:
        """The form that the kernels evaluate."""

    def fault(self, most: float) -> str | None:
        """Why this is no valid cost for loads up to ``most``, if it is not."""
        loads = np.linspace(0, most, 1025)
        costs = self(loads)
        falls = np.diff(costs, prepend=costs[0]) < -1e-9 * np.abs(costs)
        tests = {"not finite": ~np.isfinite(costs), "negative": costs < 0, "decreasing": falls}
        for fault, where in tests.items():
            if where.any():
                return f"{fault} at load {loads[where.argmax()]:g}"
        return None

    def _evaluate(self, load: ArrayLike) -> tuple[Any, Any]:
        loads = checks.loads(load).reshape(-1, 1)
        costs, slopes = np.empty_like(loads), np.empty_like(loads)
        evaluate(tabulate([self.terms()]), loads, costs, slopes)
        return costs.reshape(np.shape(load))[()], slopes.reshape(np.shape(load))[()]


class PowerSum(Cost):
    """A sum of terms factor·(x/unit)^power, none of them negative."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self._terms = tuple(terms)

    @property
    def capacity(self) -> float | None:
        return None if any(term.factor and term.power for term in self._terms) else np.inf

    def terms(self) -> Sequence[Term]:
        return self._terms

    def integral(self, load: ArrayLike) -> Any:
        x = checks.loads(load)
        return sum(t.factor * x * (x / t.unit) ** t.power / (t.power + 1) for t in self._terms)

    def marginal_cost(self) -> Cost:
        return PowerSum(
            [Term(POWER, t.factor * (t.power + 1), t.unit, t.power) for t in self._terms]
        )

    def fault(self, most: float) -> str | None:
        return None

    def __repr__(self) -> str:
        def shown(term: Term) -> str:
            base = "x" if term.unit == 1 else f"(x/{term.unit:g})"
            powers = {0.0: "", 1.0: f"·{base}"}
            return f"{term.factor:g}" + powers.get(term.power, f"·{base}^{term.power:g}")

        formula = " + ".join(shown(term) for term in self._terms if term.factor)
        return f"{type(self).__name__}({formula or 0})"


class Polynomial(PowerSum):
    """c(x) = Σₖ coefficients[k]·xᵏ, constant term first. No coefficient may be negative."""

    def __init__(self, coefficients: ArrayLike) -> None:
        factors = checks.numbers("a polynomial cost's coefficients", coefficients).tolist()
        super().__init__([Term(POWER, factor, power=k) for k, factor in enumerate(factors)])


class Affine(PowerSum):
    """c(x) = slope·x + intercept."""

    def __init__(self, slope: float, intercept: float = 0.0) -> None:
        rise = checks.number("a cost's slope", slope)
        level = checks.number("a cost's intercept", intercept)
        super().__init__([Term(POWER, level), Term(POWER, rise, power=1)])


class BPR(PowerSum):
    """The Bureau of Public Roads curve, c(x) = free_time·(1 + b·(x/capacity)^power) + fixed.

    Each of those can be read as an attribute.
    """

    def __init__(
        self,
        free_time: float,
        capacity: float,
        b: float = 0.15,
        power: float = 4.0,
        fixed: float = 0.0,
    ) -> None:
        self.free_time, self.b = checks.number("free-flow time", free_time), checks.number("b", b)
        delay = self.free_time * self.b
        # A link that never congests may state any capacity, or 0 for none.
        unit = checks.number("capacity", capacity, positive=delay > 0) or np.inf
        self.fixed = checks.number("the fixed cost", fixed)
        self.power = checks.number("power", power)
        level = Term(POWER, self.free_time + self.fixed)
        super().__init__([level, Term(POWER, delay, unit, self.power)])

    @property
    def capacity(self) -> float:
        return self._terms[1].unit


class Table(Cost, Locked):
    """A cost by player count: ``values[k - 1]`` when k players use the link.

    Between whole counts it follows a monotone cubic (PCHIP), so that it has a slope. In a
    non-atomic game, one unit of load counts as one player.
    """

    def __init__(self, values: ArrayLike) -> None:
        from scipy.interpolate import PchipInterpolator

        self.values = checks.numbers("a cost table's values", values)
        falls = np.flatnonzero(np.diff(self.values) < 0)
        if falls.size:
            raise InputError(f"a cost table is decreasing from {falls[0] + 1} players to the next")
        empty = max(0.0, 2 * self.values[0] - self.values[:2][-1])
        knots = np.r_[empty, self.values]
        cubics = PchipInterpolator(np.arange(knots.size), knots).c[::-1].T
        tangent = [knots[-1], max(0.0, cubics[-1] @ [0, 1, 2, 3]), 0, 0]
        self._pieces = np.vstack([cubics, tangent])
        self._unit = 1.0

    def per_player(self, weight: float) -> Self:
        """This table for players who each add ``weight`` to the load."""
        scaled = copy.copy(self)
        scaled._unit = weight
        return scaled

    def terms(self) -> Sequence[Term]:
        return [Term(PIECES, unit=self._unit, pieces=self._pieces)]

    def integral(self, load: ArrayLike) -> Any:
        from scipy.interpolate import PPoly

        curve = PPoly(self._pieces.T[::-1], np.arange(len(self._pieces) + 1.0))
        return self._unit * curve.antiderivative()(checks.loads(load) / self._unit)[()]

    def marginal_cost(self) -> Cost:
        # On piece k, x = k + t, so x·c'(x) = t·c'(t) + k·c'(t).
        slopes: Floats = self._pieces * np.arange(4)
        starts = np.arange(len(slopes))[:, None]
        marginal = copy.copy(self)
        marginal._pieces = self._pieces + slopes + starts * np.roll(slopes, -1, axis=1)
        return marginal

    def __repr__(self) -> str:
        return f"Table({np.array2string(self.values, separator=', ', threshold=8)})"


class Altered(Cost):
    """c(x / capacity) + extra."""

    def __init__(self, cost: Cost, capacity: float, extra: float) -> None:
        self._cost, self._capacity, self._extra = cost, capacity, extra

    @property
    def capacity(self) -> float | None:
        return self._cost.capacity and self._cost.capacity * self._capacity

    def terms(self) -> Sequence[Term]:
        stretched = [term._replace(unit=term.unit * self._capacity) for term in self._cost.terms()]
        return [*stretched, Term(POWER, self._extra)]

    def integral(self, load: ArrayLike) -> Any:
        inner = self._cost.integral(np.divide(load, self._capacity))
        return self._capacity * inner + np.multiply(load, self._extra)

    def marginal_cost(self) -> Cost:
        return Altered(self._cost.marginal_cost(), self._capacity, self._extra)

    def fault(self, most: float) -> str | None:
        return self._cost.fault(most / self._capacity)
