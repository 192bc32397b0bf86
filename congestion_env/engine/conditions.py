"""Keeping the demand and the cost tables of a run in step with its schedules."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property
from itertools import cycle
from typing import Any, NamedTuple, NoReturn

import numpy as np

from congestion_env.arrays import Floats, Ints, aligned
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, kernel, step_kernel
from congestion_env.engine.schedule import Schedules
from congestion_env.engine.stages import Stage, Step, kernel_step
from congestion_env.games.cost_table import CostTable, all_costs, tabulate
from congestion_env.games.link_costs import LinkCosts
from congestion_env.games.scenario import Track

_DEMAND, _CAPACITY, _EXTRA, _TOLLS = range(4)
NO_COSTS = tabulate([])


class Scaled(NamedTuple):
    """Weights that follow their pairs' demand."""

    live: Floats
    normal: Floats
    pair: Ints
    schedule: Ints


class _Restated(NamedTuple):
    """A cost table of [link, copy] that follows capacity, extra costs and tolls."""

    live: CostTable
    normal: CostTable


class InForce(NamedTuple):
    """The schedules, and all that follows them."""

    tracks: tuple[Track, ...]
    edges: Ints  # as in `Schedules`
    phases: Ints  # [track, schedule]: the one in force
    weights: tuple[Scaled, ...]
    pair_demand: Floats  # [pair, copy]
    demand: Floats  # [copy]: the total
    own_tolls: Floats  # [link, copy]
    paid: _Restated
    real: _Restated
    marginal: _Restated


class Conditions:
    """The conditions in force in each copy of a game.

    Args:
        costs: Each copy's, or one for all.
        pair_demand: [pair, copy], under normal conditions.
        own_marginals: Leave marginal tolls out of `table`, for the loading to charge.

    Attributes:
        demand: Each copy's total.
    """

    def __init__(
        self,
        schedules: Schedules,
        costs: Sequence[LinkCosts],
        pair_demand: Floats,
        weights: tuple[Scaled, ...],
        own_marginals: bool = False,
    ) -> None:
        self._own_marginals = own_marginals
        self.schedules, self.costs, self._weights = schedules, costs, weights
        self._pair_demand, self._copies = pair_demand, pair_demand.shape[1]
        self.demand = self._normal_demand()
        self._phases = schedules.edges[:, :-1].copy()
        self._own_tolls = np.zeros(schedules.game.links * schedules.tolled * self._copies)

    @property
    def table(self) -> CostTable:
        """The costs that agents pay, tolls included, [link, copy]."""
        return self.in_force.paid.live

    @property
    def real_table(self) -> CostTable:
        """Those without tolls."""
        return self.in_force.real.live

    @property
    def marginal_table(self) -> CostTable:
        """Their marginal costs, if a class's aim or the loading's own marginal tolls need them."""
        return self.in_force.marginal.live

    def reset(self) -> None:
        """Go back to the conditions of the first round."""
        if not self.schedules.static:
            self._phases[:], self._own_tolls[:] = self.schedules.edges[:, :-1], 0.0
            _apply(self._parts, True, True)

    def set_tolls(self, tolls: Floats) -> None:
        """Add these tolls from now on, [link, copy]. The schedules must be tolled."""
        self._own_tolls[:] = tolls.ravel()
        _apply(self._parts, False, True)

    def entering(self) -> list[Step]:
        """The steps that bring in each round's conditions."""
        changes = self.schedules.changes.size
        return [kernel_step(Stage.BEGIN, _enter, self.in_force)] if changes else []

    def untolling(self, loads: Floats, real_costs: Floats) -> list[Step]:
        """Those that find what the links cost at these loads without tolls."""
        contents = self.real_table, loads, real_costs
        return [kernel_step(Stage.TRAVEL, _untolled, contents)] if self.schedules.tolled else []

    def refuse(self, loads: Floats, link_costs: Floats) -> NoReturn:
        """Raise the reason why a kernel met a cost that is not finite."""
        copy = int(np.isfinite(link_costs).reshape(-1, self._copies).all(axis=0).argmin())
        paid = self._as_paid()
        paid[copy % len(paid)].refuse(loads[copy :: self._copies])

    def _normal_demand(self) -> Floats:
        total: Floats = np.ascontiguousarray(self._pair_demand.T).sum(axis=1)
        return total

    def _as_paid(self) -> Sequence[LinkCosts]:
        marginal = [each.marginal_tolls for each in self.schedules.each]
        if self._own_marginals or not any(marginal):
            return self.costs
        both = zip(cycle(self.costs), cycle(marginal), range(self._copies))
        return [each.marginal if tolled else each for each, tolled, _ in both]

    def __getstate__(self) -> dict[str, Any]:
        """Tables may hold addresses, so a copy in another process makes its own."""
        return {k: v for k, v in vars(self).items() if k not in ("in_force", "_parts")}

    @cached_property
    def _parts(self) -> Bundle[InForce]:
        return Bundle(self.in_force)

    @cached_property
    def in_force(self) -> InForce:
        """What `empty_link` reads."""
        schedules, as_paid = self.schedules, self._as_paid()
        real = side_by_side(self.costs, self._copies)
        paid = real if as_paid is self.costs else side_by_side(as_paid, self._copies)
        marginal = NO_COSTS
        if self._own_marginals and any(
            each.marginal_tolls or not each.game.traits.selfish for each in schedules.each
        ):
            marginal = side_by_side([each.marginal for each in self.costs], self._copies)
        tables = (
            _Restated(t if schedules.static else deepcopy(t), t) for t in (paid, real, marginal)
        )
        tracks = schedules.tracks, schedules.edges
        demands = self._pair_demand, self.demand
        parts = InForce(*tracks, self._phases, self._weights, *demands, self._own_tolls, *tables)
        if not schedules.static:
            _apply(Bundle(parts), True, True)
        return parts


