"""From the drivers on each lane to what it costs them, as in `games/lanes.py`, for every round."""

import inspect
from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Floats, Ints
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, inline_view, step_kernel
from congestion_env.compiled.pointers import view
from congestion_env.engine.agents import width
from congestion_env.engine.loadings.listed import RouteTree
from congestion_env.engine.loadings.loading import Traffic
from congestion_env.games.cost_table import (
    CostTable,
    all_costs,
    cost_and_slope,
    quartic_and_slope,
    times_slopes,
)
from congestion_env.games.drivers import Traits, minded, price
from congestion_env.solvers.routes.tree import at, gather_loads, spread_costs

# The rows of `LaneArrays.by_class`.
COST, STAYING, TOLL = range(3)
# On a few links, passing a tree to these takes as long as they do.
_gather_loads, _spread_costs = (
    inline(inspect.unwrap(each)) for each in (gather_loads, spread_costs)
)


class Tables(NamedTuple):
    """Costs of [link, copy], and then of [pair, copy]. Those that are not needed are empty."""

    paid: CostTable
    real: CostTable
    marginal: CostTable
    home: CostTable
    mean_loss: CostTable


class LaneArrays(NamedTuple):
    """What classes and staying at home add to a round. The copy is each array's inner axis."""

    classes: tuple[int, ...]  # their numbers. Its length is compiled in, and loops over it unroll.
    links: int
    tolled: int
    general: int | None  # None, which compiles them away, without tolls, homes or terms
    aims: Traits  # [class, copy]: what drivers minimise
    bills: Traits  # [class, copy]: what they pay. Only marginal tolls make that mind others.
    tree: RouteTree  # drivers and prices
    traffic: Traffic
    tables: Tables
    everyone: Floats  # [link, copy]: the drivers of all classes
    slopes: Floats  # [link, copy]: 0 if nobody minds them
    losses: Floats  # [pair, copy]: the mean of those who stay at home; or empty
    pair_class: Ints
    by_class: Floats  # [row, class, copy]: totals of the round


@inline_view
def homes_of(lanes: LaneArrays, by_node: Floats) -> Any:
    """The homes' part of an array over the tree's nodes."""
    return view(by_node, lanes.tree.links - lanes.losses.size, (lanes.losses.size,))


@inline_view
def _row(array: Floats, row: int, copies: int) -> Any:
    """One link's, lane's or class's copies."""
    return view(array, row * copies, (copies,))


@inline
def unless_simple(count: int, general: int | None) -> int:
    """``count``, or a 0 that is known when compiling."""
    return 0 if general is None else count


@inline
def _rise(table: CostTable, link: int, load: float, general: int | None) -> float:
    """A link's slope; 0 where it is empty, and that may be infinite."""
    if general is None:
        return quartic_and_slope(table.quartic, link, load)[1]
    return cost_and_slope(table, link, load)[1] if load else 0.0


@inline
def link_cost(table: CostTable, link: int, load: float, general: int | None) -> float:
    """A link's cost."""
    if general is None:
        return quartic_and_slope(table.quartic, link, load)[0]
    return cost_and_slope(table, link, load)[0]


@inline
def _add_up(
    lanes: LaneArrays, volumes: Floats, link: int, loads: Floats, everyone: Floats, copies: int
) -> None:
    """A link's load and its drivers in each copy, from the ``volumes`` of all lanes."""
    for copy in range(copies):
        load = drivers = 0.0
        for kind in range(len(lanes.classes)):
            own = volumes[at(kind * lanes.links + link, copies, copy)]
            load, drivers = load + lanes.aims.size[at(kind, copies, copy)] * own, drivers + own
        loads[copy], everyone[copy] = load, drivers


@inline
def set_prices(lanes: LaneArrays, traits: Traits, link: int, prices: Floats, copies: int) -> None:
    """What a link costs each class with these ``traits``."""
    times, paid = (
        _row(lanes.traffic.real_costs, link, copies),
        _row(lanes.traffic.link_costs, link, copies),
    )
    slopes, everyone = _row(lanes.slopes, link, copies), _row(lanes.everyone, link, copies)
    for kind in range(len(lanes.classes)):
        lane = kind * lanes.links + link
        own, found = _row(lanes.tree.flows, lane, copies), _row(prices, lane, copies)
        for copy in range(copies):
            toll = paid[copy] - times[copy] if unless_simple(1, lanes.general) else 0.0
            index = at(kind, copies, copy)
            found[copy] = price(
                traits, index, times[copy], slopes[copy], toll, own[copy], everyone[copy]
            )


@inline
def slope_from(marginal: float, time: float, load: float) -> float:
    """c', from c + x·c'. Unlike a table's own slopes, that is known for any cost."""
    return (marginal - time) / load if load > 0 else 0.0


@step_kernel
def travel(bundle: Bundle[tuple[int | None, LaneArrays]], round: int, _: int) -> int:
    """Price the lanes, and the routes along them. Link by link is quickest in a small game."""
    some, lanes = bundle.contents
    copies, tree, totals = width(some), lanes.tree, view(lanes.by_class, 0, (lanes.by_class.size,))
    _gather_loads(tree.tree, tree.flows, some)
    for index in range(totals.size):
        totals[index] = 0.0
    for link in range(lanes.links):
        _price_link(lanes, link, copies)
        set_prices(lanes, lanes.aims, link, tree.costs, copies)
        _count(lanes, link, copies)
    if unless_simple(lanes.losses.size, lanes.general):
        _stay_home(lanes, copies)
    _spread_costs(tree.tree, tree.costs, some)
    social_cost, finite = lanes.traffic.social_cost, True
    for copy in range(copies):
        social_cost[copy] = lanes.by_class[COST, copy]
    for kind in range(1, len(lanes.classes)):
        for copy in range(copies):
            social_cost[copy] += lanes.by_class[COST, at(kind, copies, copy)]
    for entry in range(unless_simple(tree.links, lanes.general)):
        finite &= tree.costs[entry] < np.inf
    return 0 if finite else 1


