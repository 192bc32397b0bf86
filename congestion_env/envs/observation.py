"""The scaled observations of an environment's steered agents."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from congestion_env import checks
from congestion_env.arrays import Bools, Floats, Indices, Ints, Singles
from congestion_env.checks import InputError
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, kernel
from congestion_env.compiled.pointers import move_four, view
from congestion_env.compiled.program import Programmed
from congestion_env.engine.config import RunConfig
from congestion_env.engine.metrics.plan import some_of
from congestion_env.engine.steering import Reports, Steering, costs_told
from congestion_env.engine.system import System
from congestion_env.engine.timeline import Timeline
from congestion_env.envs.encoding import PARTS, ROUTE_FEATURES, Encoding, ObservationEncoder, encode
from congestion_env.games.game import Game
from congestion_env.learning.contract import ROUTE_COSTS
from congestion_env.learning.scales import cost_scale
from congestion_env.solvers.routes.route_set import RouteSet

_CHUNK = 128  # agents whose reports stay in the cache from encoding to gathering


def unit_box(size: int) -> spaces.Space[Singles]:
    """The space of every scaled observation."""
    return spaces.Box(-1, 1, (size,), np.float32)


def with_mask(space: spaces.Space[Any], routes: int) -> spaces.Space[Any]:
    """The space of dict observations."""
    return spaces.Dict(observation=space, action_mask=spaces.Box(0, 1, (routes,), np.int8))


def default_parts(timeline: Timeline, run: RunConfig, among_pairs: str) -> list[str]:
    """All that the agent is told and that varies; and a part that tells several pairs apart."""
    routes, told = timeline.routes, costs_told(timeline, str(run.feedback))
    masked = np.ptp(routes.counts) or routes.opens.any() or timeline.closes
    useful = {"action": 1, "cost": 1, "costs": told, "mask": masked, among_pairs: len(routes) - 1}
    return [part for part, shown in useful.items() if shown]


def checked_parts(observe: Iterable[str] | str) -> set[str]:
    """The `PARTS` that ``observe`` names."""
    if not (parts := set(some_of("part to observe", observe, PARTS))):
        raise InputError(f"observe must name at least one of {', '.join(PARTS)}")
    return parts


def encoder_for(
    timeline: Timeline, run: RunConfig, observe: Iterable[str] | str, window: int
) -> ObservationEncoder:
    """The encoder that shows these parts."""
    most = int(timeline.routes.counts.max())
    widths = {"action": most, "cost": 1, "costs": costs_told(timeline, str(run.feedback))}
    widths |= {"routes": most * len(ROUTE_FEATURES), "mask": most, "pair": timeline.game.pairs}
    wanted = checked_parts(observe)
    if "costs" in wanted and not widths["costs"]:
        raise InputError("bandit feedback tells an agent its own cost alone, not other costs")
    if "loads" in wanted:
        if run.feedback not in ROUTE_COSTS or run.noise or run.delay:
            raise InputError("loads need full or observed feedback, without noise or delay")
        widths["loads"] = int(timeline.local_links.counts.max())
    shown = {part: widths[part] for part in PARTS if part in wanted}
    return ObservationEncoder(
        shown, checks.count("window", window), most, cost_scale(timeline.game)
    )


def free_costs(routes: RouteSet, game: Game) -> Floats:
    """Each route's cost on the empty network, [route, pair]. Home's is the shortest route's."""
    free: Floats = routes.by_pair(routes.free_costs(game)).T
    if game.home_costs:
        free[0] = free[1:].min(axis=0, where=routes.by_pair(~routes.at_home).T[1:], initial=np.inf)
    return free


def blank_reports(masks: Bools, costs: int, of_routes: bool) -> Reports:
    """Those of agents who have been told nothing but these masks, [route, agent]."""
    told = np.zeros(masks.shape), np.zeros(masks.shape[1]), np.zeros((costs, masks.shape[1]))
    return Reports(np.ascontiguousarray(masks), *told, int(of_routes))


