"""Time of day: when drivers may leave, what a trip costs them, and the links as queues."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple, cast

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints, offsets
from congestion_env.checks import InputError
from congestion_env.compiled.decorators import inline
from congestion_env.games.link_costs import LinkCosts
from congestion_env.games.network import Network

MAX_SLOTS = 10_000
# Of times, tolls and penalties. In float64, larger ones would swallow the rest of a trip's cost.
LARGEST = 1e15
# A cost that rises this slowly at a capacity of 1, as Winnipeg's do, does not have that capacity.
_PLACEHOLDER = 1e-6


class Punctuality(NamedTuple):
    """What arriving early or late costs, for the kernels. Both are 0 without `Day.arrive_by`."""

    arrive_by: float
    early: float
    late: float


class TimedTolls(NamedTuple):
    """`Day.tolls` for the kernels: link l owns the points ``first[l]`` up to ``first[l + 1]``."""

    first: Ints  # [link + 1]
    times: Floats
    amounts: Floats


@dataclass(frozen=True)
class Day:
    """Makes a round one day, in which a driver chooses a route and when to leave.

    Links are first-in-first-out point queues. A link's free time is its cost when empty. A trip
    costs its travel time + ``early`` × time early + ``late`` × time late. All times are in the
    unit of the links' costs.

    Args:
        start, end: Drivers leave between these times. They may arrive later.
        slots: The number of equal parts of that span to choose from.
        arrive_by: When everyone wants to arrive. Without it, a trip costs its travel time.
        early, late: The cost of a unit of time early, and late.
        period: A link lets through its capacity in this time: 60 where costs are in minutes and
            capacities by the hour.
        tolls: {link: {time: toll}}, paid on entering the link. A toll runs straight from one of
            its times to the next, and is level before the first and after the last.

    Examples:
        >>> Day(start=0, end=60, slots=12, arrive_by=45, period=60).slot_length
        5.0
    """

    start: float
    end: float
    slots: int = 1
    arrive_by: float | None = None
    early: float = 0.5
    late: float = 2.0
    period: float = 1.0
    tolls: Any = ()

    def __post_init__(self) -> None:
        vars(self).update(
            start=_time("start", self.start),
            end=_time("end", self.end),
            slots=checks.count("slots", self.slots, most=MAX_SLOTS),
            arrive_by=None if self.arrive_by is None else _time("arrive_by", self.arrive_by),
            early=checks.number("early", self.early, below=LARGEST),
            late=checks.number("late", self.late, below=LARGEST),
            period=checks.number("period", self.period, positive=True),
            tolls=_checked_tolls(self.tolls),
        )
        if not (np.diff(self.edges) > 0).all():
            raise InputError(f"a day's end, {self.end:g}, must be after its start, {self.start:g}")

    @property
    def slot_length(self) -> float:
        """How long each slot lasts."""
        return (self.end - self.start) / self.slots

    @property
    def edges(self) -> Floats:
        """When each slot starts, and when the last one ends."""
        return np.linspace(self.start, self.end, self.slots + 1)

    @property
    def punctuality(self) -> Punctuality:
        """The form that `trip_cost` takes."""
        if self.arrive_by is None:
            return Punctuality(0.0, 0.0, 0.0)
        return Punctuality(self.arrive_by, self.early, self.late)

    def timed_tolls(self, links: int) -> TimedTolls:
        """The form that `toll_at` takes, for a network of this many links."""
        counts = np.zeros(links, np.int64)
        for link, points in self.tolls:
            counts[checks.count("a link of the day's tolls", link, least=0, most=links - 1)] = len(
                points
            )
        every = np.array([point for _, points in self.tolls for point in points]).reshape(-1, 2)
        return TimedTolls(offsets(counts), *every.T.copy())

    def costs(self, departures: Any, arrivals: Any) -> Floats:
        """What trips with these times cost, without tolls."""
        costs: Floats = trip_cost(self.punctuality, departures, np.asarray(arrivals))
        return costs


checks.suggest_options(Day)


@inline
def trip_cost(punctuality: Punctuality, departure: Any, arrival: Any) -> Any:
    """Travel time + early × time early + late × time late."""
    lateness = arrival - punctuality.arrive_by
    penalty = np.maximum(punctuality.late * lateness, -punctuality.early * lateness)
    return arrival - departure + penalty


@inline
def toll_at(tolls: TimedTolls, link: int, time: float) -> float:
    """What the day's tolls charge for entering a link at this time."""
    low, high = tolls.first[link], tolls.first[link + 1] - 1
    if high < low:
        return 0.0
    if not tolls.times[low] < time < tolls.times[high]:
        return float(tolls.amounts[low if time <= tolls.times[low] else high])
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if tolls.times[middle] <= time else (low, middle)
    part = (time - tolls.times[low]) / (tolls.times[high] - tolls.times[low])
    return float(tolls.amounts[low] + part * (tolls.amounts[high] - tolls.amounts[low]))


