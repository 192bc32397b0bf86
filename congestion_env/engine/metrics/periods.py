"""Finding the period with which the links' shares of the demand repeat."""

import numpy as np

from congestion_env.arrays import Floats, Ints
from congestion_env.compiled.decorators import inline, kernel
from congestion_env.compiled.maths import larger
from congestion_env.solvers.routes.tree import at

MAX_PERIOD = 256
# The most rounds that a period is checked over; never more than the later half of a run.
WINDOW = 2 * MAX_PERIOD
# Loads are at rest if they stay within this share of the total demand.
REST = 1e-8
# A cycle must repeat to this part of its own height, so that one dying away does not count.
REPEAT = 1e-6
# Play nearly repeats after p rounds, up to this many, if it comes back to within 0.001/p².
MAX_LAG, _NEAR = 32, 1e-3


def window_of(rounds: int) -> int:
    """How many last rounds of a run the period is checked over."""
    return min(WINDOW, (rounds + 1) // 2)


@kernel
def find_periods(ring: Floats, last: int, window: int, periods: Floats) -> None:
    """Each copy's period over a ``window`` that ends with round ``last``; NaN for none."""
    for copy in range(periods.size):
        length = _period(ring, last, window, periods.size, copy)
        periods[copy] = length if length else np.nan


@kernel
def find_lags(ring: Floats, last: int, window: int, lags: Ints) -> None:
    """The least number of rounds after which each copy nearly repeats; 0 for none."""
    window = min(window, 2 * MAX_LAG)
    for copy in range(lags.size):
        lags[copy] = 0
        for lag in range(1, window // 2 + 1):
            back = 0
            while (
                back < window - lag
                and _distance(ring, last - back, lag, lags.size, copy) * lag**2 <= _NEAR
            ):
                back += 1
            if back == window - lag:
                lags[copy] = lag
                break


@inline
def _period(ring: Floats, last: int, window: int, copies: int, copy: int) -> int:
    """1 at rest, and 0 if there is none."""
    if window < 2:
        return 0
    height = 0.0
    for back in range(1, window):
        height = max(height, _distance(ring, last, back, copies, copy))
        if height > REST and back >= 8:
            break
    if height <= REST:
        return 1
    for length in range(2, window // 2 + 1):
        miss = _distance(ring, last, length, copies, copy)
        height = max(height, miss)
        tolerance, back = REPEAT * height, 0
        if miss > tolerance:
            continue
        while back < window - length:
            # Against the latest cycle, so that slow drift adds up and is seen.
            latest, lag = last - back % length, length + back - back % length
            if _distance(ring, latest, lag, copies, copy) > tolerance:
                break
            back += 1
        if back == window - length:
            return length
    return 0


@inline
def _distance(ring: Floats, round: int, lag: int, copies: int, copy: int) -> float:
    """The largest change in a link's share between a round and the one ``lag`` before it.

    The ring's length is a power of 2.
    """
    now, then = ring[round & (len(ring) - 1)], ring[(round - lag) & (len(ring) - 1)]
    distance = 0.0
    for link in range(now.size // copies):
        distance = larger(abs(now[at(link, copies, copy)] - then[at(link, copies, copy)]), distance)
    return distance
