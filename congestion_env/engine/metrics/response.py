"""The Lyapunov exponent of play that has come to rest, or to a cycle.

There a disturbance may linger in the learners' state without ever reaching the traffic: a constant
on all scores, the score of an unused route, a split over routes that leaves every load alone. So
the run is continued twice, with opposite small errors in one round's costs, and the difference in
loads is read instead. It is a sum of geometric sequences, whose ratios are the multipliers that
matter (Prony's method).
"""

import math

import numpy as np

from congestion_env.arrays import Floats, Ints, aligned_zeros, inner
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import allocating_kernel, inline, step_kernel
from congestion_env.compiled.pointers import opaque, view
from congestion_env.engine.metrics.periods import MAX_LAG
from congestion_env.engine.stages import Stage, kernel_step
from congestion_env.engine.system import System
from congestion_env.learning.scales import cost_scale

# The error, as a part of the mean cost.
SMALL = 1e-4
# A mode that makes less than this part of the response is not seen.
_FAINT = 1e-5
# Differences of load below this part of the demand may be rounding.
_ROUNDING = 1e-13
MAX_DELAY = 200
_PARTS = 32
# Among many modes, slow ones blur together, so they are read again once the others have died away.
_MANY, _SLOW, _WAIT = 3, 0.9, 448


def multipliers(system: System, lags: Ints) -> Floats | None:
    """The largest size of a multiplier over each copy's ``lags`` rounds; NaN if none shows.

    It is None if the learner cannot play on, or not after such an error.
    """
    window = MAX_LAG + 2 * system.config.delay
    try:
        response = _response(system, 0, 2 * window)
        first = response[:window].reshape(-1, lags.size)
        # Scores may drift in step with the rounds, and their rounding with them.
        part = min(max(1e-9 * system.round, _FAINT), SMALL)
        rounding = _ROUNDING * system.loading.traffic.demand
        unseen = part * np.sqrt(np.einsum("ec,ec->c", first, first)) + rounding * len(first) ** 0.5
        found, modes = _largest_ratios(response, window, lags, unseen)
        if (blurred := (modes >= _MANY) & (lags == 1) & (found > _SLOW)).any():
            response = _response(system, _WAIT, 2 * window)
            found = np.fmax(found, _largest_ratios(response, window, lags * blurred, unseen)[0])
    except Exception:
        return None
    return found


def _response(system: System, wait: int, rounds: int) -> Floats:
    """How the errors part the links' loads after a wait, [round, link × copy]."""
    fork, now, traffic = system.fork(), system.round, system.loading.traffic
    mean = inner(*map(system.loading.by_copy, traffic[:2])) / traffic.demand
    sizes = mean if mean.all() else np.where(mean, mean, cost_scale(system.timeline.loaded))
    fork.nudge = nudge = fork.nudge_of(np.array([now]), np.ones((1, 1)), SMALL * sizes)
    stop = now + 1 + wait + rounds
    response = aligned_zeros((rounds, fork.loading.pattern.size))
    noting = kernel_step(Stage.END, _note, (fork.loading.pattern, response, stop - rounds))
    program = fork.program([noting], frozen=True)
    program.run(now, stop)
    fork.recall(system)
    nudge.restart(-nudge.amounts)
    program.run(now, stop)
    return response


@step_kernel
def _note(bundle: Bundle[tuple[Floats, Floats, int]], round: int, _: int) -> None:
    """Replace each entry by the link's load less that entry: the second time, their difference."""
    loads, response, first = bundle.contents
    row = view(response, (round - first) * loads.size, loads.shape)
    for entry in range(loads.size if round >= first else 0):
        row[entry] = loads[entry] - row[entry]


def _largest_ratios(
    response: Floats, window: int, lags: Ints, unseen: Floats
) -> tuple[Floats, Ints]:
    """Windows of the response a lag apart are taken until one is a sum of the others.

    The ratios are then the roots of that recurrence. Returns the largest, and their number.
    """
    copies, links = lags.size, response.shape[1] // lags.size
    found, modes = np.full(copies, np.nan), np.zeros(copies, np.int64)
    recurrences = np.empty((copies, window))
    _find_recurrences(response.reshape(-1, copies), links, lags, unseen, recurrences, modes)
    for order in set(modes.tolist()) - {0}:
        own = np.flatnonzero(modes == order)
        companion = np.eye(order, k=-1)[None].repeat(own.size, axis=0)
        companion[:, :, -1] = recurrences[own, :order]
        roots = np.linalg.eigvals(companion) if order > 1 else companion[:, 0]
        found[own] = np.abs(roots).max(axis=1)
    return found, modes


@allocating_kernel
def _find_recurrences(
    response: Floats, links: int, lags: Ints, unseen: Floats, recurrences: Floats, orders: Ints
) -> None:
    """By Gram-Schmidt on each copy's windows, and back-substitution for the last."""
    window = recurrences.shape[1]
    basis, factor = np.empty((window + 1, window * links)), np.empty((window + 1, window + 1))
    sums, own = np.empty(_PARTS), np.empty(len(response))
    for copy in range(lags.size):
        fetched = 0
        for order in range(window // lags[copy] + 1 if lags[copy] else 0):
            rest = view(basis, order * window * links, (window * links,))
            given = view(own, order * lags[copy] * links, rest.shape)
            needed = order * lags[copy] * links + rest.size
            for entry in range(fetched, needed):
                own[np.uint64(entry)] = response[np.uint64(entry), copy]
            fetched = needed
            for entry in range(rest.size):
                rest[entry] = given[entry]
            for row in range(order):
                earlier = view(basis, opaque(row * rest.size), rest.shape)
                along = factor[row, order] = _dot(earlier, rest, sums)
                for entry in range(rest.size):
                    rest[entry] -= along * earlier[entry]
            size = factor[order, order] = math.sqrt(_dot(rest, rest, sums))
            orders[copy] = order
            if size <= unseen[copy]:
                break
            for entry in range(rest.size):
                rest[entry] *= 1 / size
        for row in range(orders[copy] - 1, -1, -1):
            left = factor[row, orders[copy]]
            for later in range(row + 1, orders[copy]):
                left -= factor[row, later] * recurrences[copy, later]
            recurrences[copy, row] = left / factor[row, row]


@inline
def _dot(one: Floats, other: Floats, sums: Floats) -> float:
    """In interleaved parts, which vectorises."""
    for part in range(sums.size):
        sums[part] = 0.0
    for first in range(0, one.size, sums.size):
        size = min(sums.size, one.size - first)
        a, b = view(one, opaque(first), (size,)), view(other, opaque(first), (size,))
        for part in range(size):
            sums[part] += a[part] * b[part]
    total = 0.0
    for part in range(sums.size):
        total += sums[part]
    return total
