"""The benchmarks that play is measured against."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.engine.timeline import Timeline
from congestion_env.solution import Solution, solve


class Reference(Protocol):
    """Each figure is one number or one for each copy, and NaN where it is undefined."""

    @property
    def label(self) -> Any:
        """Which game the figures are of, as in `Solution.benchmark`."""

    def total_optimum(self, first: int, stop: int) -> Any:
        """The least social cost, summed over some rounds."""

    def price_of_anarchy(self) -> Any:
        """That of `Timeline.benchmarked`."""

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
        return self._solution.benchmark

    def total_optimum(self, first: int, stop: int) -> Any:
        return self._timeline.total_optimum(first, stop)

    def price_of_anarchy(self) -> Any:
        return self._solution.price_of_anarchy or np.nan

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

    def potential_gaps(self, loads: Floats) -> Any:
        both = zip(self._games, loads[:, None], strict=True)
        return np.hstack([game.potential_gaps(own) for game, own in both])
