"""A generated city."""

from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import inner
from congestion_env.games.curves import bpr_curves
from congestion_env.games.game import Game, new_game
from congestion_env.games.link_costs import LinkCosts
from congestion_env.games.network import Network

MAX_SIDE = 300
MAX_PAIRS = 1_000_000


def grid(
    options: dict[str, Any],
    rows: int = 5,
    columns: int = 5,
    pairs: int | None = None,
    seed: int = 0,
) -> Game:
    """A seeded city of two-way BPR streets, with demand between random crossings."""
    rows = checks.count("rows", rows, most=MAX_SIDE)
    columns = checks.count("columns", columns, least=2, most=MAX_SIDE)
    nodes = rows * columns
    possible = nodes * (nodes - 1)
    pairs = checks.count("pairs", nodes if pairs is None else pairs, most=min(possible, MAX_PAIRS))
    # RandomState's streams are frozen, so a seed names the same city under every NumPy.
    random = np.random.RandomState(checks.count("seed", seed, least=0, most=2**32 - 1))
    drawn: set[int] = set()
    while len(drawn) < pairs:
        drawn.update(random.randint(possible, size=pairs - len(drawn), dtype=np.int64).tolist())
    origins, others = np.divmod(sorted(drawn), nodes - 1)
    destinations = others + (others >= origins)
    volumes = random.uniform(50, 150, pairs)

    crossings = np.arange(nodes).reshape(rows, columns)
    across, down = crossings[:, :-1].ravel(), crossings[:-1].ravel()
    streets = np.r_[np.c_[across, across + 1], np.c_[down, down + columns]]
    # Capacities are near the mean load of a street, so that cities of any size are congested.
    blocks = np.abs(np.subtract(np.divmod(origins, columns), np.divmod(destinations, columns)))
    mean_load = inner(volumes, blocks.sum(axis=0)) / (2 * len(streets))
    times, widths = random.uniform([1, 0.7], [2, 1.5], (len(streets), 2)).T
    curves = bpr_curves(times, mean_load * widths)
    network = Network(
        range(nodes),
        np.c_[streets, streets[:, ::-1]],
        np.c_[origins, destinations],
        positions=np.c_[crossings.ravel() % columns, -(crossings.ravel() // columns)].astype(float),
    )
    costs = LinkCosts.of_curves(curves, np.arange(len(streets)).repeat(2))
    return new_game(network, costs, volumes, "grid", (), options)
