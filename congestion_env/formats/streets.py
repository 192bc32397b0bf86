"""Travel times and capacities from OpenStreetMap's tags, as OSMnx leaves them on its edges."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Bools, Floats
from congestion_env.checks import InputError
from congestion_env.formats.draft import Draft
from congestion_env.formats.headings import bracketed, how_to_ignore
from congestion_env.formats.sheet import Sheet
from congestion_env.formats.units import LENGTHS, SPEEDS, TIMES, unit

STREET_COLUMNS = ("length", "highway", "maxspeed", "speed_kph", "travel_time", "access", "osmid")
Default = float | Mapping[str, float] | None  # for all streets, or by class


class _Usual(NamedTuple):
    speed: float  # km/h
    lanes: float  # each way
    capacity: float  # vehicles an hour in a lane


_CLASSES = {
    "motorway": _Usual(110, 2, 2000),
    "trunk": _Usual(80, 2, 1800),
    "primary": _Usual(60, 1, 1500),
    "secondary": _Usual(50, 1, 1200),
    "tertiary": _Usual(40, 1, 1000),
    "link": _Usual(50, 1, 1500),  # any slip road
    "residential": _Usual(30, 1, 800),
    "living_street": _Usual(10, 1, 400),
    "service": _Usual(20, 1, 400),
    "other": _Usual(30, 1, 800),
}
_SHORTEST_USUAL_STREET = 5.0  # metres
_RIVAL = re.compile(r"time(?!stamp)|(?<!max)speed")
_UNITS = {"speed": "km/h", "lanes": "each way", "capacity": "vehicles an hour in a lane"}
_WITHOUT_CARS = {
    "highway": {
        *("footway", "cycleway", "path", "steps", "pedestrian", "bridleway", "corridor"),
        *("elevator", "platform", "busway", "bus_guideway", "construction", "proposed"),
    },
    "access": {"no", "private"},
}


def has_streets(sheet: Sheet) -> bool:
    """Whether the links carry OpenStreetMap's tags."""
    return any(column in sheet for column in ("highway", "maxspeed", "speed_kph", "osmid"))


def open_to_cars(draft: Draft, sheet: Sheet) -> Bools:
    """The rows that a car may drive along their whole length."""
    closed = np.zeros(sheet.size, bool)
    for column, barred in _WITHOUT_CARS.items():
        tags = sheet.each(column, _values)
        closed |= np.array([not barred.isdisjoint(each) for each in tags], bool)
    if closed.any():
        draft.note(f"Streets that highway or access closes to cars are left out: {closed.sum():,}.")
    return ~closed


def checked_default(name: str, given: Any) -> Default:
    """A number above 0, or one for each of some classes of street."""
    if not isinstance(given, Mapping):
        return None if given is None else checks.number(name, given, positive=True)
    return {
        checks.one_of("class of street", kind, _CLASSES): checks.number(name, value, positive=True)
        for kind, value in given.items()
    }


