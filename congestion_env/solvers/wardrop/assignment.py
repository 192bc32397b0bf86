"""A non-atomic flow, and its figures."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from congestion_env.arrays import Floats, Locked, inner
from congestion_env.games import lanes
from congestion_env.games.drivers import Traits, minded
from congestion_env.games.game import Game
from congestion_env.games.link_costs import LinkCosts
from congestion_env.games.route_list import RouteList, route_pairs
from congestion_env.solvers.wardrop.potential import potential


@dataclass(frozen=True, eq=False)
class Assignment(Locked):
    """A non-atomic flow over the whole network.

    Attributes:
        total_cost: The social cost: drivers' time, and the loss of those who stay at home. Tolls
            are no part of it.
        gap: (Total cost - cost on shortest routes) / total cost, in the prices that each class
            minimises; in marginal costs for an optimum.
        link_loads: The load on each link.
        routes, route_flows: The routes that drivers travel by, and how many take each.
        volumes: The drivers of each class on each link, and then those of each pair at home.
        notes: What a reader of the figures should know.
    """

    total_cost: float
    gap: float
    iterations: int
    link_loads: Floats = field(repr=False)
    routes: RouteList = field(repr=False)
    route_flows: Floats = field(repr=False)
    volumes: Floats = field(repr=False)
    notes: list[str] = field(repr=False)
    _game: Game = field(repr=False)

    def __post_init__(self) -> None:
        self._lock()

    @classmethod
    def of(
        cls,
        game: Game,
        routes: RouteList,
        route_flows: Floats,
        volumes: Floats,
        gap: float,
        iterations: int,
        notes: Iterable[str] = (),
        **more: Any,
    ) -> Self:
        """That of these flows. ``more`` are the fields of a subclass."""
        loads, total = lanes.loads(game, volumes), lanes.social_cost(game, volumes)
        flows = routes, route_flows, volumes
        # Results are remembered for as long as a game's traffic exists, so they must not hold it.
        kept = copy.copy(game)
        kept.traffic = copy.copy(game.traffic)
        return cls(total, gap, iterations, loads, *flows, list(notes), kept, **more)

    @property
    def costs(self) -> LinkCosts:
        """The links' cost functions."""
        return self._game.costs

    @property
    def link_costs(self) -> Floats:
        """Each link's cost under this flow, without tolls."""
        return self.costs(self.link_loads)

    @cached_property
    def potential(self) -> float | None:
        """What the equilibrium minimises: Beckmann's potential, if drivers are selfish.

        It is None where the classes' aims give the game none.
        """
        return potential(self._game, self.volumes)

    @property
    def class_loads(self) -> Floats:
        """The drivers on each link, [class, link]."""
        return lanes.split(self._game, self.volumes)[0]

    @property
    def class_costs(self) -> dict[str, float]:
        """Each class's part of `total_cost`. A game without classes has the one named "all"."""
        return self._by_class(lanes.class_costs(self._game, self.volumes))

    @property
    def class_tolls(self) -> dict[str, float]:
        """The money that each class pays in tolls."""
        return self._by_class(inner(self.class_loads, self._tolls))

    @property
    def revenue(self) -> float:
        """The money that tolls raise."""
        return sum(self.class_tolls.values())

    @property
    def pair_trips(self) -> Floats:
        """How many of each pair's drivers travel."""
        game = self._game
        if game.home_costs is None:
            return game.demand
        pairs = route_pairs(self.routes)
        return np.bincount(pairs, self.route_flows, game.pairs).astype(np.float64)

    @property
    def trips(self) -> np.float64:
        """How many drivers travel."""
        return np.float64(self.pair_trips.sum())

    @property
    def _tolls(self) -> Floats:
        """What a driver pays, [class, link]. Marginal tolls charge for the delay it ignores."""
        game, drivers = self._game, self.class_loads
        aims, kinds = Traits.of(game.classes.values()), np.arange(len(drivers))[:, None]
        if game.tolls is not None or np.array_equal(aims.minds_all, game.traits.minds_all):
            return np.broadcast_to(0.0 if game.tolls is None else game.tolls, drivers.shape)
        counts, loads = (kinds, drivers, drivers.sum(axis=0)), self.link_loads
        ignored = minded(game.traits, *counts) - minded(aims, *counts)
        slopes = (self.costs.marginal(loads) - self.link_costs) / np.where(loads > 0, loads, 1)
        values = [[each.value_of_time] for each in game.classes.values()] or [[1.0]]
        tolls: Floats = ignored * slopes * values
        return tolls

    def _by_class(self, values: Floats) -> dict[str, float]:
        return dict(zip(self._game.classes or ["all"], values.tolist(), strict=True))
