"""A scenario as arrays, for one copy of a game or for many."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, chain
from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Bools, Floats, Ints, inner
from congestion_env.checks import InputError
from congestion_env.games.costs import Table
from congestion_env.games.game import Game, checked_untolled
from congestion_env.games.scenario import Scenario, Track, track, variant_of

_NEVER = np.zeros(0, np.int64)


class Schedule:
    """A scenario, checked against a game. Conditions are normal until its ``first`` round."""

    def __init__(self, game: Game, scenario: Scenario | None = None, first: int = 0) -> None:
        self.game, self.first = checked_untolled(game), first
        checks.instance("scenario", scenario, Scenario | None, "a Scenario")
        self.static, given = scenario is None, scenario or Scenario()
        self.marginal_tolls = isinstance(given.tolls, str)
        if self.marginal_tolls:
            checks.one_of("tolls", given.tolls, ["marginal"])
        self.tolled, tolls = given.tolls is not None, None if self.marginal_tolls else given.tolls
        self.tracks = self.demand, self.capacity, self.extra_costs, self.tolls = (
            track("demand", given.demand, game.pairs, 1.0, first),
            track("capacity", given.capacity, game.links, 1.0, first),
            track("extra_costs", given.extra_costs, game.links, 0.0, first),
            track("tolls", tolls, game.links, 0.0, first),
        )
        self.closes = given.capacity is not None and not self.capacity.values.all()
        counted = game.atomic and not self.static and game.costs.of_kind(Table)
        if counted and (
            given.demand is not None or not np.isin(self.capacity.values, (0, 1)).all()
        ):
            raise InputError(
                "a cost table counts players, so demand and capacity cannot change, but for closing"
            )
        if self.closes and game.implicit:
            raise InputError("capacity 0 closes routes, which routes='implicit' does not list")

    @cached_property
    def changes(self) -> Ints:
        """The rounds in which conditions differ from those of the round before."""
        return changes_in(*self.tracks)

    @property
    def steady(self) -> bool:
        """Whether the same conditions hold in every round."""
        return not self.changes.size

    @cached_property
    def closings(self) -> Ints:
        """The rounds in which a link closes, or opens again."""
        starts, values = self.capacity
        return changes_in(Track(starts, values == 0)) if self.closes else _NEVER

    def same_as(self, other: "Schedule") -> bool:
        """Whether another for this game says the same."""
        arrays = (chain(*each.tracks) for each in (self, other))
        return self.marginal_tolls == other.marginal_tolls and all(
            map(np.array_equal, *arrays, strict=True)
        )

    def demand_factors(self, first: int, stop: int) -> Floats:
        """The demand factor of each pair, or of all, summed from round ``first`` up to ``stop``."""
        starts, values = self.demand
        if starts.size == 1:
            return values[0, :] * (stop - first)
        lengths: Any = np.diff(np.clip(starts, first, stop), append=stop)
        total: Floats = inner(lengths, values.T)
        return total


class Schedules:
    """The schedule of each copy of a game, or one for all. Arrays have an axis for them, last.

    Attributes:
        tracks: Demand, capacity, extra costs and tolls, each with its schedules end to end.
        edges: Where each schedule's phases start in those, [track, schedule + 1].
    """

    def __init__(self, each: Sequence[Schedule]) -> None:
        self.each, self.game = each, each[0].game
        self.static = all(one.static for one in each)
        self.tolled, self.closes = any(one.tolled for one in each), any(one.closes for one in each)
        own = list(zip(*(one.tracks for one in each), strict=True))
        self.tracks = tuple(map(_joined, own))
        self.edges = np.array([[0, *accumulate(t.starts.size for t in tracks)] for tracks in own])
        self.changes = _union([one.changes for one in each])
        self.closings = _union([one.closings for one in each if one.closes])

    def closed_in(self, round: int) -> Bools:
        """Which links are closed in a round, [link, schedule]."""
        (starts, values), first = self.tracks[1], self.edges[1, :-1]
        phases = first + np.add.reduceat(starts <= round, first) - 1
        return np.broadcast_to((values[phases] == 0).T, (self.game.links, len(self.each)))

    def demand_factors(self, first: int, stop: int) -> Floats:
        """`Schedule.demand_factors`, [pair, schedule]."""
        factors = np.empty((self.tracks[0].values.shape[1], len(self.each)))
        for index, one in enumerate(self.each):
            factors[:, index] = one.demand_factors(first, stop)
        return np.broadcast_to(factors, (self.game.pairs, len(self.each)))

    def alternation(self) -> Floats:
        """1 at each schedule's first change, -1 at its next, and so on; [change, schedule]."""
        signs = np.zeros((self.changes.size, len(self.each)))
        for index, one in enumerate(self.each):
            own = self.changes.searchsorted(one.changes)
            signs[own[::2], index], signs[own[1::2], index] = 1, -1
        return signs

    def worst(self) -> Game:
        """The game with all conditions at their worst, and tolls. Making it checks the costs."""
        if self.static:
            return self.game
        demand, capacity, extra, tolls = (each.values for each in self.tracks)
        least = np.where(capacity > 0, capacity, 1.0).min(axis=0)
        marginal = any(one.marginal_tolls for one in self.each)
        # Besides marginal tolls, those of other copies count as a cost.
        added, charged = extra.max(axis=0), tolls.max(axis=0)
        both = (added + charged, "marginal") if marginal else (added, charged)
        return variant_of(self.game, demand.max(axis=0), least, *both)


def changes_in(*tracks: Track) -> Ints:
    """The rounds in which any of these has another value than before."""
    moving = (each for each in tracks if each.starts.size > 1)
    return _union([t.starts[1:][np.diff(t.values, axis=0).any(axis=1)] for t in moving])


def _union(rounds: list[Ints]) -> Ints:
    return np.unique(np.concatenate(rounds)) if len(rounds) > 1 else rounds[0] if rounds else _NEVER


def _joined(tracks: Sequence[Track]) -> Track:
    if len(tracks) == 1:
        return tracks[0]
    width = max(each.values.shape[1] for each in tracks)
    values = [v if v.shape[1] == width else v.repeat(width, axis=1) for _, v in tracks]
    return Track(np.concatenate([each.starts for each in tracks]), np.concatenate(values))
