"""The game object."""

import copy
import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints, Locked, read_only, snapshot
from congestion_env.checks import InputError
from congestion_env.games import cohorts, drivers, elastic, journeys, listed_routes
from congestion_env.games.costs import Table
from congestion_env.games.day import checked_day, roads_of
from congestion_env.games.link_costs import LinkCosts
from congestion_env.games.network import Network
from congestion_env.games.route_list import RouteList, unpack

# What `Game.replace` can change, and so what every way of making a game accepts.
OPTIONS = ("demand", "players", "weights", "populations", "routes", "classes", "stay_home", "day")
_AGENTS = {"players", "weights", "populations"}
MAX_ROUTES_PER_PAIR = 10_000
MAX_IMPLICIT_ARCS = 100_000_000
_ORDINARY = drivers.Traits.of([])


class _Traffic:
    """Shared by games that differ only in how their demand is divided among agents."""


class Game(Locked):
    """A congestion game. Make one with `load_game`, `network_game` or `resource_game`.

    It is non-atomic unless it has ``players`` or ``weights``. It never changes, and its arrays
    are read-only: `replace` gives a variant.

    Attributes:
        network: The graph and its origin-destination pairs. Each class has pairs of its own.
        costs: The links' cost functions.
        links: The number of links, or resources.
        demand: Each pair's demand, in drivers.
        classes: The classes of driver by name; empty if all are alike.
        traits: Their numbers as arrays.
        journeys: Which pairs share an origin and a destination.
        home_costs: With ``stay_home``, what each pair's k-th driver to stay loses; else None.
        day: The `Day` of a game with time of day; else None.
        tolls: Each link's toll, in a variant that `tolled` made; else None.
        players: The number of players, or None in a non-atomic game.
        routes: Which routes agents choose from: "auto", "all", a number for each pair, or a list.
        recipe: For a built-in game, the settings that it was loaded with.
        notes: Facts that a user of the figures should know.
    """

    _repriced = False

    def __init__(
        self,
        network: Network,
        costs: LinkCosts,
        demand: Any,
        *,
        players: int | None = None,
        weights: Any = None,
        populations: Any = 1,
        routes: int | str | RouteList = "auto",
        classes: Any = None,
        stay_home: Any = None,
        day: Any = None,
        name: str = "game",
        notes: Iterable[str] = (),
    ) -> None:
        for part, given, kind in (("network", network, Network), ("costs", costs, LinkCosts)):
            checks.instance(part, given, kind, "that of a game, as from load_game or network_game")
        checks.instance("name", name, str, "text")
        checks.instance("notes", notes, Iterable, "a list of texts")
        if len(costs) <= network.links.max():
            raise InputError(f"the network has more links than the {len(costs)} costs given")
        self.name, self.network, self._notes = name, network, tuple(notes)
        self.links = len(costs)
        self.recipe: dict[str, Any] | None = None
        totals = checks.numbers("demand", demand, positive=True)
        if totals.size != network.origins.size:
            raise InputError(f"demand has {totals.size} entries for {self.pairs} pairs")
        self.classes = drivers.checked_classes(classes)
        self.stay_home = elastic.checked_stay_home(stay_home, self.pairs)
        self.traits = drivers.Traits.of(self.classes.values()) if self.classes else _ORDINARY
        self.network, self.journeys = journeys.divided(network, totals, self.classes, len(costs))
        self.demand = self.journeys.pair_demand
        self.home_costs = elastic.home_costs(self.stay_home, self.journeys)
        self.tolls: Floats | None = None
        if weights is not None and (self.classes or self.stay_home):
            raise InputError("with classes or stay_home, give players=N in place of weights")
        self.routes: int | str | RouteList
        if listed := listed_routes.list_in(routes):
            by_journey = np.size(listed.first_route) == totals.size + 1
            self.routes = listed_routes.checked(listed, network if by_journey else self.network)
        elif isinstance(routes, str):
            self.routes = checks.one_of("route set", routes, ("auto", "all", "implicit"))
        else:
            self.routes = checks.count("routes", routes, most=MAX_ROUTES_PER_PAIR)
        self.atomic = players is not None or weights is not None
        self.populations = copy.copy(populations)
        self.traffic = _Traffic()
        self._weights = None if weights is None else cohorts.checked_weights(weights, self.pairs)
        self.cohorts = self._divide(players)
        self.agents = int(self.cohorts.size.sum())
        self.players = self.agents if self.atomic else None
        if players is not None and players != self.agents:
            raise InputError(f"players is {players}, but {self.agents} weights were given")
        if self.implicit and (self.atomic or self.agents > self.pairs):
            raise InputError("routes='implicit' is for non-atomic games with one population a pair")
        if self.implicit and (self.classes or self.stay_home):
            raise InputError("routes='implicit' is for games without classes or stay_home")
        if self.implicit:
            arcs = np.unique(network.origins).size * network.tails.size
            checks.count("origins × links", arcs, least=0, most=MAX_IMPLICIT_ARCS)
        self.day = checked_day(day)
        if self.day:
            if self.implicit or self.classes or self.stay_home:
                raise InputError("day= cannot go with routes='implicit', classes or stay_home")
            roads_of(network, costs, self.day)
        self.costs = self._count_players(costs)
        self._check()

    @property
    def pairs(self) -> int:
        """The number of origin-destination pairs."""
        return int(self.network.origins.size)

    @property
    def lanes(self) -> int:
        """The number of links for each class, and of pairs if they can stay at home."""
        return self.traits.size.size * self.links + self.pairs * (self.home_costs is not None)

    @functools.cached_property
    def plain(self) -> bool:
        """Whether there is no day, and all drivers travel alike: selfishly, on any link."""
        ordinary = all(map(np.array_equal, self.traits, _ORDINARY, strict=True))
        return (
            ordinary
            and self.tolls is None
            and self.day is None
            and not (self.home_costs or self.network.banned.any())
        )

    @functools.cached_property
    def home_losses(self) -> LinkCosts | None:
        """With ``stay_home``, the mean of `home_costs` over each pair's first k drivers."""
        return None if self.home_costs is None else elastic.mean_losses(self.home_costs)

    @property
    def total_demand(self) -> float:
        """The demand of all pairs together."""
        return float(self.demand.sum())

    @property
    def agent_pairs(self) -> Ints:
        """Each agent's pair."""
        return np.repeat(self.cohorts.pair, self.cohorts.size)

    @property
    def agent_weights(self) -> Floats:
        """The demand that each agent controls."""
        return np.repeat(self.cohorts.weight, self.cohorts.size)

    @property
    def weighted(self) -> bool:
        """Whether this is an atomic game whose players differ in weight."""
        weight = self.cohorts.weight
        return self.atomic and weight.size > 1 and bool(np.ptp(weight) > 1e-12 * weight.max())

    @property
    def implicit(self) -> bool:
        """Whether agents learn over all routes without listing them."""
        return isinstance(self.routes, str) and self.routes == "implicit"

    @property
    def notes(self) -> tuple[str, ...]:
        low, high = self.cohorts.weight.min(), self.cohorts.weight.max()
        unequal = [f"Players' weights differ, from {low:g} to {high:g}."] if self.weighted else []
        listed = [listed_routes.NOTE] if isinstance(self.routes, RouteList) else []
        return (*self._notes, *unequal, *listed)

    @functools.cached_property
    def peak_loads(self) -> Floats:
        """A bound on each link's load: all the demand that could reach it."""
        network, demand = self.network, self.demand * self.traits.size[self.network.pair_class]
        if network.is_road_map:
            return read_only(np.full(self.links, demand.sum()))
        network, demand = self.journeys.network(network), self.journeys.totals(demand)
        # In the general form, each group's arcs start from nodes numbered from its origin on.
        group = np.searchsorted(network.origins, network.tails, side="right") - 1
        groups, links = np.unique([group, network.links], axis=1)
        return read_only(np.bincount(links, demand[groups], self.links).astype(np.float64))

    def replace(self, **changes: Any) -> "Game":
        """A copy with other options.

        Args:
            demand: The total, which keeps the pairs' proportions, or one figure for each pair.
            players: Share the demand among this many players; None makes the game non-atomic.
            weights: Each player's load, as a list for each pair. They set the demand, unless
                ``demand`` is given too, in which case they are scaled to it.
            populations: Split each pair of a non-atomic game among this many agents, or among
                agents with these shares.
            routes: "auto", "all", "implicit", or K for each pair's K shortest routes at free
                flow; or a `route_set`. Where the game lists K routes or more, K keeps the first.
            classes: A `Drivers` for each class, by name. None makes all drivers alike.
            stay_home: A cost: what the k-th driver of a pair to stay at home loses. A list gives
                one for each pair. None makes everyone travel.
            day: A `Day`, which makes a round one day of queues. None makes it static.
        """
        checked_untolled(self)
        if changes.keys() & {"classes", "routes"} == {"classes"} and self._routes_by_class:
            keys = self.replace(classes=changes["classes"], routes="auto")._pair_keys
            changes["routes"] = listed_routes.reclassed(self._routes_by_class, keys)
        options: dict[str, Any] = {
            "routes": self.routes,
            "classes": self.classes or None,
            "stay_home": self.stay_home,
            "day": self.day,
        }
        network, demand = self.journeys.network(self.network), self.journeys.demand
        if not changes.keys() & _AGENTS:
            options.update(
                players=self.players, weights=self._weights, populations=self.populations
            )
        if changes.get("weights") is None:
            options.update(demand=demand)
        if self.pairs > demand.size and np.size(changes.get("demand", 0)) == self.pairs:
            kinds = self.network.pair_class
            both = self.journeys.options_for(changes.pop("demand"), self.classes, kinds)
            changes = both | changes
        options.update(changes)
        if isinstance(self.routes, RouteList):
            options["routes"] = listed_routes.narrowed(self.routes, options["routes"])
        other = new_game(network, self.costs, demand, self.name, self._notes, options)
        if self.recipe is not None:
            kept = {
                key: value
                for key, value in self.recipe.items()
                if key in options or key not in OPTIONS
            }
            if self._weights is not None and changes.keys() & _AGENTS and "demand" in options:
                kept["demand"] = self.demand  # the weights that set it are gone
            other.recipe = kept | snapshot(changes)
        if (
            other.costs is self.costs
            and not changes.keys() - _AGENTS - {"demand"}
            and (other.demand == self.demand).all()
        ):
            other.traffic = self.traffic
        return other

    def under(self, costs: LinkCosts, factors: Floats, network: Network | None = None) -> "Game":
        """The same agents with other costs, and with a factor on the demand of all or each pair."""
        other, factors = self._variant(), np.broadcast_to(factors, self.pairs)
        other.network = network or self.network
        other.costs, other.demand = costs, self.demand * factors
        other.cohorts = self.cohorts._replace(
            weight=self.cohorts.weight * factors[self.cohorts.pair]
        )
        other.journeys = self.journeys._replace(demand=self.journeys.totals(other.demand))
        other._check()
        return other

    def tolled(self, tolls: Any) -> "Game":
        """The game that solvers see under tolls: a dict or list by link, "marginal", or None.

        Marginal tolls charge each driver the delay that it causes, as if all aims were social.
        """
        if tolls is None:
            return self
        if isinstance(tolls, str):
            checks.one_of("tolls", tolls, ["marginal"])
            if self.day:
                raise InputError(
                    "marginal tolls are for games without a day, since the delay that a driver "
                    "causes depends on who comes later; give Day(tolls=...)"
                )
            return self.with_traits(self.traits.all_social())
        other = self.with_traits(self.traits)
        other.tolls = checks.row("tolls", tolls, self.links, 0.0).copy()
        return other

    def with_traits(self, traits: drivers.Traits) -> "Game":
        """The same drivers, who price links in another way."""
        other = self._variant()
        other.traits, other._repriced = traits, True
        return other

    def _variant(self) -> "Game":
        other = copy.copy(self)
        for remembered in ("peak_loads", "plain"):
            vars(other).pop(remembered, None)
        other.traffic = _Traffic()
        return other

    def _divide(self, players: int | None) -> cohorts.Cohorts:
        if not self.atomic:
            return cohorts.split_populations(self.demand, self.populations)
        if not np.array_equal(self.populations, 1):
            raise InputError("populations is for non-atomic games; this one has players")
        if self._weights is None:
            return cohorts.apportioned_players(self.demand, players)
        return cohorts.weighted_players(self.demand, self._weights)

    def _count_players(self, costs: LinkCosts) -> LinkCosts:
        """Make each cost table count this game's players."""
        tables = dict(costs.of_kind(Table))
        if not tables:
            return costs
        if self.weighted or (self.atomic and (self.traits.size != 1).any()):
            raise InputError("a cost table counts players, so their weights must be equal")
        unit = float(self.cohorts.weight[0]) if self.atomic else 1.0
        self.costs = costs
        for link, table in tables.items():
            if (users := self.peak_loads[link] / unit) > table.values.size + 1e-6:
                raise InputError(
                    f"the cost table of link {link} has {table.values.size} entries, "
                    f"but {users:g} players can use it"
                )
        return LinkCosts(f.per_player(unit) if isinstance(f, Table) else f for f in costs.functions)

    @property
    def _pair_keys(self) -> list[listed_routes.PairKey]:
        names = list(self.classes) or [""]
        both = zip(self.network.pair_class.tolist(), self.journeys.of_pair.tolist(), strict=True)
        return [(names[kind], journey) for kind, journey in both]

    @property
    def _routes_by_class(self) -> dict[listed_routes.PairKey, Any]:
        """Each pair's routes, if they are listed for each class apart."""
        listed = unpack(self.routes) if isinstance(self.routes, RouteList) else []
        apart = len(listed) > self.journeys.demand.size
        return dict(zip(self._pair_keys, listed, strict=True)) if apart else {}

    def _check(self) -> None:
        if fault := self.costs.fault(self.peak_loads):
            raise InputError(f"the cost of {fault}")
        if self.home_costs:
            if fault := self.home_costs.fault(self.demand):
                raise InputError(f"stay_home: its cost for {fault.replace('link', 'pair', 1)}")
            self.home_costs(self.demand)
        with np.errstate(over="ignore"):
            if not np.isfinite(self.costs.social_cost(self.peak_loads)):
                self.costs.refuse(self.peak_loads)
        network = self.network
        if (stranded := network.stranded_pairs).size:
            first = stranded[0]
            others = f" (nor for {stranded.size - 1} other pairs)" if stranded.size > 1 else ""
            raise InputError(
                f"there is no route for the pair {network.pair_name(first)}, "
                f"whose demand is {self.demand[first]:g}{others}"
            )

    def __repr__(self) -> str:
        kind = f"players={self.players}" if self.atomic else "non-atomic"
        kind += f", classes={'+'.join(self.classes)}" if self.classes else ""
        kind += f", slots={self.day.slots}" if self.day else ""
        kind += ", elastic" if self.home_costs else ""
        return (
            f"Game({self.name}, links={self.links}, pairs={self.pairs}, "
            f"demand={self.total_demand:g}, {kind})"
        )


