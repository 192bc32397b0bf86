"""Handing what learners know, and the feedback on its way to them, to another system."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from congestion_env.arrays import Ints
from congestion_env.checks import InputError
from congestion_env.engine.system import System


class _Store(NamedTuple):
    """A packed array, where its blocks start, and how many rows each has."""

    array: NDArray[Any]
    starts: Ints
    rows: Ints


def take_over(system: System, origin: System, sources: Ints) -> None:
    """Start every episode of ``system``, in every copy, from where ``origin``'s one copy is.

    ``sources`` has the agent there that each agent continues.
    """
    layout, batch_of = system.layout, np.empty(origin.layout.size, np.int64)
    for index, batch in enumerate(origin.layout.batches):
        batch_of[batch.agents] = index
    for batch, shape in zip(layout.batches, system.population.shapes, strict=True):
        if (group := system.population.groups[batch.group]).learner is None:
            continue
        same = origin.layout.batches[index := batch_of[sources[batch.agents[0]]]]
        if origin.population.shapes[index][:-1] != shape[:-1]:
            raise InputError(f"{group.name} cannot warm up: its state's shape depends on its batch")
        columns = same.agents.searchsorted(sources[batch.agents]).repeat(layout.copies)
        for own, theirs in zip(_stores(system), _stores(origin), strict=True):
            # Rows of link costs come last, and there may be fewer of them here.
            if rows := own.rows[batch.blocks[0]]:
                values = origin.layout.read(theirs.array, theirs.starts, same, rows)
                layout.write(own.array, own.starts, batch, values[:, columns])
    system.keep_memories()


def _stores(system: System) -> Iterator[_Store]:
    population, relay, layout = system.population, system.relay, system.layout
    yield _Store(population.state, population.starts, population.rows)
    if relay:
        one = np.full(layout.blocks, int(relay.routes.size > 0))
        yield from (
            _Store(slot, relay.first, relay.sizes // layout.columns) for slot in relay.waiting
        )
        yield from (_Store(slot, layout.column_starts, one) for slot in relay.routes)
