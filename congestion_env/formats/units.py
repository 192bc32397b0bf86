"""Units of length, speed and time."""

from collections.abc import Mapping
from typing import Any

from congestion_env import checks

KILOMETRE, MILE, FOOT = 1000.0, 1609.344, 0.3048
LENGTHS = {  # in metres
    **dict.fromkeys(("m", "meter", "meters", "metre", "metres"), 1.0),
    **dict.fromkeys(("km", "kilometer", "kilometers", "kilometre", "kilometres"), KILOMETRE),
    **dict.fromkeys(("ft", "foot", "feet"), FOOT),
    **dict.fromkeys(("mi", "mile", "miles"), MILE),
}
SPEEDS = {  # in metres an hour
    **dict.fromkeys(("km/h", "kph", "kmh", "kmph", "km/hr"), KILOMETRE),
    **dict.fromkeys(("mph", "mi/h"), MILE),
    "m/s": 3600.0,
    "knots": 1852.0,
}
TIMES = {  # in seconds
    **dict.fromkeys(("s", "sec", "seconds"), 1.0),
    **dict.fromkeys(("min", "minutes"), 60.0),
    **dict.fromkeys(("h", "hours"), 3600.0),
}


def unit(quantity: str, name: Any, units: Mapping[str, float]) -> float:
    """The size of the unit with this name."""
    return units[checks.one_of(f"unit of {quantity}", str(name).strip().lower(), units)]
