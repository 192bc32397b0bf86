"""A pure equilibrium, or a cheap profile, by best response over the whole network."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints
from congestion_env.checks import ConvergenceError, InputError
from congestion_env.compiled.decorators import allocating_kernel
from congestion_env.games.game import Game
from congestion_env.games.network import Graph, new_search, search_from
from congestion_env.solvers.atomic.potential import has_potential
from congestion_env.solvers.atomic.profile import (
    TOLERANCE,
    Choice,
    Profile,
    checked_atomic,
    rounded,
)
from congestion_env.solvers.wardrop.solver import equilibrium, known_flows

# Without a potential, best responses may cycle for ever.
MAX_PASSES = 100
# What each link costs a player of some weight, at loads that include it.
_Prices = Callable[[Game, Floats, float], Floats]


@dataclass(frozen=True)
class BestResponse:
    """Where best response stopped.

    Attributes:
        profile: The players' routes, with their `total_cost`, `link_loads` and `potential`.
        converged: Whether it is a pure equilibrium.
        gap: What players could save by moving alone, over what they pay; 0 if converged.
        passes: The number of passes over the players in which some moved.
    """

    profile: Profile
    converged: bool
    gap: float
    passes: int


def pure_equilibrium(
    game: Game, start: Profile | None = None, max_passes: int | None = None
) -> BestResponse:
    """Move players to their best route in the whole network, until none can gain.

    With equal weights or affine costs that always ends. Other games raise `ConvergenceError` after
    100 passes.

    Args:
        start: Where to begin; by default, the Wardrop equilibrium rounded to whole players.
        max_passes: Stop after this many passes over the players, `converged` or not. With 0, this
            measures the gap of ``start``.

    Examples:
        >>> from congestion_env import load_game
        >>> found = pure_equilibrium(load_game("two_links", b=0.7, demand=1000, players=1000))
        >>> found.converged, found.profile.link_loads.tolist()
        (True, [700.0, 300.0])
    """
    checked_atomic(game)
    if max_passes is not None:
        max_passes = checks.count("max_passes", max_passes, least=0)
    elif not has_potential(game):
        found = pure_equilibrium(game, start, MAX_PASSES)
        if found.converged:
            return found
        raise ConvergenceError(
            f"best response found no pure equilibrium in {MAX_PASSES} passes, and the game may "
            "have none; give max_passes to get the profile at which it stops"
        )
    if start is not None and not (isinstance(start, Profile) and start.game is game):
        raise InputError("start must be a profile of this game, as pure_profile(game, ...) gives")
    profile = start or _near_equilibrium(game)
    for passes in itertools.count():
        if passes == max_passes:
            break
        moved = _one_pass(profile, _suspects(profile), _own_costs)
        if moved is None:
            return BestResponse(profile, True, 0.0, passes)
        profile = moved
    saving = sum(
        profile.counts[choice]
        * choice.weight
        * _best_move(game, profile.link_loads, choice, _own_costs)[0]
        for choice in _suspects(profile)
    )
    return BestResponse(profile, not saving, saving and saving / profile.total_cost, passes)


def cheapened(profile: Profile, passes: int) -> Profile:
    """``profile`` after up to ``passes`` in which players move only to lower the social cost."""
    for _ in range(passes):
        if (moved := _one_pass(profile, profile.counts, _added_costs)) is None:
            break
        profile = moved
    return profile


def _own_costs(game: Game, loads: Floats, weight: float) -> Floats:
    return game.costs(loads)


def _added_costs(game: Game, loads: Floats, weight: float) -> Floats:
    """What the player adds to each link's social cost, per unit of weight."""
    both = np.array([loads, np.maximum(loads - weight, 0)])
    with_player, without = both * game.costs(both)
    added: Floats = np.maximum(with_player - without, 0) / weight
    return added


def _near_equilibrium(game: Game) -> Profile:
    try:
        return rounded(game, known_flows(game)[0])
    except ConvergenceError:
        # Costs that jump may have no Wardrop equilibrium, and any flow will do as a start.
        return rounded(game, equilibrium(game, gap=1 - TOLERANCE))


def _suspects(profile: Profile) -> list[Choice]:
    """The choices whose players might gain. A cheapest route is a best response already."""
    game = profile.game
    cheapest = game.network.shortest_costs(game.costs(profile.link_loads))
    limits = cheapest[[choice.pair for choice in profile.counts]] * (1 + TOLERANCE / 2)
    return list(itertools.compress(profile.counts, profile.route_costs() > limits))


def _one_pass(profile: Profile, movable: Iterable[Choice], prices: _Prices) -> Profile | None:
    """The profile after each player has had a chance to move, or None if nobody did."""
    game, counts, loads = profile.game, Counter(profile.counts), profile.link_loads.copy()
    moved = False
    for choice in movable:
        while counts[choice]:
            gain, route = _best_move(game, loads, choice, prices)
            if not gain:
                break
            shift = np.zeros(game.links)
            shift[route] = choice.weight
            shift[list(choice.route)] -= choice.weight
            movers = 1
            while 2 * movers <= counts[choice] and _gains(game, loads, shift, 2 * movers, prices):
                movers *= 2
            counts[choice] -= movers
            counts[choice._replace(route=tuple(route.tolist()))] += movers
            loads, moved = np.maximum(loads + movers * shift, 0), True
    return Profile(game, counts) if moved else None


def _gains(game: Game, loads: Floats, shift: Floats, turn: int, prices: _Prices) -> bool:
    """Whether the player who makes the same move in this turn gains, and so all before it did."""
    costs = prices(game, np.maximum(loads + shift * (turn - (shift < 0)), 0), np.abs(shift).max())
    return bool(costs[shift > 0].sum() < costs[shift < 0].sum() * (1 - TOLERANCE))


def _best_move(game: Game, loads: Floats, choice: Choice, prices: _Prices) -> tuple[float, Ints]:
    """What one player gains per unit of weight on its best route, and that route."""
    network, own = game.network, np.array(choice.route)
    joined = np.minimum(loads + choice.weight, game.peak_loads)
    joined[own] = loads[own]
    costs = prices(game, joined, choice.weight)
    ends = network.origins[choice.pair], network.destinations[choice.pair]
    best, route = _cheapest_route(network.graph, costs, *ends)
    paid = float(costs[own].sum())
    return paid - best if best < paid * (1 - TOLERANCE) else 0.0, route


@allocating_kernel
def _cheapest_route(graph: Graph, link_costs: Floats, origin: int, goal: int) -> tuple[float, Ints]:
    search = new_search(graph)
    search_from(graph, link_costs, origin, search)
    route = np.empty(graph.closed.size, np.int64)
    first, node = route.size, goal
    while node != origin:
        arc = search.arrival[node]
        first, node = first - 1, graph.tail[arc]
        route[first] = graph.link[arc]
    return search.distance[goal], route[first:]
