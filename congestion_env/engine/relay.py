"""Feedback on its way to the agents: noise is added, and it is held back for the delay."""

from typing import Any, NamedTuple

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints, aligned
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, step_kernel
from congestion_env.compiled.pointers import view
from congestion_env.compiled.random import NOISE, bell
from congestion_env.engine.agents import (
    AgentArrays,
    block_at,
    by_column,
    by_route,
    copy_rows,
    rows_of,
)
from congestion_env.engine.layout import MAX_ENTRIES, Layout
from congestion_env.engine.stages import Stage, Step, kernel_step


class Relay(NamedTuple):
    """The feedback that has arrived, and that which has not yet."""

    heard: AgentArrays  # with shares, routes and payments of its own
    noise: float  # the standard deviation
    first: Ints  # [block]: where its part of a round's slot starts
    sizes: Ints  # [block]: and how long it is
    waiting: Floats  # [round mod delay, entry]
    routes: Ints  # [round mod delay, column]

    def step(self, agents: AgentArrays) -> Step:
        """The step that replaces a block's feedback by that of ``delay`` rounds ago, with noise."""
        return kernel_step(Stage.RELAY, _relay, (agents, self))

    def memory(self) -> Ints:
        """The stretches of `waiting` that are in use, as in `Population.memory`."""
        starts = np.arange(len(self.waiting))[:, None] * self.waiting.shape[1] + self.first[:-1]
        return np.stack(
            np.broadcast_arrays(starts, self.sizes, np.arange(self.sizes.size), 0), axis=-1
        ).reshape(-1, 4)


def new_relay(agents: AgentArrays, layout: Layout, noise: float, delay: int) -> Relay:
    """A relay with nothing on its way."""
    rows = 1 + layout.routes + agents.blocks["costs"] + agents.blocks["links"]
    starts = layout.starts(rows)
    checks.count("delay × agents × routes", delay * int(starts[-1]), least=0, most=MAX_ENTRIES)
    own: Any = {name: aligned(getattr(agents, name)) for name in ("shares", "route", "paid")}
    heard = agents._replace(**own)
    held = np.zeros((delay, starts[-1])), np.zeros((delay, agents.route.size), np.int64)
    return Relay(heard, noise, starts, rows * layout.columns, *held)


@step_kernel
def _relay(bundle: Bundle[tuple[AgentArrays, Relay]], round: int, index: int) -> None:
    agents, (heard, noise, first, _, waiting, routes) = bundle.contents
    block, told = block_at(agents, index), agents.blocks[index]
    shares, paid = by_route(heard.shares, block), view(heard.paid, block.column, (1, block.columns))
    costs = rows_of(agents.costs, told.costs, block)
    link_costs = rows_of(agents.link_costs, told.links, block)
    taken = view(heard.route, block.column, (block.columns if heard.route.size else 0,))
    copy_rows(by_route(agents.shares, block), shares)
    copy_rows(view(agents.paid, block.column, (1, block.columns)), paid)
    for column in range(taken.size):
        taken[column] = agents.route[block.column + column]
    if noise:
        keys = by_column(agents.keys, block)
        for part, purpose, sparse in ((paid, 1, False), (costs, 2, False), (link_costs, 2, True)):
            for row in range(len(part)):
                for column in range(block.columns):
                    # A link that was not used, or is free, stays at 0.
                    if part[row, column] or not sparse:
                        part[row, column] += noise * bell(
                            keys[column], round, NOISE + purpose + row
                        )
    if len(waiting):
        slot, start = round % len(waiting), first[index]
        _swap(taken, view(routes[slot], block.column, (taken.size,)))
        for part in (paid, shares, costs, link_costs):
            _swap(view(part, 0, (part.size,)), view(waiting[slot], start, (part.size,)))
            start += part.size


@inline
def _swap(one: Any, other: Any) -> None:
    for index in range(one.size):
        one[index], other[index] = other[index], one[index]
