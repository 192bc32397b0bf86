"""A table's cells, from a CSV file as a spreadsheet saves it or from a DataFrame."""

import csv
import io
import itertools
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from congestion_env.checks import InputError
from congestion_env.formats import text
from congestion_env.formats.headings import Columns
from congestion_env.formats.numerals import SheetNumerals
from congestion_env.formats.request import Request
from congestion_env.formats.sheet import Sheet

DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50  # lines
# How databases write a blank; and R and NumPy, whose words could also be a node's name.
_NULLS = frozenset(("null", "Null", "NULL", "(null)", "(Null)", "(NULL)"))
_NOT_NUMBERS = _NULLS | {"NA", "NaN", "nan", "<NA>"}


class Cells(NamedTuple):
    """A header, and the rows below it."""

    name: str
    headings: list[Any]
    size: int
    column: Callable[[int], list[Any]]
    place: text.Place
    delimiter: str = ""


def is_frame(source: Any) -> bool:
    """Whether ``source`` is a pandas DataFrame, found out without importing pandas."""
    return hasattr(source, "columns") and hasattr(source, "notna")


def read_sheet(source: Any, role: str, columns: Columns, request: Request) -> Sheet:
    """The known ``columns`` of a CSV file, or of a DataFrame that messages call by its ``role``."""
    if is_frame(source):
        cells = frame_cells(source, role, with_index=bool(columns.missing(source.columns)))
    elif isinstance(source, str | PathLike):
        file = CsvFile(source)
        header = file.header(columns.faults)
        if columns.missing(header.headings):
            raise columns.refusal(file.name, header.headings)
        cells = file.cells(header)
    else:
        raise InputError(f"{role} must be a CSV file or a DataFrame, not {source!r:.60}")
    headings = ["" if request.ignores(heading) else heading for heading in cells.headings]
    if columns.missing(headings):
        raise columns.refusal(cells.name, headings)
    with text.blaming(cells.name):
        positions = columns.positions(headings)
    names = {column.split()[0] for column in columns.required} & set(columns.labels)
    known = {
        name: blanked(cells.column(i), _NULLS if name in names else _NOT_NUMBERS)
        for name, i in positions.items()
    }
    numeric = [column for name, column in known.items() if name not in columns.labels]
    return Sheet(
        cells.name,
        cells.size,
        known,
        cells.place,
        SheetNumerals(request.decimal, cells.delimiter, lambda: numeric),
        {name: headings[i] for name, i in positions.items()},
        [str(h) for i, h in enumerate(headings) if h != "" and i not in positions.values()],
    )


def blanked(cells: list[Any], nulls: frozenset[str] = _NOT_NUMBERS) -> list[Any]:
    """``cells``, with "" for each that spells a blank."""
    with suppress(TypeError):  # a cell may hold a list
        if nulls.isdisjoint(cells):
            return cells
    return ["" if type(cell) is str and cell in nulls else cell for cell in cells]


def frame_cells(frame: Any, role: str, *, with_index: bool) -> Cells:
    """A DataFrame's rows that are not empty. Its index may come first, as columns."""
    empty = np.arange(len(frame))
    for position in range(frame.shape[1]):
        if empty.size:
            empty = empty[[cell == "" for cell in _frame_column(frame.iloc[empty, position])]]
    frame = frame.iloc[np.delete(np.arange(len(frame)), empty)]
    name, labels = f"the {role} table", frame.index
    if with_index and not set(labels.names) & set(frame.columns):
        frame = frame.reset_index(
            names=[level or "" for level in labels.names], allow_duplicates=True
        )
    return Cells(
        name,
        list(frame.columns),
        len(frame),
        lambda position: _frame_column(frame.iloc[:, position]),
        lambda row: f"{name}, row {labels[row]}",
    )


def as_cell(value: Any) -> Any:
    """A Python value as a cell. One that is missing, as pandas marks it, is blank."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str):
        return value.strip()
    missing = value is None or (isinstance(value, float) and math.isnan(value))
    return "" if missing or type(value).__name__ in ("NAType", "NaTType") else value


def _frame_column(series: Any) -> list[Any]:
    cells: list[Any] = series.tolist()
    return cells if series.dtype.kind in "iuf" and not series.hasnans else list(map(as_cell, cells))


class Header(NamedTuple):
    """A line of a CSV file, split at ``delimiter``."""

    above: int  # lines
    delimiter: str
    headings: list[str]


class CsvFile:
    """A CSV file, whose header may have a title above it."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.name = str(path)
        self._lines = text.read_text(Path(path).expanduser()).split("\n", _HEADER_WITHIN)

    def header(self, faults: Callable[[Sequence[str]], int]) -> Header:
        """The first line and delimiter whose headings have no ``faults``, or else the nearest."""
        tried = []
        for (above, line), delimiter in itertools.product(
            enumerate(self._lines[:_HEADER_WITHIN]), DELIMITERS
        ):
            cut = line[: csv.field_size_limit()]
            cells = next(csv.reader([cut], delimiter=delimiter, skipinitialspace=True))
            header = Header(above, delimiter, [cell.strip() for cell in cells])
            if not (count := faults(header.headings)):
                return header
            tried.append((count, -sum(map(bool, header.headings)), header))
        return min(tried)[2]

    def cells(self, header: Header) -> Cells:
        """The rows below ``header``, without empty ones and comments."""
        above, delimiter, headings = header
        named = max((i for i, heading in enumerate(headings, 1) if heading), default=0)
        body = io.StringIO("\n".join(self._lines[above + 1 :]))
        reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
        flat: list[str] = []
        lines: list[int] = []
        width = 0
        try:
            for row in reader:
                first = row[0].strip() if row else ""
                if (not first or first[0] == "#") and not "".join(row[1:]).strip():
                    continue
                # One cell more or less would shift the others into the wrong columns.
                fits = len(row) == named or (len(row) > named and not "".join(row[named:]).strip())
                width = width or len(row)
                if not fits or len(row) != width:
                    raise InputError(
                        f"expected {width if fits else named} cells but found {len(row)}; a cell "
                        f"is missing or holds an unquoted {delimiter!r}, or the file is cut short"
                    )
                flat += row
                lines.append(reader.line_num)
        except (csv.Error, InputError) as error:
            advice = "; a quotation mark is amiss, or the file is cut short"
            cause = f"{error}{advice if isinstance(error, csv.Error) else ''}"
            raise InputError(f"{self.name}, line {above + 1 + reader.line_num}: {cause}") from None
        return Cells(
            self.name,
            headings[:named],
            len(lines),
            lambda position: list(map(str.strip, flat[position :: width or 1])),
            lambda row: f"{self.name}, line {above + 1 + lines[row]}",
            delimiter,
        )
