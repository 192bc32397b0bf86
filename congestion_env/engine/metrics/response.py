"""The Lyapunov exponent of play that has come to rest, or to a cycle.

There a disturbance may linger in the learners' state without ever reaching the traffic: a constant
on all scores, the score of an unused route, a split over routes that leaves every load alone. So
the run is continued twice, with opposite small errors in one round's costs, and the difference in
loads is read instead. It is a sum of geometric sequences, whose ratios are the multipliers that
matter (Prony's method).
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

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
    window = MAX_LAG + 2 * system.config.delay
    return _largest_ratios(_response(system, 2 * window).transpose(2, 0, 1), window, lags)


def _response(system: System, rounds: int) -> Floats:
    """How the errors part the links' shares of the demand, [round, link, copy]."""
    fork, now, traffic = system.fork(), system.round, system.loading.traffic
    mean = np.vecdot(*map(system.loading.by_copy, traffic[:2])) / traffic.demand
    sizes = mean if mean.all() else np.where(mean, mean, cost_scale(system.timeline.loaded))
    fork.nudge = nudge = fork.nudge_of(np.array([now]), _SMALL * sizes)
    recent = Recent.new(fork, rounds, now + 1)
    program = fork.program(recent.steps(fork), frozen=True)
    program.run(now, now + 1 + rounds)
    first = recent.ring.copy()
    fork.recall(system)
    nudge.amounts[:], nudge.passed[:] = -nudge.amounts, 0
    program.run(now, now + 1 + rounds)
    recent.ring[:] -= first
    return recent.last(rounds, now + 1 + rounds, system.layout.copies)


def _largest_ratios(response: Floats, window: int, lags: Ints) -> Floats:
    """For [copy, round, link]: windows a lag apart are taken until one is a sum of the others.

    The ratios are then the roots of that recurrence.
    """
    found, waiting = np.full(lags.size, np.nan), np.flatnonzero(lags)
    windows = sliding_window_view(response, window, axis=1)
    basis: list[Floats] = []
    factor = np.zeros((waiting.size, 0, 0))  # the windows so far, in that basis
    while waiting.size:
        order = len(basis)
        rest = np.ascontiguousarray(windows[waiting, order * lags[waiting]]).reshape(
            waiting.size, -1
        )
        factor = np.pad(factor, ((0, 0), (0, 1), (0, 1)))
        for row, vector in enumerate(basis):
            factor[:, row, order] = np.vecdot(vector, rest)
            rest -= factor[:, row, order, None] * vector
        size = factor[:, order, order] = np.sqrt(np.vecdot(rest, rest))
        done = size <= _SMALL * factor[:, 0, 0] + _ROUNDING * rest.shape[1] ** 0.5
        done |= order == window // lags[waiting]
        if order and done.any():
            found[waiting[done]] = _largest_root(factor[done])
        basis = [each[~done] for each in (*basis, rest / np.where(done, 1.0, size)[:, None])]
        waiting, factor = waiting[~done], factor[~done]
    return found


def _largest_root(factor: Floats) -> Floats:
    """That of the recurrence which gives the last column of each triangle from the others."""
    order = factor.shape[1] - 1
    if order == 1:
        return np.abs(factor[:, 0, 1] / factor[:, 0, 0])
    companion = np.tile(np.eye(order, k=-1), (len(factor), 1, 1))
    companion[:, :, -1:] = np.linalg.solve(factor[:, :order, :order], factor[:, :order, order:])
    largest: Floats = np.abs(np.linalg.eigvals(companion)).max(axis=1)
    return largest
