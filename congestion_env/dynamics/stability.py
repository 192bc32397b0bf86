"""The demand or learning rate at which the equilibrium loses stability."""

import functools
import math
from numbers import Real
from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.checks import InputError
from congestion_env.dynamics.linearisation import Linearisation
from congestion_env.dynamics.parameters import Parameters
from congestion_env.engine.config import Copies, RunConfig, seeds_of
from congestion_env.engine.system import System
from congestion_env.engine.timeline import Timeline
from congestion_env.games.game import Game
from congestion_env.games.scenario import Scenario
from congestion_env.learning.mix import game_for, groups_of

# By default the search reaches this factor either side of the value given.
REACH = {"demand": 1e3, "rate": 1e6}


def stability_limit(
    game: Game,
    learner: Any,
    vary: str = "demand",
    *,
    within: tuple[float, float] | None = None,
    start: Any = None,
    seed: int = 0,
    scenario: Scenario | None = None,
) -> float:
    """The value of ``vary`` above which the point that ``learner`` reaches is unstable.

    A round is linearised at the rest point that the learner reaches from ``start``, so this works
    for any smooth deterministic rule on a non-atomic game. Of several limits, it finds the
    nearest to the value that the game or learner has. It is infinite if play is stable to the top
    of the range.

    Args:
        vary: "demand", the total; or a rate of the learner, such as "eta".
        within: The range to search. By default it reaches a factor of 1,000 either side of the
            game's demand, or of a million either side of the learner's rate.
        scenario: Conditions that never change, such as tolls.

    Examples:
        >>> from congestion_env import load_game
        >>> from learners import Hedge
        >>> round(stability_limit(load_game("two_links"), Hedge(eta=1.0)), 6)
        8.0
    """
    checks.instance("vary", vary, str, "a name, such as demand or eta")
    game, seeds, config = (
        game_for(game, learner),
        seeds_of(seed),
        RunConfig(scenario=scenario, start=start),
    )
    parameters = Parameters(game, learner)
    of_game = parameters.owner(vary) == "game"
    if game.atomic or not (fixed := Timeline(game, scenario)).steady:
        raise InputError("a stability limit needs a non-atomic game whose conditions never change")
    given = game.total_demand if vary == "demand" else None if of_game else parameters.value(vary)
    if not isinstance(given, Real) or isinstance(given, bool):
        raise InputError(f"vary must be demand or a rate that has a value, such as eta, not {vary}")
    low, high = _range(within, float(given), REACH["demand" if of_game else "rate"])
    groups = groups_of(learner, game)

    @functools.cache
    def excess(logarithm: float) -> float:
        """ln(strain) at a value; 0 where that is within the strain's own error."""
        change = {vary: math.exp(logarithm)}
        timeline = Timeline(parameters.game(change), scenario, game) if of_game else fixed
        copies = Copies(seeds, [parameters.learners({} if of_game else change)])
        system, longer = (System(timeline, config, copies, n, groups) for n in (1, 100))
        adapts = any(group.traits.self_tuning for group in system.population.groups)
        if adapts or not np.array_equal(system.population.state, longer.population.state):
            raise InputError(
                "a learner whose step adapts, or depends on the horizon, has no one limit"
            )
        if not system.deterministic:
            raise InputError("a learner that draws random numbers has no stability limit")
        strain, error = Linearisation(system).strain()
        return 0.0 if abs(strain - 1) < max(0.3 * error, 1e-9) else math.log(max(strain, 1e-9))

    first = math.log(min(max(float(given), low), high))
    bracket = _bracket(excess, first, math.log(low), math.log(high), math.log(2 if of_game else 16))
    if bracket is None:
        if excess(first) > 0:
            raise InputError(f"play is unstable even at {vary} = {low:g}, the bottom of the range")
        return math.inf
    from scipy.optimize import brentq

    return math.exp(brentq(excess, *bracket, xtol=1e-10, maxiter=20, disp=False))


def _range(within: Any, given: float, reach: float) -> tuple[float, float]:
    ends = checks.numbers(
        "within", (given / reach, given * reach) if within is None else within, positive=True
    )
    if ends.size != 2 or ends[0] >= ends[1]:
        raise InputError(f"within must be (low, high), not {within!r}")
    return float(ends[0]), float(ends[1])


def _bracket(
    excess: Any, here: float, low: float, high: float, longest: float
) -> tuple[float, float] | None:
    """Walk from ``here`` until ``excess`` changes sign, in steps sized as if it were linear."""
    upward = excess(here) <= 0
    while here < high if upward else here > low:
        step = min(longest, abs(excess(here)) + 0.05)
        there = min(high, here + step) if upward else max(low, here - step)
        try:
            crossed = (excess(there) > 0) == upward
        except InputError:
            # The learner or the costs refuse such a value, so the range ends short of it.
            if step < 1e-9:
                return None
            longest = step / 2
            continue
        if crossed:
            return here, there
        here = there
    return None
