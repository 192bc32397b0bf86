"""The settings of one training."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

Progress = Callable[[int], None]


class Recipe(NamedTuple):
    """Those of a `Baseline` and of its `train`.

    Attributes:
        left: Gives what remains of a budget that must not be passed.
    """

    algorithm: str
    network: str
    shared: bool
    steps: int
    seed: int
    gamma: float
    learning_rate: float
    progress: Progress | None = None
    tensorboard: Path | None = None
    left: Callable[[], int] | None = None
