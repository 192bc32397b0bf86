"""The equilibrium solver beside pytraf, reading excluded."""

from collections.abc import Iterator
from functools import partial

from numpy.random import Generator

import congestion_env as ce
from experiments.baselines import pytraf_peer
from experiments.benchmark.race import Race, network_folder

_GAP = 1e-10


def equilibrium(_: Generator) -> Iterator[Race]:
    """`equilibrium` to 1e-10, Winnipeg and Chicago-Sketch."""
    for name, distance_weight in (("Winnipeg", 0), ("Chicago-Sketch", 0.04)):
        ours = partial(ce.equilibrium, ce.load_game(name), gap=_GAP)
        yield Race(name, 1, ours, pytraf_peer.solving(network_folder(name), distance_weight, _GAP))
