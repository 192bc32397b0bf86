"""One day of traffic, and what happened in it."""

import weakref
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints, read_only
from congestion_env.checks import InputError
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import kernel
from congestion_env.games.day import LARGEST, Day, Roads, TimedTolls, roads_of, toll_at
from congestion_env.games.game import Game, checked_game
from congestion_env.games.memory import per_game
from congestion_env.queues.lines import Queues, new_queues
from congestion_env.queues.reading import read_routes
from congestion_env.queues.trips import (
    Chain,
    Passages,
    Trips,
    count_passages,
    load_day,
    new_passages,
)

_Room = tuple[Queues, Roads, Passages]
# A game's last working space. Mapping fresh memory would take a third of a day's time.
_SPARE: weakref.WeakKeyDictionary[Game, Bundle[_Room]] = weakref.WeakKeyDictionary()


class DayTraffic:
    """The trips of one day. Methods count traffic by weight, at one time or at an array of them.

    Attributes:
        departures, arrivals, weights: Each player's. An arrival is infinite while it is unknown.
    """

    def __init__(
        self,
        game: Game,
        departures: Floats,
        arrivals: Floats,
        weights: Floats,
        record: Callable[[], tuple[Passages, Floats]],
        tolls: Floats | None = None,
        roads: Roads | None = None,
    ) -> None:
        """``record`` gives the passages, and when each reached the end of its link."""
        self.game, self._record, self._roads = game, record, roads or roads_for(game)
        if tolls is not None:
            self.tolls = read_only(tolls)
        self.departures, self.arrivals = read_only(departures.view()), read_only(arrivals)
        self.weights = read_only(weights.view())

    @property
    def travel_times(self) -> Floats:
        """Each player's."""
        return self.arrivals - self.departures

    @cached_property
    def tolls(self) -> Floats:
        """What each player paid in tolls."""
        paid, day = np.zeros(self.weights.size), day_of(self.game)
        if day.tolls:
            _charge(day.timed_tolls(self.game.links), self._passed[0], paid)
        return read_only(paid)

    @property
    def costs(self) -> Floats:
        """Each player's travel time, the cost of being early or late, and its tolls."""
        return trip_costs(self.game, self.departures, self.arrivals, self.tolls)

    def departed(self, times: Any) -> Floats:
        """The traffic that has set out by then."""
        return _by(_times(times), self.departures, self.weights)

    def arrived(self, times: Any) -> Floats:
        """The traffic that has arrived by then."""
        return _by(_times(times), self.arrivals, self.weights)

    def loads(self, times: Any) -> Floats:
        """The traffic on each link, moving or waiting, [..., link]."""
        return self._since(self._passed[0].entered, _times(times))

    def queues(self, times: Any) -> Floats:
        """The traffic that has spent its free time on each link and waits to leave, [..., link]."""
        return self._since(self._passed[1], _times(times))

    def link_times(self, times: Any) -> Floats:
        """Each link's free time, or how long until those on it have left if longer, [..., link]."""
        (first, entered, left, _), at = self._passed[0], _times(times)
        free_time = self._roads.free_time
        spent = np.empty((*at.shape, self.game.links))
        for link, own in enumerate(map(slice, first[:-1], first[1:], strict=True)):
            last = np.r_[-np.inf, left[own]][entered[own].searchsorted(at, "right")]
            spent[..., link] = np.maximum(free_time[link], last - at)
        return spent

    @cached_property
    def _passed(self) -> tuple[Passages, Floats]:
        return self._record()

    def _since(self, began: Floats, times: Floats) -> Floats:
        """The traffic whose passage has begun and not ended."""
        first, _, left, player = self._passed[0]
        present = np.empty((*times.shape, self.game.links))
        for link, own in enumerate(map(slice, first[:-1], first[1:], strict=True)):
            weights = self.weights[player[own]]
            present[..., link] = _by(times, began[own], weights) - _by(times, left[own], weights)
        return np.maximum(present, 0)

    def __repr__(self) -> str:
        return f"DayTraffic({self.game.name}, players={self.weights.size})"


def drive(game: Game, routes: Any, departures: Any) -> DayTraffic:
    """Send every player down its route, through the links' queues.

    Args:
        game: One with ``players`` and a ``day``.
        routes: A tuple of links for each player, in the order of ``game.agent_pairs``.
        departures: A time for each player. They need not keep to the day's slots or span.

    Examples:
        >>> from congestion_env import BPR, network_game
        >>> road = [("home", "work", BPR(10, capacity=0.5))]
        >>> game = network_game(road, {("home", "work"): 3}, players=3, day=Day(0, 60))
        >>> day = drive(game, [(0,)] * 3, [0, 0, 1])
        >>> day.arrivals, day.queues(11)
        (array([10., 12., 14.]), array([2.]))
    """
    chain, starts = read_routes(with_players(game, "drive"), routes)
    times = checked_departures(departures, (game.agents,))
    trips, roads = Trips(chain, starts, times, game.agent_weights), roads_for(game)
    room = _SPARE.pop(game, None) or _room(roads, trips, 0)  # no thread shares it
    day = driven(game, roads, trips, room)
    _SPARE[game] = room
    return day


