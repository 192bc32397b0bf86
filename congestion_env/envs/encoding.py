"""Observations that a network can learn from: bounded, scaled, and made from feedback alone."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from congestion_env.arrays import Bools, Floats, Ints, Singles, aligned_zeros
from congestion_env.compiled.decorators import inline, inline_view, kernel
from congestion_env.compiled.maths import larger, smaller
from congestion_env.compiled.pointers import opaque, view
from congestion_env.engine.steering import Reports

# In the order in which they are laid out. All but the last two are shown for each past round.
PARTS = ("action", "cost", "costs", "routes", "loads", "mask", "pair")
_ONCE = ("mask", "pair")
_REPORTED = ("action", "cost", "costs", "routes", "mask")
ROUTE_FEATURES = ("open", "taken", "detour", "delay", "saving", "excess")
_FEATURES = len(ROUTE_FEATURES)
# A difference of this part of a cost shows as 1/2.
_NOTICEABLE = 0.1
_TILE = 4096  # entries of the rows that are encoded at once


class Encoding(NamedTuple):
    """The arrays that turn reports into rows of an observation's `_REPORTED` parts."""

    widths: Ints  # [part]
    scale: float
    reports: Reports
    free: Floats  # [route, report]: costs on the empty network, if "routes" is shown
    rows: Singles  # [report, entry]
    tile: Singles  # [entry, report]: working space
    least: Floats  # [3, report]: likewise


