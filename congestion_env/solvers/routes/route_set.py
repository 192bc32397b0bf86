"""A game's route set."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Bools, Floats, Ints, offsets, read_only
from congestion_env.checks import InputError
from congestion_env.games.enumeration import all_routes
from congestion_env.games.game import Game
from congestion_env.games.memory import per_traffic
from congestion_env.games.route_list import RouteList, grouped_by_pair, pack, route_pairs
from congestion_env.solvers.routes.shortest import shortest_routes
from congestion_env.solvers.routes.tree import gather_loads, prefix_tree, route_ends, spread_costs
from congestion_env.solvers.wardrop.solver import known_flows

# How many shortest routes "auto" starts from.
AUTO_SHORTEST = 3
MAX_ALL_ROUTES = 100_000
MAX_ROUTES = 5_000_000


class RouteSet:
    """The routes of each pair. ``routes[pair]`` lists them, each a tuple of link numbers.

    Arrays over routes run through the first pair's routes, then the second's, and so on.

    Attributes:
        counts: The number of routes of each pair.
        pair: Each route's pair.
        opens: The round from which each route can be taken. A pair's routes are in that order.
        nodes: The size of the routes' prefix tree.
    """

    def __init__(self, flat: RouteList, links: int, opens: Ints | None = None) -> None:
        self.flat, self._links = flat, links
        self.counts = read_only(np.diff(flat.first_route))
        self.pair = read_only(route_pairs(flat))
        self.opens = read_only(np.zeros_like(self.pair) if opens is None else opens)
        self.tree, self.leaf = prefix_tree(flat, links, np.argsort(self.opens, kind="stable"))
        self.nodes = links + self.tree.parent.size

    def __len__(self) -> int:
        return int(self.counts.size)

    def __getitem__(self, pair: int) -> list[tuple[int, ...]]:
        pair = range(len(self))[pair]
        first_route, first_link, links = self.flat
        routes = range(first_route[pair], first_route[pair + 1])
        return [tuple(links[first_link[r] : first_link[r + 1]].tolist()) for r in routes]

    def open_in(self, round: int) -> Bools:
        """Which routes can be taken in a round."""
        return self.opens <= round

    def opening(self, rounds: Ints) -> "RouteSet":
        """The same routes, opening in other ``rounds``."""
        other = copy.copy(self)
        other.opens = read_only(rounds)
        return other

    def by_pair(self, values: Any) -> Any:
        """An array of [route, ...] as [pair, route, ...], padded with zeros."""
        table = np.zeros((len(self), self.counts.max(), *values.shape[1:]), values.dtype)
        table[self.pair, np.arange(self.pair.size) - self.flat.first_route[self.pair]] = values
        return table

    def link_loads(self, route_flows: Floats) -> Floats:
        """The load that flows on the routes put on each link."""
        given = checks.floats("route_flows", route_flows, self.leaf.shape)
        flows = np.bincount(self.leaf, given, self.nodes).astype(np.float64, copy=False)
        gather_loads(self.tree, flows, None)
        return flows[: self._links].copy()

    def uniform_loads(self, demand: Floats) -> Floats:
        """The loads when each pair's ``demand`` is split evenly over its routes."""
        return self.link_loads((demand / self.counts)[self.pair])

    def route_costs(self, link_costs: Floats) -> Floats:
        """The sum of ``link_costs`` along each route."""
        reaching = np.empty(self.nodes)
        reaching[: self._links] = checks.floats("link_costs", link_costs, (self._links,))
        spread_costs(self.tree, reaching, None)
        return reaching[self.leaf]

    def peak_loads(self, demand: Floats) -> Floats:
        """The most that each link can carry: the demand of all pairs with a route over it."""
        pairs = np.repeat(self.pair, np.diff(self.flat.first_link))
        pair, link = np.divmod(np.unique(pairs * self._links + self.flat.links), self._links)
        return np.bincount(link, demand[pair], self._links).astype(np.float64)


@per_traffic
def route_set(game: Game) -> RouteSet:
    """The routes that the game's agents choose from. They are built once, when first needed."""
    return routes_opening(game, [(0, game)])


def routes_opening(game: Game, milestones: Iterable[tuple[int, Game]]) -> RouteSet:
    """The game's routes. If they are "auto", some variants add theirs, each from a round on."""
    lists, rounds = [_listed(game)], [0]
    for round, variant in milestones if game.routes == "auto" else ():
        for flow in filter(None, known_flows(variant)):
            lists.append(flow.routes)
            rounds.append(round)
    return _merged(lists, rounds, game.links) if len(lists) > 1 else RouteSet(lists[0], game.links)


def follows_traffic(game: Game) -> bool:
    """Whether the game's routes could be others at another demand."""
    if game.routes != "auto":
        return game.implicit
    more = shortest_routes(game.network, game.costs(np.zeros(game.links)), AUTO_SHORTEST + 1)
    return bool(np.diff(more.first_route).max() > AUTO_SHORTEST)


def _merged(lists: Sequence[RouteList], rounds: Sequence[int], size: int) -> RouteSet:
    """Each pair's routes from all the lists, without repeats. Each opens with its first list."""
    pair = np.concatenate([route_pairs(each) for each in lists])
    opens = np.repeat(rounds, [each.first_route[-1] for each in lists])
    first_link = offsets(np.concatenate([np.diff(each.first_link) for each in lists]))
    links = np.concatenate([each.links for each in lists])
    leaf = route_ends(first_link, links)
    kept = np.sort(np.unique(pair << 32 | leaf, return_index=True)[1])
    flat = grouped_by_pair(pair[kept], first_link[kept], first_link[kept + 1], links)
    return RouteSet(flat, size, opens[kept][np.argsort(pair[kept], kind="stable")])


def _listed(game: Game) -> RouteList:
    if isinstance(game.routes, RouteList):
        return game.routes
    if game.implicit:
        raise InputError(
            "routes='implicit' lists no routes, so it is only for simulate, sweep and "
            "stability_limit"
        )
    if game.routes == "all":
        every = all_routes(game.network, MAX_ALL_ROUTES)
        if every is None:
            raise InputError(
                f"routes='all' is for small graphs, with a limit of {MAX_ALL_ROUTES:,} routes; "
                "use routes='auto' or a number"
            )
        return pack(every)
    each = AUTO_SHORTEST if game.routes == "auto" else int(game.routes)
    if each * game.pairs > MAX_ROUTES:
        raise InputError(
            f"{each} routes for {game.pairs:,} pairs is over the limit of {MAX_ROUTES:,}"
        )
    return shortest_routes(game.network, game.costs(np.zeros(game.links)), each)
