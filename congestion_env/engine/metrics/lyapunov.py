"""The largest Lyapunov exponent: the rate at which a small disturbance of the learners grows."""

from typing import NamedTuple

import numpy as np

from congestion_env.arrays import Bools, Floats, Ints
from congestion_env.engine.metrics import response
from congestion_env.engine.metrics.growth import LAST_WINDOW, LATER_HALF, WHOLE, Growth
from congestion_env.engine.metrics.periods import MAX_LAG
from congestion_env.engine.metrics.plan import Plan
from congestion_env.engine.metrics.tangent import Tangent
from congestion_env.engine.metrics.twin import Twin
from congestion_env.engine.stages import Step
from congestion_env.engine.system import System

# Chaos needs an exponent above this, over the whole run and over its later half.
TOLERANCE = 0.01
# Over that half, it also needs more growth than one escape from an unstable point can give.
_ESCAPE = 20.0
# Where disturbances grow faster than this, a small error would not stay small for long enough.
_FAST = 0.05
# A route with less than this share counts as unused.
_UNUSED = 1e-60
# Growth stands in for the response's rate where it is this much higher, yet this part of it.
_APART, _CLOSE = 0.005, 0.85
# Stronger contraction cannot be told from this.
FLOOR = float(np.log(response.SMALL))


class Stability(NamedTuple):
    """What became of each copy's disturbance."""

    exponents: Floats  # NaN where the dynamics jump, or could not be followed
    chaotic: Bools  # whether it grew lastingly
    repelled: Bools  # whether it lately grew by more than the turns of a stable cycle explain


class Lyapunov:
    """Follows a disturbance from the first round on: exactly if it can, or else by a twin."""

    def __init__(self, system: System, plan: Plan) -> None:
        self._system, self._growth = system, Growth.new(system.layout.copies, plan)
        # Where play cannot be continued to leave unused routes out, their share must tell.
        unused = -1.0 if _can_play_on(system, plan.end) else _UNUSED
        kind = Tangent if Tangent.possible(system) else Twin
        self._follower = kind(system, self._growth, unused)

    def steps(self) -> list[Step]:
        """Those for every round, from the coming one until routes next open."""
        steps = self._follower.steps()
        if self._system.round == self._system.first:
            self._growth.begin(steps[-1])
        return steps

    def check(self) -> None:
        """Pass on an interruption that struck the twin."""
        if isinstance(self._follower, Twin):
            self._follower.check()

    def stability(self, lags: Ints) -> Stability:
        """That of copies which nearly repeat after so many rounds, or 0."""
        growth, system = self._growth, self._system
        followed = growth.smooth() & (not self._follower.failed)
        whole, later, last = map(growth.rate, (WHOLE, LATER_HALF, LAST_WINDOW))
        chaotic = (np.minimum(whole, later) > TOLERANCE) & (growth.total(LATER_HALF) > _ESCAPE)
        repelled = growth.total(LAST_WINDOW) > _ESCAPE / 2
        found = np.where(lags > 0, last, np.where(chaotic, whole, later))
        lags = lags * (followed & (last <= _FAST) & _can_play_on(system, system.round))
        ratios = response.multipliers(system, lags) if lags.any() else None
        if ratios is not None:
            rates = np.log(np.maximum(ratios, response.SMALL)) / np.maximum(lags, 1)
            # Over a long cycle, a multiplier too small to be seen only bounds the exponent.
            cap = np.where((ratios <= response.SMALL) & (lags > 1), last, np.maximum(last, 0))
            # Of many modes that die fast and close together, the response misses the slowest.
            rates = np.where((rates + _APART < last) & (last < _CLOSE * rates), last, rates)
            found = np.where(np.isnan(ratios), found, np.minimum(rates, cap))
            # With no response at all, play is immovable, unless a share is climbing back unseen.
            if (unmoved := (lags == 1) & np.isnan(ratios)).any():
                found[unmoved & ~system.loading.lulls()] = FLOOR
        exponents = np.where(followed, np.maximum(found, FLOOR), np.nan)
        return Stability(exponents, chaotic & followed, repelled & followed)


def _can_play_on(system: System, end: int) -> bool:
    """Whether rounds from ``end`` on, under the conditions of the last, are like those before."""
    changes = system.timeline.changes
    lately = (changes >= max(end - 2 * MAX_LAG, end // 2)) & (changes < end)
    return system.loading.quick and not lately.any() and system.config.delay <= response.MAX_DELAY
