"""The kinds of field in a rule's state, and how the fields lie in one array of [row, agent]."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, get_type_hints

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.checks import InputError
from congestion_env.learning.contract import Setting


@dataclass(frozen=True, eq=False)
class Field:
    """A kind of field.

    Attributes:
        first: Its value before the first round.
        supplied: Whether the engine sets it in each round, whatever the rule's step returns.
    """

    per_route: bool
    first: Callable[[Setting], Any] = lambda _: 0.0
    supplied: bool = False


SCORES, SHARED = Field(True), Field(False)
ROUND, DRAW, DRAWS = (Field(per_route, supplied=True) for per_route in (False, False, True))

PerRoute = Annotated[Any, Field(True)]
"""A number for each route, from 0."""
PerAgent = Annotated[Any, Field(False)]
"""One number, from 0."""
Scores = Annotated[Any, SCORES]
"""`PerRoute` where only differences matter. The best is kept at 0, so they never lose digits."""
Start = Annotated[Any, Field(True, lambda setting: setting.start)]
"""`PerRoute`, from the shares of the start."""
LogStart = Annotated[Any, Field(True, lambda setting: setting.log_start)]
"""`PerRoute`, from their logarithms."""
Shared = Annotated[Any, SHARED]
"""`PerAgent`, but after each round all agents of the group take the largest."""
Round = Annotated[Any, ROUND]
"""The round being played, from 0."""
Draw = Annotated[Any, DRAW]
"""A fresh, seeded draw from [0, 1) in each round."""
Draws = Annotated[Any, DRAWS]
"""One of those for each route."""


@functools.cache
def fields_of(state: Any) -> dict[str, Field]:
    """The kind of each field of a rule's ``State``."""
    hints = get_type_hints(state, include_extras=True) if hasattr(state, "_fields") else {}
    fields = {name: getattr(hint, "__metadata__", [None])[0] for name, hint in hints.items()}
    kinds = list(fields.values())
    if not (kinds and all(isinstance(kind, Field) for kind in kinds) and kinds[0].per_route):
        raise InputError(
            "a rule's State must be a NamedTuple whose fields are marked PerRoute, Scores, "
            "PerAgent and so on, and whose first has a value for each route"
        )
    return fields


def rows_of(state: Any, routes: Any) -> dict[str, tuple[Any, Any]]:
    """Each field's first row, and its number of rows, for one or many numbers of ``routes``."""
    rows, first = {}, 0 * routes
    for name, field in fields_of(state).items():
        size = routes if field.per_route else 0 * routes + 1
        rows[name], first = (first, size), first + size
    return rows


def packed(state: Any, routes: int, agents: int) -> Floats:
    """A state as one array."""
    rows = rows_of(type(state), routes).values()
    array = np.empty((sum(size for _, size in rows), agents))
    for value, (first, size) in zip(state, rows, strict=True):
        array[first : first + size] = value
    return array


def unpacked(state: Any, array: Floats) -> Any:
    """The inverse of `packed`, as views."""
    fields = fields_of(state)
    per_route = sum(field.per_route for field in fields.values())
    rows = rows_of(state, (len(array) - len(fields)) // per_route + 1)
    return state._make(
        array[first : first + size] if fields[name].per_route else array[first]
        for name, (first, size) in rows.items()
    )
