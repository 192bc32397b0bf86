"""Finding out by trial whether only the differences between a learner's scores matter."""

import copy
from typing import Any

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.learning.contract import Feedback
from congestion_env.learning.primitives import normalised


def ignores_shifts(learner: Any, state: Floats, routes: int, cost: float, atomic: bool) -> bool:
    """Whether a constant added to the first rows of ``state`` changes no play, now or later.

    ``cost`` is a typical one.
    """
    agents, slope, plays = state.shape[-1], np.linspace(0.5, 1, routes)[:, None], []
    if state.size < routes * agents:
        return False
    costs, taken = cost * slope * np.ones(agents), np.zeros(agents * atomic, np.int64)
    for shift in (0.0, 1.0):
        own, moved = copy.deepcopy(learner), np.array(state, float)
        moved.reshape(-1, agents)[:routes] += 0.1 * slope + shift
        try:
            with np.errstate(all="ignore"):
                shares = normalised(own.strategy(moved))
                told = shares, taken, (shares * costs).sum(axis=0), costs, costs[:0]
                moved = own.update(moved, Feedback(0, *told, np.zeros(agents, np.uint64)))
                plays.append([shares, normalised(own.strategy(moved))])
        except Exception:  # the state was not one that it could meet
            return False
    return bool(np.allclose(*plays, rtol=1e-9, atol=1e-300))