def new_game(
    network: Network,
    costs: LinkCosts,
    demand: Floats,
    name: str,
    notes: Iterable[str],
    options: dict[str, Any],
) -> Game:
    """The game with ``demand``, as changed by the ``options`` of `Game.replace`."""
    for key in options:
        checks.one_of("game option", key, OPTIONS)
    options = dict(options)
    if options.get("weights") is not None:
        options["weights"] = cohorts.checked_weights(options["weights"], demand.size)
        demand = np.array([each.sum() for each in options["weights"]])
    wanted = options.pop("demand", demand)
    if not np.iterable(wanted):
        wanted = demand / demand.sum() * checks.number("demand", wanted, positive=True)
    return Game(network, costs, wanted, name=name, notes=notes, **options)


def checked_untolled(game: Any) -> Game:
    """``game``, unless it is a variant for the solvers, whose prices play and `replace` ignore."""
    if checked_game(game)._repriced:
        raise InputError(
            "a game from tolled() is only for the solvers: use the game itself, and give a run "
            "scenario=Scenario(tolls=...)"
        )
    return checked_game(game)


def checked_game(game: Any) -> Game:
    """``game``, if it is one."""
    if not isinstance(game, Game):
        raise InputError(f"expected a game, such as load_game('braess'), not {game!r}")
    return game
