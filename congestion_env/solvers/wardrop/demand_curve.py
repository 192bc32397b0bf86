"""A game's equilibrium and optimum at many total demands."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from congestion_env import checks
from congestion_env.arrays import Floats, read_only
from congestion_env.checks import InputError
from congestion_env.games.game import Game, checked_game
from congestion_env.games.link_costs import LinkCosts
from congestion_env.solvers.wardrop.levelling import level
from congestion_env.solvers.wardrop.solver import GAP, MAX_ITERATIONS

# Points × links: 2 GB of loads.
MAX_LOADS = 250_000_000


class _Half(NamedTuple):
    cost: Floats
    loads: Floats


class DemandCurve:
    """The result of `demand_curve`. Its two halves are each solved when first read.

    Attributes:
        totals: The total demand at each point.
    """

    def __init__(self, game: Game, totals: Floats) -> None:
        self.totals, self._game = read_only(totals), game
        self._rising, self._place = np.unique(totals, return_inverse=True)
        self._peak_loads = game.peak_loads / game.total_demand * totals.max()
        if fault := game.costs.fault(self._peak_loads):
            raise InputError(f"the cost of {fault}")
        game.costs(self._peak_loads)

    @property
    def equilibrium_cost(self) -> Floats:
        """The equilibrium's social cost, [point]. Rounding never leaves it below the optimum."""
        return np.fmax(self._equilibrium.cost, self.optimum_cost)

    @property
    def equilibrium_loads(self) -> Floats:
        """The equilibrium's link loads, [point, link]."""
        return self._equilibrium.loads

    @property
    def optimum_cost(self) -> Floats:
        """The least social cost, [point]. All NaN unless it is convex up to the largest demand."""
        return self._optimum.cost if self._optimum else np.full(self.totals.size, np.nan)

    @property
    def optimum_loads(self) -> Floats | None:
        """The optimum's link loads, [point, link], or None if there is no `optimum_cost`."""
        return self._optimum.loads if self._optimum else None

    @cached_property
    def _equilibrium(self) -> _Half:
        return self._solve(self._game.costs)

    @cached_property
    def _optimum(self) -> _Half | None:
        marginal = self._game.costs.marginal
        return None if marginal.fault(self._peak_loads) else self._solve(marginal)

    def _solve(self, levelled: LinkCosts) -> _Half:
        progress, _ = level(self._game, levelled, self._rising, GAP, MAX_ITERATIONS)
        loads = progress.loads[self._place]
        blocks = np.array_split(loads, min(len(loads), 1 + loads.size // 100_000))
        cost = np.concatenate([np.vecdot(block, self._game.costs(block)) for block in blocks])
        return _Half(read_only(cost), read_only(loads))


def demand_curve(game: Game, totals: ArrayLike) -> DemandCurve:
    """The non-atomic game at each of ``totals``, in any order; pairs keep their proportions."""
    demands = checks.numbers("demands", totals, positive=True)
    checks.count("demands × links", demands.size * checked_game(game).links, most=MAX_LOADS)
    return DemandCurve(game, demands)
