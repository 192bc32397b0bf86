"""The optimum of an atomic game under each of many conditions."""

from collections.abc import Callable

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.solvers.atomic.bounds import Optimum
from congestion_env.solvers.atomic.stand_in import is_near

# Up to this many conditions are each solved on their own. Of more, this many are tried first.
SAMPLE = 16


def sampled_optima(
    solve: Callable[[int], Optimum], fluid: Floats, impacts: Floats
) -> list[Optimum]:
    """The optimum under each of the conditions that ``solve`` takes by number.

    Their non-atomic optima, ``fluid``, stand in if they are accurate in a sample. It is spread
    over the ``impacts`` of one player, and is densest where those are highest.
    """
    ranks = np.r_[: SAMPLE // 2, np.linspace(SAMPLE // 2, fluid.size - 1, SAMPLE // 2).astype(int)]
    tried = {row: solve(row) for row in np.argsort(-impacts, kind="stable")[ranks].tolist()}
    accurate = all(is_near(each.at_most, fluid[row]) for row, each in tried.items())
    if not accurate and all(each.cost is not None for each in tried.values()):
        return [tried.get(row) or solve(row) for row in range(fluid.size)]
    return [
        tried.get(row) or Optimum(cost if accurate else None, accurate, cost, np.inf)
        for row, cost in enumerate(fluid.tolist())
    ]