class Observer(Programmed):
    """The observations of one simulation's steered agents, of these ``pairs``."""

    def __init__(
        self, encoder: ObservationEncoder, system: System, steering: Steering, pairs: Ints
    ) -> None:
        self._encoder, self._system, self._steering, self._pairs = encoder, system, steering, pairs
        self._free = np.zeros((0, system.timeline.game.pairs))
        if "routes" in encoder.widths:
            self._free = free_costs(system.timeline.routes, system.timeline.game)[: encoder.most]
        self._last: Singles | None = None
        self._until = -1  # for how long the masks that were last encoded hold

    def first(self) -> Singles:
        """Those before any feedback, [copy, agent, entry]."""
        masks, reports = self._steering.masks, self._steering.reports
        pairs, most, kinds = masks.shape
        by_kind = masks.transpose(1, 2, 0).reshape(most, -1)
        blank = blank_reports(by_kind, len(reports.costs), bool(reports.of_routes))
        rows = self._encoder.rows(blank, np.tile(self._free, kinds)).reshape(kinds, pairs, -1)
        seen = self._encoder.joined(None, rows.take(self._pairs, axis=1), self._pairs)
        return self._kept(seen.repeat(len(self._steering.owners) // kinds, axis=0))

    def next(self, reward_scale: float) -> tuple[Singles, Floats]:
        """Those after a round, and the selfish rewards."""
        steering = self._steering
        same = "_parts" in vars(self) and steering.tabled and steering.masks_until == self._until
        shape, parts, self._until = steering.owners.shape, self._parts, steering.masks_until
        rows = np.empty((*shape, parts.contents[0].rows.shape[1]), np.float32)
        rewards = np.empty(shape)
        _observe(parts, not same, reward_scale, rows, rewards)
        loads = self._loads() if "loads" in self._encoder.widths else None
        return self._kept(self._encoder.joined(self._last, rows, self._pairs, loads)), rewards

    def _kept(self, observations: Singles) -> Singles:
        self._last = observations.copy() if self._encoder.window > 1 else None
        return observations

    def _loads(self) -> Floats:
        """The share of total demand on each link of the agent's own routes."""
        timeline, loading = self._system.timeline, self._system.loading
        counts, lanes, _ = timeline.local_links
        own = np.arange(lanes.shape[1]) < counts[self._pairs, None]
        shares = loading.pattern.reshape(-1, loading.layout.copies) / loading.traffic.demand
        by_lane = timeline.routes.on_lanes(shares / timeline.game.traits.size.max()).T
        loads: Floats = np.minimum(1, by_lane)[:, lanes[self._pairs]] * own
        return loads

    @cached_property
    def _parts(self) -> Bundle[tuple[Encoding, Indices, Ints, Floats]]:
        steering = self._steering
        encoding = self._encoder.encoding(steering.reports, self._free.take(steering.pairs, axis=1))
        stops = np.maximum.accumulate(steering.report_stops)
        return Bundle((encoding, steering.owners, stops, np.empty(steering.pairs.size)))


@kernel
def _observe(
    bundle: Bundle[tuple[Encoding, Indices, Ints, Floats]],
    in_full: bool,
    reward_scale: float,
    observations: Singles,
    rewards: Floats,
) -> None:
    """Encode each report once. An agent's observation is then a row of that table."""
    encoding, owners, stops, reward_of = bundle.contents
    (copies, seats), parts = owners.shape, (encoding.rows, reward_of, owners, observations, rewards)
    done = 0
    for first in range(0, seats, _CHUNK):
        last = min(first + _CHUNK, seats)
        encode(encoding, in_full, done, stops[last - 1])
        paid = view(encoding.reports.paid, done, (stops[last - 1] - done,))
        fresh, done = view(reward_of, done, paid.shape), stops[last - 1]
        for report in range(paid.size):
            fresh[report] = 0.0 - paid[report] / reward_scale
        if seats <= _CHUNK:
            _gather(*parts, 0, owners.size)
        for copy in range(copies if seats > _CHUNK else 0):
            _gather(*parts, copy * seats + first, copy * seats + last)


@inline
def _gather(
    rows: Singles,
    reward_of: Floats,
    owners: Indices,
    observations: Singles,
    rewards: Floats,
    first: int,
    stop: int,
) -> None:
    """Fill some consecutive slots, four entries at a time. The last four may overlap others."""
    size, count = rows.shape[1], stop - first
    reports, paid = view(owners, first, (count,)), view(rewards, first, (count,))
    seen = view(observations, first * size, (count, size))
    if 4 <= size <= 8:
        for slot in range(count):
            paid[slot], start = reward_of[reports[slot]], np.int64(reports[slot]) * size
            move_four(rows, start, seen, slot * size)
            move_four(rows, start + size - 4, seen, slot * size + size - 4)
        return
    for slot in range(count):
        paid[slot], start = reward_of[reports[slot]], np.int64(reports[slot]) * size
        for entry in range(size if size < 4 else 0):
            seen[slot, entry] = rows[reports[slot], entry]
        for entry in range(0, size if size >= 4 else 0, 4):
            place = min(entry, size - 4)
            move_four(rows, start + place, seen, slot * size + place)
