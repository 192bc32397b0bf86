"""A game under a scenario: the conditions in force in each round, and their benchmarks."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, NoReturn

import numpy as np

from congestion_env.arrays import Bools, Floats, Ints
from congestion_env.checks import InputError
from congestion_env.engine.schedule import Schedule, Schedules, changes_in
from congestion_env.games.game import Game
from congestion_env.games.scenario import Scenario, Track, variant_of
from congestion_env.solvers.optima import AT_LEAST, AT_MOST, COST, STANDS_IN, optima, optimum_of
from congestion_env.solvers.routes.local_links import LocalLinks, local_legs, local_links
from congestion_env.solvers.routes.route_set import RouteSet, route_set, routes_opening
from congestion_env.solvers.solution import cost_at_equilibrium

# This many changes of conditions can each open routes at once. Later ones wait ever longer.
_PROMPT_CHANGES = 32
# Phases are solved in fixed blocks, so that no figure depends on the order of the questions.
_PHASES_AT_ONCE = 1024


class Timeline(Schedule):
    """A schedule with its routes and benchmarks. A phase is a stretch of rounds without a change.

    Args:
        loaded: For a variant of a game, the original, from which learners take their defaults.
        routes: A route set that several timelines share.
        checked: Whether to check the costs now. Many timelines are checked faster together.
    """

    def __init__(
        self,
        game: Game,
        scenario: Scenario | None = None,
        loaded: Game | None = None,
        routes: RouteSet | None = None,
        first: int = 0,
        checked: bool = True,
    ) -> None:
        super().__init__(game, scenario, first)
        self.loaded = loaded or game
        self._real = self.tracks[:3]
        self._variant = partial(variant_of, game)
        if routes:
            self.routes = routes
        self._least: Floats = np.empty((0, 4))  # the `optima` of the phases so far
        self._games: dict[int, Game] = {}
        if checked:
            alone = Schedules([self])
            self.worst = alone.worst()
            for round in [0, *self.closings] if self.closes else ():
                closed = alone.closed_in(round)[:, 0]
                if (stranded := game.network.without(closed).stranded_pairs).size:
                    refuse_closure(game, closed, round - first, stranded[0])

    @cached_property
    def _starts(self) -> Ints:
        """The first round of each phase of the untolled game."""
        return np.concatenate([[0], changes_in(*self._real)])

    @cached_property
    def routes(self) -> RouteSet:
        """Every route of the run. "auto" ones open as the conditions call for them."""
        if self.static or self.game.routes != "auto":
            return route_set(self.game)
        return routes_opening(self.game, self.milestones)

    @cached_property
    def milestones(self) -> list[tuple[int, Game]]:
        """The game as loaded, and then its variants from the rounds at which routes may open.

        Those rounds depend on earlier conditions alone, so the future never shows in the past.
        """
        return [(0, self.game), *self._variants_on_the_way()]

    def _variants_on_the_way(self) -> Iterator[tuple[int, Game]]:
        round, looks = 0, 0
        while not self.static:
            demand, capacity, extra, tolls = (_value(t, round) for t in (*self._real, self.tolls))
            normal = (demand == 1).all() and (capacity == 1).all() and not extra.any()
            yield round, self.game if normal else self._variant(demand, capacity, extra)
            if tolls.any():
                yield round, self._variant(demand, capacity, extra, tolls)
            following = self.changes.searchsorted(round, side="right")
            if following == self.changes.size:
                return
            looks += 1
            wait = looks**2 // _PROMPT_CHANGES if looks > _PROMPT_CHANGES else 0
            closing = self.closings[self.closings > round][:1]  # which cannot wait
            round = int(min([max(self.changes[following], round + wait), *closing]))

    @cached_property
    def local_links(self) -> LocalLinks:
        """Each pair's numbering of the lanes of its routes; in a day, of their legs by slot."""
        if self.game.day:
            return local_legs(self.routes, self.game.links)
        return local_links(self.routes.lanes)

    def game_during(self, first: int, stop: int) -> Game | None:
        """The untolled game from round ``first`` up to ``stop``; None if it changes there."""
        if self.static:
            return self.game
        phase, last = self._starts.searchsorted([first, stop - 1], side="right").tolist()
        if phase != last:
            return None
        if phase not in self._games:
            self._games[phase] = self._variant(*(_value(each, first) for each in self._real))
        return self._games[phase]

    def as_played(self, round: int) -> Game:
        """The game in a round, as its tolls make agents see it."""
        if self.static:
            return self.game
        demand, capacity, extra, tolls = (_value(t, round) for t in (*self._real, self.tolls))
        return self._variant(demand, capacity, extra, "marginal" if self.marginal_tolls else tolls)

    def optimum_costs(self, rounds: Ints | int, column: int = COST) -> Any:
        """The least social cost in each of ``rounds``; NaN where it is not known."""
        phases = self._starts.searchsorted(rounds, side="right") - 1
        self._solve_up_to(int(phases.max()) + 1)
        return self._least[phases, column]

    def total_optimum(self, first: int, stops: Ints | int, column: int = COST) -> Any:
        """The least social cost, summed over the rounds from ``first`` up to each of ``stops``."""
        latest = self.optimum_costs(stops - 1, column)
        if self._starts.size == 1:
            return latest * (stops - first)
        starts = np.maximum(self._starts[: len(self._least)], first)
        lengths = np.diff(starts)
        before = np.r_[0.0, np.cumsum(lengths * np.where(lengths, self._least[:-1, column], 0))]
        phases = self._starts.searchsorted(stops - 1, side="right") - 1
        return before[phases] + latest * (stops - starts[phases])

    def optimum_bounds(self, first: int, stop: int) -> tuple[float, float]:
        """Limits on `total_optimum`; each is NaN or infinite if there is none."""
        return self.total_optimum(first, stop, AT_LEAST), self.total_optimum(first, stop, AT_MOST)

    @property
    def optimum_stands_in(self) -> bool:
        """Whether a non-atomic optimum has stood in for an atomic one."""
        return bool(self._least[:, STANDS_IN].any())

    def equilibrium_cost(self, first: int, stop: int) -> float | None:
        """What a unit of demand pays if each of these rounds is at its own equilibrium."""
        starts = np.append(0, self.changes)
        lengths, paid = np.diff(np.clip(starts, first, stop), append=stop), 0.0
        for start, length in zip(starts[lengths > 0], lengths[lengths > 0], strict=True):
            if (cost := cost_at_equilibrium(self.as_played(start))) is None:
                return None
            paid += length * cost
        return float(paid / np.sum(self.demand_factors(first, stop) * self.game.demand)) or None

    def _solve_up_to(self, phases: int) -> None:
        for first in range(len(self._least), phases, _PHASES_AT_ONCE):
            if self._starts.size == 1:
                self._least = np.array([optimum_of(self.game_during(0, 1) or self.game)], float)
            else:
                rounds = self._starts[first : first + _PHASES_AT_ONCE]
                found = optima(self.game, self._variant, *(_value(t, rounds) for t in self._real))
                self._least = np.vstack([self._least, found])


def refuse_closure(game: Game, closed: Bools, round: int, pair: int) -> NoReturn:
    """Refuse the ``closed`` links, which leave a pair no route."""
    raise InputError(
        f"closing the links {np.flatnonzero(closed).tolist()!s:.60} in round {round} leaves the "
        f"pair {game.network.pair_name(pair)} no route: close fewer or, if the network has another "
        "way, offer more with routes="
    )


def _value(schedule: Track, rounds: Ints | int) -> Floats:
    values: Floats = schedule.values[schedule.starts.searchsorted(rounds, side="right") - 1]
    return values
