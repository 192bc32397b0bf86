"""The Wardrop equilibrium and the social optimum."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, read_only
from congestion_env.checks import InputError
from congestion_env.games.game import Game, checked_game
from congestion_env.games.link_costs import LinkCosts
from congestion_env.games.memory import per_traffic
from congestion_env.games.route_list import RouteList
from congestion_env.solvers.wardrop.levelling import level

GAP = 1e-10
MAX_ITERATIONS = 2000


class NotConvexError(InputError):
    """The social cost may have local minima, so no optimum that was found could be vouched for."""


@dataclass(frozen=True, eq=False)
class Assignment:
    """A non-atomic flow over the whole network.

    Attributes:
        total_cost: The social cost, Σ load·cost.
        gap: (Total cost - cost on shortest routes) / total cost; in marginal costs for an optimum.
        link_loads: The flow on each link.
        routes, route_flows: Routes that carry the flow, and how much each does.
    """

    total_cost: float
    gap: float
    iterations: int
    link_loads: Floats = field(repr=False)
    routes: RouteList = field(repr=False)
    route_flows: Floats = field(repr=False)
    costs: LinkCosts = field(repr=False)

    @property
    def link_costs(self) -> Floats:
        """Each link's cost under this flow."""
        return self.costs(self.link_loads)

    @cached_property
    def potential(self) -> float:
        """Beckmann's potential, which the equilibrium minimises."""
        return self.costs.potential(self.link_loads)


def equilibrium(game: Game, gap: float = GAP, max_iterations: int = MAX_ITERATIONS) -> Assignment:
    """The Wardrop equilibrium, where every route in use is a cheapest one of its pair.

    It is that of the whole network, whatever the game's route set or players. Raises
    `ConvergenceError` if the relative ``gap`` is not reached in ``max_iterations``.
    """
    return _assign(checked_game(game), game.costs, gap, max_iterations)


def optimum(game: Game, gap: float = GAP, max_iterations: int = MAX_ITERATIONS) -> Assignment:
    """The non-atomic flow of least social cost: the equilibrium under marginal costs."""
    if fault := checked_game(game).costs.marginal.fault(game.peak_loads):
        raise NotConvexError(
            f"the optimum needs load × cost to be convex, but the marginal cost of {fault}"
        )
    return _assign(game, game.costs.marginal, gap, max_iterations)


def known_flows(game: Game, gap: float = GAP) -> tuple[Assignment, Assignment | None]:
    """The equilibrium and, if the social cost is convex, the optimum. Each is solved once."""
    solved = _solved(game)
    if gap not in solved:
        selfish = equilibrium(game, gap)
        try:
            solved[gap] = selfish, optimum(game, gap)
        except NotConvexError:
            solved[gap] = selfish, None
    return solved[gap]


@per_traffic
def _solved(game: Game) -> dict[float, tuple[Assignment, Assignment | None]]:
    return {}


def _assign(game: Game, levelled: LinkCosts, gap: float, max_iterations: int) -> Assignment:
    goal = checks.number("gap", gap, positive=True, below=1)
    most = checks.count("max_iterations", max_iterations)
    progress, pool = level(game, levelled, np.array([game.total_demand]), goal, most)
    loads, reached = read_only(progress.loads[0]), max(float(progress.gaps[0]), 0.0)
    total, iterations = game.costs.social_cost(loads), int(progress.iterations[0])
    routes, flows = pool.listed(pool.found["flow"] > 0)
    return Assignment(total, reached, iterations, loads, routes, flows, game.costs)
