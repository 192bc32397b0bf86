"""Exponential weights on two linear links, in closed form."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from congestion_env import checks
from congestion_env.arrays import Floats
from congestion_env.checks import InputError
from congestion_env.compiled.random import agent_keys
from congestion_env.dynamics.iteration import Moved, iterate
from congestion_env.engine.metrics.periods import WINDOW, find_periods
from congestion_env.engine.starts import start_shares

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from congestion_env.dynamics.orbits import Orbit

MAX_A = 1e12
MAX_ENTRIES = 250_000_000
_AT_ONCE = 2048  # maps


class TwoLinkMap:
    """f(x) = x / (x + (1 - x)·exp(a·(x - b))), where x is the share on the first link.

    It is Hedge on links costing α·load and β·load with demand N, for a = (α + β)·N·η and
    b = β/(α + β). ``a`` and ``b`` may be arrays, and results broadcast over them. Orbits are
    iterated in log-odds, so a share that rounds to 0 or 1 comes back.

    A ``start`` is a share, "uniform", or "left" or "right" for a critical point. Attractors can
    coexist, and each attracts one of those two. The default is that of `simulate`.

    Examples:
        >>> TwoLinkMap(a=[4, 17, 20], b=0.7).lyapunov(rounds=100_000, burn_in=1000).round(2)
        array([-1.83,  0.37, -0.2 ])
    """

    def __init__(self, a: ArrayLike, b: ArrayLike) -> None:
        self.a, self.b = _checked("a", a, MAX_A), _checked("b", b, 1)
        try:
            self.shape = np.broadcast_shapes(self.a.shape, self.b.shape)
        except ValueError:
            raise InputError(f"a {self.a.shape} and b {self.b.shape} do not broadcast") from None

    @classmethod
    def from_game(
        cls, alpha: Any, beta: Any, demand: Any, epsilon: Any = None, *, eta: Any = None
    ) -> "TwoLinkMap":
        """The map for slopes α and β, a demand, and the rate as MWU's ε or as η = -ln(1 - ε)."""
        if (epsilon is None) == (eta is None):
            raise InputError("give either epsilon or eta")
        rate = (
            _checked("eta", eta) if epsilon is None else -np.log1p(-_checked("epsilon", epsilon, 1))
        )
        total = _checked("alpha", alpha) + _checked("beta", beta)
        return cls(total * _checked("demand", demand) * rate, np.asarray(beta) / total)

    def __call__(self, x: ArrayLike) -> Any:
        return self.orbit(1, burn_in=1, start=x)[..., 0][()]

    @property
    def critical_points(self) -> tuple[Any, Any]:
        """1/2 ∓ √(1/4 - 1/a), the map's peak and trough; NaN for a < 4, where it only rises."""
        half = np.sqrt(np.where(self.a >= 4, 0.25 - 1 / self.a, np.nan))
        return (0.5 - half)[()], (0.5 + half)[()]

    @property
    def multiplier(self) -> Any:
        """The slope at the equilibrium x = b."""
        return (1 - self.a * self.b * (1 - self.b))[()]

    @property
    def stability_limit(self) -> Any:
        """The a up to which the equilibrium is stable, 2/(b(1 - b))."""
        return (2 / (self.b * (1 - self.b)))[()]

    @property
    def variance_bound(self) -> Any:
        """(f_max - b)(b - f_min), from the critical values; NaN where a ≤ 1/(b(1 - b))."""
        bound = (self("left") - self.b) * (self.b - self("right"))
        return np.where(self.multiplier < 0, bound, np.nan)[()]

    def orbit(self, rounds: int, burn_in: int = 0, start: Any = None) -> Floats:
        """x in each round, along a last axis."""
        each = (checks.count("rounds", rounds),)
        orbit: Floats = self._each(lambda m: m.shares.T, rounds, burn_in, start, each, keep=True)
        return orbit

    def lyapunov(self, rounds: int = 4096, burn_in: int = 0, start: Any = None) -> Any:
        """The mean of ln|1 - a·x·(1 - x)| along the orbit."""
        return self._each(lambda moved: moved.logs, rounds, burn_in, start) / rounds

    def variance(self, rounds: int = 4096, burn_in: int = 0, start: Any = None) -> Any:
        """The mean of (x - b)². Times (α + β)·N, it is the long-run regret."""
        return self._each(lambda m: m.squares, rounds, burn_in, start, squares=True) / rounds

    def cost_ratio(self, rounds: int = 4096, burn_in: int = 0, start: Any = None) -> Any:
        """Mean social cost over the optimum, 1 + variance/(b(1 - b))."""
        return 1 + self.variance(rounds, burn_in, start) / (self.b * (1 - self.b))

    def period(self, burn_in: int = 4096, start: Any = None) -> Any:
        """The period that the orbit has reached, by the test of `simulate`; NaN if none."""

        def periods(moved: Moved) -> Floats:
            found = np.empty(moved.y.size)
            find_periods(moved.shares, WINDOW - 1, WINDOW, found)
            return found

        return self._each(periods, WINDOW, burn_in, start, keep=True)

    def periodic_orbits(self, period: int) -> list["Orbit"]:
        """The interior orbits of this least period, stable or not, with their multipliers."""
        from congestion_env.dynamics import orbits

        return orbits.periodic_orbits(*self._single(), checks.count("period", period, most=64))

    def period_three_witness(self) -> Floats | None:
        """x, f(x), f²(x) in monotone order with f³(x) = x, proving Li-Yorke chaos; or None."""
        for orbit in self.periodic_orbits(3):
            rising = orbit.points[1] < orbit.points[2]
            return orbit.points if rising else np.roll(orbit.points, -1)
        return None

    def entropy(self) -> Any:
        """The topological entropy. Values below 0.01 are given as 0."""
        from congestion_env.dynamics import orbits

        return np.vectorize(orbits.entropy, otypes=[float])(self.a, self.b)[()]

    @staticmethod
    def period_doublings(b: float, count: int = 6) -> Floats:
        """The first ``count`` values of a at which the period doubles; fewer if that ends."""
        from congestion_env.dynamics import orbits

        share = checks.number("b", b, positive=True, below=1)
        return orbits.period_doublings(share, checks.count("count", count, most=12))

    def cobweb(self, rounds: int = 40, start: Any = None) -> "Figure":
        """A plot of the map, with an orbit bouncing between it and the diagonal."""
        from matplotlib.figure import Figure

        (a, b), x = self._single(), np.linspace(0, 1, 2001)
        path = np.repeat(self.orbit(checks.count("rounds", rounds) + 1, start=start), 2)
        figure = Figure(figsize=(5, 5), layout="constrained")
        axes = figure.subplots()
        axes.plot(path[:-1], path[1:], c="C1", lw=0.6)
        axes.plot(x, self(x), x, x, "k:")
        axes.set(title=f"a = {a:g}, b = {b:g}", xlabel="x", ylabel="f(x)", aspect="equal")
        return figure

    def _single(self) -> tuple[float, float]:
        if math.prod(self.shape) != 1:
            raise InputError("this needs a single a and b")
        return self.a.item(), self.b.item()

    def _each(
        self,
        measure: Callable[[Moved], Floats],
        rounds: int,
        burn_in: int,
        start: Any,
        each: tuple[int, ...] = (),
        **asked: bool,
    ) -> Any:
        """``measure`` of every map's rounds, where one map's result has shape ``each``."""
        counts = checks.count("rounds", rounds), checks.count("burn_in", burn_in, least=0)
        try:
            a, b, y = np.broadcast_arrays(self.a, self.b, self._log_odds(start))
        except InputError:
            raise
        except ValueError:
            raise InputError("start does not broadcast with a and b") from None
        checks.count("the size of the result", a.size * math.prod(each), most=MAX_ENTRIES)
        results = np.empty((a.size, *each))
        for first in range(0, a.size, _AT_ONCE):
            cells = slice(first, first + _AT_ONCE)
            maps = a.flat[cells], b.flat[cells], y.flat[cells]
            results[cells] = measure(iterate(*maps, *counts, **asked))
        return results.reshape(a.shape + each)[()]

    def _log_odds(self, start: Any) -> Any:
        if start is None:
            keys = agent_keys(np.zeros(1, np.uint64), 1)[0]
            x = start_shares(None, np.zeros(1, int), keys, 2)[0, 0]
        elif isinstance(start, str):
            named = dict(
                zip(("left", "right", "uniform"), (*self.critical_points, 0.5), strict=True)
            )
            x = np.nan_to_num(named[checks.one_of("start", start, named)], nan=0.5)
        else:
            x = checks.numbers("start", start, axes=32).reshape(np.shape(start))
            checks.number("1 - start", 1 - float(x.max()))
        with np.errstate(divide="ignore"):
            return np.log(x) - np.log1p(-x)

    def __repr__(self) -> str:
        return f"TwoLinkMap(a={self.a}, b={self.b})"


def _checked(name: str, values: Any, below: float = math.inf) -> Floats:
    array = checks.numbers(name, values, positive=True, axes=32)
    checks.number(name, float(array.max()), positive=True, below=below)
    return array.reshape(np.shape(values))
