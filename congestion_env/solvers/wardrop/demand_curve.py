"""A game's equilibrium and optimum at many total demands."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from congestion_env import checks
from congestion_env.arrays import Floats, Locked, inner, read_only
from congestion_env.checks import InputError
from congestion_env.games.game import Game, checked_game
from congestion_env.solvers.wardrop.groups import Groups
from congestion_env.solvers.wardrop.levelling import level
from congestion_env.solvers.wardrop.potential import has_local_minima
from congestion_env.solvers.wardrop.solver import GAP, MAX_ITERATIONS, equilibrium

# Points × links: 2 GB of loads.
MAX_LOADS = 250_000_000


class _Half(NamedTuple):
    cost: Floats
    loads: Floats
    volumes: Floats


class DemandCurve(Locked):
    """The result of `demand_curve`. Its two halves are each solved when first read.

    Attributes:
        totals: The total demand at each point.
    """

    def __init__(self, game: Game, totals: Floats) -> None:
        self.totals, self._game = totals, game
        self._rising, self._place = np.unique(totals, return_inverse=True)
        self._peak_loads = game.peak_loads / game.total_demand * totals.max()
        if fault := game.costs.fault(self._peak_loads):
            raise InputError(f"the cost of {fault}")
        game.costs(self._peak_loads)
        if game.home_costs:
            game.under(
                game.costs, np.array(totals.max() / game.total_demand)
            )  # which checks stay_home

    @property
    def equilibrium_cost(self) -> Floats:
        """The equilibrium's social cost, [point]. Rounding never leaves it below the optimum."""
        return np.fmax(self._equilibrium.cost, self.optimum_cost)

    @property
    def equilibrium_volumes(self) -> Floats:
        """The equilibrium's drivers on each lane, [point, lane]."""
        return self._equilibrium.volumes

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
        return self._solve(self._game)

    @cached_property
    def _optimum(self) -> _Half | None:
        convex = not self._game.costs.marginal.fault(self._peak_loads)
        return self._solve(self._game.tolled("marginal")) if convex else None

    def _solve(self, priced: Game) -> _Half:
        game = self._game
        if has_local_minima(priced):  # each point needs its own starts
            variants = (priced.under(game.costs, each) for each in self._rising / game.total_demand)
            volumes = np.array([equilibrium(each).volumes for each in variants])[self._place]
        else:
            volumes = level(Groups(priced), self._rising, GAP, MAX_ITERATIONS).volumes[self._place]
        roads = game.traits.size.size * game.links
        drivers = volumes[:, :roads].reshape(len(volumes), -1, game.links)
        loads = volumes if game.plain else game.traits.size @ drivers
        step, cost = max(1, 100_000 // game.lanes), np.empty(len(volumes))
        for rows in (slice(first, first + step) for first in range(0, len(volumes), step)):
            cost[rows] = inner(drivers[rows].sum(axis=1), game.costs(loads[rows]))
            if game.home_losses:
                staying = volumes[rows, roads:]
                cost[rows] += inner(staying, game.home_losses(staying))
        return _Half(read_only(cost), read_only(loads), read_only(volumes))


def demand_curve(game: Game, totals: ArrayLike) -> DemandCurve:
    """The non-atomic game at each of ``totals``, in any order; pairs keep their proportions."""
    demands = checks.numbers("demands", totals, positive=True)
    checks.count("demands × links", demands.size * checked_game(game).lanes, most=MAX_LOADS)
    return DemandCurve(game, demands)
