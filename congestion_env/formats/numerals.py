"""Numbers as tables spell them, with either decimal mark and with thousands set apart."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.checks import InputError
from congestion_env.formats import text

# A number under each decimal mark. Its thousands may be set apart by the other mark or a space.
SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(?=[.,]?\d)(?:[1-9]\d{{0,2}}(?:(?:[{other}'’]|[^\S\n])\d{{3}})+|\d*)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
# A line that is a number under this mark alone.
_EVIDENCE = {
    mark: re.compile(rf"^(?!{SPELLINGS[other].pattern}$){SPELLINGS[mark].pattern}$", re.MULTILINE)
    for mark, other in (".,", ",.")
}
_PLAIN = {mark: re.compile(rf"[-+0-9eE\n{mark}]*") for mark in SPELLINGS}


class Numerals:
    """Reads numbers as programs write them: with a point, and nothing between thousands."""

    def one(self, name: str, cell: str) -> float:
        """The number in a cell."""
        return text.signed_number(name, cell)

    def many(self, cells: Sequence[str]) -> Floats | None:
        """The numbers in all these cells, or None if some cell must be read by `one`."""
        try:
            return np.fromiter(map(float, cells), np.float64, len(cells))
        except ValueError:
            return None


class SheetNumerals(Numerals):
    """Reads one such as 1,250 in the way that a table's other numbers are written.

    Args:
        decimal: The decimal mark, if the user named it.
        delimiter: What separates the table's cells.
        columns: Gives the cells of each column that may hold numbers.
    """

    def __init__(
        self, decimal: str | None, delimiter: str, columns: Callable[[], Iterable[Sequence[Any]]]
    ) -> None:
        self._decimal, self._delimiter, self._columns = decimal, delimiter, columns

    def one(self, name: str, cell: str) -> float:
        readings = {
            mark: float(re.sub(rf"[^-+\deE{mark}]", "", cell).replace(mark, "."))
            for mark, spelling in SPELLINGS.items()
            if self._decimal in (None, mark) and spelling.fullmatch(cell)
        }
        if not readings:
            raise InputError(f"{name} must be a number, not {cell!r:.60}")
        if len(set(readings.values())) == 1:
            return readings.popitem()[1]
        if mark := self._mark(cell):
            return readings[mark]
        raise InputError(
            f"{name} {cell!r} could be {readings['.']:g} or {readings[',']:g}; "
            "name the decimal mark with decimal='.' or decimal=','"
        )

    def many(self, cells: Sequence[str]) -> Floats | None:
        lines = "\n".join(cells)
        mark = self._mark(lines) if "." in lines or "," in lines else "."
        if not mark or not _PLAIN[mark].fullmatch(lines):
            return None
        return super().many(cells if mark == "." else [cell.replace(",", ".") for cell in cells])

    def _mark(self, doubtful: str) -> str | None:
        """The decimal mark of a text that could have either."""
        if self._decimal or len(self._marks) == 1:
            return self._decimal or self._marks[0]
        return "." if self._delimiter == "," and "," not in doubtful and not self._marks else None

    @cached_property
    def _marks(self) -> list[str]:
        """The decimal marks that some cell cannot be read without."""
        found: set[str] = set()
        for cells in self._columns():
            if str in (kinds := set(map(type, cells))):
                texts = cells if len(kinds) == 1 else [c for c in cells if isinstance(c, str)]
                found |= _shown_marks("\n".join(texts), SPELLINGS.keys() - found)
        return list(found)


def _shown_marks(lines: str, marks: set[str]) -> set[str]:
    """Those of ``marks`` without which some line is no number."""
    shown = set()
    for mark, other in (".,", ",."):
        # A line without this mark depends on it only if it has two groups of thousands.
        possible = mark in marks and (
            mark in lines or re.search(rf"[{other}]\d{{3}}[^\d\n]", lines)
        )
        if possible and _EVIDENCE[mark].search(lines):
            shown.add(mark)
    return shown
