"""A sweep's cells, and the tiles in which they are played side by side."""

import dataclasses
import math
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints
from congestion_env.checks import InputError
from congestion_env.dynamics.grid import Grid
from congestion_env.dynamics.parameters import Parameters
from congestion_env.engine.config import RunConfig, copies_at_once
from congestion_env.engine.groups import kind_of
from congestion_env.engine.layout import in_odd_lines
from congestion_env.engine.loadings.choice import loading_for
from congestion_env.engine.timeline import Timeline
from congestion_env.games.game import Game
from congestion_env.games.route_list import RouteList
from congestion_env.games.scenario import Scenario, track
from congestion_env.learning.mix import Mix, game_for
from congestion_env.learning.naming import name_of
from congestion_env.learning.tracing import has_formulas
from congestion_env.solvers.routes.route_set import follows_traffic, route_set
from congestion_env.solvers.wardrop.demand_curve import DemandCurve, demand_curve

_KINDS = {
    "demand": "demand",
    "seed": "origin",
    "start": "origin",
    "noise": "config",
    "delay": "config",
}
_TOLL = "toll."
# In a `Site`: the game's own demand, or none of the sweep's tolls.
AS_GIVEN = -1


class Site(NamedTuple):
    """What decides a cell's timeline, each as a position in its list. They may be arrays."""

    game: Any
    demand: Any
    toll: Any
    mix: Any


class Variant:
    """One of a sweep's games, before a `Mix` splits it.

    Attributes:
        totals: The total demands at which it is played.
        moving: Whether its routes depend on demand and tolls.
        curve: The benchmarks at those demands, if one non-atomic demand curve has them all. The
            cells then need no games of their own.
    """

    def __init__(self, game: Game, totals: Floats | None, first: "Variant | None", scenario: Any):
        self.game, self.totals = game, np.array([game.total_demand]) if totals is None else totals
        self.first: Variant = first or self  # on these roads
        self.moving: bool = first.moving if first else follows_traffic(game)
        curve = demand_curve(game, self.totals)  # it checks the costs now, and solves when read
        apart = game.atomic or game.day or scenario or self.moving
        self.curve: DemandCurve | None = None if apart else curve