@dataclass(frozen=True)
class ObservationEncoder:
    """Turns `Reports` into observations, whose last axis is the entry.

    An observation is a frame for each of the last ``window`` rounds, newest first, and then the
    mask and the pair. A cost c appears as c / (|c| + ``scale``).

    Attributes:
        widths: The number of entries of each part that is shown.
        most: The most routes that any agent has.
    """

    widths: dict[str, int]
    window: int
    most: int
    scale: float

    @property
    def frame(self) -> int:
        """The number of entries for one round."""
        return sum(width for part, width in self.widths.items() if part not in _ONCE)

    @property
    def size(self) -> int:
        """The number of entries in all."""
        return sum(self.widths.values()) + self.frame * (self.window - 1)

    def route_features(self, observations: Any) -> Any:
        """The newest "routes" part of an array or tensor, as [..., route, feature]."""
        first = sum(self.widths.get(part, 0) for part in PARTS[: PARTS.index("routes")])
        part = observations[..., first : first + self.widths["routes"]]
        return part.reshape(*part.shape[:-1], self.most, _FEATURES)

    def encoding(self, reports: Reports, free: Floats) -> Encoding:
        """The arrays for these reports."""
        widths = np.array([self.widths.get(part, 0) for part in _REPORTED])
        count = reports.paid.size
        tile = min(max(32, _TILE // (1 + widths.sum()) // 32 * 32), reports.paid.size)
        rows, spare = (
            aligned_zeros(shape, np.float32)
            for shape in ((count, widths.sum()), (widths.sum(), tile))
        )
        return Encoding(widths, float(self.scale), reports, free, rows, spare, np.empty((3, tile)))

    def rows(self, reports: Reports, free: Floats) -> Singles:
        """What each report shows, [report, entry], given its routes' ``free`` costs."""
        _encode(encoding := self.encoding(reports, np.ascontiguousarray(free)))
        return encoding.rows

    def joined(
        self, last: Singles | None, rows: Singles, pairs: Ints, loads: Floats | None = None
    ) -> Singles:
        """The observations that follow ``last``, or the first, from each agent's ``rows``."""
        if rows.shape[-1] == self.size:
            return rows
        shape, widths = rows.shape[:-1], self.widths
        told, older = rows.shape[-1] - widths.get("mask", 0), self.frame * (self.window - 1)
        parts: list[NDArray[Any]] = [
            rows[..., :told],
            np.zeros((*shape, widths.get("loads", 0))) if loads is None else loads,
            np.zeros((*shape, older), np.float32) if last is None else last[..., :older],
            rows[..., told:],
            np.arange(widths.get("pair", 0)) == np.broadcast_to(pairs, shape)[..., None],
        ]
        return np.concatenate(parts, axis=-1, dtype=np.float32)


@kernel
def _encode(encoding: Encoding) -> None:
    encode(encoding, True, 0, len(encoding.rows))


@inline
def encode(encoding: Encoding, in_full: bool, start: int, stop: int) -> None:
    """Fill some rows. Unless ``in_full``, the action and the mask are taken to be as they were."""
    widths, scale, reports, _, rows, tile, _ = encoding
    action, cost, costs, routes, mask = widths[0], widths[1], widths[2], widths[3], widths[4]
    first_route, first_mask = action + cost + costs, action + cost + costs + routes
    for first in range(start, stop, tile.shape[1]):
        size = min(tile.shape[1], stop - first)
        for entry in range(action if in_full else 0):
            played, shown = view(reports.played[entry], first, (size,)), tile[entry]
            for report in range(size):
                shown[report] = played[report]
        for entry in range(cost + costs):
            source = reports.paid if entry < cost else reports.costs[entry - cost]
            told, shown = view(source, first, (size,)), tile[action + entry]
            for report in range(size):
                shown[report] = told[report] / (abs(told[report]) + scale)
            if entry >= cost and reports.of_routes:
                offered = view(reports.mask[entry - cost], first, (size,))
                for report in range(size):
                    shown[report] = shown[report] if offered[report] else 0.0
        if routes:
            _describe_routes(encoding, first, size, first_route)
        for entry in range(mask if in_full else 0):
            offered, shown = view(reports.mask[entry], first, (size,)), tile[first_mask + entry]
            for report in range(size):
                shown[report] = offered[report]
        own = view(rows, first * rows.shape[1], (size, rows.shape[1]))
        for entry in range(0 if in_full else action, rows.shape[1] if in_full else first_mask):
            shown, column = tile[entry], np.uint64(entry)
            for report in range(size):
                own[report, column] = shown[report]


@inline
def _describe_routes(encoding: Encoding, first: int, size: int, entry: int) -> None:
    """`ROUTE_FEATURES`, which have no unit, and are 0 for what is closed or not told."""
    reports, work = encoding.reports, encoding.least
    shortest, cheapest, informed = work[0], work[1], work[2]
    paid = view(reports.paid, first, (size,))
    for report in range(size):
        shortest[report], cheapest[report], informed[report] = np.inf, np.inf, 0.0
    for route in range(len(reports.mask)):
        offered, free, played, costs = _of_route(encoding, route, first, size)
        for report in range(size if _any(offered) else 0):
            closed = 0.0 if offered[report] else np.inf
            shortest[report] = smaller(free[report] + closed, shortest[report])
            cheapest[report] = smaller(costs[report] + closed, cheapest[report])
        for report in range(size):
            informed[report] += played[report]
    for route in range(len(reports.mask)):
        offered, free, played, costs = _of_route(encoding, route, first, size)
        width = encoding.tile.shape[1]
        shown = view(encoding.tile, opaque((entry + route * _FEATURES) * width), (_FEATURES, width))
        if not _any(offered):
            for each in range(shown.size):
                view(shown, 0, (shown.size,))[each] = 0.0
            continue
        known = view(informed, 0, (size,)) if reports.of_routes else played
        for report in range(size):
            shown[0, report] = offered[report]
        for report in range(size):
            shown[1, report] = offered[report] * played[report]
        for report in range(size):
            shown[2, report] = _squashed(
                offered[report], free[report] - shortest[report], shortest[report]
            )
        for report in range(size):
            delay = larger(costs[report] - free[report], 0.0)
            shown[3, report] = _squashed(offered[report] & (known[report] > 0), delay, free[report])
        for report in range(size):
            shown[4, report] = _squashed(
                offered[report], paid[report] - costs[report], _NOTICEABLE * paid[report]
            )
        for report in range(size):
            shown[5, report] = _squashed(
                offered[report], costs[report] - cheapest[report], _NOTICEABLE * cheapest[report]
            )


@inline_view
def _of_route(encoding: Encoding, route: int, first: int, size: int) -> tuple[Any, Any, Any, Any]:
    """Whether it is open, its free cost, its share, and its cost or else the agent's own."""
    reports = encoding.reports
    start = opaque(route * reports.paid.size + first)
    costs = (
        view(reports.costs, start, (size,))
        if reports.of_routes
        else view(reports.paid, first, (size,))
    )
    return (
        view(reports.mask, start, (size,)),
        view(encoding.free, start, (size,)),
        view(reports.played, start, (size,)),
        costs,
    )


@inline
def _any(flags: Bools) -> bool:
    found = False
    for index in range(flags.size):
        found |= flags[index]
    return found


@inline
def _squashed(shown: bool, difference: float, half: float) -> float:
    ratio = difference / (abs(difference) + abs(half))
    return ratio if shown & (difference != 0) else 0.0
