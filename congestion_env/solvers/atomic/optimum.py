"""The exact optimum of an atomic game, by enumeration or as a minimum-cost flow.

Equal players who share an origin are one integer flow. If load × cost is convex, a flow is optimal
exactly when sending one more player round any cycle of the residual graph saves nothing.
"""

from collections import Counter

import numpy as np

from congestion_env.arrays import Floats, Ints
from congestion_env.checks import InputError
from congestion_env.games.cost_table import POWER
from congestion_env.games.game import Game
from congestion_env.games.route_list import unpack
from congestion_env.solvers.atomic.enumeration import all_profiles
from congestion_env.solvers.atomic.profile import (
    TOLERANCE,
    Choice,
    Profile,
    checked_atomic,
    rounded,
)
from congestion_env.solvers.routes.shortest import shortest_routes
from congestion_env.solvers.wardrop.solver import known_flows

_ROUNDING = 8 * np.finfo(float).eps
# `least_flow_cost` is read by every run, so it keeps to flows that take about a second.
_MAX_QUICK_LINKS = 2_000
# Without a non-atomic optimum to start from, every player may have to be moved.
_MAX_FAR_PLAYERS = 5_000


def atomic_optimum(game: Game) -> Profile:
    """The pure profile of least social cost on the whole network.

    The game must be small enough to enumerate, or else a network with one origin or one
    destination, equal weights and a convex load × cost, which can have any number of players.

    Examples:
        >>> from congestion_env import load_game
        >>> atomic_optimum(load_game("braess", players=1_000_000)).total_cost
        1.5
    """
    if listing := all_profiles(checked_atomic(game)):
        return listing.profile(game, int(listing.social_cost.argmin()))
    if (users := _least_flow(game)) is None:
        raise InputError(
            f"{game.name} is too large to enumerate, and is not a network with one origin or one "
            "destination, equal weights and a convex load × cost; solve(game).bounds brackets its "
            "optimum"
        )
    return _decomposed(game, float(game.cohorts.weight[0]), users)


def least_flow_cost(game: Game) -> float | None:
    """The least social cost, if a minimum-cost flow gives it quickly."""
    users = _least_flow(game) if game.links <= _MAX_QUICK_LINKS else None
    return None if users is None else game.costs.social_cost(users * game.cohorts.weight[0])


def _least_flow(game: Game) -> Ints | None:
    """Each link's number of users at the optimum, if the game is a convex flow."""
    if not _is_convex_flow(game):
        return None
    selfish, fluid = known_flows(game)
    if fluid is None and game.agents > _MAX_FAR_PLAYERS:
        return None
    weight = float(game.cohorts.weight[0])
    users: Ints = np.rint(rounded(game, fluid or selfish).link_loads / weight).astype(np.int64)
    while _cancel_cycle(game, weight, users):
        pass
    return users


def _is_convex_flow(game: Game) -> bool:
    """Whether equal players share an end, each link is one arc, and load × cost is convex."""
    network = game.network
    if game.weighted or (np.ptp(network.origins) and np.ptp(network.destinations)):
        return False
    if np.bincount(network.links).max() > 1:
        return False
    # A sum of powers is convex. Any other cost is checked at each whole number of players.
    for cost in game.costs.functions:
        if any(term.kind != POWER for term in cost.terms()):
            users = np.arange(game.agents + 1)
            total = users * cost(users * game.cohorts.weight[0])
            if (np.diff(total, 2) < -_ROUNDING * total[2:]).any():
                return False
    return True


def _cancel_cycle(game: Game, weight: float, users: Ints) -> bool:
    """Lower the social cost by sending one player round a cycle, if that can be done."""
    network, links = game.network, game.network.links
    counts = np.clip(users + np.array([[-1], [0], [1]]), 0, game.agents)
    fewer, now, more = (counts * game.costs(counts * weight))[:, links]
    # No zone may be left but the one origin, or entered but the one destination.
    inward = np.ptp(network.origins) > 0
    ends, own = (
        (network.heads, network.destinations) if inward else (network.tails, network.origins)
    )
    passable = ~network.closed[ends] | (ends == own[0])
    added = np.flatnonzero(passable & (users[links] < game.agents))
    removed = np.flatnonzero(users[links])
    # Each step is charged its rounding error, so that a tie is never taken for a saving.
    error = _ROUNDING * more + TOLERANCE * now.sum() / game.agents
    cycle = _negative_cycle(
        np.r_[network.tails[added], network.heads[removed]],
        np.r_[network.heads[added], network.tails[removed]],
        np.r_[(more - now + error)[added], (fewer - now + error)[removed]],
        len(network.nodes),
    )
    np.add.at(users, links[np.r_[added, removed][cycle]], np.where(cycle < added.size, 1, -1))
    return cycle.size > 0


def _negative_cycle(tails: Ints, heads: Ints, lengths: Floats, nodes: int) -> Ints:
    """The arcs of a negative cycle, or none: Bellman-Ford, until the arrivals form a loop."""
    distance, arrival = np.zeros(nodes), np.full(nodes, -1)
    while True:
        reached = distance[tails] + lengths
        better = np.flatnonzero(reached < distance[heads])
        if not better.size:
            return better
        np.minimum.at(distance, heads[better], reached[better])
        best = better[reached[better] == distance[heads[better]]]
        arrival[heads[best]] = best
        # Going back more steps than there are nodes ends on a loop, or at the extra root.
        ancestor = np.r_[np.where(arrival < 0, nodes, tails[arrival]), nodes]
        for _ in range(nodes.bit_length()):
            ancestor = ancestor[ancestor]
        if (node := ancestor.min()) < nodes:
            cycle = [arrival[node]]
            while tails[cycle[-1]] != node:
                cycle.append(arrival[tails[cycle[-1]]])
            return np.array(cycle)


def _decomposed(game: Game, weight: float, users: Ints) -> Profile:
    """Routes for all players, peeled off the number of users of each link."""
    waiting = np.bincount(game.cohorts.pair, game.cohorts.size).astype(np.int64)
    counts: Counter[Choice] = Counter()
    while waiting.any():
        routes = unpack(shortest_routes(game.network, (users == 0).astype(np.float64), 1))
        for pair in np.flatnonzero(waiting).tolist():
            (route,) = routes[pair]
            count = int(min(waiting[pair], users[list(route)].min()))
            counts[Choice(pair, weight, route)] += count
            users[list(route)] -= count
            waiting[pair] -= count
    return Profile(game, counts)
