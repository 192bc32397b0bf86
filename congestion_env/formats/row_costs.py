"""The cost that each row of a links table gives."""

from collections.abc import Callable
from typing import Any

import numpy as np

from congestion_env.arrays import Bools, Floats
from congestion_env.checks import InputError
from congestion_env.formats import streets, text
from congestion_env.formats.draft import Draft
from congestion_env.formats.formula_text import cost_from_text
from congestion_env.formats.headings import how_to_ignore, listed, says_per_lane
from congestion_env.formats.link_options import LinkOptions
from congestion_env.formats.sheet import Sheet
from congestion_env.games.costs import Cost
from congestion_env.games.curves import Curves, affine_curves, bpr_curves, joined
from congestion_env.games.link_costs import LinkCosts

# Each way to give a cost: the column that selects it, and those that may go with it.
_KINDS = {
    "free_flow_time": {"capacity", "b", "power", "fixed"},
    "slope": {"intercept", "fixed"},
    "cost": set(),
}
COST_COLUMNS = (
    "free_flow_time free_time fftt fft t0",
    "capacity cap capacity_per_lane lane_capacity",
    "b alpha vdf_alpha bpr_alpha",
    "power beta vdf_beta bpr_beta",
    *("fixed", "slope", "intercept", "cost", "lanes num_lanes n_lanes", "toll"),
)


def priced(sheet: Sheet) -> Bools:
    """The rows that state a cost of their own."""
    return np.asarray(np.any([sheet.filled(kind) for kind in _KINDS], axis=0))


def bpr_of(sheet: Sheet, times: Floats, capacity: Floats, b: Any, power: Any, fixed: Any) -> Curves:
    """A BPR curve for each row. One that never congests may state any capacity."""
    curves = bpr_curves(times, capacity, b, power, fixed)
    sheet.check("capacity", capacity, curves.factor > 0)
    sheet.check("the cost at capacity", curves.level + curves.factor)
    return curves


def bpr_shape(draft: Draft, sheet: Sheet) -> tuple[Any, Any]:
    """The columns b and power, or the usual value of one that the sheet lacks."""
    usual = {"b": 0.15, "power": 4.0}
    for column in (column for column in usual if column not in sheet):
        draft.note(f"Links that state no {column} take BPR's usual {usual[column]:g}.")
    b, power = (sheet.numbers(column) if column in sheet else usual[column] for column in usual)
    return b, power


