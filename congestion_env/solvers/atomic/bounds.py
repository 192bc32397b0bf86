"""What can be found out quickly about the social costs of an atomic game of any size."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from congestion_env.arrays import inner
from congestion_env.games import lanes
from congestion_env.games.game import Game
from congestion_env.games.memory import per_game
from congestion_env.solvers.atomic.best_response import MAX_PASSES, cheapened, pure_equilibrium
from congestion_env.solvers.atomic.classes import rounded_cost
from congestion_env.solvers.atomic.enumeration import all_profiles, equilibrium_costs
from congestion_env.solvers.atomic.optimum import least_flow_cost
from congestion_env.solvers.atomic.parallel import worst_parallel_cost
from congestion_env.solvers.atomic.profile import rounded, second_best
from congestion_env.solvers.atomic.smoothness import smoothness_bound
from congestion_env.solvers.atomic.stand_in import (
    ACCURACY,
    is_near,
    player_impact,
    players_are_small,
)
from congestion_env.solvers.wardrop.potential import has_local_minima
from congestion_env.solvers.wardrop.solver import GAP, Assignment, known_flows

# These limits keep a search to about a second, and depend on the game alone, not on a clock.
_MAX_LINK_VISITS = 200_000_000
# From a start that is far from equilibrium, each player moves many times in a pass.
_MAX_FAR_LINK_VISITS = 1_000_000
# A search for a low social cost can skip no player.
_MAX_SOCIAL_LINK_VISITS = 10_000_000
# A best response costs this many links' worth of time before it visits any.
_OVERHEAD = 1_000
# Bounds that are this near, relatively, differ only by the solver's gap and rounding.
_MET = 1e-9


class Figure(NamedTuple):
    """A social cost, or None if it is unknown, and whether it is the non-atomic game's."""

    cost: float | None
    stands_in: bool = False


class Optimum(NamedTuple):
    """A `Figure` for the least social cost, and proven limits on it."""

    cost: float | None
    stands_in: bool
    at_least: float | None
    at_most: float

    @classmethod
    def exactly(cls, cost: float) -> "Optimum":
        """An optimum that is known."""
        return cls(cost, False, cost, cost)


class Bounds(NamedTuple):
    """Proven limits on an atomic game's own figures. Each is None where none is known.

    The price of anarchy is the pure one, if the game has a pure equilibrium.
    """

    optimum_at_least: float | None
    optimum_at_most: float | None
    anarchy_at_least: float | None
    anarchy_at_most: float | None


def least_cost(game: Game, gap: float = GAP) -> Optimum:
    """The optimum: exact if it can be, or else the non-atomic one if a profile comes near it."""
    if listing := all_profiles(game):
        return Optimum.exactly(float(listing.social_cost.min()))
    return _once(_searched_optimum, game, gap)


def worst_cost(game: Game, gap: float = GAP) -> Figure:
    """The worst pure equilibrium: exact if it can be, or else Wardrop's if players are small."""
    if all_profiles(game):
        return Figure(max(equilibrium_costs(game), default=None))
    if game.plain and (worst := worst_parallel_cost(game)) is not None:
        return Figure(worst)
    selfish = known_flows(game, gap)[0]
    if player_impact(game, selfish) <= ACCURACY:
        return Figure(selfish.total_cost, stands_in=True)
    if (found := dearest_known(game, gap)) is None:
        return Figure(None)
    if found >= (smoothness_bound(game) or math.inf) * least_cost(game, gap).at_most * (1 - _MET):
        return Figure(found)
    if players_are_small(game, selfish) and is_near(found, selfish.total_cost):
        return Figure(selfish.total_cost, stands_in=True)
    return Figure(None)


def dearest_known(game: Game, gap: float = GAP) -> float | None:
    """The social cost of the worst pure equilibrium that a short search finds, if it finds one."""
    if not game.plain:
        return None
    worst = worst_parallel_cost(game)
    return _once(_searched_equilibrium, game, gap) if worst is None else worst


def quick_bounds(game: Game, gap: float = GAP) -> Bounds:
    """Bounds from the non-atomic equilibrium and optimum, profiles near them, and smoothness."""
    _, _, low, high = _once(_searched_optimum, game, gap)
    found = dearest_known(game, gap)
    high = high if found is None else min(high, found)
    if not high:
        return Bounds(0.0, 0.0, None, None)
    most = smoothness_bound(game)
    if low and game.plain and worst_parallel_cost(game):
        most = max(1.0, (found or 0.0) / low)
    return Bounds(low and min(low, high), high, max(1.0, (found or 0.0) / high), most)


def _searched_optimum(game: Game, gap: float) -> Optimum:
    if game.plain and (exact := least_flow_cost(game)) is not None:
        return Optimum.exactly(exact)
    selfish, fluid = known_flows(game, gap)
    high = _cheap_profile(game, selfish, fluid)
    if fluid is None:
        return Optimum(None, False, None, high)
    if has_local_minima(
        social := game.tolled("marginal")
    ):  # the flow is the best that was found, and bounds nothing
        near = is_near(high, fluid.total_cost)
        return Optimum(min(high, fluid.total_cost) if near else None, near, None, high)
    # By convexity, the solver's flow is above the least by at most its absolute gap.
    excess = fluid.gap * float(inner(fluid.volumes, lanes.prices(social, fluid.volumes)))
    low = max(0.0, fluid.total_cost - excess)
    if high <= low * (1 + _MET):
        return Optimum.exactly(high)
    if high <= fluid.total_cost * (1 + ACCURACY):
        return Optimum(min(high, fluid.total_cost), True, low, high)
    return Optimum(None, False, low, high)


def _cheap_profile(game: Game, selfish: Assignment, fluid: Assignment | None) -> float:
    """The social cost of a profile near the optimum."""
    if not game.plain:
        return rounded_cost(game, fluid or selfish)
    profile = rounded(game, fluid or selfish)
    if not (fluid and is_near(profile.total_cost, fluid.total_cost)):
        profile = cheapened(profile, _passes(game, selfish, _MAX_SOCIAL_LINK_VISITS))
    return profile.total_cost


def _searched_equilibrium(game: Game, gap: float) -> float | None:
    selfish, ends = known_flows(game, gap)[0], []
    if passes := _passes(game, selfish, _MAX_LINK_VISITS):
        ends.append(pure_equilibrium(game, rounded(game, selfish), passes))
    if passes := _passes(game, selfish, _MAX_FAR_LINK_VISITS):
        ends.append(pure_equilibrium(game, second_best(game, selfish), passes))
    return max((each.profile.total_cost for each in ends if each.converged), default=None)


def _passes(game: Game, flow: Assignment, link_visits: int) -> int:
    """How many passes over the players can be afforded."""
    choices = game.cohorts.size.size + flow.route_flows.size
    return min(MAX_PASSES, link_visits // (choices * (game.links + _OVERHEAD)))


def _once[T](search: Callable[[Game, float], T], game: Game, gap: float) -> T:
    results = _results(game)
    if (search, gap) not in results:
        results[search, gap] = search(game, gap)
    found: T = results[search, gap]
    return found


@per_game
def _results(game: Game) -> dict[tuple[Any, float], Any]:
    return {}
