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

# The error, as a part of the mean cost.
SMALL = 1e-4
# A mode that makes less than this part of the response is not seen.
_FAINT = 1e-5
# Differences of load below this part of the demand may be rounding.
_ROUNDING = 1e-13
MAX_DELAY = 200
# Among many modes, slow ones blur together, so they are read again once the others have died away.
_MANY, _SLOW, _WAIT = 3, 0.9, 448


def multipliers(system: System, lags: Ints) -> Floats | None:
    """The largest size of a multiplier over each copy's ``lags`` rounds; NaN if none shows.

    It is None if the learner cannot play on, or not after such an error.
    """
    window = MAX_LAG + 2 * system.config.delay
    try:
        response = _response(system, 0, 2 * window)
        first = np.ascontiguousarray(response[:, :window]).reshape(lags.size, -1)
        # Scores may drift in step with the rounds, and their rounding with them.
        part = min(max(1e-9 * system.round, _FAINT), SMALL)
        unseen = part * np.sqrt(np.vecdot(first, first)) + _ROUNDING * first.shape[1] ** 0.5
        found, modes = _largest_ratios(response, window, lags, unseen)
        if (blurred := (modes >= _MANY) & (lags == 1) & (found > _SLOW)).any():
            response = _response(system, _WAIT, 2 * window)
            found = np.fmax(found, _largest_ratios(response, window, lags * blurred, unseen)[0])
    except Exception:
        return None
    return found


def _response(system: System, wait: int, rounds: int) -> Floats:
    """How the errors part the links' shares of the demand after a wait, [copy, round, link]."""
    fork, now, traffic = system.fork(), system.round, system.loading.traffic
    mean = np.vecdot(*map(system.loading.by_copy, traffic[:2])) / traffic.demand
    sizes = mean if mean.all() else np.where(mean, mean, cost_scale(system.timeline.loaded))
    fork.nudge = nudge = fork.nudge_of(np.array([now]), np.ones((1, 1)), SMALL * sizes)
    stop = now + 1 + wait + rounds
    recent = Recent.new(fork, rounds, stop - rounds)
    program = fork.program(recent.steps(fork), frozen=True)
    program.run(now, stop)
    first = recent.ring.copy()
    fork.recall(system)
    nudge.amounts[:], nudge.passed[:] = -nudge.amounts, 0
    program.run(now, stop)
    recent.ring[:] -= first
    return recent.last(rounds, stop, system.layout.copies).transpose(2, 0, 1)


def _largest_ratios(
    response: Floats, window: int, lags: Ints, unseen: Floats
) -> tuple[Floats, Ints]:
    """For [copy, round, link]: windows a lag apart are taken until one is a sum of the others.

    The ratios are then the roots of that recurrence. Returns the largest, and their number.
    """
    found, waiting = np.full(lags.size, np.nan), np.flatnonzero(lags)
    modes = np.zeros(lags.size, np.int64)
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
        done = (size <= unseen[waiting]) | (order == window // lags[waiting])
        if order and done.any():
            found[waiting[done]], modes[waiting[done]] = _largest_root(factor[done]), order
        basis = [each[~done] for each in (*basis, rest / np.where(done, 1.0, size)[:, None])]
        waiting, factor = waiting[~done], factor[~done]
    return found, modes


def _largest_root(factor: Floats) -> Floats:
    """That of the recurrence which gives the last column of each triangle from the others."""
    order = factor.shape[1] - 1
    if order == 1:
        return np.abs(factor[:, 0, 1] / factor[:, 0, 0])
    companion = np.tile(np.eye(order, k=-1), (len(factor), 1, 1))
    companion[:, :, -1:] = np.linalg.solve(factor[:, :order, :order], factor[:, :order, order:])
    largest: Floats = np.abs(np.linalg.eigvals(companion)).max(axis=1)
    return largest