class CostReader:
    """Reads `COST_COLUMNS`, and tells the draft what it assumed."""

    def __init__(self, draft: Draft, options: LinkOptions) -> None:
        self._draft, self._options = draft, options

    def costs(self, sheet: Sheet, two_way: Bools) -> Curves | list[Cost]:
        """Each row's cost: BPR, affine, a street's, or anything under ``cost``."""
        timed, sloped, given = self._kinds(sheet)
        street = ~(timed | sloped | given)
        constant = given.copy()
        constant[given] = sheet.where(given).each("cost", _is_number)
        parts: list[tuple[Bools, Callable[[Sheet], Curves]]] = [
            (timed, lambda rows: self._bpr(rows, two_way[timed])),
            (street, lambda rows: self._street(rows, two_way[street])),
            (sloped, self._affine),
            (constant, self._constant),
        ]
        curves = joined(
            [
                affine_curves(np.zeros(1), np.zeros(1)),  # stands in for each of the other costs
                *(read(sheet.where(rows)) for rows, read in parts if rows.any()),
            ]
        )
        order, curve = np.concatenate([np.flatnonzero(rows) for rows, _ in parts]), 0 * timed
        curve[order] = np.arange(1, order.size + 1)
        if not (other := given & ~constant).any():
            return curves.take(curve)
        rest, functions = sheet.where(other), curves.take(curve).functions()
        rest.refuse(self._tolls(rest) > 0, "a toll goes with a number under cost, not a formula")
        for row, cost in zip(np.flatnonzero(other), rest.each("cost", _function), strict=True):
            functions[row] = cost
        return functions

    def _kinds(self, sheet: Sheet) -> list[Bools]:
        """The rows of each of `_KINDS`. Those of none are streets."""
        kinds = {kind: sheet.filled(kind) for kind in _KINDS}
        count = np.sum(list(kinds.values()), axis=0)
        mapped = streets.has_streets(sheet) or self._options.default_speed is not None
        mapped &= "free_flow_time" not in sheet  # or a gap in that column would become a guess

        def cause(row: int) -> str:
            has = " and ".join(kind for kind in kinds if kinds[kind][row]) or "none"
            accepted = "; ".join(", ".join(column.split()) for column in COST_COLUMNS[:2])
            return (
                "a link needs exactly one of free_flow_time (with capacity), slope (with "
                f"intercept) and cost, but has {has}. Found: "
                f"{listed([*sheet.headings.values(), *sheet.unused])}. Accepted: {accepted}; "
                "slope; cost; or a street's length in metres, with maxspeed or default_speed="
            )

        sheet.refuse((count > 1) | ((count == 0) & (not mapped)), cause)
        for kind, rows in (*kinds.items(), ("free_flow_time", count == 0)):
            for column in sorted(set().union(*_KINDS.values()) - _KINDS[kind]):
                ignored = f"{column} would be ignored beside {kind}; remove one of them"
                sheet.refuse(rows & sheet.filled(column), ignored)
        return list(kinds.values())

    def _bpr(self, sheet: Sheet, two_way: Bools) -> Curves:
        shape, times = bpr_shape(self._draft, sheet), sheet.numbers("free_flow_time")
        return bpr_of(sheet, times, self._capacity(sheet, two_way), *shape, self._fixed(sheet))

    def _street(self, sheet: Sheet, two_way: Bools) -> Curves:
        options, stated = self._options, sheet.filled("capacity")
        times = streets.Streets(self._draft, sheet).minutes(
            options.default_speed, options.length_unit
        )
        capacity, rest = np.empty(sheet.size), streets.Streets(self._draft, sheet.where(~stated))
        capacity[stated] = self._capacity(sheet.where(stated), two_way[stated])
        lanes = rest.lanes(two_way[~stated], options.default_lanes)
        capacity[~stated] = lanes * rest.lane_capacity(options.default_capacity)
        return bpr_of(sheet, times, capacity, *bpr_shape(self._draft, sheet), self._fixed(sheet))

    def _affine(self, sheet: Sheet) -> Curves:
        intercept = sheet.numbers("intercept") if "intercept" in sheet else 0.0
        return affine_curves(sheet.numbers("slope"), intercept + self._fixed(sheet))

    def _constant(self, sheet: Sheet) -> Curves:
        return affine_curves(np.zeros(sheet.size), sheet.numbers("cost") + self._tolls(sheet))

    def _capacity(self, sheet: Sheet, two_way: Bools) -> Floats:
        capacity, per_lane = sheet.numbers("capacity"), self._options.capacity_per_lane
        if per_lane is None and not says_per_lane(sheet.headings.get("capacity")):
            several = sheet.each("lanes", lambda cell: text.label(str(cell)) not in ("", 1))
            sheet.refuse(
                np.array(several, bool),
                "beside lanes, capacity may be that of one lane or of all; say which with "
                "capacity_per_lane=True or capacity_per_lane=False",
            )
            return capacity
        if per_lane is False:
            return capacity
        if streets.has_streets(sheet):
            mapped = streets.Streets(self._draft, sheet)
            return capacity * mapped.lanes(two_way, self._options.default_lanes)
        sheet.require("lanes", "capacity_per_lane=False takes capacity as that of the whole link")
        return capacity * sheet.numbers("lanes", positive=True)

    def _fixed(self, sheet: Sheet) -> Floats:
        return sheet.numbers("fixed", 0.0) + self._tolls(sheet)

    def _tolls(self, sheet: Sheet) -> Floats:
        """What each row's toll adds to its cost."""
        weight = self._options.toll_weight
        if weight and "toll" not in sheet:
            raise InputError(f"{sheet.name} has no column toll for toll_weight to weigh")
        tolls = np.zeros(sheet.size) if weight == 0 else sheet.numbers("toll", 0.0)
        if weight is None:
            advice = f"give its cost as toll_weight=, or else {how_to_ignore('toll')}"
            sheet.refuse(tolls > 0, f"the link has a toll; {advice}")
        elif tolls.any():
            self._draft.note(f"Link costs include {weight:g} × toll.")
        return (weight or 0.0) * tolls


def _is_number(cost: Any) -> bool:
    if isinstance(cost, str):
        return not cost.strip("0123456789.,eE '’\xa0\u202f")
    return type(cost) in (int, float, np.float64)


def _function(cost: Any) -> Cost:
    return cost_from_text(cost) if isinstance(cost, str) else LinkCosts([cost])[0]
