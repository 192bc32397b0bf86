"""Exact expected costs when atomic players draw their routes independently."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints, offsets
from congestion_env.checks import InputError
from congestion_env.compiled.decorators import inline, kernel
from congestion_env.games.cost_table import CostTable, cost_and_slope
from congestion_env.games.game import Game, checked_game
from congestion_env.solvers.routes.route_set import RouteSet, route_set
from congestion_env.solvers.routes.shares import agent_shares

# A link whose cost is not affine takes time in the square of its possible users.
MAX_CURVED_USERS = 20_000
MAX_STEPS = 100_000_000


class Uses(NamedTuple):
    """Who might use each link. A use is a player with a link, and uses are grouped by link.

    A step is a link of one of a player's routes.
    """

    first_use: Ints  # [link + 1]
    affine: Ints  # [link]: 1 if its cost is
    player: Ints  # [use]: where its player's weight is
    use: Ints  # [step]
    entry: Ints  # [step]: where its route's share and cost are
    values: Floats  # [use]: the chance of the use, and then its expected cost
    work: Floats  # [2, users + 1]


def list_uses(game: Game, routes: RouteSet, players: Ints, entries: Ints, strides: Ints) -> Uses:
    """The uses when a player's weight is at ``players``, and route r at ``entries + r·strides``."""
    table = game.costs.table
    affine = ~table.quartic[2:].any(axis=0) & (np.diff(table.first_term) == 0)
    if game.weighted and not affine.all():
        raise InputError("expected costs need affine costs or players of equal weight")
    first_route, first_link, links = routes.flat
    begins, lengths = first_link[first_route[:-1]], np.diff(first_link[first_route])
    sizes = lengths[game.agent_pairs]
    checks.count("players × the links of their routes", int(sizes.sum()), most=MAX_STEPS)
    owner = np.repeat(np.arange(game.agents), sizes)
    step = np.arange(owner.size) + (begins[game.agent_pairs] - offsets(sizes)[:-1])[owner]
    rank = (np.arange(routes.pair.size) - first_route[routes.pair]).repeat(np.diff(first_link))
    uses, use = np.unique(links[step].astype(np.int64) * game.agents + owner, return_inverse=True)
    users = np.bincount(uses // game.agents, minlength=game.links)
    most = int(users[~affine].max(initial=0))
    checks.count(
        "the players who can use a link that is not affine", most, least=0, most=MAX_CURVED_USERS
    )
    entry = entries[owner] + rank[step] * strides[owner]
    spare = np.empty(uses.size), np.empty((2, most + 1))
    return Uses(
        offsets(users), affine.astype(np.int64), players[uses % game.agents], use, entry, *spare
    )


@kernel
def expect(
    uses: Uses,
    table: CostTable,
    copies: int,
    copy: int,
    weights: Floats,
    shares: Floats,
    costs: Floats,
) -> None:
    """Each route's expected cost to a player who takes it, over the others' ``shares``.

    The ``table`` is of [link, copy].
    """
    values = uses.values
    for use in range(values.size):
        values[use] = 0.0
    for step in range(uses.use.size):
        values[uses.use[step]] += shares[uses.entry[step]]
        costs[uses.entry[step]] = 0.0
    for link in range(uses.affine.size):
        first, stop, own = uses.first_use[link], uses.first_use[link + 1], link * copies + copy
        if uses.affine[link]:
            mean = 0.0
            for use in range(first, stop):
                mean += weights[uses.player[use]] * values[use]
            level, slope = cost_and_slope(table, own, mean)
            for use in range(first, stop):
                values[use] = level + slope * weights[uses.player[use]] * (1 - values[use])
        elif stop > first:
            _over_counts(table, own, weights[uses.player[first]], values[first:stop], uses.work)
    for step in range(uses.use.size):
        costs[uses.entry[step]] += values[uses.use[step]]


@inline
def _over_counts(table: CostTable, link: int, weight: float, values: Floats, work: Floats) -> None:
    """Turn each user's chance into E c(weight · (1 + the number of other users)).

    The law of all users' number is built once. Each user is divided out of it, starting from
    the end at which that recurrence is stable.
    """
    users, law, cost = values.size, work[0], work[1]
    law[0] = 1.0
    for user in range(users):
        chance = min(1.0, values[user])
        law[user + 1], cost[user] = 0.0, cost_and_slope(table, link, weight * (user + 1))[0]
        for count in range(user + 1, 0, -1):
            law[count] = law[count] * (1 - chance) + law[count - 1] * chance
        law[0] *= 1 - chance
    for user in range(users):
        chance = min(1.0, values[user])
        upward = chance <= 0.5
        scale, carried = 1 / max(chance, 1 - chance), min(chance, 1 - chance)
        others = mean = 0.0
        for place in range(users):
            count = place if upward else users - 1 - place
            others = (law[count if upward else count + 1] - carried * others) * scale
            mean += others * cost[count]
        values[user] = mean


@dataclass(frozen=True, eq=False)
class MixedProfile:
    """The result of `mixed_profile`.

    Attributes:
        social_cost: The expected social cost.
        exploitability: The most that any player could save, per unit of its weight, by moving
            to another of its routes. It is 0 at a mixed equilibrium.
        costs: Each player's expected cost.
        route_costs: Its expected cost on each route, [player, route]; infinite where masked.
    """

    social_cost: float
    exploitability: float
    costs: Floats = field(repr=False)
    route_costs: Floats = field(repr=False)


def mixed_profile(game: Game, strategies: Any) -> MixedProfile:
    """The exact cost of independent mixed ``strategies``, for affine costs or equal weights.

    ``strategies`` is one row of shares for all players, or a row for each pair or player.

    Examples:
        >>> from congestion_env import load_game
        >>> mixed_profile(load_game("parallel_links", slopes=[1, 1], weights=[1, 1]), [0.5, 0.5])
        MixedProfile(social_cost=3.0, exploitability=0.0)
    """
    if not checked_game(game).atomic:
        raise InputError("a mixed profile needs an atomic game: give the game players")
    routes = route_set(game)
    shares = agent_shares("strategies", strategies, game, routes)
    players, most = np.arange(game.agents), shares.shape[1]
    uses = list_uses(game, routes, players, players * most, np.ones_like(players))
    costs = np.full(shares.shape, np.inf)
    expect(uses, game.costs.table, 1, 0, game.agent_weights, shares.ravel(), costs.ravel())
    paid = (shares * np.where(shares > 0, costs, 0)).sum(axis=1)
    gain = max(0.0, float((paid - costs.min(axis=1)).max()))
    return MixedProfile(float(paid @ game.agent_weights), gain, paid, costs)
