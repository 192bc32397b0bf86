"""Where results are written."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from congestion_env.checks import InputError


def claim(folder: str | Path, names: Iterable[str], overwrite: bool, how: str) -> list[Path]:
    """Paths in ``folder``, which is created. ``how`` names the way to overwrite."""
    paths = [Path(folder) / name for name in names]
    for path in paths:
        if path.exists() and not overwrite:
            raise InputError(f"{path} already exists; choose another folder, or use {how}")
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot create the folder {folder}: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write to the folder {folder}")
    return paths


def spreadsheet_cell(value: Any) -> Any:
    """``value`` for a CSV file. Text that a spreadsheet would compute starts with a '."""
    risky = isinstance(value, str) and value.lstrip().startswith(tuple("=+-@"))
    return f"'{value}" if risky else value
