"""A sweep's grid of cells, and the tiles in which they are played side by side."""

import itertools
import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints
from congestion_env.checks import InputError
from congestion_env.dynamics.parameters import Parameters
from congestion_env.engine.config import RunConfig, copies_at_once
from congestion_env.engine.groups import kind_of
from congestion_env.engine.loadings.choice import loading_for
from congestion_env.engine.timeline import Timeline
from congestion_env.games.game import Game
from congestion_env.games.route_list import RouteList
from congestion_env.learning.mix import game_for
from congestion_env.learning.naming import name_of
from congestion_env.learning.tracing import has_formulas
from congestion_env.solvers.routes.route_set import follows_traffic
from congestion_env.solvers.wardrop.demand_curve import DemandCurve, demand_curve

MAX_CELLS = 5_000_000
_KINDS = {
    "demand": "demand",
    "seed": "origin",
    "start": "origin",
    "noise": "config",
    "delay": "config",
}


@dataclass(eq=False)
class Variant:
    """One of a sweep's games, and the total demands at which it is played."""

    game: Game
    totals: Floats
    rescaled: bool

    def __post_init__(self) -> None:
        self.roads = _roads(self.game)
        # It checks the costs now, and solves when it is first read.
        self.curve: DemandCurve = demand_curve(self.game, self.totals)


class Cells:
    """Every combination of the values in ``vary``, the last name changing fastest.

    Cells are sorted by what they vary: the game, its demand, the learner, the origin (seed and
    start) and the other options. ``of[kind]`` gives each cell's position in that kind's list.
    """

    def __init__(self, game: Game, learner: Any, vary: Any, config: RunConfig, seed: int) -> None:
        if not isinstance(vary, Mapping) or not vary:
            raise InputError("vary must be a dict of values by parameter, as in {'demand': [1, 2]}")
        self.loaded, self.learner, self._config = game_for(game, learner), learner, config
        Timeline(self.loaded, config.scenario)
        self._axes = {name: _listed(name, values) for name, values in vary.items()}
        self._shape = [len(values) for values in self._axes.values()]
        self.size = checks.count("the number of cells", math.prod(self._shape), most=MAX_CELLS)
        parameters = Parameters(self.loaded, learner)
        owners = {name: parameters.owner(name, tuple(_KINDS)) for name in vary}
        self._kinds = {name: _KINDS.get(owner, owner) for name, owner in owners.items()}
        tuned = parameters.learners({})
        kinds_of_rule = " and ".join(dict.fromkeys(type(each).__name__ for each in tuned.values()))
        self.learner_name = kinds_of_rule if "learner" in owners.values() else name_of(tuned)
        self.compiled = all(map(has_formulas, tuned.values()))
        self.of: dict[str, Ints] = {}

        demands = self._axes.get("demand")
        self._combine("demand")
        totals = None if demands is None else checks.numbers("demand", demands, positive=True)
        games = [game_for(parameters.game(change), learner) for change in self._combine("game")]
        self.variants = [
            Variant(g, np.array([g.total_demand]) if totals is None else totals, totals is not None)
            for g in games
        ]
        self._worked_out = parameters.worked_out
        self.learners = [parameters.learners(change) for change in self._combine("learner")]
        self.origins = [
            (checks.seed(change.get("seed", seed)), change.get("start", config.start))
            for change in self._combine("origin")
        ]
        self.configs = [config.replace(**change) for change in self._combine("config")]
        self._timelines: dict[tuple[int, int | None], Timeline] = {}
        self._first_on: dict[Hashable, tuple[Timeline, bool]] = {}
        for variant in self.variants:
            if variant.roads not in self._first_on:
                plain = Timeline(variant.game, None, self.loaded)
                self._first_on[variant.roads] = plain, follows_traffic(variant.game)

    def columns(self) -> dict[str, Any]:
        """Each cell's values, by parameter."""
        import pandas as pd

        places = np.unravel_index(np.arange(self.size), self._shape)
        return {
            name: pd.Series(values).to_numpy()[place]
            for (name, values), place in zip(self._axes.items(), places, strict=True)
        }

    def rates(self) -> dict[str, Any]:
        """Each cell's rates, and whatever else was worked out for its learner, unless varied."""
        found = [self._worked_out(each) for each in self.learners]
        names = (
            name
            for name in found[0]
            if not any(name == key.removeprefix("learner.") for key in self._axes)
        )
        return {
            name: np.array([each[name] for each in found])[self.of["learner"]] for name in names
        }

    def is_plain(self, variant: int) -> bool:
        """Whether a variant's cells differ in nothing but a factor on non-atomic demand.

        One demand curve then gives all their benchmarks, and they need no games of their own.
        """
        own = self.variants[variant]
        return not (own.game.atomic or self._config.scenario or self._first_on[own.roads][1])

    def timeline(self, variant: int, demand: int) -> Timeline:
        """That of the lone run at a cell; for a plain variant, at the game's own demand."""
        own = self.variants[variant]
        key = variant, demand if own.rescaled and not self.is_plain(variant) else None
        if key not in self._timelines:
            game = own.game if key[1] is None else own.game.replace(demand=own.totals[demand])
            first, moving = self._first_on[own.roads]
            routes = None if moving else first.routes
            self._timelines[key] = Timeline(game, self._config.scenario, self.loaded, routes)
        return self._timelines[key]

    def tiles(self) -> Iterator[Ints]:
        """Groups of cells that can be played together. They do not depend on the workers."""
        games, demands = self.of["game"], self.of["demand"]
        plain = np.array([*map(self.is_plain, range(len(self.variants)))])[games]
        size = self.variants[0].totals.size
        sites, site = np.unique(games * size + demands * ~plain, return_inverse=True)
        timelines = [self.timeline(*divmod(each, size)) for each in sites.tolist()]
        keys = [
            _numbered([*map(_stage, timelines)])[site],
            _numbered([tuple(map(kind_of, each.values())) for each in self.learners])[
                self.of["learner"]
            ],
            self.of["config"],
        ]
        order = np.lexsort([self.of["learner"], games, *keys])
        changes = np.flatnonzero(np.diff(np.array(keys)[:, order]).any(axis=0)) + 1
        for alike in np.split(order, changes):
            first = timelines[site[alike[0]]]
            step = copies_at_once(first.game, loading_for(first.game).nodes(first))
            yield from np.split(alike, range(step, alike.size, step))

    def _combine(self, kind: str) -> list[dict[str, Any]]:
        """The combinations of the parameters of one kind; and note which is each cell's."""
        names = [name for name in self._axes if self._kinds[name] == kind]
        shape = [
            size if name in names else 1 for name, size in zip(self._axes, self._shape, strict=True)
        ]
        self.of[kind] = np.broadcast_to(
            np.arange(math.prod(shape)).reshape(shape), self._shape
        ).ravel()
        combinations = (
            () if kind == "demand" else itertools.product(*(self._axes[name] for name in names))
        )
        return [dict(zip(names, values, strict=True)) for values in combinations]


