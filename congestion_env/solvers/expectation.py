"""Expected costs when atomic players draw their routes independently."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Bools, Floats, Ints, inner, offsets
from congestion_env.checks import InputError
from congestion_env.compiled.decorators import inline, kernel
from congestion_env.compiled.random import SAMPLE, uniform
from congestion_env.games.cost_table import CostTable, cost_and_slope
from congestion_env.games.game import Game, checked_game
from congestion_env.solvers.atomic.profile import checked_plain
from congestion_env.solvers.routes.route_set import RouteSet, route_set
from congestion_env.solvers.routes.shares import agent_shares

# How a link's expected cost is found.
AFFINE, QUARTIC, COUNTED, SAMPLED = range(4)
# A link that is counted takes time in the square of its possible users.
MAX_CURVED_USERS = 20_000
MAX_STEPS = 100_000_000


class Uses(NamedTuple):
    """Who might use each link. A use is a player with a link, and uses are grouped by link.

    A step is a link of one of a player's routes.
    """

    first_use: Ints  # [link + 1]
    methods: Ints  # [link]
    player: Ints  # [use]: where its player's weight is
    use: Ints  # [step]
    entry: Ints  # [step]: where its route's share and cost are
    values: Floats  # [use]: the chance of the use, and then its expected cost
    work: Floats  # [2, users + 1]


def check_size(game: Game, routes: RouteSet, exact: bool = True) -> None:
    """Refuse a game that is too large for `list_uses`, before any array over its players exists."""
    players = np.bincount(game.cohorts.pair, game.cohorts.size).astype(np.int64)
    _checked_users(routes, players, _curved(game.costs.table, 1), exact)


def _curved(table: CostTable, copies: int) -> Bools:
    return np.diff(table.first_term[::copies]) > 0


def _checked_users(routes: RouteSet, players: Ints, curved: Bools, exact: bool) -> Ints:
    """How many can use each link, given each pair's ``players``, if that is within the limits."""
    first_route, first_link, links = routes.flat
    lengths = np.diff(first_link[first_route])
    checks.count("players × the links of their routes", int(players @ lengths), most=MAX_STEPS)
    pair = np.arange(players.size).repeat(lengths)
    pair, link = np.divmod(np.unique(pair * curved.size + links), curved.size)
    users = np.bincount(link, players[pair], curved.size).astype(np.int64)
    most = int(users[curved & exact].max(initial=0))
    checks.count(
        "the players who can use a link that is no quartic", most, least=0, most=MAX_CURVED_USERS
    )
    return users


def list_uses(
    table: CostTable,
    copies: int,
    routes: RouteSet,
    pairs: Ints,
    places: tuple[Ints, ...],
    weighted: bool,
    exact: bool = True,
) -> Uses:
    """The uses by players of these ``pairs``, under a ``table`` of [link, copy].

    Args:
        places: Where each player's weight is, where its route 0 is, and its routes' stride.
        exact: If False, links that have no exact method are sampled.
    """
    (players, entries, strides), agents = places, pairs.size
    curved = _curved(table, copies)
    quartic = table.quartic[2:].reshape(-1, curved.size, copies).any(axis=(0, 2))
    methods = np.where(curved, COUNTED, np.where(quartic, QUARTIC, AFFINE))
    if exact and weighted and curved.any():
        raise InputError(
            "expected costs need players of equal weight, or polynomial costs of degree 4 at most"
        )
    users = _checked_users(routes, np.bincount(pairs, minlength=len(routes)), curved, exact)
    first_route, first_link, links = routes.flat
    begins, lengths = first_link[first_route[:-1]], np.diff(first_link[first_route])
    sizes = lengths[pairs]
    owner = np.repeat(np.arange(agents), sizes)
    step = np.arange(owner.size) + (begins[pairs] - offsets(sizes)[:-1])[owner]
    rank = (np.arange(routes.pair.size) - first_route[routes.pair]).repeat(np.diff(first_link))
    uses, use = np.unique(links[step].astype(np.int64) * agents + owner, return_inverse=True)
    if not exact:
        methods[curved & (weighted | (users > MAX_CURVED_USERS))] = SAMPLED
    most = int(users[methods == COUNTED].max(initial=0))
    entry = entries[owner] + rank[step] * strides[owner]
    spare = np.empty(uses.size), np.empty((2, most + 1))
    return Uses(offsets(users), methods, players[uses % agents], use, entry, *spare)


