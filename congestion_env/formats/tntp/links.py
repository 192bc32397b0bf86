"""The links of a TNTP network."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.checks import InputError
from congestion_env.formats.draft import Draft
from congestion_env.formats.headings import how_to_ignore
from congestion_env.formats.row_costs import bpr_of, bpr_shape
from congestion_env.formats.sheet import Sheet
from congestion_env.formats.text import Place, blaming
from congestion_env.formats.tntp.file import File, node_names
from congestion_env.formats.tntp.header import layout

_TIME = "free-flow time"


def link_sheet(net: File, columns: Sequence[str] | None) -> tuple[Sheet, bool]:
    """The links' fields by column, and whether the header says that capacity is per lane."""
    if net.body.lstrip()[:6].lower() == "origin":
        raise InputError(f"{net.path} holds trips, not links; are the two files' names swapped?")
    lines = net.body.split("\n")
    numbers = [number for number, line in enumerate(lines) if line and not line.isspace()]
    if not numbers:
        raise InputError(f"{net.path}: there are no links")

    def place(row: int) -> str:
        return net.place(numbers[row])

    records = [lines[number] for number in numbers]
    with blaming(net.path):
        positions, per_lane = layout(net.preamble, len(records[0].split()), columns)
    fields = _fields(records, list(positions)[:7], positions.get("power", 0) + 1, place)
    if (stated := net.number("NUMBER OF LINKS", len(records))) != len(records):
        raise InputError(
            f"{net.path} has {len(records)} links, but <NUMBER OF LINKS> says {stated:.0f}; the "
            f"file is cut short, or the tag is wrong and {how_to_ignore('NUMBER OF LINKS')}"
        )
    positions[_TIME] = positions.pop("free_flow_time")
    cells = {name: fields[i] for name, i in positions.items() if i < len(fields)}
    return Sheet(str(net.path), len(records), cells, place), per_lane


def _fields(records: list[str], names: list[str], least: int, place: Place) -> Sequence[Any]:
    """The records' columns: as arrays if all are numbers, and otherwise as text."""
    with suppress(ValueError):
        if len(table := np.loadtxt(records, comments=None, ndmin=2).T) >= least:
            return list(table)
    rows = [record.split() for record in records]
    width = max(least, len(rows[0]))
    for row, fields in enumerate(rows):
        if len(fields) != width:  # an empty field would shift the others into the wrong columns
            raise InputError(
                f"{place(row)}: expected {width} fields ({', '.join(names)}, ...) but found "
                f"{len(fields)}; a field is empty, or the file is cut short"
            )
    return list(zip(*rows, strict=True))


def add_links(draft: Draft, sheet: Sheet, per_lane: bool, weights: dict[str, float]) -> None:
    """Add a BPR link for each row, which also costs these ``weights`` times their columns."""
    capacity, times = sheet.numbers("capacity"), sheet.numbers(_TIME)
    if per_lane:
        sheet.require("lanes", "capacity_per_lane=False takes capacity as that of the whole link")
        capacity = capacity * sheet.numbers("lanes", positive=True)
        draft.note("Capacities are multiplied by lanes, as they are given per lane.")
    fixed: Floats | float = 0.0
    for column, weight in weights.items():
        if weight:
            sheet.require(column, "so it cannot be weighed")
            fixed = fixed + weight * sheet.numbers(column)
    tails, heads = (node_names(sheet, sheet.signed_numbers(end)) for end in ("tail", "head"))
    curves = bpr_of(sheet, times, capacity, *bpr_shape(draft, sheet), fixed)
    draft.add_links(tails, heads, curves, sheet.place)