def checked_day(day: Any) -> Day | None:
    """``day`` as a `Day`. From a study file or the command line it comes as a dict."""
    if isinstance(day, Mapping):
        return checks.call_with(Day, day, "day")
    checks.instance("day", day, Day | None, "a Day, such as Day(start=0, end=60, slots=12)")
    checked: Day | None = day
    return checked


class Roads(NamedTuple):
    """The links as point queues. Both are [link]."""

    free_time: Floats
    capacity: Floats  # in a unit of time; infinite where a link never queues


def roads_of(network: Network, costs: LinkCosts, day: Day) -> Roads:
    """Each link's free time and capacity. Refused if the day does not fit the network."""
    if not network.is_road_map:
        raise InputError("day= needs a network of roads, not a game of resources")
    day.timed_tolls(len(costs))
    stated = [function.capacity for function in costs.functions]
    if None in stated:
        link = stated.index(None)
        raise InputError(
            f"day= needs links with capacities, such as BPR(free_time, capacity), or with "
            f"constant costs, but link {link} ({network.link_name(link)}) costs {costs[link]!r}"
        )
    capacity = np.array(stated)
    if (capacity[np.isfinite(capacity)] == 1).all():
        slopes = costs.slopes(np.ones(len(costs)))
        if slopes.any() and np.median(slopes[slopes > 0]) < _PLACEHOLDER:
            raise InputError(
                "day= needs links with capacities, but these all state 1, at which they are not "
                "yet congested: the real ones are folded into BPR's b"
            )
    with np.errstate(over="ignore"):  # such a link never queues
        return Roads(costs(np.zeros(len(costs))), capacity / day.period)


def _checked_tolls(tolls: Any) -> tuple[tuple[int, tuple[tuple[float, float], ...]], ...]:
    """Tolls as sorted pairs, which cannot change. In TOML and JSON, keys arrive as text."""
    try:
        given = {
            int(link) if isinstance(link, str) else link: {
                float(time) if isinstance(time, str) else time: toll
                for time, toll in dict(points).items()
            }
            for link, points in dict(() if tolls is None else tolls).items()
        }
    except TypeError, ValueError:
        raise InputError(
            f"a day's tolls must be {{link: {{time: toll}}}}, not {tolls!r:.60}"
        ) from None
    checked = {
        checks.count("a link of the day's tolls", link, least=0): tuple(
            sorted(
                (_time("a toll's time", time), checks.number("a toll", toll, below=LARGEST))
                for time, toll in own.items()
            )
        )
        for link, own in given.items()
    }
    return tuple(sorted(checked.items()))


def _time(name: str, value: Any) -> float:
    """``value`` as a time of day, which may be negative."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not -LARGEST < cast(float, value) < LARGEST
    ):
        raise InputError(f"{name} must be a finite time, not {value!r:.60}")
    return float(value)
