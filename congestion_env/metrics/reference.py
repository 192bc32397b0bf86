"""The benchmarks that play is measured against."""

from functools import cached_property
from typing import Any, Protocol

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.solution import STAND_IN, Solution, solve
from congestion_env.timeline import Timeline


class Reference(Protocol):
    """Each figure is one number or one for each cell, and NaN where it is undefined."""

    @property
    def label(self) -> str:
        """Which game the figures are of, as in `Solution.benchmark`."""

    def total_optimum(self, first: int, stop: int) -> Any:
        """The least social cost, summed over some rounds."""

    def price_of_anarchy(self) -> Any:
        """That of `Timeline.benchmarked`."""

    def potential_gaps(self, loads: Floats) -> Any:
        """The potential of ``loads``, [cell, link], minus its least value."""


class OneGame:
    """The `Reference` of a single run."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline

    @cached_property
    def _solution(self) -> Solution:
        return solve(self._timeline.benchmarked)

    @property
    def label(self) -> str:
        return STAND_IN if self._timeline.optimum_stands_in else self._solution.benchmark

    def total_optimum(self, first: int, stop: int) -> Any:
        return self._timeline.total_optimum(first, stop)

    def price_of_anarchy(self) -> Any:
        return self._solution.price_of_anarchy or np.nan

    def potential_gaps(self, loads: Floats) -> Any:
        game = self._timeline.benchmarked
        if game.atomic or self._timeline.tolled or not self._timeline.steady:
            return np.nan
        return game.costs.potential(loads[0]) - (self._solution.potential or 0.0)


def missing_bounds(
    timeline: Timeline, figures: dict[str, Any], total_cost: float, first: int, stop: int
) -> dict[str, float | None]:
    """Limits on those of an atomic run's ratios to the optimum that are None in ``figures``."""
    limits: dict[str, float | None] = {}
    unknown = {name for name, value in figures.items() if value is None and timeline.game.atomic}
    if "cost_ratio" in unknown and stop > first:
        low, high = map(float, timeline.optimum_bounds(first, stop))
        if high > 0:
            limits["cost_ratio_at_least"] = max(1.0, total_cost / high)
            limits["cost_ratio_at_most"] = total_cost / low if low > 0 else None
    if "price_of_anarchy" in unknown and (bounds := solve(timeline.benchmarked).bounds):
        limits["anarchy_at_least"] = bounds.anarchy_at_least
        limits["anarchy_at_most"] = bounds.anarchy_at_most
    return limits
