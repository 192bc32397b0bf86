"""Which way traffic runs on each row of a links table."""

import itertools
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from congestion_env.arrays import Bools, Ints
from congestion_env.formats.headings import how_to_ignore
from congestion_env.formats.sheet import TRUTHS, Sheet

Ends = tuple[list[Hashable], list[Hashable]]  # each row's tail, and each row's head
FORWARD, BOTH, BACKWARD = 1, 0, -1
DIRECTION_COLUMNS = ("directed", "direction dir", "oneway", "two_way bidirectional")
SIGNS = {"1": FORWARD, "0": BOTH, "-1": BACKWARD}
_ONE_WAY = {word: FORWARD if true else BOTH for word, true in TRUTHS.items()}
_WORDS = {
    "directed": _ONE_WAY,
    "direction": SIGNS | {"ab": FORWARD, "both": BOTH, "ba": BACKWARD},
    # Not T and F, which in GIS data mean "towards" and "from".
    "oneway": {word: way for word, way in _ONE_WAY.items() if word not in ("t", "f", "n")}
    | {"-1": BACKWARD, "ft": FORWARD, "tf": BACKWARD},
    "two_way": {word: BOTH if true else FORWARD for word, true in TRUTHS.items()},
}


class Directions(NamedTuple):
    """Each row's way, and whether any column gave it. Both are [row]."""

    way: Ints
    stated: Bools


def read_directions(sheet: Sheet) -> Directions:
    """What the `DIRECTION_COLUMNS` say. A row that has none runs forward."""
    way, stated = np.full(sheet.size, FORWARD), np.zeros(sheet.size, bool)
    for column in (column for column in _WORDS if column in sheet):
        filled, said = sheet.filled(column), way.copy()
        said[filled] = sheet.where(filled).meanings(column, _WORDS[column])
        heading = sheet.headings[column]
        sheet.refuse(
            stated & ((said == BOTH) != (way == BOTH)),
            f"{heading} disagrees with another column on whether the link is one-way; "
            + how_to_ignore(heading),
        )
        way, stated = np.where(stated & (said == FORWARD), way, said), stated | filled
    return Directions(way, stated)


def turned(tails: Sequence[Hashable], heads: Sequence[Hashable], way: Ints) -> Ends:
    """The tails and heads, exchanged where traffic runs backward."""
    starts, ends = list(tails), list(heads)
    for row in np.flatnonzero(way == BACKWARD).tolist():
        starts[row], ends[row] = heads[row], tails[row]
    return starts, ends


def lacking_opposite(sheet: Sheet, ends: Ends, two_way: Bools, chosen: bool | None) -> Bools:
    """The ``two_way`` rows, if each street has one row; none, if each way has a row of its own."""
    if chosen is not None:
        return two_way & chosen
    rows = sheet.where(two_way)
    arcs = list(itertools.compress(zip(*ends, strict=True), two_way.tolist()))
    present = {(tail, head) for tail, head in arcs if tail != head}
    alone = np.array([tail != head and (head, tail) not in present for tail, head in arcs], bool)
    if any((head, tail) in present for tail, head in present):
        rows.refuse(
            alone,
            "this two-way street is listed one way, but others both ways; add_opposite=True gives "
            "every two-way row an opposite link, and add_opposite=False none",
        )
        return np.zeros_like(two_way)
    return two_way