def side_by_side(costs: Sequence[LinkCosts], copies: int) -> CostTable:
    """One table of [link, copy] from each copy's costs, or from one for all."""
    if copies == 1 or (len(set(costs)) == 1 and not costs[0].table.terms.size):
        # Writable like the others, so that kernels are compiled for one type.
        own = CostTable._make(each.copy() for each in costs[0].table)
        if copies == 1:
            return own
        first_term = np.zeros(len(costs[0]) * copies + 1, np.int64)
        return own._replace(
            quartic=aligned(own.quartic.repeat(copies, axis=1)), first_term=first_term
        )
    position = {each: index for index, each in enumerate(dict.fromkeys(costs))}
    tables = [each.table for each in position]
    which = np.broadcast_to([position[each] for each in costs], copies)
    links, degrees = len(costs[0]), max(len(table.quartic) for table in tables)
    quartics = np.zeros((degrees, links, len(tables)))
    terms, pieces = [], 0
    for index, table in enumerate(tables):
        quartics[: len(table.quartic), :, index] = table.quartic
        users = np.flatnonzero(which == index) if table.terms.size else which[:0]
        terms.append(spread := table.terms.repeat(users.size))
        spread["link"] = (table.terms["link"][:, None] * copies + users).ravel()
        spread["first_piece"] += pieces
        spread["last_piece"] += pieces
        pieces += len(table.pieces)
    joined = np.concatenate(terms)
    joined = joined[np.argsort(joined["link"], kind="stable")]
    return CostTable(
        aligned(quartics.take(which, axis=2).reshape(degrees, -1)),
        np.searchsorted(joined["link"], np.arange(links * copies + 1)),
        joined,
        np.concatenate([table.pieces for table in tables]),
    )


@inline
def _now(parts: InForce, track: int, index: int, schedule: int) -> float:
    values = parts.tracks[track].values
    return float(values[parts.phases[track, schedule], index if values.shape[1] > 1 else 0])


@inline
def _stretch(parts: InForce, link: int, schedule: int) -> float:
    """A closed link carries nothing, and keeps its normal cost."""
    capacity = _now(parts, _CAPACITY, link, schedule)
    return capacity if capacity else 1.0


@inline
def empty_link(parts: InForce, link: int, copy: int) -> tuple[float, float, float]:
    """A link's cost when it is empty, its toll then, and the factor on its capacity."""
    copies = parts.demand.size
    paid = parts.paid.live.quartic[0, link * copies + copy]
    real = parts.real.live.quartic[0, link * copies + copy]
    return real, paid - real, _stretch(parts, link, copy // (copies // parts.phases.shape[1]))


@step_kernel
def _enter(bundle: Bundle[InForce], round: int, _: int) -> None:
    parts = bundle.contents
    demand = costs = False
    for track in range(4):
        starts = parts.tracks[track].starts
        for schedule in range(parts.phases.shape[1]):
            coming = parts.phases[track, schedule] + 1
            if coming < parts.edges[track, schedule + 1] and starts[coming] <= round:
                parts.phases[track, schedule] = coming
                demand, costs = demand or track == _DEMAND, costs or track != _DEMAND
    if demand or costs:
        _apply(bundle, demand, costs)


@kernel
def _apply(bundle: Bundle[InForce], demand: bool, costs: bool) -> None:
    """Bring the weights, or the cost tables, up to date."""
    parts = bundle.contents
    copies, schedules = parts.demand.size, parts.phases.shape[1]
    span = copies // schedules  # the copies of one schedule
    if demand:
        for live, normal, pair, own in parts.weights:
            for index in range(live.size):
                live[index] = normal[index] * _now(parts, _DEMAND, pair[index], own[index])
        for copy in range(copies):
            total, schedule = 0.0, copy // span
            for index in range(len(parts.pair_demand)):
                total += parts.pair_demand[index, copy] * _now(parts, _DEMAND, index, schedule)
            parts.demand[copy] = total
    for (table, usual), tolled in (
        (parts.paid, True),
        (parts.real, False),
        (parts.marginal, False),
    ):
        for link in range(table.quartic.shape[1] // copies if costs else 0):
            for schedule in range(schedules):
                first = link * copies + schedule * span
                factor, shrink = 1.0, 1 / _stretch(parts, link, schedule)
                added = _now(parts, _EXTRA, link, schedule)
                added += tolled * _now(parts, _TOLLS, link, schedule)
                for degree in range(len(table.quartic)):
                    for entry in range(first, first + span):
                        table.quartic[degree, entry] = usual.quartic[degree, entry] * factor
                    factor *= shrink
                for entry in range(first, first + span):
                    toll = parts.own_tolls[entry] if tolled and parts.own_tolls.size else 0.0
                    table.quartic[0, entry] += added + toll
        for index in range(table.terms.size if costs else 0):
            term = usual.terms[index]
            link, copy = divmod(term.link, copies)
            table.terms[index].unit = term.unit * _stretch(parts, link, copy // span)


@step_kernel
def _untolled(bundle: Bundle[tuple[CostTable, Floats, Floats]], round: int, _: int) -> None:
    table, loads, real_costs = bundle.contents
    all_costs(table, loads, real_costs)