class Streets:
    """Rows with OpenStreetMap's tags. What they leave unsaid is assumed by class, and noted."""

    def __init__(self, draft: Draft, sheet: Sheet) -> None:
        self._draft, self._sheet = draft, sheet
        self._classes = np.array(sheet.each("highway", _class), str)

    def minutes(self, default_speed: Default, length_unit: float | None) -> Floats:
        """From travel_time in seconds, or else from length and speed_kph, or else maxspeed."""
        sheet = self._sheet
        if rivals := [name for name in sheet.unused if _RIVAL.search(name.lower())]:
            raise InputError(
                f"{sheet.name}: {rivals[0]} may give the streets' times; call it free_flow_time, "
                f"travel_time (s) or speed_kph, or else {how_to_ignore(*rivals)}"
            )
        timed, usual = sheet.filled("travel_time"), self._heading_unit("maxspeed") or "km/h"
        limits = np.array(sheet.each("maxspeed", lambda tag: _speed_limit(tag, usual)))
        speeds = sheet.numbers("speed_kph", limits, positive=True)
        speeds = self._assumed("speed", np.where(timed, 1.0, speeds), default_speed)
        metres = np.zeros(sheet.size)
        metres[~timed] = self._metres(sheet.where(~timed), length_unit)
        seconds = unit("travel_time", self._heading_unit("travel_time") or "s", TIMES)
        self._draft.note("Streets cost minutes, and their demand is in vehicles an hour.")
        return (
            np.where(timed, seconds * sheet.numbers("travel_time", 0.0), 3.6 * metres / speeds) / 60
        )

    def lanes(self, two_way: Bools, default_lanes: Default) -> Floats:
        """The lanes each way. The tag counts those of both ways together."""
        tagged = np.array(self._sheet.each("lanes", _fewest_lanes))
        each_way = np.maximum(np.where(two_way, tagged / 2, tagged), 1.0)
        return self._assumed("lanes", each_way, default_lanes)

    def lane_capacity(self, default_capacity: Default) -> Floats:
        """What one lane carries, which the map never says."""
        return self._assumed("capacity", np.full(self._sheet.size, math.nan), default_capacity)

    def _metres(self, sheet: Sheet, length_unit: float | None) -> Floats:
        lengths, stated = sheet.numbers("length"), self._heading_unit("length")
        if length_unit or stated:
            return lengths * (length_unit or unit("length", stated, LENGTHS))
        if lengths.size and np.median(lengths) < _SHORTEST_USUAL_STREET:
            raise InputError(
                f"{sheet.name}: a usual street's length is {np.median(lengths):g}, which is too "
                "short for metres; name the unit, as in length_unit='km'"
            )
        return lengths

    def _heading_unit(self, column: str) -> str:
        return bracketed(self._sheet.headings.get(column))

    def _assumed(self, what: str, values: Floats, default: Default) -> Floats:
        """``values``, with the user's or the usual figure of its class in place of each NaN."""
        missing, taken = np.isnan(values), []
        for kind, usual in _CLASSES.items():
            if (rows := missing & (self._classes == kind)).any():
                given = default.get(kind) if isinstance(default, Mapping) else default
                values[rows] = value = given or getattr(usual, what)
                taken.append(f"{kind} {value:g}")
        if taken:
            self._draft.note(
                f"Assumed {what} ({_UNITS[what]}) on {missing.sum():,} of {missing.size:,} "
                f"streets: {', '.join(taken)}. default_{what} sets it."
            )
        return values


def _values(tag: Any) -> list[str]:
    """The values of a tag: one, a list, a list's text as in GraphML, or several joined by ;."""
    parts = re.split(r"[;|]|(?<!\d),|,(?!\d)", str(tag).lower())
    return [value for part in parts if (value := part.strip(" []()'\""))]


def _class(highway: Any) -> str:
    """The least of the classes along a street."""
    kinds = {"link" if kind.endswith("_link") else kind for kind in _values(highway)}
    return next((kind for kind in reversed(_CLASSES) if kind in kinds), "other")


def _speed_limit(maxspeed: Any, usual_unit: str) -> float:
    """The mean of the limits along a street in km/h; NaN if all are words, such as "signals"."""
    limits = []
    for value in _values(maxspeed):
        if found := re.fullmatch(r"(\d{1,9}(?:[.,]\d+)?) ?([a-z/]*)", value):
            metres = unit("maxspeed", found[2] or usual_unit, SPEEDS)
            limits.append(float(found[1].replace(",", ".")) * metres / 1000)
        elif value[0] in "-0123456789":
            raise InputError(f"maxspeed must be like 50 or '30 mph', not {maxspeed!r:.60}")
    limits = [limit for limit in limits if limit]
    return sum(limits) / len(limits) if limits else math.nan


def _fewest_lanes(lanes: Any) -> float:
    counts = [float(v) for v in _values(lanes) if re.fullmatch(r"\d{1,9}(\.\d+)?", v)]
    return min(filter(None, counts), default=math.nan)
