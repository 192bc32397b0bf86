"""Demand as a table with a row for each pair, as a matrix, or as a dict."""

import itertools
import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from congestion_env.formats import text
from congestion_env.formats.cells import Cells, CsvFile, blanked, frame_cells, is_frame, read_sheet
from congestion_env.formats.draft import Draft, Trips
from congestion_env.formats.headings import Columns, HeadingError, folded, listed
from congestion_env.formats.numerals import SPELLINGS, SheetNumerals
from congestion_env.formats.sheet import Sheet

_DESTINATION = "destination d to target d_zone_id dest destin d_zone to_zone dest_taz d_taz"
DEMAND = Columns(
    (
        "origin o from source o_zone_id orig o_zone from_zone orig_taz o_taz",
        _DESTINATION,
        "demand volume trips flow",
    ),
    labels=("origin", "destination"),
    couples=("u v", "A B", "a_node b_node", "i j", "from_node to_node", "init_node term_node"),
)
_TOTALS = ("total", "totals", "sum", "all", "grandtotal")


def add_demand(draft: Draft, source: Any) -> None:
    """Add demand between nodes, whose names may be in another letter case."""
    trips = read_trips(draft, source, draft.nodes)
    if strange := {*trips.origins, *trips.destinations} - draft.nodes.keys():
        spelt = {text.caseless(node): node for node in draft.nodes}
        found = {name: spelt.get(text.caseless(name), name) for name in strange}
        origins, destinations = ([found.get(name, name) for name in ends] for ends in trips[:2])
        trips = trips._replace(origins=origins, destinations=destinations)
    draft.add_demand(trips)


def read_trips(draft: Draft, source: Any, places: Collection[Hashable]) -> Trips:
    """The rows of ``source``. A matrix is known by headings that are among ``places``."""
    if isinstance(source, Mapping):
        return _from_dict(source)
    try:
        sheet = read_sheet(source, "demand", DEMAND, draft.request)
    except HeadingError as error:
        known = set(map(text.caseless, places))
        if cells := _matrix_cells(source, known):
            return _from_matrix(draft, cells, known)
        raise HeadingError(
            f"{error}. A matrix needs the origins' names in its first column, and the "
            "destinations' in its header"
        ) from None
    if sheet.unused:
        draft.note(f"These columns of the demand are not used: {listed(sheet.unused)}.")
    ends = sheet.labels("origin"), sheet.labels("destination")
    return Trips(*ends, sheet.numbers("demand"), sheet.place)


def _from_dict(demand: Mapping[Any, Any]) -> Trips:
    keys, volumes = list(demand), {"demand": list(demand.values())}
    sheet = Sheet("demand", len(keys), volumes, lambda row: f"the demand of {keys[row]!r:.60}")
    odd = [not isinstance(key, tuple) or len(key) != 2 for key in keys]
    sheet.refuse(np.array(odd, bool), "a key must be (origin, destination)")
    origins, destinations = [key[0] for key in keys], [key[1] for key in keys]
    return Trips(origins, destinations, sheet.numbers("demand"), sheet.place)


def _matrix_cells(source: Any, known: set[Hashable]) -> Cells | None:
    """The cells of a matrix, with its origins in the first column."""

    def faults(headings: Sequence[Any]) -> int:
        # With a number or a place in the corner, it is a row of data that could pass for names.
        corner = str(headings[0]) if len(headings) > 1 else "0"
        if SPELLINGS["."].fullmatch(corner) or text.caseless(corner) in known:
            return 1
        names = [name for name in headings[1:] if name != "" and folded(name) not in _TOTALS]
        return int(2 * sum(text.caseless(name) in known for name in names) <= len(names))

    if is_frame(source):
        with_index = len(source.columns) == 0 or text.caseless(source.columns[0]) in known
        square = set(map(str, source.columns)) == set(map(str, source.index))
        cells = frame_cells(source, "demand", with_index=with_index or square)
        if with_index and not square and type(source.index).__name__ == "RangeIndex":
            return None  # row numbers are no names
        return None if faults(cells.headings) else cells
    file = CsvFile(source)
    header = file.header(faults)
    return None if faults(header.headings) else file.cells(header)


def _from_matrix(draft: Draft, cells: Cells, known: set[Hashable]) -> Trips:
    """A blank cell is no demand. Totals in the last row and column are passed over."""
    corner, *columns = cells.headings
    names = Sheet(cells.name, cells.size, {"origin": cells.column(0)}, cells.place)
    rows = names.labels("origin")
    for ends in (rows, columns):
        if ends and folded(ends[-1]) in _TOTALS and text.caseless(ends[-1]) not in known:
            ends.pop()
    by_column = [cells.column(i + 1)[: len(rows)] for i in range(len(columns))]
    flat = blanked(list(itertools.chain.from_iterable(zip(*by_column, strict=True))))

    def place(cell: int) -> str:
        return f"{cells.place(cell // len(columns))}, column {columns[cell % len(columns)]}"

    if blanks := flat.count(""):
        draft.note(f"Blank cells of the demand matrix are taken as 0: {blanks:,}.")
    numerals = SheetNumerals(draft.request.decimal, cells.delimiter, lambda: [flat])
    volumes = Sheet(cells.name, len(flat), {"demand": flat}, place, numerals).numbers("demand", 0.0)
    down = [row for row in rows for _ in columns]
    across = [text.label(column) for column in columns] * len(rows)
    # A corner such as "destination" or "to/from" says that the rows are destinations.
    if folded(re.split(r"[/\\]", str(corner))[0]) in map(folded, _DESTINATION.split()):
        return Trips(across, down, volumes, place)
    return Trips(down, across, volumes, place)