@kernel
def expect(
    uses: Uses,
    table: CostTable,
    copies: int,
    copy: int,
    weights: Floats,
    shares: Floats,
    costs: Floats,
    key: np.uint64,
) -> None:
    """Each route's expected cost to a player who takes it, over the others' ``shares``.

    The ``table`` is of [link, copy]. A `SAMPLED` link gets one draw of its users, by ``key``.
    """
    values = uses.values
    for use in range(values.size):
        values[use] = 0.0
    for step in range(uses.use.size):
        values[uses.use[step]] += shares[uses.entry[step]]
        costs[uses.entry[step]] = 0.0
    for link in range(uses.methods.size):
        first, stop, own = uses.first_use[link], uses.first_use[link + 1], link * copies + copy
        if uses.methods[link] == AFFINE:
            mean = 0.0
            for use in range(first, stop):
                mean += weights[uses.player[use]] * values[use]
            level, slope = cost_and_slope(table, own, mean)
            for use in range(first, stop):
                values[use] = level + slope * weights[uses.player[use]] * (1 - values[use])
        elif uses.methods[link] == QUARTIC:
            _over_cumulants(
                table.quartic[:, own], weights, uses.player[first:stop], values[first:stop]
            )
        elif uses.methods[link] == SAMPLED:
            load = 0.0
            for use in range(first, stop):
                values[use] = uniform(key, use, SAMPLE) < values[use]
                load += weights[uses.player[use]] * values[use]
            for use in range(first, stop):
                joined = load + weights[uses.player[use]] * (1 - values[use])
                values[use] = cost_and_slope(table, own, joined)[0]
        elif stop > first:
            _over_counts(table, own, weights[uses.player[first]], values[first:stop], uses.work)
    for step in range(uses.use.size):
        costs[uses.entry[step]] += values[uses.use[step]]


@inline
def _cumulants(weight: float, chance: float) -> tuple[float, float, float, float]:
    """The first four of a user's load."""
    variance = weight**2 * chance * (1 - chance)
    return (
        weight * chance,
        variance,
        variance * weight * (1 - 2 * chance),
        variance * (weight**2 - 6 * variance),
    )


@inline
def _over_cumulants(c: Floats, weights: Floats, players: Ints, values: Floats) -> None:
    """Turn each user's chance into its expected cost under the quartic ``c``.

    That needs four cumulants of the others' load, and those of independent users add up.
    """
    # In units of one user's weight, sure users of equal weight add up without rounding.
    k1 = k2 = k3 = k4 = 0.0
    unit = weights[players[0]] if values.size else 1.0
    for user in range(values.size):
        own = _cumulants(weights[players[user]] / unit, values[user])
        k1, k2, k3, k4 = k1 + own[0], k2 + own[1], k3 + own[2], k4 + own[3]
    for user in range(values.size):
        size = weights[players[user]] / unit
        own = _cumulants(size, values[user])
        x, m2, m3 = (k1 - own[0] + size) * unit, (k2 - own[1]) * unit**2, (k3 - own[2]) * unit**3
        values[user] = (
            c[0]
            + x * (c[1] + x * (c[2] + x * (c[3] + x * c[4])))
            + m2 * (c[2] + x * (3 * c[3] + x * 6 * c[4]))
            + m3 * (c[3] + x * 4 * c[4])
            + ((k4 - own[3]) * unit**4 + 3 * m2**2) * c[4]
        )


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
    """The exact cost of independent mixed ``strategies``, for equal weights or quartic costs.

    ``strategies`` is one row of shares for all players, or a row for each pair or player.

    Examples:
        >>> from congestion_env import load_game
        >>> mixed_profile(load_game("parallel_links", slopes=[1, 1], weights=[1, 1]), [0.5, 0.5])
        MixedProfile(social_cost=3.0, exploitability=0.0)
    """
    if not checked_game(game).atomic:
        raise InputError("a mixed profile needs an atomic game: give the game players")
    checked_plain(game)
    check_size(game, routes := route_set(game))
    shares = agent_shares("strategies", strategies, game, routes)
    players, most = np.arange(game.agents), shares.shape[1]
    places = players, players * most, np.ones_like(players)
    uses = list_uses(game.costs.table, 1, routes, game.agent_pairs, places, game.weighted)
    costs = np.full(shares.shape, np.inf)
    expect(
        uses,
        game.costs.table,
        1,
        0,
        game.agent_weights,
        shares.ravel(),
        costs.ravel(),
        np.uint64(0),
    )
    paid = (shares * np.where(shares > 0, costs, 0)).sum(axis=1)
    gain = max(0.0, float((paid - costs.min(axis=1)).max()))
    return MixedProfile(float(inner(paid, game.agent_weights)), gain, paid, costs)
