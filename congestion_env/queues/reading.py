"""Players' routes, from Python's tuples or lists to a checked chain.

Any Python expression takes longer to flatten them than the day takes to drive, so a compiled loop
reads them through Python's stable C interface.
"""

import operator
from collections.abc import Mapping, Set
from typing import Any

import numpy as np
from numba import types

from congestion_env.arrays import Bools, Ints
from congestion_env.checks import InputError
from congestion_env.compiled.decorators import gil_kernel, inline
from congestion_env.compiled.maths import unsigned
from congestion_env.games.game import Game
from congestion_env.games.memory import per_game
from congestion_env.queues.trips import END, Chain

# Objects are passed by address. Given one of another type, these return -1.
_size = types.ExternalFunction("PyTuple_Size", types.intp(types.intp))
_item = types.ExternalFunction("PyTuple_GetItem", types.intp(types.intp, types.intp))
_list_size = types.ExternalFunction("PyList_Size", types.intp(types.intp))
_list_item = types.ExternalFunction("PyList_GetItem", types.intp(types.intp, types.intp))
_integer = types.ExternalFunction("PyLong_AsLongLong", types.int64(types.intp))
_forget_error = types.ExternalFunction("PyErr_Clear", types.void())
# Players of a pair share a few routes. This many are remembered by address, which saves reading
# them, and by content, which keeps the chain in the cache.
_REMEMBERED = 256
# A chain has room for this many steps a player at first, since counting them would take too long.
_STEPS = 8
_DONE, _FULL, _OTHER_KIND = -1, -2, -3


def read_routes(game: Game, routes: Any) -> tuple[Chain, Ints]:
    """A chain, and each player's start in it, if each has a route between its own pair."""
    if not np.iterable(routes) or isinstance(routes, Mapping | Set | str):
        raise InputError(f"routes must list a tuple of links for each player, not {routes!r:.60}")
    given = tuple(routes.tolist() if type(routes) is np.ndarray else routes)
    if len(given) != game.agents:
        raise InputError(f"there are {len(given)} routes for {game.agents} players")
    roads, ends = _layout(game)
    starts, room = np.empty(len(given), np.int64), _STEPS * len(given)
    while True:
        chain, known = np.empty(room, np.int32), np.zeros((_REMEMBERED, 4), np.int64)
        outcome = _read(id(given), *roads, *ends, known, chain, starts)
        if outcome == _DONE:
            return chain, starts
        if outcome == _FULL:
            room *= 4
        elif outcome == _OTHER_KIND:
            given = tuple(map(_listed, given))
        else:
            fault = _fault(game, outcome, tuple(given[outcome]))
            raise InputError(f"the route of player {outcome} {fault}")


@per_game
def _layout(game: Game) -> tuple[tuple[Ints, Ints, Bools], tuple[Ints, Ints, Ints]]:
    """The links' ends and the zones; and each cohort's ends and size."""
    network, pair = game.network, game.cohorts.pair
    ends = network.origins[pair], network.destinations[pair], game.cohorts.size
    return (network.tails, network.heads, network.closed), ends


def _listed(route: Any) -> Any:
    """A route of any other kind as a tuple or a list."""
    if type(route) is np.ndarray and route.ndim:
        return route.tolist()
    if not np.iterable(route):
        raise InputError(f"a route must be a tuple of links, not {route!r:.60}")
    return tuple(route)


def _fault(game: Game, player: int, route: tuple[Any, ...]) -> str:
    network, pair = game.network, game.agent_pairs[player]
    for link in route:
        if not hasattr(link, "__index__") or not 0 <= operator.index(link) < game.links:
            return f"has {link!r:.60}, which is not a link from 0 to {game.links - 1}"
    if network.closed[network.heads[list(route[:-1])]].any():
        return "passes through a closed zone"
    return f"does not join its pair, {network.pair_name(pair)}: {route!r:.60}"


@gil_kernel
def _read(
    routes: int,
    tails: Ints,
    heads: Ints,
    closed: Bools,
    origins: Ints,
    destinations: Ints,
    sizes: Ints,
    known: Ints,
    chain: Chain,
    starts: Ints,
) -> int:
    """Returns the first player whose route is wrong, or an outcome. Pairs' arrays are [cohort]."""
    first, used, lists = 0, 0, False
    for cohort in range(sizes.size):
        for player in range(first, first + sizes[cohort]):
            route = _item(routes, player)
            row = unsigned((route >> 4) % _REMEMBERED)
            if known[row, 0] != route or known[row, 1] != cohort:
                steps, lists = _length(route, lists)
                if steps < 0 or used + steps >= chain.size:
                    return _OTHER_KIND if steps < 0 else _FULL
                start, node, digest = used, origins[cohort], 0
                for step in range(steps):
                    link = _integer(_list_item(route, step) if lists else _item(route, step))
                    if not 0 <= link < tails.size:
                        _forget_error()
                        return player
                    if tails[unsigned(link)] != node or (step > 0 and closed[unsigned(node)]):
                        return player
                    chain[unsigned(used)], node, digest = (
                        link,
                        heads[unsigned(link)],
                        31 * digest + link,
                    )
                    used += 1
                if node != destinations[cohort]:
                    return player
                chain[used], alike = END, unsigned(digest % _REMEMBERED)
                if known[alike, 3] < start and _same(chain, known[alike, 3], start):
                    start, used = known[alike, 3], start
                else:
                    known[alike, 3], used = start, used + 1
                known[row, 0], known[row, 1], known[row, 2] = route, cohort, start
            starts[player] = known[row, 2]
        first += sizes[cohort]
    return _DONE


@inline
def _length(route: int, lists: bool) -> tuple[int, bool]:
    """That of a tuple or a list, or else -1; and whether it is a list, as ``lists`` guesses."""
    for _ in range(2):
        steps = _list_size(route) if lists else _size(route)
        if steps >= 0:
            break
        _forget_error()
        lists = not lists
    return steps, lists


@inline
def _same(chain: Chain, one: int, other: int) -> bool:
    while chain[unsigned(one)] == chain[unsigned(other)] != END:
        one, other = one + 1, other + 1
    return bool(chain[unsigned(one)] == chain[unsigned(other)])
