"""Playing one tile of a sweep."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from congestion_env.arrays import Floats, Ints, over
from congestion_env.dynamics.cells import Cells
from congestion_env.engine.config import Copies, Demands
from congestion_env.engine.metrics.groups import group_figures
from congestion_env.engine.metrics.meter import KNOWN
from congestion_env.engine.metrics.plan import Plan
from congestion_env.engine.metrics.reference import EachGame, Reference
from congestion_env.engine.simulation import Simulation
from congestion_env.engine.system import System
from congestion_env.engine.timeline import Timeline
from congestion_env.games.cohorts import split_populations
from congestion_env.learning.mix import groups_of
from congestion_env.solvers.solution import NON_ATOMIC

_TRIAL_ROUNDS = 8


class _Benchmarks:
    """The `Reference` of a tile of plain variants' cells."""

    def __init__(self, cells: Cells, tile: Ints) -> None:
        variants, demands = cells.of["game"][tile], cells.of["demand"][tile]
        # Cells of one variant are adjacent.
        self._parts = [
            (cells.variants[v], demands[variants == v]) for v in dict.fromkeys(variants.tolist())
        ]

    def read(self, name: str) -> Any:
        """A figure of each cell's demand curve."""
        return np.concatenate([getattr(variant.curve, name)[at] for variant, at in self._parts])

    def demands(self) -> Demands:
        """Each cell's, to the bit as its lone run has them."""
        pairs, weights = [], []
        for variant, at in self._parts:
            game = variant.game
            scaled = game.demand / game.demand.sum() * variant.totals[at, None]
            pairs.append(scaled if variant.rescaled else np.tile(game.demand, (at.size, 1)))
            weights.append(
                split_populations(pairs[-1].ravel(), game.populations).weight.reshape(at.size, -1)
            )
        return Demands(np.vstack(pairs).T.copy(), np.vstack(weights).T.copy())

    def label(self, first: int, stop: int) -> str:
        return NON_ATOMIC

    def total_optimum(self, first: int, stop: int) -> Any:
        return self.read("optimum_cost") * (stop - first)

    def price_of_anarchy(self, first: int, stop: int) -> Any:
        return over(self.read("equilibrium_cost"), self.read("optimum_cost"))

    def bounds(self, first: int, stop: int, name: str, total_costs: Floats) -> Any:
        return np.full((2, total_costs.size), np.nan)

    def potential_gaps(self, first: int, stop: int, loads: Floats) -> Any:
        gaps, done = [], 0
        for variant, at in self._parts:
            both = zip(
                variant.game.costs.functions,
                loads[done : done + at.size].T,
                variant.curve.equilibrium_loads[at].T,
                strict=True,
            )
            gaps.append(
                sum(cost.integral(mean) - cost.integral(least) for cost, mean, least in both)
            )
            done += at.size
        return np.concatenate(gaps)


@dataclass
class TilePlayer:
    """What all tiles of a sweep share. ``link`` is the one whose load is sampled."""

    cells: Cells
    metrics: tuple[str, ...]
    plan: Plan
    link: int

    def __call__(self, tile: Ints, progress: Callable[[int], None] | None = None) -> dict[str, Any]:
        """The columns of these cells."""
        of = self.cells.of
        try:
            system, reference = self._system(tile)
            sites = of["game"][tile] * self.cells.size + of["demand"][tile]
            if system.population.read_game and np.ptp(sites):
                return self._in_parts(tile, sites, progress)
            if not self._merges(system, tile):
                return self._in_parts(tile, of["learner"][tile], progress)
            return self._columns(Simulation(system, self.metrics, self.plan, reference), progress)
        except Exception:  # perhaps a NumPy learner cannot take an array for a number
            if not np.ptp(of["learner"][tile]):
                raise
        return self._in_parts(tile, of["learner"][tile], progress)

    def _columns(self, simulation: Simulation, progress: Any) -> dict[str, Any]:
        simulation.finish(progress)
        meter, system = simulation.meter, simulation.system
        columns = {name: getattr(meter, name)() for name in self.metrics if name in KNOWN}
        if system.timeline.game.atomic and {"cost_ratio", "price_of_anarchy"} & columns.keys():
            columns["benchmark"] = meter.benchmark()
        columns |= meter.bounds()
        if self.plan.samples:
            columns["attractor"] = meter.attractor(self.link)
        for group, figures in group_figures(meter).items() if len(system.learners) > 1 else ():
            columns |= {f"{group}.{k}": figures[k] for k in ("cost", "regret") if k in figures}
        return columns

    def _in_parts(self, tile: Ints, marks: Ints, progress: Any) -> dict[str, Any]:
        """The columns of the cells, when only those with one mark are played together."""
        parts = [self(tile[marks == mark], progress) for mark in np.unique(marks)]
        back = np.argsort(np.argsort(marks, kind="stable"))
        keys, sizes = (
            {key: None for part in parts for key in part},
            np.unique(marks, return_counts=True)[1],
        )
        return {
            key: np.concatenate(
                [p.get(key, np.full(n, np.nan)) for p, n in zip(parts, sizes, strict=True)]
            )[back]
            for key in keys
        }

    def _merges(self, system: System, tile: Ints) -> bool:
        """Whether NumPy learners with an array of each parameter play as each would alone."""
        if not any(group.in_numpy and group.varying for group in system.population.groups):
            return True
        if not np.ptp(self.cells.of["learner"][tile]):
            return True
        picked = np.unique([0, tile.size // 2, tile.size - 1])
        together = _first_loads(system.fork())[picked]
        alone = [_first_loads(self._system(tile[[each]])[0])[0] for each in picked]
        return bool(np.allclose(together, alone, rtol=1e-9, atol=0))

    def _system(self, tile: Ints) -> tuple[System, Reference]:
        cells = self.cells
        of = {kind: values[tile].tolist() for kind, values in cells.of.items()}
        timeline, reference = cells.timeline(of["game"][0], of["demand"][0]), None
        if cells.is_plain(of["game"][0]):
            reference = _Benchmarks(cells, tile)
            games, demands = [cells.variants[each].game for each in of["game"]], reference.demands()
            if not np.ptp(demands.by_pair, axis=1).any() and cells.variants[of["game"][0]].rescaled:
                game = games[0].replace(
                    demand=cells.variants[of["game"][0]].totals[of["demand"][0]]
                )
                timeline = Timeline(game, None, cells.loaded, timeline.routes)
        else:
            timelines = [*map(cells.timeline, of["game"], of["demand"])]
            games = [each.game for each in timelines]
            parts = [game.demand for game in games], [game.cohorts.weight for game in games]
            demands = Demands(*map(np.column_stack, parts))
        seeds, starts = zip(*(cells.origins[each] for each in of["origin"]), strict=True)
        learners = [
            cells.learners[each] for each in of["learner"][: None if np.ptp(of["learner"]) else 1]
        ]
        copies = Copies(
            np.array(seeds, np.uint64), learners, starts, [game.costs for game in games], demands
        )
        groups, config = groups_of(cells.learner, timeline.game), cells.configs[of["config"][0]]
        return System(timeline, config, copies, self.plan.end, groups), reference or EachGame(
            timelines
        )


def _first_loads(system: System) -> Floats:
    """The loads after a few rounds, [copy, link]."""
    Simulation(system).run(_TRIAL_ROUNDS)
    return system.loading.by_copy(system.loading.traffic.loads)
