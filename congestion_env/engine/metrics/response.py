"""The Lyapunov exponent of play that has come to rest, or to a cycle.

There a disturbance may linger in the learners' state without ever reaching the traffic: a constant
on all scores, the score of an unused route, a split over routes that leaves every load alone. So
the run is continued twice, with opposite small errors in one round's costs, and the difference in
loads is read instead. It is a sum of geometric sequences, whose ratios are the multipliers that
matter (Prony's method).
"""

import numpy as np

from congestion_env.arrays import Floats, Ints
from congestion_env.engine.metrics.motion import Recent
from congestion_env.engine.metrics.periods import MAX_LAG
from congestion_env.engine.system import System
from congestion_env.learning.scales import cost_scale

# The error, as a part of the mean cost. A mode that makes less of the response is not seen.
_SMALL = 1e-4
# Differences of load below this part of the demand may be rounding.
_ROUNDING = 1e-12
FLOOR = float(np.log(_SMALL))
MAX_DELAY = 200


def multipliers(system: System, lags: Ints) -> Floats:
    """The largest size of a multiplier over each copy's ``lags`` rounds; NaN if none shows."""
    window, found = MAX_LAG + 2 * system.config.delay, np.full(lags.size, np.nan)
    response = _shares_after(system, _SMALL, 2 * window) - _shares_after(
        system, -_SMALL, 2 * window
    )
    for lag in np.unique(lags[lags > 0]).tolist():
        own = response.take(np.flatnonzero(lags == lag), axis=2).transpose(2, 0, 1)
        found[lags == lag] = _largest_ratio(np.ascontiguousarray(own), window, lag)
    return found


def _shares_after(system: System, error: float, rounds: int) -> Floats:
    """The links' shares of the demand in the rounds after an error, [round, link, copy]."""
    fork, now, traffic = system.fork(), system.round, system.loading.traffic
    mean = np.vecdot(*map(system.loading.by_copy, traffic[:2])) / traffic.demand
    sizes = error * (
        mean if mean.all() else np.where(mean, mean, cost_scale(system.timeline.loaded))
    )
    fork.nudge, recent = fork.nudge_of(np.array([now]), sizes), Recent.new(fork, rounds, now + 1)
    fork.program(recent.steps(fork), frozen=True).run(now, now + 1 + rounds)
    return recent.last(rounds, now + 1 + rounds, system.layout.copies)


def _largest_ratio(response: Floats, window: int, lag: int) -> Floats:
    """For [copy, round, link]: windows ``lag`` apart are taken until one is a sum of the others.

    The ratios are then the roots of that recurrence.
    """
    found, waiting = np.full(len(response), np.nan), np.arange(len(response))
    basis: list[Floats] = []
    factor = np.zeros((len(response), 0, 0))  # of the windows so far, in that basis
    for order in range(window // lag + 1):
        rest = response[waiting, order * lag : order * lag + window].reshape(waiting.size, -1)
        factor = np.pad(factor, ((0, 0), (0, 1), (0, 1)))
        for row, vector in enumerate(basis):
            factor[:, row, order] = np.vecdot(vector, rest)
            rest -= factor[:, row, order, None] * vector
        size = factor[:, order, order] = np.sqrt(np.vecdot(rest, rest))
        done = (size <= _SMALL * factor[:, 0, 0] + _ROUNDING * rest.shape[1] ** 0.5) | (
            order == window // lag
        )
        if order and done.any():
            companion = np.zeros((done.sum(), order, order)) + np.eye(order, k=-1)
            companion[:, :, -1:] = np.linalg.solve(
                factor[done, :order, :order], factor[done, :order, order:]
            )
            found[waiting[done]] = np.abs(np.linalg.eigvals(companion)).max(axis=1)
        if done.all():
            break
        basis = [each[~done] for each in (*basis, rest / np.where(done, 1.0, size)[:, None])]
        waiting, factor = waiting[~done], factor[~done]
    return found
