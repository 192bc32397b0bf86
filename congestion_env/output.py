"""Where results are written."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from congestion_env.checks import InputError, flag


def path_of(name: str, given: Any) -> Path:
    """The path that the option ``name`` gives, with ~ expanded."""
    if not isinstance(given, str | os.PathLike) or given == "":
        raise InputError(f"{name} must be a path, not {given!r:.60}")
    return Path(os.path.expanduser(given))


def make_folder(folder: Path) -> None:
    """Make sure that ``folder`` is there, and can be written to."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot create the folder {folder}: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write to the folder {folder}")


def claim(
    folder: str | Path, names: Iterable[str], overwrite: bool, how: str = "overwrite=True"
) -> list[Path]:
    """Paths in ``folder``, which is created. ``how`` names the way to overwrite."""
    folder, overwrite = path_of("folder", folder), flag("overwrite", overwrite)
    paths = [folder / name for name in names]
    for path in paths:
        if path.exists() and not overwrite:
            raise InputError(f"{path} already exists; choose another folder, or use {how}")
    make_folder(folder)
    return paths


def spreadsheet_cell(value: Any) -> Any:
    """``value`` for a CSV file. Text that a spreadsheet would compute starts with a '."""
    risky = isinstance(value, str) and value.lstrip().startswith(tuple("=+-@"))
    return f"'{value}" if risky else value
