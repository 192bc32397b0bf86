"""The largest Lyapunov exponent: the rate at which a small disturbance of the learners grows."""

from collections.abc import Callable
from typing import Any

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


class Lyapunov:
    """Follows a disturbance from the first round on: exactly if it can, or else by a twin."""

    def __init__(self, system: System, plan: Plan) -> None:
        self._steps: list[Step] = []
        self._system, self._growth = system, Growth.new(system.layout.copies, plan)
        self._follower = (Tangent if Tangent.possible(system) else Twin)(system, self._growth)
        self._growth.begin(self.steps()[-1])

    def steps(self) -> list[Step]:
        """Those for every round, until routes next open."""
        if not self._steps:
            self._steps = self._follower.steps()
        return self._steps

    def forget_steps(self) -> None:
        """Have them made again."""
        self._steps = []

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_steps": []}

    def check(self) -> None:
        """Pass on an interruption that struck the twin."""
        if isinstance(self._follower, Twin):
            self._follower.check()

    def chaotic(self) -> Bools:
        """Whether each copy's disturbance has grown lastingly."""
        growth = self._growth
        lasting = (growth.rate(LATER_HALF) > TOLERANCE) & (growth.total(LATER_HALF) > _ESCAPE)
        return lasting & (growth.rate(WHOLE) > TOLERANCE) & self._followed()

    def repelled(self) -> Bools:
        """Whether it grew in the last window by more than the turns of a stable cycle explain."""
        return (self._growth.total(LAST_WINDOW) > _ESCAPE / 2) & self._followed()

    def exponents(self, lags: Ints, lulls: Callable[[], Bools]) -> Floats:
        """Each copy's exponent, given after how many rounds it nearly repeats, or 0.

        It is NaN where the dynamics jump, or could not be followed.
        """
        growth, system = self._growth, self._system
        last, followed = growth.rate(LAST_WINDOW), self._followed()
        found = np.where(self.chaotic(), growth.rate(WHOLE), growth.rate(LATER_HALF))
        found = np.where(lags > 0, last, found)
        lately = system.timeline.changes.searchsorted([system.round - 2 * MAX_LAG, system.round])
        steady = (
            lately[0] == lately[1]
            or system.round - system.timeline.changes[lately[1] - 1] > system.round // 2
        )
        lags = lags * (
            followed & (last <= _FAST) & steady & (system.config.delay <= response.MAX_DELAY)
        )
        if lags.any():
            try:
                ratios = response.multipliers(system, lags)
            except Exception:  # the learner cannot play on, or not from a disturbed state
                return np.where(followed, found, np.nan)
            rates = np.log(np.maximum(ratios, np.exp(response.FLOOR))) / np.maximum(lags, 1)
            seen = ratios > np.exp(response.FLOOR)
            # With no response at all, a share may yet be climbing back unseen.
            unmoved = (lags == 1) & np.isnan(ratios)
            unmoved &= ~lulls() if unmoved.any() else False
            found = np.where(unmoved, response.FLOOR, found)
            found = np.where(
                seen | (lags == 1) & (ratios >= 0), np.minimum(rates, np.maximum(last, 0)), found
            )
            found = np.where(~seen & (lags > 1) & (ratios >= 0), np.minimum(rates, last), found)
        return np.where(followed, found, np.nan)

    def _followed(self) -> Bools:
        return self._growth.smooth() & (not getattr(self._follower, "failed", False))
