"""The worst coarse correlated equilibrium, which bounds the mean cost of no-regret play.

Shuffling interchangeable players at random keeps a distribution an equilibrium, and keeps its
cost. So the worst is found among the symmetric ones, where a player's regret is the mean of its
kind's: one variable for each listed profile, and one constraint for each kind and route.
"""

import numpy as np

from congestion_env.arrays import Floats, Ints
from congestion_env.checks import ConvergenceError
from congestion_env.games.game import Game
from congestion_env.games.memory import per_game
from congestion_env.solvers.atomic.enumeration import Listing, equilibrium_rows, listed

# HiGHS refuses huge entries. A move that loses this many times the social cost is as bad as any.
_MAX_LOSS = 1e9
_SLACK = 1e-10
_BATCH = 200


@per_game
def worst_coarse_cost(game: Game) -> float:
    """The highest mean social cost at which no player gains by keeping to one route instead."""
    listing = listed(game)
    costs = listing.social_cost
    unit = costs.min() or costs.max() or 1.0
    # The variables are probability × scale, or else the solver's tolerance on the probability of
    # a very costly profile would swamp the result.
    scale = np.maximum(costs / unit, 1)
    regrets = np.maximum(_regrets(game, listing) * (game.total_demand / unit) / scale, -_MAX_LOSS)
    # A pure equilibrium is a feasible start. Without one, every profile is offered at once.
    stable = equilibrium_rows(game)
    start = stable[-1:] if stable.size else np.arange(costs.size)
    return float(unit * _maximum(costs / unit / scale, regrets, 1 / scale, start))


def _maximum(values: Floats, regrets: Floats, masses: Floats, columns: Ints) -> float:
    """The most of values·y, for y ≥ 0 with regrets·y ≤ 0 and masses·y = 1.

    Few profiles carry weight, so ``columns`` grows by those that the dual prices favour.
    """
    from scipy.optimize import linprog

    while True:
        result = linprog(
            -values[columns],
            A_ub=regrets[:, columns],
            b_ub=np.zeros(len(regrets)),
            A_eq=masses[None, columns],
            b_eq=[1],
            options={"primal_feasibility_tolerance": _SLACK, "dual_feasibility_tolerance": _SLACK},
        )
        if result.fun is None or not result.success:
            raise ConvergenceError(f"no coarse correlated equilibrium was found: {result.message}")
        gains = values + result.ineqlin.marginals @ regrets + result.eqlin.marginals * masses
        gains[columns] = 0
        wanted = np.flatnonzero(gains > _SLACK)
        if not wanted.size:
            return abs(result.fun)
        # The best, and an even spread of the rest, since the very best are much alike.
        ranked = wanted[np.argsort(-gains[wanted])]
        columns = np.r_[columns, ranked[:: 1 + ranked.size // _BATCH]]


def _regrets(game: Game, listing: Listing) -> Floats:
    """What a random player of a choice's kind would save by making it, [choice, profile]."""
    regrets = np.zeros(listing.counts.T.shape)
    for kind in listing.kinds:
        shares = listing.counts[:, kind.choices] / listing.counts[0, kind.choices].sum()
        for route, share in enumerate(shares.T):
            rows = np.flatnonzero(share)
            options = listing.options(game, kind, kind.choices.start + route, rows)
            regrets[kind.choices, rows] += share[rows] * (options[route] - options)
    return regrets
