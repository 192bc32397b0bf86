"""A links table and a demand table, as CSV files or DataFrames."""

import itertools
import unicodedata
from collections.abc import Hashable
from os import PathLike
from pathlib import Path
from typing import Any

from congestion_env.checks import InputError
from congestion_env.formats import streets, text
from congestion_env.formats.cells import read_sheet
from congestion_env.formats.demand import add_demand
from congestion_env.formats.directions import BOTH, lacking_opposite, read_directions, turned
from congestion_env.formats.draft import Draft
from congestion_env.formats.headings import Columns, HeadingError
from congestion_env.formats.link_options import LinkOptions
from congestion_env.formats.link_rows import LINK_COLUMNS, add_link_rows
from congestion_env.formats.request import Request
from congestion_env.formats.sheet import Sheet
from congestion_env.games.game import Game

LINKS = Columns(
    (
        "tail from source from_node init_node from_node_id",
        "head to target to_node term_node to_node_id",
    ),
    LINK_COLUMNS,
    labels=("tail", "head", "highway", "osmid"),
    couples=(
        *("u v", "a_node b_node", "node_a node_b", "A B", "i j", "from_id to_id"),
        *("start end", "start_node end_node", "orig dest", "origin destination"),
    ),
)
_NODES = Columns(("node node_id osmid", "centroid is_centroid is_zone"), labels=["node"])


def read_tables(links: Any, request: Request, options: LinkOptions) -> Game:
    """Read a links table, a CSV file's path or a DataFrame, and the request's demand."""
    sheet = read_sheet(links, "links", LINKS, request)
    draft = Draft(_name(Path(links)) if isinstance(links, str | PathLike) else "network", request)
    unused = list(sheet.unused)
    if not streets.has_streets(sheet) and options.default_speed is None:
        unused += [str(sheet.headings[c]) for c in streets.STREET_COLUMNS if c in sheet]
    if unused:
        draft.note(f"These columns of the links are not used: {', '.join(unused)}.")
    way, stated = read_directions(sheet)
    for column in ("directed", "direction"):
        if column in sheet:
            sheet.where(~stated).require(column)
    tails, heads = turned(sheet.labels("tail"), sheet.labels("head"), way)
    _refuse_lookalikes(sheet, tails, heads)
    two_way = add_opposite = way == BOTH
    if "oneway" in sheet or "two_way" in sheet or options.add_opposite is not None:
        # These describe the street, each way of which may have a row already.
        add_opposite = lacking_opposite(sheet, (tails, heads), two_way, options.add_opposite)
    add_link_rows(draft, sheet, (tails, heads), options, two_way, add_opposite)
    if isinstance(links, str | PathLike):
        draft.zones |= _centroids(Path(links), request)
    if not request.gravity:
        add_demand(draft, request.demand)
    return draft.game(sheet.name)


def _centroids(links: Path, request: Request) -> set[Hashable]:
    """The nodes that a nodes.csv beside links.csv marks as centroids, if it has such a column."""
    name = links.name.lower().replace("links", "nodes")
    path = text.files_in(links.parent).get(name)
    if path is None or path == links or request.ignores(name):
        return set()
    try:
        nodes = read_sheet(path, "nodes", _NODES, request)
    except HeadingError:
        return set()
    return set(nodes.where(nodes.marked("centroid")).labels("node"))


def _refuse_lookalikes(sheet: Sheet, tails: list[Hashable], heads: list[Hashable]) -> None:
    spellings: dict[Hashable, Hashable] = {}
    ends = list(itertools.chain.from_iterable(zip(tails, heads, strict=True)))
    for node in (node for node in dict.fromkeys(ends) if type(node) is not int):
        plain = unicodedata.normalize("NFKC", str(text.caseless(node))).rstrip(".")
        if (first := spellings.setdefault(plain, node)) != node:
            place = sheet.place(ends.index(node) // 2)
            raise InputError(f"{place}: {first!r} and {node!r} may be one node or two; rename one")


def _name(links: Path) -> str:
    return links.absolute().parent.name if links.stem.lower() == "links" else links.stem
