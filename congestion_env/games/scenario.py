"""Conditions that change from round to round."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints, snapshot_fields
from congestion_env.checks import InputError
from congestion_env.games.costs import Altered
from congestion_env.games.game import Game
from congestion_env.games.link_costs import LinkCosts


@dataclass(frozen=True, eq=False)
class Scenario:
    """What happens to a game as it is played. Rounds count from 0, the burn-in included.

    Each field is a value that holds throughout; a dict from the round at which a value starts
    to apply, to that value; or a list with a value for each round, the last of which stays.

    A value is a list with a number for each link, or a dict of the links that differ from normal.
    For ``demand`` it is one number, or such a list or dict by pair. What could be read in two
    ways, such as ``tolls={3: 1.0}``, is refused.

    Args:
        demand: A factor on demand. In an atomic game it scales the players' weights.
        capacity: A factor f on capacity, which makes a link cost c(load / f). 0 closes it.
        extra_costs: A real cost added to links, such as an adversary's.
        tolls: A charge added to links, which agents pay but social cost leaves out; or
            "marginal", for load × c'(load) on every link.

    Examples:
        >>> shock = Scenario(demand={100: 2.0, 200: 1.0}, capacity={150: {0: 0.5}, 160: {}})
    """

    demand: Any = None
    capacity: Any = None
    extra_costs: Any = None
    tolls: Any = None

    def __post_init__(self) -> None:
        snapshot_fields(self)


class Track(NamedTuple):
    """A schedule as arrays."""

    starts: Ints  # [phase]: its first round; the first is 0
    values: Floats  # [phase, link or pair], or [phase, 1] where all have one value


def track(name: str, schedule: Any, size: int, normal: float, first: int = 0) -> Track:
    """``schedule`` checked, for ``size`` links or pairs whose value is otherwise ``normal``.

    Its round 0 is round ``first``.
    """
    if schedule is None:
        return Track(np.zeros(1, np.int64), np.array([[normal]]))
    if isinstance(schedule, range):
        schedule = checks.floats(name, schedule)
    by_link, values = name != "demand", schedule
    if isinstance(schedule, Mapping):
        given = {checks.index(f"a round of {name}", key): value for key, value in schedule.items()}
        if by_link and not all(map(np.iterable, given.values())):
            raise InputError(f"name both rounds and links, as in {name}={{round: {{link: value}}}}")
        changes = dict(sorted({0: normal, **given}.items()))
        starts, values = np.array(list(changes)), list(changes.values())
    else:
        if not np.iterable(schedule) or isinstance(schedule, str):
            values = [checks.number(name, np.asarray(schedule).item(), positive=not by_link)]
        elif not any(map(np.iterable, schedule)):
            if not by_link and len(values) == size > 1:
                raise InputError(
                    "a list of demand factors as long as the number of pairs is ambiguous: write "
                    "{0: [...]} for one for each pair, or dict(enumerate([...])) for each round"
                )
            values = [schedule] if by_link else schedule
        starts = np.arange(len(values))
    if not isinstance(values, np.ndarray) and any(map(np.iterable, values)):
        values = [checks.row(name, value, size, normal) for value in values]
    table = checks.numbers(name, values, positive=not by_link, axes=2)
    if table.ndim == 2 and table.shape[1] != size:
        raise InputError(f"each value of {name} must have {size} numbers, not {table.shape[1]}")
    table = table.reshape(len(table), -1)
    if first:
        starts, table = np.append(0, starts + first), np.insert(table, 0, normal, axis=0)
    return Track(starts, table)


def variant_of(
    game: Game, demand: Floats, capacity: Floats, extra: Floats, tolls: Floats | str | None = None
) -> Game:
    """``game`` under these conditions; with ``tolls``, as those make its agents see it.

    Where all drivers are alike, tolls become part of the links' costs.
    """
    functions = game.costs.functions
    if game.plain and tolls is not None:
        if isinstance(tolls, str):
            functions = game.costs.marginal.functions
        else:
            extra = extra + tolls
    closed = np.broadcast_to(capacity == 0, game.links)
    stretches, extras = np.where(closed, 1.0, capacity), np.broadcast_to(extra, game.links)
    costs = LinkCosts(map(Altered, functions, stretches.tolist(), extras.tolist(), strict=True))
    variant = game.under(costs, demand, game.network.without(closed))
    if game.plain or tolls is None:
        return variant
    return variant.tolled(tolls if isinstance(tolls, str) else np.broadcast_to(tolls, game.links))
