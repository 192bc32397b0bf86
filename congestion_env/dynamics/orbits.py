"""Periodic orbits, period doubling and topological entropy of one two-link map."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import logit

from congestion_env.arrays import Floats
from congestion_env.checks import InputError
from congestion_env.dynamics.iteration import iterate

MAX_LAPS = 20_000
_PER_LAP = 256
_KNEADING_TERMS = 4000


class Orbit(NamedTuple):
    """A periodic orbit, from its least point on. It attracts if |multiplier| < 1."""

    points: Floats
    multiplier: float


def turning_points(a: float) -> Floats:
    """The critical points in log-odds; none for a ≤ 4."""
    edge = 2 * math.acosh(math.sqrt(a) / 2) if a > 4 else None
    return np.array([] if edge is None else [-edge, edge])


def periodic_orbits(a: float, b: float, period: int) -> list[Orbit]:
    """The orbits of this least period, found lap by lap of the iterated map."""
    reach, turns = abs(logit(b)) + a + 2, turning_points(a)
    knots, layer = [np.array([-reach, reach]), turns], turns
    branches = np.r_[-reach, turns, reach]
    for _ in range(period - 1):
        targets, low, high = (
            x.ravel() for x in np.broadcast_arrays(layer[:, None], branches[:-1], branches[1:])
        )
        layer = _roots(lambda y, to: _after(a, b, y, 1) - to, low, high, targets)
        knots.append(layer)
        if sum(map(len, knots)) > MAX_LAPS:
            raise InputError(f"period {period} gives this map more than {MAX_LAPS:,} laps")
    laps = np.unique(np.concatenate(knots))
    grid = np.interp(
        np.arange(_PER_LAP * (laps.size - 1) + 1) / _PER_LAP, np.arange(laps.size), laps
    )
    roots = _roots(lambda y, _: _after(a, b, y, period) - y, grid[:-1], grid[1:], grid[1:])
    path = [roots]
    while len(path) < period:
        path.append(_after(a, b, path[-1], 1))
    # Each orbit is kept once, by its least point; one that returns early has a shorter period.
    least = roots[(np.array(path)[1:] > roots + 1e-9).all(axis=0)]
    return [_orbit(a, b, y, period) for y in least]


def period_doublings(b: float, count: int) -> Floats:
    """The first values of a at which the attracting orbit's multiplier passes -1."""
    found, y = [2 / (b * (1 - b))], float(logit(b))
    while len(found) < count:
        period = 2 ** len(found)
        step = (found[-1] - found[-2] if len(found) > 1 else found[0]) / 60
        a = found[-1] + step
        y = float(_after(a, b, y + 1e-3 * step, 2000 * period)[0])

        def beyond(a: float, period: int = period) -> float:
            nonlocal y
            for _ in range(8):  # Newton's method follows the orbit as a changes
                y -= float(_after(a, b, y, period)[0] - y) / (
                    _orbit(a, b, y, period).multiplier - 1
                )
            return _orbit(a, b, y, period).multiplier + 1

        while (margin := beyond(a + step)) > 0:
            a += step
            # On symmetric links the multiplier turns back towards +1.
            if a > 20 * found[-1] or margin > 1.999:
                return np.array(found)
        found.append(brentq(beyond, a, a + step, xtol=1e-13))
    return np.array(found)


def entropy(a: float, b: float) -> float:
    """-ln of the least zero of the kneading determinant (Milnor and Thurston)."""
    turns = turning_points(a)
    if not turns.size:
        return 0.0
    shares = iterate(a, b, turns, _KNEADING_TERMS + 1, keep=True).shares
    lap = np.searchsorted(shares[0], shares[1:])
    # Each term carries the direction of the map so far, to the right of its critical point.
    signs = np.cumprod(np.vstack([[-1, 1], np.where(lap == 1, -1, 1)[:-1]]), axis=0)
    series = 2 * np.stack([signs * (lap == 1), signs * (lap == 2)])

    def determinant(t: Any) -> Any:
        powers = np.power.outer(t, np.arange(1, _KNEADING_TERMS + 1))
        (p, q), (r, s) = np.moveaxis(powers @ series, -1, 1)
        return (1 + p) * (1 + s) - r * (q - 1)

    grid = np.linspace(1 / 3, 0.99, 700)
    crossings = np.flatnonzero(np.diff(np.sign(determinant(grid))))
    if not crossings.size:
        return 0.0
    return -math.log(brentq(determinant, grid[crossings[0]], grid[crossings[0] + 1], xtol=1e-14))


def _after(a: float, b: float, y: Any, rounds: int) -> Floats:
    return iterate(a, b, y, rounds).y


def _orbit(a: float, b: float, y: float, period: int) -> Orbit:
    x = iterate(a, b, y, period, keep=True).shares[:, 0]
    return Orbit(x, float(np.prod(1 - a * x * (1 - x))))


def _roots(function: Any, low: Floats, high: Floats, extra: Floats) -> Floats:
    """By bisection, a root of ``function(y, extra)`` in each interval where it changes sign."""
    below = function(low, extra) > 0
    crossing = below != (function(high, extra) > 0)
    low, high, extra, below = (each[crossing] for each in (low, high, extra, below))
    for _ in range(70):
        middle = (low + high) / 2
        same = (function(middle, extra) > 0) == below
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return np.asarray(low)