@inline
def _price_link(lanes: LaneArrays, link: int, copies: int) -> None:
    """Its load, its cost with tolls and without, and its slope."""
    traffic, tables = lanes.traffic, lanes.tables
    loads, times = _row(traffic.loads, link, copies), _row(traffic.real_costs, link, copies)
    _add_up(lanes, lanes.tree.flows, link, loads, _row(lanes.everyone, link, copies), copies)
    for copy in range(copies):
        times[copy] = link_cost(tables.real, at(link, copies, copy), loads[copy], lanes.general)
    if unless_simple(lanes.tolled, lanes.general):
        all_costs(tables.paid, loads, _row(traffic.link_costs, link, copies), link * copies)
    slopes = _row(lanes.slopes, link, copies)
    for copy in range(copies if tables.marginal.quartic.size else 0):
        entry, first = at(link, copies, copy), tables.real.first_term
        if unless_simple(first[entry] < first[entry + np.uint64(1)], lanes.general):
            marginal = link_cost(tables.marginal, entry, loads[copy], lanes.general)
            slopes[copy] = slope_from(marginal, times[copy], loads[copy])
        else:
            slopes[copy] = quartic_and_slope(tables.real.quartic, entry, loads[copy])[1]


@inline
def _count(lanes: LaneArrays, link: int, copies: int) -> None:
    """Add a link's part to each class's totals."""
    times, paid = (
        _row(lanes.traffic.real_costs, link, copies),
        _row(lanes.traffic.link_costs, link, copies),
    )
    slopes, everyone = _row(lanes.slopes, link, copies), _row(lanes.everyone, link, copies)
    for kind in range(len(lanes.classes)):
        own = _row(lanes.tree.flows, kind * lanes.links + link, copies)
        costs, tolls = (
            _row(lanes.by_class[COST], kind, copies),
            _row(lanes.by_class[TOLL], kind, copies),
        )
        for copy in range(copies):
            costs[copy] += own[copy] * times[copy]
        for copy in range(copies if unless_simple(lanes.tolled, lanes.general) else 0):
            index = at(kind, copies, copy)
            delay = minded(lanes.bills, index, own[copy], everyone[copy]) * slopes[copy]
            tolls[copy] += own[copy] * (
                paid[copy] - times[copy] + delay / lanes.bills.toll_weight[index]
            )


@inline
def _stay_home(lanes: LaneArrays, copies: int) -> None:
    """Price the homes, and add them to each class's totals."""
    staying = homes_of(lanes, lanes.tree.flows)
    all_costs(lanes.tables.home, staying, homes_of(lanes, lanes.tree.costs))
    all_costs(lanes.tables.mean_loss, staying, lanes.losses)
    for pair in range(lanes.pair_class.size):
        for copy in range(copies):
            entry, index = at(pair, copies, copy), at(lanes.pair_class[pair], copies, copy)
            lanes.by_class[COST, index] += staying[entry] * lanes.losses[entry]
            lanes.by_class[STAYING, index] += staying[entry]


@step_kernel
def travel_changes(
    bundle: Bundle[tuple[int | None, LaneArrays, RouteTree, Floats]], round: int, _: int
) -> None:
    """`travel` for small changes. ``changes`` holds those of the drivers, and then of prices."""
    some, lanes, changes, work = bundle.contents
    copies, tables, aims = width(some), lanes.tables, lanes.aims
    times, everyone, slopes = _row(work, 0, copies), _row(work, 1, copies), _row(work, 2, copies)
    _gather_loads(changes.tree, changes.flows, some)
    for link in range(lanes.links):
        _add_up(lanes, changes.flows, link, times, everyone, copies)
        for copy in range(copies):
            entry = at(link, copies, copy)
            load, change = lanes.traffic.loads[entry], times[copy]
            times[copy] = change * _rise(tables.real, entry, load, lanes.general)
            if tables.marginal.quartic.size:  # (c + x·c')' = 2c' + x·c''
                marginal = change * _rise(tables.marginal, entry, load, lanes.general)
                slopes[copy] = slope_from(marginal, 2 * times[copy], load)
        for kind in range(len(lanes.classes)):
            lane = kind * lanes.links + link
            own, moved = _row(lanes.tree.flows, lane, copies), _row(changes.flows, lane, copies)
            for copy in range(copies):
                entry, index, delays = at(link, copies, copy), at(kind, copies, copy), 0.0
                if tables.marginal.quartic.size:
                    delays = minded(aims, index, moved[copy], everyone[copy]) * lanes.slopes[entry]
                    delays += minded(aims, index, own[copy], lanes.everyone[entry]) * slopes[copy]
                moved[copy] = times[copy] + delays
    if unless_simple(lanes.losses.size, lanes.general):
        staying = homes_of(lanes, lanes.tree.flows)
        times_slopes(tables.home, staying, homes_of(lanes, changes.flows))
    _spread_costs(changes.tree, changes.costs, some)
