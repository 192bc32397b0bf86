"""Links from the rows of a table or the edges of a graph, which have the same columns."""

import itertools

import numpy as np

from congestion_env.arrays import Bools
from congestion_env.checks import InputError
from congestion_env.formats import streets, text
from congestion_env.formats.directions import DIRECTION_COLUMNS, Ends
from congestion_env.formats.draft import Draft
from congestion_env.formats.link_options import LinkOptions
from congestion_env.formats.row_costs import COST_COLUMNS, CostReader, priced
from congestion_env.formats.sheet import Sheet

_UNMODELLED = {
    "allowed_uses allowed_use modes": "a rule on who may use the link",
    "preload": "traffic that is there beforehand",
    "closed": "a closure",
    **dict.fromkeys(
        (f"{name}_ba ba_{name}" for name in ("capacity", "cost", "free_flow_time", "lanes")),
        "another value for the opposite way",
    ),
    "reverse_cost": "another value for the opposite way",
}
LINK_COLUMNS = (*COST_COLUMNS, *DIRECTION_COLUMNS, *streets.STREET_COLUMNS, *_UNMODELLED)


def add_link_rows(
    draft: Draft,
    sheet: Sheet,
    ends: Ends,
    options: LinkOptions,
    two_way: Bools,
    add_opposite: Bools,
) -> None:
    """Add a link for each row that cars may use, and then the zones.

    Args:
        two_way: The rows whose street runs both ways.
        add_opposite: Those of them whose other way has no row of its own.
    """
    for column, meaning in _UNMODELLED.items():
        sheet.refuse_unless_zero(column.split()[0], meaning)
    unpriced = ~priced(sheet)
    kept = np.ones(sheet.size, bool)
    if streets.has_streets(sheet):
        kept[unpriced] = streets.open_to_cars(draft, sheet.where(unpriced))
    sheet = sheet.where(kept)
    tails, heads = (list(itertools.compress(each, kept.tolist())) for each in ends)
    costs = CostReader(draft, options).costs(sheet, two_way[kept])
    draft.add_links(tails, heads, costs, sheet.place, add_opposite[kept])
    for zone in options.zones:
        name = text.label(zone)
        if zone not in draft.nodes and name not in draft.nodes:
            raise InputError(f"no link touches {name!r}, which is a zone")
        draft.zones.add(zone if zone in draft.nodes else name)