def driven(game: Game, roads: Roads, trips: Trips, room: Bundle[_Room] | None = None) -> DayTraffic:
    """The day that these trips make, which it keeps. Its record is made when first needed."""
    arrivals = np.empty(trips.starts.size)
    _load(room or _room(roads, trips, 0), *trips, arrivals)
    return DayTraffic(
        game,
        trips.departures,
        arrivals,
        trips.weights,
        partial(_recorded, roads, trips),
        roads=roads,
    )


def with_players(game: Any, user: str) -> Game:
    """``game``, if it has players and a day."""
    if checked_game(game).day is None:
        raise InputError(f"{user} needs a game with time of day: give it day=Day(start, end)")
    if not game.atomic:
        raise InputError(f"{user} moves players one by one: give the game players")
    return checked_game(game)


def day_of(game: Game) -> Day:
    """That of a game that is known to have one."""
    assert game.day
    return game.day


@per_game
def roads_for(game: Game) -> Roads:
    """A game's links as queues. Refused if one could hold a driver for too long."""
    roads = roads_of(game.network, game.costs, day_of(game))
    with np.errstate(over="ignore", divide="ignore"):
        longest = roads.free_time + game.total_demand / roads.capacity
    if not longest[link := int(longest.argmax())] < LARGEST:
        raise InputError(
            f"link {link} ({game.network.link_name(link)}) has a free time of "
            f"{roads.free_time[link]:.3g} and lets through {roads.capacity[link]:.3g} in a unit of "
            f"time, so a demand of {game.total_demand:.3g} could keep it busy past the limit of "
            f"{LARGEST:g} on a day's times. Check that capacities are those of the day's period"
        )
    return roads


def trip_costs(game: Game, departures: Floats, arrivals: Floats, tolls: Floats) -> Floats:
    """What trips cost in all; infinite where the arrival is."""
    known = np.isfinite(arrivals)
    if known.all():
        return day_of(game).costs(departures, arrivals) + tolls
    costs = day_of(game).costs(departures, np.where(known, arrivals, 0))
    return np.where(known, costs + tolls, np.inf)


def checked_departures(departures: Any, shape: tuple[int, ...]) -> Floats:
    """``departures`` as a fresh array of finite times."""
    times = checks.floats("departures", departures, shape)
    if not -LARGEST < times.min() <= times.max() < LARGEST:
        raise InputError(f"departures must be finite times, within {LARGEST:g} of 0")
    return times


def _room(roads: Roads, trips: Trips, passages: int) -> Bundle[_Room]:
    links = roads.capacity.size
    return Bundle((new_queues(links, trips.starts.size), roads, new_passages(links, passages)))


@kernel
def _load(
    room: Bundle[_Room],
    chain: Chain,
    starts: Ints,
    departures: Floats,
    weights: Floats,
    arrivals: Floats,
) -> None:
    """`load_day`, in arguments that are quick to inspect."""
    queues, roads, passages = room.contents
    load_day(queues, roads, Trips(chain, starts, departures, weights), arrivals, passages)


def _recorded(roads: Roads, trips: Trips) -> tuple[Passages, Floats]:
    room = _room(roads, trips, count_passages(trips))
    _load(room, *trips, np.empty(trips.starts.size))
    passages = room.contents[2]
    return passages, passages.entered + roads.free_time.repeat(np.diff(passages.first))


def _times(times: Any) -> Floats:
    at = checks.floats("times", times)
    if not np.isfinite(at).all():
        raise InputError("times must be finite")
    return at


def _by(times: Floats, events: Floats, weights: Floats) -> Floats:
    """The weight of the events up to and including each time."""
    order: Ints = np.argsort(events, kind="stable")
    totals: Floats = np.r_[0, weights[order].cumsum()][events[order].searchsorted(times, "right")]
    return totals


@kernel
def _charge(tolls: TimedTolls, passages: Passages, paid: Floats) -> None:
    for link in range(passages.first.size - 1):
        for row in range(passages.first[link], passages.first[link + 1]):
            paid[passages.player[row]] += toll_at(tolls, link, passages.entered[row])
