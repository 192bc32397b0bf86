"""One job done twice, by this library and by a peer."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from experiments.benchmark.timing import Job, seconds


class Race(NamedTuple):
    """A job at one size, with its amount of work."""

    size: str
    work: float
    ours: Job
    theirs: Job

    def times(self) -> tuple[float, float]:
        """Ours and theirs, taken in turns so that a busy machine slows both."""
        turns = [(seconds(self.ours, 15, 0.5), seconds(self.theirs, 5, 0.5))]
        while len(turns) < 3 and sum(map(sum, turns)) < 3:
            turns.append((seconds(self.ours, 15, 0.5), seconds(self.theirs, 5, 0.5)))
        ours, theirs = zip(*turns, strict=True)
        return min(ours), min(theirs)


def between(least: int, most: int, random: np.random.Generator, parts: int = 4) -> list[int]:
    """Both ends of a range, and a random size from each of its ``parts`` on a log scale."""
    places = (np.arange(parts) + random.random(parts)) / parts
    return sorted({least, most, *(round(least * (most / least) ** p) for p in places.tolist())})


def network_folder(name: str) -> Path:
    """Where a public network's files are."""
    return Path(os.environ["CONGESTION_DATA"]) / name
