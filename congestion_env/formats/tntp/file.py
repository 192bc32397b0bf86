"""What all TNTP files share: tags, comments, and nodes that are whole numbers."""

import re
from collections.abc import Hashable
from pathlib import Path

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.formats import text
from congestion_env.formats.request import Request
from congestion_env.formats.sheet import Sheet

MAX_NODE = 2**53 - 1
_TAG = re.compile(r"\n[^\S\n]*<([^>\n]*)>(.*)")
_COMMENT = re.compile(r"~.*")


class File:
    """A file's tags, the lines above its records, and the records themselves.

    Attributes:
        preamble: The titles and comments above the first record, and any <ORIGINAL HEADER>.
        body: The text from the first record on, without comments, tags and semicolons.
    """

    def __init__(self, path: Path, request: Request) -> None:
        self.path, self._tags = path, {}
        whole = "\n" + text.read_text(path)
        self.preamble: list[str] = []
        self.first_line, start = 1, 1
        while start < len(whole):
            line = whole[start : end if (end := whole.find("\n", start)) > 0 else None]
            if _is_record(line.partition("~")[0].replace(";", " ").strip()):
                break
            self.preamble.append(line)
            self.first_line, start = self.first_line + 1, start + len(line) + 1
        last_tag = whole.rfind("<")
        for tag in _TAG.finditer(whole, 0, whole.find("\n", last_tag + 1) % (len(whole) + 1)):
            name = " ".join(tag[1].upper().replace("_", " ").split()).replace("THROUGH", "THRU")
            if not request.ignores(name):
                line_number = whole.count("\n", 0, tag.start() + 1)
                self._tags[name] = line_number, tag[2].partition("~")[0].strip(" \t;")
        body = whole[start:]
        body = _TAG.sub("\n", body) if last_tag >= start else body
        self.body = _COMMENT.sub("", body).replace(";", " ")

    def place(self, line: int) -> str:
        """Where a line of the body is."""
        return f"{self.path}, line {self.first_line + line}"

    def tag(self, name: str) -> str | None:
        """A tag's text."""
        return self._tags[name][1] if name in self._tags else None

    def number(self, name: str, default: float) -> float:
        """The value of a numeric tag."""
        if name not in self._tags:
            return default
        line, value = self._tags[name]
        with text.blaming(f"{self.path}, line {line}"):
            return text.number(f"<{name}>", value)


def _is_record(line: str) -> bool:
    """Whether a line is data, and not a tag, a title, or column names that lack their ~."""
    words = line.lower().split()
    if not words or line[0] == "<":
        return False
    numeric = sum(word[0].isdigit() for word in words)
    return not line[0].isalpha() or words[0].startswith("origin") or numeric >= 3


def node_names(sheet: Sheet, values: Floats) -> list[Hashable]:
    """The nodes with these numbers, one for each row of ``sheet``."""
    sheet.check("a node", values)
    sheet.refuse(values % 1 != 0, lambda row: f"a node must be a whole number, not {values[row]}")
    sheet.refuse(values > MAX_NODE, f"a node's number is over the limit of {MAX_NODE:,}")
    names: list[Hashable] = values.astype(np.int64).tolist()
    return names
