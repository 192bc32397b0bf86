"""Synthetic demand for a map that comes without trips."""

from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints
from congestion_env.checks import InputError
from congestion_env.games.network import Network

MAX_CENTRES = 1000
_USUAL_CENTRES = 25


class Gravity:
    """Trips from i to j in proportion to mᵢ·mⱼ·exp(-cᵢⱼ / mean c).

    c is the cost at free flow, and each centre's mass m is drawn evenly from 0.5 to 1.5.

    Args:
        trips: Their total.
        centres: How many places they run between. By default all the zones, or 25 crossings.
        seed: Draws the centres and their masses.
    """

    def __init__(self, trips: Any, centres: Any, seed: Any) -> None:
        if trips is None:
            raise InputError("demand='gravity' needs trips=, the total number of trips")
        self._trips = checks.number("trips", trips, positive=True)
        self._seed = checks.count("seed", seed, least=0, most=2**32 - 1)
        self._centres = None
        if centres is not None:
            self._centres = checks.count("centres", centres, least=2, most=MAX_CENTRES)

    def demand(self, roads: Network, free_costs: Floats, zones: Ints) -> tuple[Ints, Floats, str]:
        """The pairs, [pair, 2], their trips, and a note that says what they are."""
        places, usual = zones, MAX_CENTRES
        if zones.size < 2:
            part = roads.components()
            places, usual = np.flatnonzero(part == np.bincount(part).argmax()), _USUAL_CENTRES
        count = self._centres or max(2, min(usual, places.size))
        if count > places.size:
            kind = "zones" if zones.size > 1 else "nodes that all reach each other"
            raise InputError(f"gravity demand needs {count} centres, but has {places.size} {kind}")
        # RandomState's streams are frozen, so a seed names the same demand under every NumPy.
        random = np.random.RandomState(self._seed)
        centres = np.sort(random.permutation(places)[:count])
        masses = random.uniform(0.5, 1.5, count)
        ends = np.argwhere(~np.eye(count, dtype=bool))
        costs = roads.with_pairs(centres[ends]).shortest_costs(free_costs)
        ends, costs = ends[np.isfinite(costs)], costs[np.isfinite(costs)]
        if not costs.size:
            raise InputError("gravity demand needs a route between two of its centres")
        pull = masses[ends].prod(axis=1) * np.exp(-np.minimum(costs / (costs.mean() or 1), 600))
        note = (
            f"The demand is synthetic: {self._trips:g} trips between {count} centres, from a "
            f"gravity model with seed {self._seed}. It describes no real travel."
        )
        return centres[ends], self._trips * (pull / pull.sum()), note
