"""PettingZoo's default observations: the reports as they are, in true units."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from congestion_env.arrays import Floats, Indices, Ints, offsets, read_only
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import kernel
from congestion_env.compiled.program import Programmed
from congestion_env.compiled.random import BELL_REACH
from congestion_env.engine.steering import Reports
from congestion_env.envs.batch import BatchEnv
from congestion_env.games import lanes
from congestion_env.games.drivers import Traits
from congestion_env.games.game import Game
from congestion_env.learning import day_scales

# Bounds allow for rounding in sums.
MARGIN = 1 + 1e-9
# No scenario that is yet to be drawn can be bounded. Infinity would upset other libraries.
UNBOUNDED = float(np.finfo(np.float32).max)


def plain_space(batch: BatchEnv, worst: Game | None) -> spaces.Box:
    """The space of plain observations, if conditions are no worse than in ``worst``."""
    routes, most, costs = batch.timeline.routes, batch.routes, 1 + len(batch.steering.reports.costs)
    dearest, reach = UNBOUNDED, BELL_REACH * batch.config.run.noise
    if worst and worst.day:
        dearest = day_scales.dearest_choices(worst, routes).max() or 1.0
    elif worst:
        peaks = routes.peak_volumes(worst.demand)
        billed = worst.with_traits(Traits.billed(worst.classes.values(), False))
        prices = np.maximum(*(lanes.prices(each, peaks) for each in (worst, billed)))
        dearest = routes.along(prices).max() or 1.0
    low = np.r_[np.zeros(2 * most), np.full(costs, 0 - reach)]
    high = np.r_[np.ones(2 * most), np.full(costs, dearest + reach)]
    return spaces.Box(MARGIN * low, MARGIN * high, dtype=np.float64)


def state_space(game: Game, worst: Game | None) -> spaces.Box:
    """Likewise that of the state."""
    tolls = 0.0 if worst is None or worst.tolls is None else worst.tolls
    peak = ((worst.costs(worst.peak_loads) + tolls).max() or 1.0) if worst else UNBOUNDED
    if worst and worst.day:
        peak = day_scales.dearest_links(worst, worst.peak_loads).max() or 1.0
    high = np.r_[np.ones(game.links), np.full(game.links, peak), 1]
    return spaces.Box(0, high * MARGIN, dtype=np.float64)


class _Parts(NamedTuple):
    reports: Reports
    owners: Indices  # [1, seat]
    # Without noise, delay or a day, players of a cohort who took the same route are told the same.
    situation: Ints  # [seat]
    routes: Ints  # as in `AgentArrays`, if the route is to be added to that; otherwise empty
    places: Ints  # [seat]: in those
    row_of_situation: Ints
    rows: Floats  # [row, entry]
    rewards: Floats  # [row]
    picks: Ints  # [seat]: its row


class PlainObserver(Programmed):
    """The distinct reports in a single copy's episode: mask, action, cost and the other costs."""

    def __init__(self, batch: BatchEnv) -> None:
        self.steering = steering = batch.steering
        game, system, self._pairs = batch.game, batch.simulation.system, batch.pairs
        situation, count, routes = np.arange(batch.agents), batch.agents, np.zeros(0, np.int64)
        if game.atomic and not system.relay and not game.day:
            starts = offsets(system.timeline.routes.counts[game.cohorts.pair])
            situation, count = starts[:-1].repeat(game.cohorts.size)[batch.steered], starts[-1]
            routes = system.agents.route
        rows = np.empty(
            (min(count, batch.agents), 2 * batch.routes + 1 + len(steering.reports.costs))
        )
        work = (
            np.empty(count, np.int64),
            rows,
            np.empty(len(rows)),
            np.empty(batch.agents, np.int64),
        )
        self._arrays = steering.owners, situation, routes, steering.places, *work

    def first(self) -> tuple[Floats, Ints]:
        """Read-only rows with nothing but the masks, and which is each agent's."""
        masks = self.steering.masks[:, :, 0]
        rows = np.zeros((len(masks), self._parts.contents.rows.shape[1]))
        rows[:, : masks.shape[1]] = masks
        return read_only(rows), self._pairs.copy()

    def next(self, reward_scale: float) -> tuple[Floats, Floats, Ints]:
        """Those after a round, with each row's selfish reward. The last two hold until the next."""
        used, parts = _find_rows(self._parts, reward_scale), self._parts.contents
        return read_only(parts.rows[:used].copy()), parts.rewards[:used], parts.picks

    @cached_property
    def _parts(self) -> Bundle[_Parts]:
        return Bundle(_Parts(self.steering.reports, *self._arrays))


@kernel
def _find_rows(bundle: Bundle[_Parts], reward_scale: float) -> int:
    reports, owners, situations, routes, places, row_of_situation, rows, rewards, picks = (
        bundle.contents
    )
    most, used = len(reports.mask), 0
    for situation in range(row_of_situation.size):
        row_of_situation[situation] = -1
    for seat in range(picks.size):
        situation = situations[seat] + (routes[places[seat]] if routes.size else 0)
        if row_of_situation[situation] < 0:
            row_of_situation[situation], row, report = used, rows[used], owners[0, seat]
            rewards[used] = 0.0 - reports.paid[report] / reward_scale
            used += 1
            for route in range(most):
                row[route] = reports.mask[route, report]
                row[most + route] = reports.played[route, report]
            row[2 * most] = reports.paid[report]
            for entry in range(len(reports.costs)):
                row[2 * most + 1 + entry] = reports.costs[entry, report]
        picks[seat] = row_of_situation[situation]
    return used
