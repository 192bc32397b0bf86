"""What all readers share: a file's text, its numbers and names, and errors that give the place."""

import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer

from congestion_env import checks
from congestion_env.checks import InputError

Place = Callable[[int], str]  # where a row came from, as messages show it
MAX_UNZIPPED = 2**30
# Spreadsheets and DataFrames write the id 7 as 7.0 once its column has a blank.
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,19})(?:[.,]00?)?")


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Put ``place`` in front of the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def read_text(path: Path) -> str:
    """The text of a file, or of the one file in a .zip, with each line ended by a newline."""
    try:
        data = _unzipped(path) if path.suffix.lower() == ".zip" else path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}") from None
    encodings = ["ascii", "utf_8", "utf_16", "cp1252"]
    text = charset_normalizer.from_bytes(data, cp_isolation=encodings, threshold=100).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is not a text file; save it as text in UTF-8")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: Path) -> list[str]:
    """A text file's lines, without their ends."""
    return read_text(path).split("\n")


def _unzipped(path: Path) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            files = [f for f in archive.infolist() if not f.is_dir()]
            files = [f for f in files if not Path(f.filename).name.startswith(".")]
            if len(files) != 1:
                raise InputError(f"{path} must hold one file, not {len(files)}; unzip it")
            if files[0].file_size > MAX_UNZIPPED:
                raise InputError(f"{path} unzips to over the limit of {MAX_UNZIPPED:,} bytes")
            return archive.read(files[0])
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{path} cannot be unzipped: {error}") from None


def files_in(folder: Path) -> dict[str, Path]:
    """A folder's entries by name in lower case, without the hidden ones."""
    try:
        return {f.name.lower(): f for f in sorted(folder.iterdir()) if f.name[0] != "."}
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}") from None


def number(name: str, text: str) -> float:
    """The finite number of 0 or more that ``text`` spells."""
    return checks.number(name, signed_number(name, text))


def signed_number(name: str, text: str) -> float:
    """The number that ``text`` spells, with a point as its decimal mark."""
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{name} must be a number, not {text.strip()!r:.60}") from None


def label(value: Any) -> Hashable:
    """The name of a node or zone: an int if it spells one, so that all formats agree."""
    if type(value) is int:
        return value
    if type(value) is str and _WHOLE.fullmatch(value) and value.isdecimal():
        return int(value)
    if not isinstance(value, Hashable):
        raise InputError(f"{value!r:.60} cannot name a node")
    text = unicodedata.normalize("NFC", str(value).strip())
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    return text if isinstance(value, str) else value


def caseless(node: Hashable) -> Hashable:
    """What all spellings of a node's name have in common."""
    name = label(node)
    return name if type(name) is int else str(name).casefold()