def _listed(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | Mapping) or not np.iterable(values):
        raise InputError(f"vary needs a list of values for {name}, not {values!r}")
    if isinstance(values, np.ndarray) and 0 < len(values) <= MAX_CELLS:
        return list(values.tolist())
    listed = list(itertools.islice(values, MAX_CELLS + 1))
    if not listed:
        raise InputError(f"vary has no values for {name}")
    return [each.item() if isinstance(each, np.generic) else each for each in listed]


def _roads(game: Game) -> Hashable:
    """What is equal for games that can share a route set."""
    network = game.network
    arrays: tuple[Any, ...] = (*network.graph, network.origins, network.destinations)
    if (
        isinstance(game.routes, int) or game.routes == "auto"
    ):  # which routes are shortest depends on the costs
        arrays += (game.costs(np.zeros(game.links)),)
    if isinstance(game.routes, RouteList):
        return tuple(each.tobytes() for each in (*arrays, *game.routes))
    return *(each.tobytes() for each in arrays), game.routes


def _stage(timeline: Timeline) -> Hashable:
    """What is equal for games that can be played side by side."""
    game = timeline.game
    network, (pair, weight, size) = game.network, game.cohorts
    shares = np.round(weight / game.demand[pair], 12)  # a Mix is dealt out by these
    arrays: Any = (*network.graph, network.origins, network.destinations, pair, size, shares)
    return loading_for(game).offer(timeline), game.atomic, *(each.tobytes() for each in arrays)


def _numbered(marks: Any) -> Ints:
    numbers = {mark: index for index, mark in enumerate(dict.fromkeys(marks))}
    return np.array([numbers[mark] for mark in marks])
