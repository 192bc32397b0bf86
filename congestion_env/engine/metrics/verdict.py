"""One word for how a run ended."""

from typing import Any

import numpy as np

from congestion_env.arrays import Bools, Floats
from congestion_env.engine.metrics.lyapunov import Stability

# In fewer rounds, sampled play can look still or periodic by chance.
FEWEST_ROUNDS = 32
# At rest, an exponent above this means that only exactness keeps play there.
_UNSTABLE = 1e-3
STRETCHES = 16


def verdicts(periods: Floats, lulls: Bools, stability: Stability, otherwise: Any) -> Any:
    """Each copy's. It is ``otherwise`` where play neither rests, repeats nor is chaotic."""
    resting, cycling = periods == 1, periods > 1
    cases = {
        "undecided": resting & lulls,
        "unstable": resting & (stability.exponents > _UNSTABLE) | cycling & stability.repelled,
        "converged": resting,
        "periodic": cycling,
        "chaotic": stability.chaotic,
    }
    return _first(cases, otherwise)


def trends(low: Floats, high: Floats, recent: Floats, astray: Bools) -> Any:
    """The verdict on each copy's later half, for play that is still on the move.

    It is from the shares' lows and highs in equal stretches, and their last rounds. Those are
    [stretch or round, copy, link]. The last stretch may be short.
    """
    later = slice(len(low) // 2 - 1, None)
    low, high = low[later].copy(), high[later].copy()
    low[-2], high[-2] = low[-2:].min(axis=0), high[-2:].max(axis=0)
    ranges, whole = (high - low)[:-1].sum(axis=2), (high.max(axis=0) - low.min(axis=0)).sum(axis=1)
    path = np.abs(recent[1:] - recent[:-1]).sum(axis=(0, 2))
    reach = np.ptp(recent, axis=0).sum(axis=1)
    # To and fro, and not one way; or at least back a part of the way.
    swinging = (ranges.sum(axis=0) > 2 * whole) | (path > 3 * reach + 1e-12)
    turning = swinging | (ranges.sum(axis=0) > 1.25 * whole)
    # The range shrinks or grows: steadily and a little, or else by much.
    first, before, last, changes = ranges[0], ranges[-2], ranges[-1], ranges[1:] - ranges[:-1]
    dying = (changes < 0).all(axis=0) & (last < 0.85 * first) & (last < 0.97 * before)
    dying |= (last < 0.25 * first) & (last < 0.8 * before) | (reach < 1e-6 * whole)
    growing = (changes > 0).all(axis=0) & (last > 1.15 * first) & (last > 1.03 * before)
    growing |= (last > 4 * first) & (last > 1.25 * before)
    cases = {"converging": (~swinging | dying) & ~astray, "oscillating": turning & ~growing}
    return _first(cases, "undecided")


def _first(cases: dict[str, Bools], otherwise: Any) -> Any:
    """For each copy, the first case that holds."""
    holds = np.array([*cases.values()])
    return np.where(holds.any(axis=0), np.array([*cases])[holds.argmax(axis=0)], otherwise)
