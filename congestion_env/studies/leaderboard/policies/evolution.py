"""The search that the evolved baselines share.

It lowers a figure of all the steered drivers together, which their own gradients do not.
"""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from congestion_env.arrays import Floats

# Plays an episode with one set of weights a copy, as [weight, copy, 1, 1]. All copies must meet the
# same draws, so that luck cancels.
type Losses = Callable[[Any, Floats, np.random.Generator], Floats]

OBSERVED = ("action", "costs")


def decoded(seen: Floats) -> tuple[Floats, Floats]:
    """From what is `OBSERVED`, a 1 for the route taken, and each route's scaled cost."""
    taken, shown = np.split(seen.astype(float), 2, axis=-1)
    return taken, shown / (1 - shown)  # a cost c is shown as c / (c + 1)


def evolve(
    task: Any,
    envs: Sequence[Any],
    losses: Losses,
    size: int,
    spreads: tuple[float, float],
    averaged: int,
    rate: float = 1.0,
) -> Floats:
    """Spend the budget on ``size`` weights, from 0, and give the mean of the last ``averaged``.

    A generation is an episode of the next environment. It tries mirrored changes, one a copy, and
    goes ``rate`` of the way to a mean of the better half. The changes' spread narrows from the
    first of ``spreads`` to the second.
    """
    random, path = np.random.default_rng(task.seed), [np.zeros(size)]
    for env in cycle(envs):
        if task.left < env.copies * env.max_cycles * env.agents:
            break
        half, spread = env.copies // 2, np.interp(1 - task.left / task.steps, (0, 1), spreads)
        changes = random.normal(size=(half, size))
        tried = path[-1] + spread * np.r_[changes, -changes]
        env.reset([int(random.integers(2**32))] * env.copies)
        best = losses(env, tried.T[..., None, None], random).argsort()[:half]
        by_rank = np.log((half + 0.5) / np.arange(1, half + 1))
        path.append(path[-1] + rate * np.average(tried[best] - path[-1], axis=0, weights=by_rank))
    return np.asarray(np.mean(path[-averaged:], axis=0))
