"""Named columns, which are read and checked whole. Every error gives its row's place."""

import copy
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from congestion_env import checks
from congestion_env.arrays import Bools, Floats, Ints
from congestion_env.checks import InputError
from congestion_env.formats import text
from congestion_env.formats.headings import how_to_ignore
from congestion_env.formats.numerals import Numerals

TRUTHS = dict.fromkeys(("true", "yes", "1", "t", "y"), True)
TRUTHS |= dict.fromkeys(("false", "no", "0", "f", "n"), False)


class Sheet:
    """The rows of a table, the records of a file, or the edges of a graph.

    Args:
        name: The whole as messages show it.
        size: The number of rows.
        cells: Each known column's cells, of which a blank one is "", or an array of numbers.

    Attributes:
        headings: The heading under which each known column was found.
        unused: The other headings.
    """

    def __init__(
        self,
        name: str,
        size: int,
        cells: Mapping[str, Sequence[Any]],
        place: text.Place,
        numerals: Numerals | None = None,
        headings: Mapping[str, Any] | None = None,
        unused: Sequence[str] = (),
    ) -> None:
        self.name, self.size, self.unused = name, size, unused
        self.headings = headings or {column: column for column in cells}
        self._cells, self._place, self._numerals = cells, place, numerals or Numerals()
        self._rows: Ints | None = None

    def __contains__(self, column: str) -> bool:
        return column in self._cells

    def where(self, kept: Bools) -> Sheet:
        """Only these rows."""
        if kept.all():
            return self
        part = copy.copy(self)
        part._rows = np.flatnonzero(kept) if self._rows is None else self._rows[kept]
        part.size = part._rows.size
        return part

    def place(self, row: int) -> str:
        """Where a row came from."""
        return self._place(int(row if self._rows is None else self._rows[row]))

    def refuse(self, faulty: Bools, cause: str | Callable[[int], str]) -> None:
        """Raise for the first of the ``faulty`` rows, if there is one."""
        if faulty.any():
            row = int(faulty.argmax())
            raise InputError(
                f"{self.place(row)}: {cause if isinstance(cause, str) else cause(row)}"
            )

    def refuse_unless_zero(self, column: str, meaning: str) -> None:
        """Refuse a column that is not modelled, if it says anything."""
        if column in self:
            heading, nothing = self.headings[column], ("", "0", "false", "no", "bpr")
            said = self.each(column, lambda cell: str(text.label(str(cell))).lower() not in nothing)
            cause = f"{heading} gives {meaning}, which is not modelled; {how_to_ignore(heading)}"
            self.refuse(np.array(said, bool), cause)

    def cells(self, column: str) -> Sequence[Any]:
        """A column as it stands. One that the sheet lacks is blank."""
        if column not in self:
            return [""] * self.size
        cells = self._cells[column]
        return cells if self._rows is None else [cells[row] for row in self._rows.tolist()]

    def filled(self, column: str) -> Bools:
        """Which cells are not blank."""
        cells = self.cells(column)
        if column not in self or isinstance(cells, np.ndarray) or "" not in cells:
            return np.full(self.size, column in self)
        return np.array([cell != "" for cell in cells], bool)

    def each[T](self, column: str, read: Callable[[Any], T]) -> list[T]:
        """``read`` of every cell. Equal texts are read once."""
        if column not in self:
            return [read("")] * self.size if self.size else []
        cells = self.cells(column)
        distinct = dict.fromkeys(cells) if set(map(type, cells)) == {str} else None
        values: list[T] = []
        try:
            for cell in distinct or cells:
                values.append(read(cell))
        except InputError as error:
            row = cells.index(cell) if distinct else len(values)
            raise InputError(f"{self.place(row)}: {error}") from None
        if distinct:
            return list(map(dict(zip(distinct, values, strict=True)).__getitem__, cells))
        return values

    def labels(self, column: str) -> list[Hashable]:
        """The names of nodes or zones."""
        self.require(column)
        return self.each(column, text.label)

    def marked(self, column: str) -> Bools:
        """Which cells say true, yes or 1, and not false, no, 0 or nothing."""
        filled, marked = self.filled(column), np.zeros(self.size, bool)
        marked[filled] = self.where(filled).meanings(column, TRUTHS)
        return marked

    def meanings(self, column: str, words: Mapping[str, int]) -> Ints:
        """What each cell stands for among ``words``, whatever its letter case."""
        self.require(column)
        heading = self.headings.get(column)

        def meaning(cell: Any) -> int:
            if (word := str(text.label(str(cell))).lower()) not in words:
                raise InputError(
                    f"{heading} must be one of {', '.join(words)}, not {cell!r:.60}; "
                    f"if it means something else, {how_to_ignore(heading)}"
                )
            return words[word]

        return np.array(self.each(column, meaning), np.int64)

    def numbers(
        self, column: str, default: ArrayLike | None = None, *, positive: bool = False
    ) -> Floats:
        """Finite numbers of 0 or more. A cell may be blank only if there is a ``default``."""
        if default is not None and not (filled := self.filled(column)).all():
            values = np.full(self.size, default, np.float64)
            values[filled] = self.where(filled).numbers(column, positive=positive)
            return values
        values = self.signed_numbers(column)
        self.check(column, values, positive)
        return values

    def signed_numbers(self, column: str) -> Floats:
        """Numbers of any sign and size."""
        cells = self.cells(column)
        kinds = {float} if isinstance(cells, np.ndarray) else set(map(type, cells))
        if kinds <= {float, np.float64}:
            return np.array(cells, np.float64)
        if kinds == {str} and (values := self._numerals.many(cells)) is not None:
            return values
        self.require(column)
        return np.array(self.each(column, lambda cell: self._number(column, cell)), np.float64)

    def check(self, name: str, values: Floats, positive: Bools | bool = False) -> None:
        """`checks.number` for a value in each row."""
        least = np.where(np.broadcast_to(positive, self.size), sys.float_info.min, 0.0)
        for row in np.flatnonzero(~(np.isfinite(values) & (values >= least)))[:1]:
            with text.blaming(self.place(row)):
                checks.number(name, float(values[row]), positive=bool(least[row]))

    def require(self, column: str, advice: str = "") -> None:
        """Refuse a blank cell."""
        fault = f"{column} is {'blank' if column in self else 'missing'}"
        self.refuse(~self.filled(column), f"{fault}; {advice}" if advice else fault)

    def _number(self, column: str, cell: Any) -> float:
        if isinstance(cell, str):
            return self._numerals.one(column, cell)
        if type(cell) in (int, float, np.float64) and abs(cell) < 1e300:
            return float(cell)
        return checks.number(column, cell)
