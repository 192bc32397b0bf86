"""`lyapunov_spectrum`: the rates at which independent disturbances of play grow."""

from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats
from congestion_env.dynamics.analysis import Analysis
from congestion_env.dynamics.linearisation import (
    MAX_ENTRIES,
    Basis,
    horizon,
    load_weights,
    showing,
    sightings,
)
from congestion_env.dynamics.modes import MAX_COUNT
from congestion_env.dynamics.round_map import RoundMap, checked_size
from congestion_env.engine.config import RunConfig
from congestion_env.engine.metrics.plan import checked_plan
from congestion_env.engine.simulation import Simulation
from congestion_env.games.game import Game

# Neutral directions are found in this many last rounds: more where the state is small.
_WINDOW, _LONG_WINDOW, _SMALL = 24, 256, 64
# Past this many directions, some are so slow that a neutral one cannot be told from them.
_MOST_DIRECTIONS = 128
_NEW = 1e-5
# Differences cannot show a stronger contraction.
_LEAST_GROWTH = 1e-10


def lyapunov_spectrum(
    game: Game,
    learner: Any,
    count: int = 3,
    rounds: int = 4096,
    burn_in: int = 0,
    *,
    tolls: Any = None,
    seed: int = 0,
    **options: Any,
) -> Floats:
    """The ``count`` largest Lyapunov exponents of the run that `simulate` plays, largest first.

    Neutral directions are left out, so there may be fewer. It needs a non-atomic game under
    constant conditions, and a smooth rule that draws no random numbers.

    Args:
        tolls: As for `equilibrium`.
        options: Those of `RunConfig`, such as ``delay`` and ``start``.

    Examples:
        >>> from congestion_env import load_game
        >>> from learners import Hedge
        >>> game = load_game("two_links", b=0.7, demand=12)
        >>> lyapunov_spectrum(game, Hedge(eta=1.0), rounds=1000, burn_in=500).round(4)
        array([-0.2814])
    """
    count, plan = checks.count("count", count, most=MAX_COUNT), checked_plan(rounds, burn_in)
    systems = Analysis(
        game, learner, seed, tolls, RunConfig.of(options, lyapunov_spectrum)
    ).systems()
    play = RoundMap(systems(plan.end))
    here, first = play.read(0), min(play.delay, plan.end - 1)
    checks.count("count × state", count * here.size, most=MAX_ENTRIES)
    kept = _lively(RoundMap(systems(plan.end)), plan.end)
    for round in range(first):  # nothing is learned until feedback arrives
        here = play.step(here, round)
    if kept is None:
        vectors = np.array([play.driven(here, play.delay) for _ in range(count)])
    else:
        vectors = np.random.default_rng(0).normal(size=(min(count, len(kept)), len(kept))) @ kept
    vectors, logs = np.linalg.qr(vectors.T)[0].T, np.zeros(len(vectors))
    for round in range(first, plan.end if len(vectors) else 0):
        moved = np.array([play.push(here, vector, round)[0] for vector in vectors]).T
        directions, growth = np.linalg.qr(moved if kept is None else kept @ moved)
        vectors = directions.T if kept is None else directions.T @ kept
        logs += np.log(np.maximum(np.abs(growth.diagonal()), _LEAST_GROWTH)) * (
            round >= plan.burn_in
        )
        here = play.step(here, round)
    if not play.is_smooth(here, plan.end):
        play.refuse_kink()
    exponents: Floats = -np.sort(-logs) / (plan.end - max(first, plan.burn_in))
    return exponents


def _lively(play: RoundMap, end: int) -> Floats | None:
    """The directions that link costs move and that move loads, late in the run, as rows.

    It is None if they are too many to list.
    """
    window = _LONG_WINDOW if play.read(0).size <= _SMALL else _WINDOW
    first = max(play.delay, end // 2, end - window)
    Simulation(play.system).run_in_slices(first)
    orbit = [play.read(first)]
    for round in range(first, first + window + play.delay):
        orbit.append(play.step(orbit[-1], round))
    checked_size(orbit[-1])  # or rounding would hide every direction
    basis, weights, random = Basis(orbit[0].size), load_weights(play), np.random.default_rng(0)
    for round, here in enumerate(orbit, first):
        known = -1
        while known < basis.count:
            if (known := basis.count) > _MOST_DIRECTIONS:
                return None
            basis.add(play.driven(here, round), _NEW)
            mixed = random.normal(size=basis.count) @ basis.rows
            moved = play.push(here, mixed, round)[0]
            basis.add(moved, _NEW * float(np.linalg.norm(mixed) + np.linalg.norm(moved)))
    if not basis.count:
        return basis.rows
    steps, loads = [], []
    for round, here in enumerate(orbit, first):
        moved, changes = map(
            np.array, zip(*(play.push(here, row, round) for row in basis.rows), strict=True)
        )
        step = basis.rows @ moved.T
        steps.append(step / max(1.0, np.abs(step).max()))
        loads.append((weights * changes).T)
    depth = horizon(play, basis.count)
    seen = [sightings(loads[at : at + depth], steps[at : at + depth]) for at in range(window)]
    lively: Floats = showing(np.vstack(seen))[2] @ basis.rows
    return lively
