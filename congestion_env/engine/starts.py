"""The shares that learners start from."""

from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Bools, Floats, Ints, Keys
from congestion_env.compiled.random import START, draws

# Exactly uniform play would sit on a symmetric game's equilibrium even where that is unstable.
PERTURBATION = 1e-6
Start = str | Floats | None  # shares are [agent, route]


def named_start(start: Any) -> str | None:
    """A start that is given by name, checked."""
    return None if start is None else checks.one_of("start", start, ("uniform", "random"))


def start_shares(
    start: Start, agents: Ints, keys: Keys, routes: int, offered: Bools | None = None
) -> Floats:
    """The start of these columns' ``agents`` [route, column].

    The shares of the routes ``offered`` sum to 1. Any others get the mean share.
    """
    if start is None:
        weights = draws(keys, routes, 0, START)
        weights *= 2 * PERTURBATION
        weights += 1 - PERTURBATION
    elif not isinstance(start, str):
        weights = np.ascontiguousarray(start[agents, :routes].T)
    elif start == "random":
        # Exponential weights make the shares uniform on the simplex.
        weights = -np.log1p(-draws(keys, routes, 0, START))
    else:
        weights = np.ones((routes, agents.size))
    if offered is None:
        weights /= _sums(weights)
        return weights
    weights = np.where(_sums(weights * offered) > 0, weights, 1.0)
    return np.where(offered, weights / _sums(weights * offered), 1 / offered.sum(axis=0))


def _sums(weights: Floats) -> Floats:
    """Each column's sum, in order. NumPy would add a lone column's pairwise."""
    sums: Floats = weights.sum(axis=0) if weights.shape[1] > 1 else weights.cumsum(axis=0)[-1]
    return sums
