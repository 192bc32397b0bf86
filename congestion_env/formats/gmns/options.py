"""What a user may settle about a GMNS folder."""

from congestion_env import checks
from congestion_env.formats.request import optional
from congestion_env.formats.units import LENGTHS, SPEEDS, unit


class GmnsOptions:
    """The options of a GMNS folder. Each overrides what the folder says.

    Args:
        length_unit, speed_unit: Those of ``length`` and ``free_speed``, such as "m" and "km/h".
        period_hours: How long the demand takes to set out, since capacity is by the hour.
        mode: The one mode or use whose demand and links are read.
        value_of_time: The toll that is worth an hour.
        through_zones: Whether routes may pass through the nodes of zones.
        dir_flag: Whether that column gives the direction of "traffic", or only of the "shape".
        default_speed, default_capacity: For links whose ``free_speed`` or ``capacity`` is blank,
            in the units of those columns.
    """

    def __init__(
        self,
        *,
        length_unit: str | None = None,
        speed_unit: str | None = None,
        period_hours: float | None = None,
        mode: str | None = None,
        value_of_time: float | None = None,
        through_zones: bool | None = None,
        dir_flag: str | None = None,
        default_speed: float | None = None,
        default_capacity: float | None = None,
    ) -> None:
        def positive(name: str, value: float | None) -> float | None:
            return optional(checks.number, name, value, positive=True)

        checks.instance("mode", mode, str | None, "a name, such as 'auto'")
        self.length_unit = optional(unit, "length", length_unit, units=LENGTHS)
        self.speed_unit = optional(unit, "speed", speed_unit, units=SPEEDS)
        self.period_hours = positive("period_hours", period_hours)
        self.mode = mode and mode.lower()
        self.value_of_time = positive("value_of_time", value_of_time)
        self.through_zones = optional(checks.flag, "through_zones", through_zones)
        self.dir_flag = optional(checks.one_of, "dir_flag", dir_flag, known=("shape", "traffic"))
        self.default_speed = positive("default_speed", default_speed)
        self.default_capacity = positive("default_capacity", default_capacity)
