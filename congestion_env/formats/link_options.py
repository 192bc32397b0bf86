"""What a user may settle about a links table or a graph."""

from collections.abc import Hashable, Iterable

from congestion_env import checks
from congestion_env.checks import InputError
from congestion_env.formats import streets
from congestion_env.formats.request import optional
from congestion_env.formats.units import LENGTHS, unit


class LinkOptions:
    """The options of a links table or a graph.

    Args:
        zones: Nodes that a route may start or end at, but not pass through.
        capacity_per_lane: Whether ``capacity`` is to be multiplied by ``lanes``.
        add_opposite: Whether a two-way row stands for two links. By default it does, unless
            the other way has a row too.
        toll_weight: The cost of one unit of ``toll``.
        length_unit: That of a street's ``length``, if it is not metres.
        default_speed, default_lanes, default_capacity: For streets that state none: km/h, lanes
            each way, and vehicles an hour in a lane. Each is a number, or a dict by class.
    """

    def __init__(
        self,
        *,
        zones: Iterable[Hashable] = (),
        capacity_per_lane: bool | None = None,
        add_opposite: bool | None = None,
        toll_weight: float | None = None,
        length_unit: str | None = None,
        default_speed: streets.Default = None,
        default_lanes: streets.Default = None,
        default_capacity: streets.Default = None,
    ) -> None:
        if isinstance(zones, str) or not isinstance(zones, Iterable):
            raise InputError(f"zones must be a list of nodes, not {zones!r:.60}")
        self.zones = list(zones)
        self.capacity_per_lane = optional(checks.flag, "capacity_per_lane", capacity_per_lane)
        self.add_opposite = optional(checks.flag, "add_opposite", add_opposite)
        self.toll_weight = optional(checks.number, "toll_weight", toll_weight)
        self.length_unit = optional(unit, "length", length_unit, units=LENGTHS)
        self.default_speed = streets.checked_default("default_speed", default_speed)
        self.default_lanes = streets.checked_default("default_lanes", default_lanes)
        self.default_capacity = streets.checked_default("default_capacity", default_capacity)
