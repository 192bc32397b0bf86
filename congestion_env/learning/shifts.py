"""Finding out by trial whether a learner's first rows matter only up to a shift, or a factor."""

import copy
from typing import Any

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.learning.contract import Feedback
from congestion_env.learning.primitives import normalised

# As with neither, with scores, and with weights.
NEITHER, SHIFT, FACTOR = range(3)


def freedom_of(learner: Any, state: Floats, routes: int, cost: float, atomic: bool) -> int:
    """What can be done to the first rows of ``state`` and change no play, now or later.

    ``cost`` is a typical one.
    """
    agents, slope = state.shape[-1], np.linspace(0.5, 1, routes)[:, None]

    def plays(shift: float, factor: float) -> list[Floats]:
        own, moved = copy.deepcopy(learner), np.array(state, float)
        first = moved.reshape(-1, agents)[:routes]
        first[:] = (first + 0.01 * slope) * factor + shift
        played = [normalised(own.strategy(moved))]
        for round, size in enumerate((1e-4, 1e-2, 1)):
            costs = cost * size * slope * np.ones(agents)
            moved = own.update(moved, Feedback.trial(round, played[-1], costs, atomic))
            played.append(normalised(own.strategy(moved)))
        return played

    try:
        with np.errstate(all="ignore"):
            usual = plays(0.0, 1.0)
            for freedom, change in ((SHIFT, (1.0, 1.0)), (FACTOR, (0.0, 0.5))):
                if np.allclose(plays(*change), usual, rtol=1e-9, atol=1e-300):
                    return freedom
    except Exception:  # it has no such rows, or the state was not one that it could meet
        pass
    return NEITHER
