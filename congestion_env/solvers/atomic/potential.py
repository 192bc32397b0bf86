"""Rosenthal's potential, scaled so that a move changes it by the mover's weight × change of cost.

On that scale it tends to Beckmann's potential as players grow, and is never below it.
"""

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.games.game import Game
from congestion_env.games.memory import per_game
from congestion_env.solvers.atomic.smoothness import cost_degree


@per_game
def has_potential(game: Game) -> bool:
    """Whether weights are equal or costs affine, either of which guarantees a pure equilibrium."""
    if not game.weighted:
        return True
    # Powers between 0 and 1 leave the degree at 1, but are not affine.
    terms = (term for cost in game.costs.functions for term in cost.terms() if term.factor)
    return cost_degree(game) is not None and all(term.power in (0, 1) for term in terms)


def potentials(game: Game, loads: Floats, squares: Floats) -> Floats:
    """The potential of each of some profiles, in a game that has one.

    ``loads`` sums the weights of each link's users and ``squares`` their squared weights. Both
    are [profile, link].
    """
    if game.weighted:
        # For c(x) = a·x + b, a link adds b·x + a·(x² + Σw²)/2.
        ends = game.costs(loads) + game.costs(np.zeros(game.links))
        doubled: Floats = (loads * ends + game.costs.slopes(loads) * squares).sum(axis=1)
        return doubled / 2
    # With n users of weight w, a link adds w·(c(w) + c(2w) + ... + c(nw)).
    weight = game.cohorts.weight[0]
    users = np.rint(loads / weight).astype(np.int64).T
    total = np.zeros(len(loads))
    for link in np.flatnonzero(users.any(axis=1)).tolist():
        steps = game.costs[link](weight * np.arange(1, users[link].max() + 1))
        total += weight * np.r_[0, np.cumsum(steps)][users[link]]
    return total
