"""Writing the wrappers' figures to TensorBoard."""

from pathlib import Path
from typing import Any

from congestion_env.checks import require
from congestion_env.output import make_folder


class Board:
    """An event file in ``folder``, opened at the first figure. It does not need torch."""

    def __init__(self, folder: Path) -> None:
        require("tensorboard")
        make_folder(folder)
        self.folder, self._writer = folder, None

    def write(self, section: str, figures: dict[str, Any], step: int) -> None:
        """Add the figures that are numbers, as "section/name"."""
        from tensorboard.summary import Writer

        self._writer = writer = self._writer or Writer(str(self.folder))
        for name, value in figures.items():
            if isinstance(value, int | float):
                writer.add_scalar(f"{section}/{name}", value, step)

    def flush(self) -> None:
        """Make sure that all is on disk."""
        if self._writer:
            self._writer.flush()

    def close(self) -> None:
        """End the file. A later figure starts another."""
        if self._writer:
            self._writer.close()
        self._writer = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_writer": None}
