"""The cost functions of all of a game's links, evaluated together."""

from collections.abc import Iterable
from functools import cached_property
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from congestion_env import checks
from congestion_env.arrays import Floats, Ints, inner, locked
from congestion_env.checks import InputError
from congestion_env.games.cost_table import CostTable, evaluate, tabulate
from congestion_env.games.costs import Affine, Cost, PowerSum
from congestion_env.games.curves import Curves
from congestion_env.games.custom_cost import Custom


class LinkCosts:
    """One cost function for each link. Methods take loads whose last axis is the link."""

    # If set, the curves and which of them each link has. `functions` is then made on demand.
    _curves: tuple[Curves, Ints] | None = None

    def __init__(self, functions: Iterable[Any]) -> None:
        self.functions = tuple(as_cost(function) for function in functions)

    @classmethod
    def of_curves(cls, curves: Curves, curve_of_link: Ints) -> "LinkCosts":
        """Costs that stay in arrays until a link's own function is asked for."""
        costs = cls.__new__(cls)
        costs._curves = curves, curve_of_link
        return costs

    @cached_property
    def functions(self) -> tuple[Cost, ...]:
        """Each link's cost function."""
        assert self._curves
        curves, curve_of_link = self._curves
        return tuple(map(curves.functions().__getitem__, curve_of_link.tolist()))

    def of_kind[C: Cost](self, kind: type[C]) -> list[tuple[int, C]]:
        """The links whose cost is of a ``kind`` that is no sum of powers, with that cost."""
        return [(link, f) for link, f in self.irregular if isinstance(f, kind)]

    def __len__(self) -> int:
        return self._curves[1].size if self._curves else len(self.functions)

    def __getitem__(self, link: int) -> Cost:
        return self.functions[link]

    def __call__(self, loads: ArrayLike) -> Floats:
        """Each link's cost."""
        costs = self._evaluate(loads)[0]
        if not np.isfinite(costs).all():
            row = np.isfinite(costs).reshape(-1, len(self)).all(axis=1).argmin()
            self.refuse(np.reshape(loads, (-1, len(self)))[row])
        return costs

    def slopes(self, loads: ArrayLike) -> Floats:
        """Each link's c'(x)."""
        slopes = self._evaluate(loads)[1]
        for link, function in self.of_kind(Custom):
            slopes[..., link] = function.slope(np.asarray(loads)[..., link])
        return slopes

    def potential(self, loads: Floats) -> Any:
        """Beckmann's potential, Σ ∫₀ˣ c, of loads as [link] or of each row of [row, link]."""
        loads = checks.floats("loads", loads)
        checks.floats("loads", loads, (*loads.shape[:-1][:1], len(self)))
        areas, table = 0 * checks.loads(loads), self.table
        for degree in reversed(range(len(table.quartic))):
            areas = (areas + table.quartic[degree] / (degree + 1)) * loads
        for link in set(table.terms["link"].tolist()):  # those that are no quartic
            areas[..., link] = self[link].integral(loads[..., link])
        return areas.sum(axis=-1)

    def social_cost(self, loads: Floats) -> float:
        """Σ x·c(x)."""
        return float(inner(loads, self(loads)))

    def fault(self, most: Floats) -> str | None:
        """The first reason why a link's cost is invalid for loads up to its entry in ``most``."""
        for link, function in self.irregular:
            if fault := function.fault(most[link]):
                return f"link {link} is {fault}"
        return None

    def refuse(self, loads: Floats) -> NoReturn:
        """Raise the reason why a kernel met a cost that is not finite at ``loads``."""
        for _, function in self.of_kind(Custom):
            error, function.interruption = function.interruption, None
            if error:
                raise error
        finite = np.isfinite(self._evaluate(loads)[0])
        if finite.all():
            raise InputError(f"a cost or their total is not finite at loads up to {loads.max():g}")
        link = int(finite.argmin())
        raise InputError(f"the cost of link {link} is not finite at load {loads[link]:g}")

    @cached_property
    def marginal(self) -> "LinkCosts":
        """The marginal costs, whose equilibrium is this game's optimum."""
        if self._curves:
            return LinkCosts.of_curves(self._curves[0].marginal(), self._curves[1])
        return LinkCosts(function.marginal_cost() for function in self.functions)

    @cached_property
    def table(self) -> CostTable:
        """The form that kernels take."""
        if self._curves:
            return locked(self._curves[0].take(self._curves[1]).table())
        return locked(tabulate([function.terms() for function in self.functions]))

    @cached_property
    def irregular(self) -> list[tuple[int, Cost]]:
        """The links whose cost is no sum of powers, and so may be invalid, with that cost."""
        functions = () if self._curves else self.functions
        return [(link, f) for link, f in enumerate(functions) if not isinstance(f, PowerSum)]

    def _evaluate(self, loads: ArrayLike) -> tuple[Floats, Floats]:
        given = checks.floats("loads", loads)
        if given.shape[-1:] != (len(self),):
            raise InputError(f"expected a load for each of {len(self)} links, not {given.shape}")
        costs, slopes = np.empty_like(given), np.empty_like(given)
        evaluate(self.table, *(each.reshape(-1, len(self)) for each in (given, costs, slopes)))
        return costs, slopes

    def __getstate__(self) -> dict[str, Any]:
        """Without the table, which may hold addresses."""
        return {"functions": self.functions}


def as_cost(cost: Any) -> Cost:
    """A user's cost, constant or function as a `Cost`."""
    if isinstance(cost, Cost):
        return cost
    if isinstance(cost, Real):
        return Affine(0, checks.floats("a cost", cost).item())
    if callable(cost):
        return Custom(cost)
    raise InputError(f"a cost must be a number, a function or one like Affine(1, 0), not {cost!r}")
