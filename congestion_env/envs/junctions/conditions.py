"""Scenarios within a day, whose rounds are its ticks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints, offsets
from congestion_env.checks import InputError
from congestion_env.envs.junctions.ways import MAX_ENTRIES, Streets, Ways, ways_under
from congestion_env.games.game import Game
from congestion_env.games.scenario import Scenario, Track, track

FOR_GOOD = 2**62
_BY_LINK = {"capacity": 1.0, "extra_costs": 0.0, "tolls": 0.0}


class Phases(NamedTuple):
    """Stretches of ticks in which nothing changes: one scenario's after another's."""

    until: Ints  # [phase]: the first tick of the next, or FOR_GOOD
    map: Ints  # [phase]: its closures, as in `Ways`
    capacity: Floats  # [phase, link]
    free_time: Floats  # [phase, link + 1], with 0 for the end of a way
    tolls: Floats  # [phase, link]


class Conditions:
    """What the copies play under in an episode.

    Args:
        scenarios: One for each copy, or one for all.
        known: Earlier conditions, whose ways are kept if the closures are the same.

    Attributes:
        first: Each scenario's first phase.
    """

    def __init__(
        self,
        game: Game,
        streets: Streets,
        scenarios: Sequence[Scenario | None],
        known: "Conditions | None" = None,
    ) -> None:
        self.scenarios = list(scenarios)
        numbers = {each: number for number, each in enumerate(dict.fromkeys(scenarios))}
        self._own = np.array([numbers[each] for each in scenarios])
        untils, tables, count = [], [], 0
        for each in numbers:
            tracks = _tracks(each, game.links)
            begins = np.unique(np.concatenate([[0], *(own.starts for own in tracks.values())]))
            count += begins.size
            checks.count("the scenarios' changes × links", count * game.links, most=MAX_ENTRIES)
            untils.append(np.append(begins[1:], FOR_GOOD))
            tables.append(_table(tracks, begins, game.links))
        starts = offsets([until.size for until in untils])
        factors, extra, tolls = np.concatenate(tables, axis=1)
        self._closed, maps = _maps(factors == 0)
        same = known and np.array_equal(known._closed, self._closed)
        self.ways: Ways = known.ways if known and same else ways_under(streets, self._closed)
        capacity = np.where(factors > 0, streets.capacity, 0) * factors
        free_time = np.pad(streets.free_time + extra, ((0, 0), (0, 1)))
        self.phases = Phases(np.concatenate(untils), maps, capacity, free_time, tolls)
        self.first = starts[self._own]
        self._demands = {
            number: track("demand", each.demand, game.pairs, 1.0)
            for each, number in numbers.items()
            if each and each.demand is not None
        }
        _check_joined(game, streets, self.ways, np.unique(maps[starts[1:] - 1]))

    def free_times(self) -> tuple[Ints, Floats]:
        """The first copy's phases: when each ends, and its free times, [phase, link]."""
        until = self.phases.until[self.first[0] :]
        count = int(np.argmax(until == FOR_GOOD)) + 1
        return until[:count], self.phases.free_time[self.first[0] :][:count, :-1]

    def weights(self, game: Game, ticks: Ints) -> Floats:
        """Each player's, [copy, player], under the demand of the tick in which it departs."""
        weights, pairs = np.tile(game.agent_weights, (len(ticks), 1)), game.agent_pairs
        for number, (starts, values) in self._demands.items():
            own = np.broadcast_to(self._own == number, len(ticks))
            phase = starts.searchsorted(ticks[own], "right") - 1
            weights[own] *= values[phase, pairs % values.shape[1]]
        return weights


def _tracks(scenario: Scenario | None, links: int) -> dict[int, Track]:
    """Those that it has, by their place in _BY_LINK."""
    if isinstance(getattr(scenario, "tolls", None), str):
        raise InputError("marginal tolls have no meaning with queues: give tolls by link")
    return {
        field: track(name, given, links, normal)
        for field, (name, normal) in enumerate(_BY_LINK.items())
        if (given := getattr(scenario, name, None)) is not None
    }


def _table(tracks: dict[int, Track], begins: Ints, links: int) -> Floats:
    """The values in the phases that begin at these ticks, [field, phase, link]."""
    table = np.zeros((len(_BY_LINK), begins.size, links))
    table[0] = _BY_LINK["capacity"]
    for field, (own, values) in tracks.items():
        table[field] = values[own.searchsorted(begins, "right") - 1]
    return table


def _maps(closed: Any) -> tuple[Any, Ints]:
    """The distinct rows, led by that with nothing closed, and which of them each row is."""
    some, maps = closed.any(axis=1), np.zeros(len(closed), np.int64)
    distinct, which = np.unique(closed[some], axis=0, return_inverse=True)
    maps[some] = which.ravel() + 1
    return np.vstack([np.zeros_like(closed[:1]), distinct]), maps


def _check_joined(game: Game, streets: Streets, ways: Ways, lasting: Ints) -> None:
    network = game.network
    goals = streets.goals.searchsorted(network.destinations)
    stranded = np.isinf(ways.time[lasting[:, None], goals, network.origins]).any(axis=0)
    if stranded.any():
        pair = network.pair_name(int(stranded.argmax()))
        raise InputError(f"the scenario closes every route of the pair {pair} for good")
