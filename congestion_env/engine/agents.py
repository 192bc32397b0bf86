"""The agents' side of a round: what each plays, pays and is told, block by block."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import (
    Bools,
    Floats,
    Ints,
    Keys,
    Records,
    aligned_zeros,
    offsets,
    records,
)
from congestion_env.compiled.decorators import inline, inline_view
from congestion_env.compiled.pointers import opaque, view
from congestion_env.engine.layout import Layout


class AgentArrays(NamedTuple):
    """Packed arrays over all agents. A block's record says where its part of each is."""

    copies: int | None  # None for a single game, which compiles the loops over copies away
    agents: int | None  # None if each block has one column, likewise for the loops over those
    blocks: Records
    keys: Keys  # [column]
    weight: Floats  # [column]
    open: Bools  # [route, column]; empty if all routes are always open
    shares: Floats  # [route, column]
    route: Ints  # [column]; empty in a non-atomic game
    paid: Floats  # [column]
    costs: Floats  # [route, column], of the block that was priced last
    link_costs: Floats  # [link of the agent's pair, column], likewise
    work: Floats  # [column], for any step's own use


def new_agent_arrays(
    layout: Layout, weights: Floats, told: Sequence[tuple[int, int]], atomic: bool, masked: bool
) -> AgentArrays:
    """Those of agents with these ``weights``.

    ``told`` has the numbers of route costs and of link costs that each batch's agents are told.
    """
    entries, columns = layout.entry_starts, layout.column_starts
    costs, links = np.array(told)[layout.batch].T
    blocks = records(
        routes=layout.routes,
        columns=layout.columns,
        entry=entries[:-1],
        column=columns[:-1],
        agent=offsets(layout.agents)[:-1],
        costs=costs,
        links=links,
    )
    return AgentArrays(
        copies=None if layout.copies == 1 else layout.copies,
        agents=None if layout.columns.max() == 1 else layout.size,
        blocks=blocks,
        keys=aligned_zeros(columns[-1], np.uint64),
        weight=layout.pack_row(weights),
        open=aligned_zeros(entries[-1] * masked, bool),
        shares=aligned_zeros(entries[-1]),
        route=aligned_zeros(columns[-1] * atomic, np.int64),
        paid=aligned_zeros(columns[-1]),
        costs=aligned_zeros((layout.routes * layout.columns).max()),
        link_costs=aligned_zeros((links * layout.columns).max()),
        work=aligned_zeros(layout.columns.max()),
    )


@inline
def width(copies: int | None) -> int:
    """The number of copies."""
    return 1 if copies is None else copies


class Block(NamedTuple):
    """A block's size; where it starts in packed arrays; and how many agents come before it."""

    routes: int
    columns: int
    entry: int
    column: int
    agent: int


@inline
def block_at(agents: AgentArrays, index: int) -> Block:
    """One of the agents' blocks."""
    block = agents.blocks[index]
    columns = _unless_lone(block.columns, agents.agents)
    return Block(block.routes, columns, block.entry, block.column, block.agent)


@inline
def _unless_lone(columns: int, agents: int | None) -> int:
    return 1 if agents is None else columns


@inline_view
def by_route(packed: Any, block: Block) -> Any:
    """A block's part of a packed array of [route, column]."""
    return view(packed, block.entry, (block.routes, block.columns))


@inline_view
def by_column(packed: Any, block: Block) -> Any:
    """A block's part of a packed array of [column]."""
    return view(packed, block.column, (block.columns,))


@inline_view
def rows_of(array: Any, rows: int, block: Block) -> Any:
    """An array that holds one block at a time, as [row, column]."""
    return view(array, 0, (rows, block.columns))


@inline
def column_dot(one: Floats, other: Floats, row: Floats) -> None:
    """Each column's Σ one·other."""
    for column in range(row.size):
        row[column] = one[0, column] * other[0, column]
    fours = 1 + (len(one) - 1) // 4 * 4
    for route in range(1, fours, 4):  # in the same order, but with fewer stores
        a = view(one, opaque(route * row.size), (4, row.size))
        b = view(other, opaque(route * row.size), (4, row.size))
        for column in range(row.size):
            total = row[column]
            for step in range(4):
                total += a[step, column] * b[step, column]
            row[column] = total
    for route in range(fours, len(one)):
        for column in range(row.size):
            row[column] += one[route, column] * other[route, column]


@inline
def copy_rows(source: Floats, target: Floats) -> None:
    """Copy an array of [row, column]."""
    for row in range(target.shape[0]):
        for column in range(target.shape[1]):
            target[row, column] = source[row, column]
