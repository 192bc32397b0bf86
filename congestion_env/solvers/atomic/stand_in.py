"""The tests of whether a non-atomic figure may stand in for an atomic game's own."""

from collections.abc import Callable
from typing import Any

import numpy as np

from congestion_env.arrays import Floats, inner
from congestion_env.games.game import Game
from congestion_env.solvers.wardrop.solver import Assignment

# A stand-in must be within this part of the cost of the pure profiles that are found near it.
ACCURACY = 0.002
# Past this `player_impact`, pure equilibria can lie so far apart that those found prove nothing.
_SMALL = 0.1


def is_near(cost: float, stand_in: float) -> bool:
    """Whether ``stand_in`` is accurate enough for ``cost``."""
    return abs(cost - stand_in) <= ACCURACY * stand_in


def impact_on(costs: Callable[[Floats], Floats], loads: Floats, weight: Any, peak: Floats) -> Any:
    """The part of a mean route's cost that one player makes up, for each row of ``loads``.

    It is about the largest relative gap that a pure equilibrium can have as a non-atomic flow.
    """
    joined = np.minimum(loads + weight, peak)
    step = inner(loads, costs(joined) - costs(np.maximum(joined - weight, 0)))
    total = inner(loads, costs(loads))
    return np.where(total > 0, step, np.inf) / np.where(total > 0, total, 1)


def player_impact(game: Game, flow: Assignment) -> float:
    """The heaviest player's `impact_on` a flow."""
    pair, weight, _ = game.cohorts
    heaviest = (weight * game.traits.size[game.network.pair_class[pair]]).max()
    impact = float(impact_on(game.costs, flow.link_loads, heaviest, game.peak_loads))
    if game.home_costs:
        staying = np.maximum(0.0, game.demand - flow.pair_trips)
        at_home = impact_on(game.home_costs, staying, weight, game.demand) if staying.any() else 0
        impact = max(impact, float(at_home)) if flow.link_loads.any() else float(at_home)
    return impact


def players_are_small(game: Game, selfish: Assignment) -> bool:
    """Whether no player has much effect on costs at the Wardrop equilibrium."""
    return player_impact(game, selfish) <= _SMALL
