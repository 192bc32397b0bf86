"""The options that all readers share."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from congestion_env import checks
from congestion_env.checks import InputError
from congestion_env.formats.gravity import Gravity
from congestion_env.formats.headings import folded
from congestion_env.formats.numerals import SPELLINGS
from congestion_env.games.game import OPTIONS


class Request:
    """What the user asks of one reading.

    Args:
        demand: A demand table in place of the network's own, or "gravity" for synthetic demand.
        decimal: The decimal mark, "." or ",", for a table whose numbers leave it open.
        ignore: Columns, attributes and files to read the network without.
        drop_lost_trips: Leave out demand that has no zone or no route, in place of refusing it.
        trips, centres, seed: Those of `Gravity`.
    """

    def __init__(
        self,
        demand: Any = None,
        *,
        decimal: str | None = None,
        ignore: str | Iterable[str] = (),
        drop_lost_trips: bool = False,
        trips: float | None = None,
        centres: int | None = None,
        seed: int | None = None,
    ) -> None:
        self.gravity = None
        if isinstance(demand, str) and demand == "gravity":
            self.gravity, demand = Gravity(trips, centres, 0 if seed is None else seed), None
        elif any(each is not None for each in (trips, centres, seed)):
            raise InputError("trips, centres and seed go with demand='gravity'")
        self.demand = demand
        self.decimal = optional(checks.one_of, "decimal mark", decimal, known=SPELLINGS)
        self.drop_lost_trips = checks.flag("drop_lost_trips", drop_lost_trips)
        self.notes: list[str] = []
        self._ignored = {folded(name): name for name in name_list("ignore", ignore)}
        self._met: set[str] = set()

    def ignores(self, name: Any) -> bool:
        """Whether a column, attribute or file is to be passed over."""
        if not self._ignored or folded(name) not in self._ignored:
            return False
        self._met.add(folded(name))
        return True

    def ignored(self) -> list[str]:
        """What was passed over. A name that matched nothing is refused, as it may be mistyped."""
        for key, name in self._ignored.items():
            if key not in self._met:
                raise InputError(f"there is no column, attribute or file {name!r} to ignore")
        return list(self._ignored.values())


SHARED = tuple(inspect.signature(Request).parameters)[1:]


def split_options[T](
    kind: str, own: Callable[..., T], demand: Any, settings: Mapping[str, Any]
) -> tuple[Request, T]:
    """The options that all readers share, and ``own`` of those of this ``kind`` of network."""
    shared = {key: value for key, value in settings.items() if key in SHARED}
    rest = {key: value for key, value in settings.items() if key not in SHARED}
    options = checks.call_with(own, rest, kind, [*SHARED, *OPTIONS])
    return Request(demand, **shared), options


def name_list(option: str, given: Any) -> list[str]:
    """A list of names, one name, or [a,b] as a shell leaves it once it has taken the quotes."""
    if isinstance(given, str):
        return [name.strip() for name in re.sub(r"^\[(.*)\]$", r"\1", given).split(",")]
    names = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"{option} must be a list of names, not {given!r:.60}")
    return names


def optional[T](check: Callable[..., T], name: str, value: Any, **limits: Any) -> T | None:
    """``check`` of an option that may be None."""
    return None if value is None else check(name, value, **limits)