class Cells:
    """Every combination of the values in ``vary``.

    Cells are sorted by what they vary: the game, its demand, the tolls, the shares of a `Mix`,
    the learner, the origin (seed and start) and the other options. ``of[kind]`` gives each cell's
    position in that kind's list.

    Attributes:
        tolls: Each combination's, [combination, link of `tolled`].
        shares: Those of the `Mix`, [combination, group]; no groups unless they are varied.
    """

    def __init__(self, game: Game, learner: Any, vary: Any, config: RunConfig, seed: int) -> None:
        self.loaded, self.learner, self._config = game_for(game, learner), learner, config
        self._parameters = parameters = Parameters(game, learner)
        self.grid = grid = Grid(vary, self._kind)
        self.of = {
            kind: grid.positions(kind) for kind in (*Site._fields, "learner", "origin", "config")
        }
        tuned = parameters.learners({})
        kinds_of_rule = " and ".join(dict.fromkeys(type(each).__name__ for each in tuned.values()))
        self.learner_name = kinds_of_rule if grid.names("learner") else name_of(tuned)
        self.compiled = all(map(has_formulas, tuned.values()))

        self.variants = list(self._variants())
        self.tolled = [self._tolled_link(name) for name in grid.names("toll")]
        self.tolls = np.array(
            [[checks.number(*each) for each in own.items()] for own in grid.combinations("toll")]
        )
        self.shares = np.array(
            [parameters.shares(own) if own else [] for own in grid.combinations("mix")]
        )
        self.learners = [parameters.learners(change) for change in grid.combinations("learner")]
        origins = grid.combinations("origin")
        self.seeds = np.array([checks.seed(own.get("seed", seed)) for own in origins], np.uint64)
        self.starts = [own["start"] for own in origins if "start" in own]
        self.configs = [config.replace(**change) for change in grid.combinations("config")]
        self._timelines: dict[Site, Timeline] = {}
        self._games: dict[tuple[int, int], Game] = {}

    @property
    def about_drivers(self) -> bool:
        """Whether a toll, a class or the shares of a `Mix` are varied."""
        return bool(self.tolled) or any(map(self._parameters.moves_drivers, self.grid.axes))

    def rates(self) -> dict[str, Any]:
        """Each cell's rates, and whatever else was worked out for its learner, unless varied."""
        found = [self._parameters.worked_out(each) for each in self.learners]
        varied = {key.removeprefix("learner.") for key in self.grid.axes}
        return {
            name: np.array([each[name] for each in found])[self.of["learner"]]
            for name in found[0]
            if name not in varied
        }

    def sites(self, cells: Any) -> Site:
        """Those of some cells."""
        return Site(*(self.of[kind][cells] for kind in Site._fields))

    def mix(self, position: int) -> Any:
        """The learner with a combination of shares. A group whose share is 0 is left out."""
        if not self.shares.size:
            return self.learner
        both = zip(self.learner.members.items(), self.shares[position].tolist(), strict=True)
        members, shares = zip(*(each for each in both if each[1]), strict=True)
        return Mix(dict(members), shares)

    def scenario(self, toll: int) -> Scenario | None:
        """The run's, with a combination of tolls on top."""
        if not self.tolled:
            return self._config.scenario
        given, added = self._config.scenario or Scenario(), np.zeros(self.loaded.links)
        if isinstance(given.tolls, str):
            raise InputError("a toll cannot be varied on top of marginal tolls")
        added[self.tolled] = 0.0 if toll == AS_GIVEN else self.tolls[toll]
        starts, values = track("tolls", given.tolls, added.size, 0.0)
        tolls = dict(zip(starts.tolist(), values + added, strict=True))
        return dataclasses.replace(given, tolls=tolls)

    def game(self, variant: int, demand: int) -> Game:
        """A variant at one of the demands."""
        own = self.variants[variant]
        if demand == AS_GIVEN or "demand" not in self.grid.axes:
            return own.game
        if (variant, demand) not in self._games:
            self._games[variant, demand] = own.game.replace(demand=own.totals[demand])
        return self._games[variant, demand]

    def timeline(self, site: Site) -> Timeline:
        """That of the lone run at a site."""
        if site not in self._timelines:
            own, game = self.variants[site.game], self.game(site.game, site.demand)
            routes = None if own.moving else route_set(own.first.game)
            game, scenario = game_for(game, self.mix(site.mix)), self.scenario(site.toll)
            self._timelines[site] = Timeline(game, scenario, self.loaded, routes)
        return self._timelines[site]

    def timelines(self, sites: Site) -> tuple[list[Timeline], Ints]:
        """The distinct ones of many sites, and which each has."""
        table = np.array(np.broadcast_arrays(*sites)) - AS_GIVEN
        marks = np.ravel_multi_index(tuple(table), table.max(axis=1) + 1)
        _, first, place = np.unique(marks, return_index=True, return_inverse=True)
        return [self.timeline(Site(*each)) for each in (table.T[first] + AS_GIVEN).tolist()], place

    def tiles(self) -> Iterator[Ints]:
        """Groups of cells that can be played together. They do not depend on the workers."""
        sites = self._stand_ins()
        timelines, place = self.timelines(sites)
        learners = _numbered([tuple(map(kind_of, each.values())) for each in self.learners])
        keys = [
            _numbered([*map(_stage, timelines)])[place],
            sites.mix,
            learners[self.of["learner"]],
            self.of["config"],
        ]
        order = np.lexsort([self.of["learner"], sites.game, *keys])
        changes = np.flatnonzero(np.diff(np.array(keys)[:, order]).any(axis=0)) + 1
        for alike in np.split(order, changes):
            first = timelines[place[alike[0]]]
            step = copies_at_once(first.game, loading_for(first.game).nodes(first))
            even = math.ceil(alike.size / math.ceil(alike.size / step))
            step = min(step, in_odd_lines(even + 7))  # tiles of about one width
            yield from (alike[start : start + step] for start in range(0, alike.size, step))

    def splits(self, variant: int) -> bool:
        """Whether a `Mix` divides a variant exactly, so that its shares change only weights."""
        game = self.variants[variant].game
        return not game.atomic and game.agents == game.pairs

    def _stand_ins(self) -> Site:
        """For each cell, a site with the same agents and routes, of as few sites as can be."""
        game, demand, toll, mix = self.sites(slice(None))
        moving, atomic, splits = np.array(
            [(own.moving, own.game.atomic, self.splits(n)) for n, own in enumerate(self.variants)]
        ).T[:, game]
        if self.shares.size:  # the first mix with the same groups
            _, first, kind = np.unique(self.shares > 0, True, True, axis=0)
            mix = np.where(splits, first[kind][mix], mix)
        demand = np.where(moving | atomic, demand, AS_GIVEN)
        return Site(game, demand, np.where(moving, toll, AS_GIVEN), mix)

    def _kind(self, name: Any) -> str:
        if isinstance(name, str) and name.startswith(_TOLL) and name[len(_TOLL) :].isdecimal():
            return "toll"
        owner = self._parameters.owner(name, (*_KINDS, f"{_TOLL}0"))
        return _KINDS.get(owner, owner)

    def _tolled_link(self, name: str) -> int:
        if any(each.game.links != self.loaded.links for each in self.variants):
            raise InputError(f"{name} cannot be varied together with the number of links")
        link = int(name.removeprefix(_TOLL))
        return checks.count(f"the link of {name}", link, least=0, most=self.loaded.links - 1)

    def _variants(self) -> Iterator[Variant]:
        demands, first_on = self.grid.axes.get("demand"), dict[Hashable, Variant]()
        totals = None if demands is None else checks.numbers("demand", demands, positive=True)
        for change in self.grid.combinations("game"):
            roads = _roads(game := self._parameters.game(change))
            variant = Variant(game, totals, first_on.get(roads), self._config.scenario)
            first_on.setdefault(roads, variant)
            yield variant


def _drivers(game: Game) -> tuple[Any, ...]:
    """What is equal for games whose pairs, and the ways open to them, are the same."""
    network = game.network
    arrays = *network.graph, network.origins, network.destinations, network.pair_class
    shape = tuple(game.classes), game.lanes, game.day
    return *shape, *(each.tobytes() for each in (*arrays, network.banned))


def _roads(game: Game) -> Hashable:
    """What is equal for games that can share a route set."""
    drivers = *_drivers(game), game.traits.size.tobytes()
    if isinstance(game.routes, RouteList):
        return *drivers, *(each.tobytes() for each in game.routes)
    by_cost = isinstance(game.routes, int) or game.routes == "auto"
    free = game.costs(np.zeros(game.links)).tobytes() if by_cost else None
    return *drivers, game.routes, free


def _stage(timeline: Timeline) -> Hashable:
    """What is equal for games that can be played side by side."""
    game, loading = timeline.game, loading_for(timeline.game)
    pair, weight, size = game.cohorts
    shares = np.round(weight / game.demand[pair], 12)  # a Mix is dealt out by these
    agents = (each.tobytes() for each in (pair, size, shares))
    return loading, loading.offer(timeline), *_drivers(game), *agents


def _numbered(marks: Any) -> Ints:
    numbers = {mark: index for index, mark in enumerate(dict.fromkeys(marks))}
    return np.array([numbers[mark] for mark in marks])
