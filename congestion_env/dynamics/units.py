"""The unit of each number that learners hold. A sum of costs is in the game's, a score in none."""

import contextlib
import copy
from typing import Any

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.engine.population import Population
from congestion_env.engine.system import System
from congestion_env.learning.contract import Feedback
from congestion_env.learning.primitives import normalised

# The trial's costs, as a part of a typical one.
_SMALL, _TRIALS, _ROUNDING = 1e-7, 3, 1e-14
# A unit within this many doublings of 1 counts as 1.
_NEAR = 5


def state_units(population: Population, cost: float) -> Floats:
    """One for each entry of a first state, a power of 2 between 1 and a typical ``cost``."""
    layout, units = population.layout, np.ones(population.state.size)
    low, high = np.sort(np.log2([1, cost]))
    if high - low <= _NEAR:
        return units
    for batch, learner, shape in zip(
        layout.batches, population.learners, population.shapes, strict=True
    ):
        rows = population.rows[batch.blocks[0]]
        state = layout.read(population.state, population.starts, batch, rows)
        # A plug-in's fault is left for play to report, with its name and the round.
        with np.errstate(all="ignore"), contextlib.suppress(Exception):
            powers = np.log2(_per_log_share(learner, state.reshape(shape), cost))
            powers = np.nan_to_num(powers, posinf=0, neginf=0).clip(low, high).round()
            powers[np.abs(powers) <= _NEAR] = 0
            layout.write(units, population.starts, batch, 2.0 ** powers.reshape(state.shape))
    return units


def feedback_units(system: System, cost: float) -> Floats:
    """One for each entry of a round's delayed feedback: a typical ``cost``, but 1 for shares."""
    if not (relay := system.relay):
        return np.zeros(0)
    units, layout = np.full(relay.waiting.shape[1], cost), system.layout
    for first, routes, columns in zip(relay.first[:-1], layout.routes, layout.columns, strict=True):
        units[first + columns : first + (1 + routes) * columns] = 1.0  # after what was paid
    return units


def _per_log_share(learner: Any, state: Floats, cost: float) -> Floats:
    """How far small costs move each entry, over how far they move its agent's log shares."""
    shares = normalised(learner.strategy(state.copy()))
    routes, agents = shares.shape

    def after(sizes: Floats) -> tuple[Floats, Floats]:
        own, costs = copy.deepcopy(learner), _SMALL * cost * sizes[:, None] * np.ones(agents)
        moved = np.array(own.update(state.copy(), Feedback.trial(0, shares, costs)))
        return moved, np.log(normalised(own.strategy(moved.copy())))

    trials = np.random.default_rng(0).uniform(2, 4, (_TRIALS, routes))
    states, logs = zip(*map(after, (np.ones(routes), *trials)), strict=True)
    ratios: Floats = _furthest(*states) / _furthest(*logs).max(axis=0)
    return ratios


def _furthest(usual: Floats, *others: Floats) -> Floats:
    """Each entry's largest change; 0 where that is only rounding, or is not finite."""
    change = np.abs(np.subtract(others, usual)).max(axis=0)
    return np.where(np.isfinite(change) & (change > _ROUNDING * np.abs(usual)), change, 0.0)
