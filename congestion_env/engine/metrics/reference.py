"""The benchmarks that play is measured against."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.engine.timeline import Timeline
from congestion_env.solution import STAND_IN, Solution, solve


class Reference(Protocol):
    """Each figure is one number or one for each copy, and NaN where it is undefined."""

    @property
    def label(self) -> Any:
        """Which game the figures are of, as in `Solution.benchmark`."""

    def total_optimum(self, first: int, stop: int) -> Any:
        """The least social cost, summed over some rounds."""

    def price_of_anarchy(self) -> Any:
        """That of `Timeline.benchmarked`."""

    def bounds(self, name: str, total_costs: Floats, first: int, stop: int) -> Any:
        """The least and most that "cost_ratio" or "price_of_anarchy" can be, [2, copy]."""

    def potential_gaps(self, loads: Floats) -> Any:
        """The potential of ``loads``, [copy, link], minus its least value."""


class OneGame:
    """The `Reference` of copies of one game."""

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

    def bounds(self, name: str, total_costs: Floats, first: int, stop: int) -> Any:
        if name == "price_of_anarchy":
            known = self._solution.bounds
            ends = [known.anarchy_at_least, known.anarchy_at_most] if known else [None, None]
            return np.array(ends, float)[:, None].repeat(total_costs.size, axis=1)
        low, high = (each or np.nan for each in self._timeline.optimum_bounds(first, stop))
        return np.array([np.maximum(1.0, total_costs / high), total_costs / low])

    def potential_gaps(self, loads: Floats) -> Any:
        game = self._timeline.benchmarked
        if game.atomic or self._timeline.tolled or not self._timeline.steady:
            return np.nan
        return np.array([*map(game.costs.potential, loads)]) - (self._solution.potential or 0.0)


class EachGame:
    """The `Reference` of copies that have a game each."""

    def __init__(self, timelines: Sequence[Timeline]) -> None:
        distinct = {each: OneGame(each) for each in timelines}
        self._games = [distinct[each] for each in timelines]

    @property
    def label(self) -> Any:
        return np.array([each.label for each in self._games])

    def total_optimum(self, first: int, stop: int) -> Any:
        return np.array([each.total_optimum(first, stop) for each in self._games])

    def price_of_anarchy(self) -> Any:
        return np.array([each.price_of_anarchy() for each in self._games])

    def bounds(self, name: str, total_costs: Floats, first: int, stop: int) -> Any:
        both = zip(self._games, total_costs[:, None], strict=True)
        return np.hstack([game.bounds(name, own, first, stop) for game, own in both])

    def potential_gaps(self, loads: Floats) -> Any:
        both = zip(self._games, loads[:, None], strict=True)
        return np.hstack([game.potential_gaps(own) for game, own in both])
