"""The files of a GMNS folder."""

from pathlib import Path

from congestion_env.checks import InputError
from congestion_env.formats import text
from congestion_env.formats.cells import read_sheet
from congestion_env.formats.headings import Columns, how_to_ignore
from congestion_env.formats.request import Request
from congestion_env.formats.sheet import Sheet


class Folder:
    """A folder's tables.

    Attributes:
        all_files: Its files, by name in lower case.
        files: Those that the user has not set aside.
    """

    def __init__(self, path: Path, request: Request) -> None:
        self.path, self._request, self.all_files = path, request, text.files_in(path)
        self.files = {n: file for n, file in self.all_files.items() if not request.ignores(n)}

    def file(self, name: str) -> Path:
        """The path of a file that the network needs."""
        if name.lower() not in self.files:
            raise InputError(f"{self.path} is a GMNS folder without {name}")
        return self.files[name.lower()]

    def has_rows(self, name: str) -> bool:
        """Whether a table is there, with anything below its header."""
        lines = text.read_lines(self.files[name]) if name in self.files else []
        return sum(bool(line.strip(",;\t| ")) for line in lines) > 1

    def refuse_if_empty(self, name: str) -> None:
        """Refuse a file that a failed export may have emptied, and that would not be missed."""
        if name.lower() in self.files and not self.has_rows(name.lower()):
            raise InputError(f"{self.file(name)} has no rows; {how_to_ignore(name)}")

    def sheet(self, name: str, columns: Columns) -> Sheet:
        """A table that the network needs."""
        return read_sheet(self.file(name), name, columns, self._request)

    def optional_sheet(self, name: str, columns: Columns) -> Sheet:
        """A table, which is empty if the folder lacks it."""
        return self.sheet(name, columns) if self.has_rows(name) else Sheet(name, 0, {}, str)
