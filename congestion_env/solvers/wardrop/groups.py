"""A game as the kernels take it, with as few classes as its prices allow."""

from functools import cached_property

import numpy as np

from congestion_env.arrays import Floats, Ints, locked, offsets
from congestion_env.games.cost_table import CostTable
from congestion_env.games.drivers import Traits
from congestion_env.games.game import Game
from congestion_env.games.route_list import RouteList, joined, route_pairs
from congestion_env.solvers.wardrop.pool import Pool
from congestion_env.solvers.wardrop.pricing import BANNED, Mixture


class Groups:
    """Classes that face the same prices on the same journeys are one group, and share its routes.

    Identical fleets are one too: they route alike, and each minds its own part of the group.
    The kernels' classes are these groups, and their pairs those of each group's first class.

    Attributes:
        costs: The links' costs, or their marginal costs if that is everyone's price.
        leaders: Each group's first class.
        pairs: The game's pairs that the kernels see.
        kinds: The group of each of those.
        shares: The load of each, for a unit of the game's total demand.
        plain: Whether the kernels need no `mixture`.
    """

    def __init__(self, game: Game) -> None:
        self.game, self.costs, traits = game, game.costs, game.traits
        self._edges = game.network.pair_class.searchsorted(np.arange(traits.size.size + 1))
        self._present = [kind for kind, count in enumerate(np.diff(self._edges)) if count]
        if pays_marginal_cost(game):
            none = np.zeros(traits.size.size)
            self.costs, traits = game.costs.marginal, Traits(traits.size, traits[1], none, none)
        self._extra = np.zeros((traits.size.size, game.links))
        if game.tolls is not None:
            self._extra += np.outer(traits.toll_weight, game.tolls)
        if game.classes:
            self._extra[game.network.banned] = np.inf
        # For each class: its group, and its part of that group's load.
        self.leaders: list[int] = []
        self._group = {kind: self._join(kind, traits) for kind in self._present}
        loads = {kind: traits.size[kind] * self._demand(kind).sum() for kind in self._present}
        totals = np.bincount(list(self._group.values()), list(loads.values()))
        self._part = {kind: loads[kind] / totals[group] for kind, group in self._group.items()}
        own = [np.arange(*self._edges[kind : kind + 2]) for kind in self.leaders]
        self.pairs = np.concatenate(own)
        self.kinds = np.repeat(np.arange(len(own)), [each.size for each in own])
        scales = np.array([traits.size[kind] / self._part[kind] for kind in self.leaders])
        self.shares = game.demand[self.pairs] / game.total_demand * scales[self.kinds]
        self._traits = traits
        self.plain = len(own) == 1 and traits.selfish and game.home_costs is None
        self.lanes = len(own) * game.links + self.pairs.size * (game.home_costs is not None)

    @cached_property
    def table(self) -> CostTable:
        """That of `costs`. In a plain game it includes tolls and bans."""
        table, extra = self.costs.table, self._extra[self.leaders[0]]
        if not (self.plain and extra.any()):
            return table
        quartic = table.quartic.copy()
        quartic[0] += np.minimum(extra, BANNED)
        return locked(table._replace(quartic=quartic))

    @cached_property
    def mixture(self) -> Mixture:
        """How the groups share the links."""
        traits = Traits(*(each[self.leaders] for each in self._traits))
        traits.minds_own[:] *= [self._part[kind] for kind in self.leaders]
        extra = self._extra[self.leaders] / traits.size[:, None]
        if self.plain:
            traits, extra = Traits.of([]), np.zeros_like(extra)
        links, homes = self.game.links, np.arange(self.lanes - extra.size)
        kind, link = np.divmod(np.arange(extra.size), links)
        return Mixture(
            traits,
            not traits.selfish,
            (self.costs if traits.selfish else self.costs.marginal).table,
            (self.game.home_costs or self.costs).table,
            np.minimum(extra.ravel(), BANNED),
            np.concatenate([kind, self.kinds[homes]]).astype(np.uint32),
            np.concatenate([link, links + homes]).astype(np.uint32),
            np.empty(links),
        )

    def volumes(self, loads: Floats) -> Floats:
        """The drivers on each of the game's lanes, from the kernels' loads; both [point, lane]."""
        game, links = self.game, self.game.links
        if game.lanes == links and game.traits.size[0] == 1:
            return loads
        volumes = np.zeros((len(loads), game.lanes))
        for kind, group in self._group.items():
            own = loads[:, group * links : (group + 1) * links]
            volumes[:, kind * links : (kind + 1) * links] = own * self._drivers(kind)
        if game.home_costs:
            sizes = game.traits.size[game.network.pair_class]
            volumes[:, -game.pairs :] = loads[:, -game.pairs :] / sizes
        return volumes

    def routes(self, pool: Pool) -> tuple[RouteList, Floats]:
        """The routes that each of the game's pairs travels by, and the drivers on each."""
        links, found = self.game.links, pool.found
        wanted = found["flow"] > 0
        if self.game.home_costs:
            wanted &= pool.lanes[found["start"]] < len(self.leaders) * links
        lists, flows = [], []
        for group in range(len(self.leaders)):
            first, stop = self.kinds.searchsorted([group, group + 1])
            routes, own = pool.listed(wanted, first, stop)
            np.subtract(routes.links, group * links, out=routes.links)
            lists.append(routes)
            flows.append(own)
        each = self._group.items()
        drivers = np.concatenate([flows[group] * self._drivers(kind) for kind, group in each])
        lists = [lists[group] for _, group in each]
        return joined(lists) if len(lists) > 1 else lists[0], drivers

    def on_lanes(self, routes: RouteList) -> RouteList:
        """Routes for the kernels' pairs, over their lanes, after each pair's home if it has one."""
        first_route, lengths = routes.first_route, np.diff(routes.first_link)
        lanes = routes.links + self.kinds[route_pairs(routes)].repeat(lengths) * self.game.links
        if self.game.home_costs:
            homes = np.arange(self.lanes - self.pairs.size, self.lanes)
            lanes = np.insert(lanes, routes.first_link[first_route[:-1]], homes)
            lengths = np.insert(lengths, first_route[:-1], 1)
            first_route = first_route + np.arange(first_route.size)
        return RouteList(first_route, offsets(lengths), lanes.astype(np.uint32))

    def _drivers(self, kind: int) -> float:
        """A class's drivers in a unit of its group's load."""
        return float(self._part[kind] / self.game.traits.size[kind])

    def _demand(self, kind: int) -> Floats:
        return self.game.demand[self._edges[kind] : self._edges[kind + 1]]

    def _journeys(self, kind: int) -> Ints:
        return self.game.journeys.of_pair[self._edges[kind] : self._edges[kind + 1]]

    def _join(self, kind: int, traits: Traits) -> int:
        """The group that a class belongs with, which may be a new one."""
        by_size = traits.minds_own[kind] or traits.minds_all.any()
        for group, leader in enumerate(self.leaders if self.game.home_costs is None else ()):
            if (
                traits.minds_own[kind] == traits.minds_own[leader]
                and traits.minds_all[kind] == traits.minds_all[leader]
                and (traits.size[kind] == traits.size[leader] or not by_size)
                and np.array_equal(self._extra[kind], self._extra[leader])
                and np.array_equal(self._journeys(kind), self._journeys(leader))
                and np.ptp(ratios := self._demand(kind) / self._demand(leader)) < 1e-14 * ratios[0]
                and (not traits.minds_own[kind] or abs(ratios[0] - 1) < 1e-14)
            ):
                return group
        self.leaders.append(kind)
        return len(self.leaders) - 1


def travelling(game: Game) -> Traits:
    """The traits of the classes that have any drivers."""
    if len(game.classes) < 2:
        return game.traits
    present = np.bincount(game.network.pair_class, minlength=len(game.classes)) > 0
    return Traits(*(each[present] for each in game.traits))


def pays_marginal_cost(game: Game) -> bool:
    """Whether all drivers are of one size and mind the delay of all."""
    size, _, minds_own, minds_all = (each.tolist() for each in travelling(game))
    return minds_own == [1] or (all(minds_all) and min(size) == max(size))
