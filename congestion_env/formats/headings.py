"""Which column each heading of a table means."""

import functools
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from congestion_env.checks import InputError


class HeadingError(InputError):
    """A table that lacks a column that it needs."""


class Columns(NamedTuple):
    """The columns that a reader knows, each as "name other_name ..."."""

    required: Sequence[str]
    optional: Sequence[str] = ()
    labels: Sequence[str] = ()  # those that hold names, which say nothing of the decimal mark
    # Headings that mean the first two columns only together, and if nothing else means them.
    couples: Sequence[str] = ()

    def names(self, headings: Sequence[Any]) -> list[str | None]:
        """The column that each heading means, whatever its case, spacing and (unit)."""
        known = _spellings((*self.required, *self.optional))
        plain = [folded(heading) for heading in headings]
        names = [known.get(heading) for heading in plain]
        ends = [column.split()[0] for column in self.required[:2]]
        for couple in self.couples:
            first, second = map(folded, couple.split())
            if first in plain and second in plain and not set(ends) & set(names):
                # In "A, B, b", the second end is the heading in the letter case of the first.
                start = plain.index(first)
                upper = str(headings[start]).isupper()
                places = [i for i, heading in enumerate(plain) if heading == second]
                end = min(places, key=lambda i: str(headings[i]).isupper() != upper)
                names[start], names[end] = ends
        return names

    def missing(self, headings: Sequence[Any]) -> list[str]:
        """The required columns that no heading means."""
        found = self.names(headings)
        return [name for column in self.required if (name := column.split()[0]) not in found]

    def faults(self, headings: Sequence[Any]) -> int:
        """How far ``headings`` are from a header: 0 with all required columns, or else any."""
        return len(self.missing(headings)) if self.required else int(not any(self.names(headings)))

    def positions(self, headings: Sequence[Any]) -> dict[str, int]:
        """Where each known column is among ``headings``."""
        found: dict[str, int] = {}
        for position, name in enumerate(self.names(headings)):
            if name and found.setdefault(name, position) != position:
                first, second = headings[found[name]], headings[position]
                raise InputError(
                    f"both {first!r} and {second!r} mean {name}; {how_to_ignore(second)}"
                )
        return found

    def refusal(self, table: str, headings: Sequence[Any]) -> HeadingError:
        """The error for a table with these headings, which lack a required one."""
        missing = self.missing(headings)
        accepted = [
            f"for {name}: {', '.join(column.split())}"
            for column in self.required
            if (name := column.split()[0]) in missing
        ]
        if self.couples and self.required[1].split()[0] in missing:
            accepted.append(f"or together: {', '.join(c.replace(' ', '/') for c in self.couples)}")
        return HeadingError(
            f"{table} has no column {', '.join(missing)}. Found: {listed(headings)}. "
            f"Accepted {'; '.join(accepted)}"
        )


@functools.lru_cache
def _spellings(columns: tuple[str, ...]) -> dict[str, str]:
    return {folded(each): column.split()[0] for column in columns for each in column.split()}


def folded(heading: Any) -> str:
    """A heading without its letter case, spacing and (unit)."""
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|[\W_]", "", str(heading).lower())


def bracketed(heading: Any) -> str:
    """What a heading has in brackets, which is usually a unit."""
    found = re.search(r"[(\[]([^()\[\]]*)[)\]]", str(heading))
    return found[1].strip().lower() if found else ""


def says_per_lane(heading: Any) -> bool:
    """Whether a capacity's heading says that it is that of one lane."""
    pattern = r"(per[ _-]?|/ ?)(lane|ln)|[vc]phpl|lane[ _]?cap"
    return bool(re.search(pattern, str(heading), re.IGNORECASE))


def listed(headings: Iterable[Any]) -> str:
    """Headings as messages show them."""
    shown = ", ".join(filter(None, (str(heading).strip() for heading in headings))) or "nothing"
    return shown if len(shown) <= 300 else shown[:297] + "..."


def how_to_ignore(*names: Any) -> str:
    """The advice that ends the refusal of these columns or files."""
    return (
        f"ignore={list(map(str, names))} reads the network without {'them' if names[1:] else 'it'}"
    )
