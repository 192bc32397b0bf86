"""What other routes would have cost a player who alone moved.

Players of one cohort who took the same route are in the same situation, which is priced once.
"""

from typing import Any

import numpy as np

from congestion_env.arrays import (
    Floats,
    Indices,
    Ints,
)
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, step_kernel
from congestion_env.compiled.pointers import opaque, view
from congestion_env.compiled.selection import four_sums
from congestion_env.engine.agents import AgentArrays, block_at, width
from congestion_env.engine.loadings.cohorts import ALIKE, FLAGGED, JOINED, PRICED, CohortArrays
from congestion_env.engine.loadings.lane_moves import player_prices
from congestion_env.engine.loadings.lanes import LaneArrays
from congestion_env.engine.loadings.loading import Traffic
from congestion_env.games.cost_table import CostTable, all_costs, quartic_and_slope
from congestion_env.solvers.routes.tree import at

_TILE = 512  # copies whose sums stay in the first cache


@step_kernel
def fill_table(
    bundle: Bundle[tuple[int | None, CohortArrays, Traffic, CostTable, LaneArrays | None]],
    round: int,
    _: int,
) -> None:
    """Price every situation of the cohorts in the table."""
    some, players, traffic, table, lanes = bundle.contents
    copies = width(some)
    for index in range(players.cohorts.size):
        cohort = players.cohorts[index]
        if cohort.tabled >= 0:
            first_link = view(players.first_link, cohort.route, (cohort.routes + 1,))
            _join(players, traffic, table, lanes, copies, first_link, index)
            for own in range(0, cohort.routes, _at_once(copies, cohort.routes)):
                where = players.table, cohort.tabled + own
                _price_situations(players, traffic, first_link, own, copies, *where)


@step_kernel
def price_alternatives(
    bundle: Bundle[tuple[AgentArrays, CohortArrays, Traffic, CostTable, LaneArrays | None]],
    round: int,
    index: int,
) -> None:
    """What each route would have cost each player of a block, had it alone moved."""
    agents, players, traffic, table, lanes = bundle.contents
    block, copies = block_at(agents, index), width(agents.copies)
    routes, progress = block.routes, players.progress
    for place in range(players.first_run[index], players.first_run[index + 1]):
        run = players.runs[place]
        first, size, cohort = run.start * copies, run.size * copies, players.cohorts[run.cohort]
        chosen = view(agents.route, block.column + first, (size,))
        priced, start = players.table, cohort.tabled * copies
        if cohort.tabled < 0:
            priced, start = view(players.alternatives, 0, (routes + 1, routes * copies)), 0
            first_link = view(players.first_link, cohort.route, (routes + 1,))
            if progress[PRICED] != run.cohort:
                progress[PRICED] = run.cohort
                for own in range(routes):
                    players.priced[own] = False
                _join(players, traffic, table, lanes, copies, first_link, run.cohort)
            together = _at_once(copies, routes)
            few = size < 4 * routes and routes > together
            for each in range(0, size if few else routes, 1 if few else together):
                own = chosen[each] & -together if few else each
                if not players.priced[own]:
                    players.priced[own] = True
                    _price_situations(players, traffic, first_link, own, copies, priced, own)
        for other in range(routes):
            row = view(agents.costs, other * block.columns + first, (size,))
            look_up(view(priced[other], start, (routes * copies,)), chosen, row, copies)
        paid = view(agents.paid, block.column + first, (size,))
        look_up(view(priced[len(priced) - 1], start, (routes * copies,)), chosen, paid, copies)


@inline
def look_up(values: Floats, chosen: Ints, row: Floats, copies: int) -> None:
    """Each column's entry of ``values``, [route, copy]. Selecting among four vectorises."""
    last = values.size // copies - 1
    if copies == 1 and last < 4 and row.size >= 32:
        a, b, c, d = values[0], values[min(1, last)], values[min(2, last)], values[last]
        for column in range(row.size):
            row[column] = _one_of(chosen[column], a, b, c, d)
    elif copies >= 8 and last < 4:
        rows = view(values, 0, (last + 1, copies))
        ones, twos, threes, fours = rows[0], rows[min(1, last)], rows[min(2, last)], rows[last]
        for player in range(row.size // copies):
            first = opaque(player * copies)
            own, found = view(chosen, first, (copies,)), view(row, first, (copies,))
            for copy in range(copies):
                found[copy] = _one_of(own[copy], ones[copy], twos[copy], threes[copy], fours[copy])
    else:
        for player in range(row.size // copies):
            for copy in range(copies):
                column = at(player, copies, copy)
                row[column] = values[at(chosen[column], copies, copy)]


@inline
def _one_of(which: int, a: float, b: float, c: float, d: float) -> float:
    return (d if which & 1 else c) if which & 2 else (b if which & 1 else a)


@inline
def _join(
    players: CohortArrays,
    traffic: Traffic,
    table: CostTable,
    lanes: LaneArrays | None,
    copies: int,
    first_link: Indices,
    cohort: int,
) -> None:
    """Price a cohort's links for one more of its players, unless that is done for its weight."""
    progress, weights = players.progress, view(players.weights, cohort * copies, (copies,))
    if lanes is not None:
        kind = lanes.pair_class[players.cohorts[cohort].pair]
        for step in range(first_link[0], first_link[first_link.size - 1]):
            lane: Any = np.int64(players.links[step])
            for copy in range(copies):
                entry = at(lane, copies, copy)
                if lanes.general is None or players.joined[1, entry] != weights[copy]:
                    players.joined[1, entry] = weights[copy]
                    both = player_prices(lanes, kind, lane, copies, copy, weights[copy])
                    traffic.link_costs[entry], players.joined[0, entry] = both
        return
    if progress[ALIKE] and not progress[JOINED]:
        progress[JOINED], loads = 1, players.joined[1]
        for link in range(loads.size // copies):
            for copy in range(copies):
                loads[at(link, copies, copy)] = (
                    traffic.loads[at(link, copies, copy)] + weights[copy]
                )
        all_costs(table, loads, players.joined[0])
    steps = range(first_link[0], first_link[0 if progress[ALIKE] else first_link.size - 1])
    if copies == 1 and not table.terms.size:  # quicker than to ask whether it is done
        for step in steps:
            link = players.links[step]
            load = traffic.loads[link] + weights[0]
            players.joined[0, link] = quartic_and_slope(table.quartic, link, load)[0]
        return
    for step in steps:
        first, stale = opaque(np.int64(players.links[step]) * copies), 0
        priced_for, loads = (
            view(players.joined[1], first, (copies,)),
            view(players.work, 0, (copies,)),
        )
        for copy in range(copies):
            stale += priced_for[copy] != weights[copy]
        if stale:
            for copy in range(copies):
                priced_for[copy] = weights[copy]
                loads[copy] = traffic.loads[np.uint64(first + copy)] + weights[copy]
            all_costs(table, loads, view(players.joined[0], first, (copies,)), first)


@inline
def _at_once(copies: int, routes: int) -> int:
    """How many situations are priced together. A vector holds four, unless it holds copies."""
    return 4 if copies == 1 and routes <= FLAGGED else 1


@inline
def _price_situations(
    players: CohortArrays,
    traffic: Traffic,
    first_link: Indices,
    own: int,
    copies: int,
    priced: Floats,
    situation: int,
) -> None:
    """A player already counts on its own links, so those keep this round's cost."""
    links, routes = players.links, first_link.size - 1
    steps, paid = range(first_link[own], first_link[own + 1]), len(priced) - 1
    if _at_once(copies, routes) == 4:
        arrays = links, players.routes_on, traffic.link_costs, players.joined[0]
        for other in range(routes):
            sums = four_sums(arrays, first_link[other], first_link[other + 1], own)
            for each in range(4):
                if own + each < routes:
                    priced[other, np.uint64(situation + each)] = sums[each]
        for each in range(min(4, routes - own)):
            column = np.uint64(situation + each)
            priced[paid, column] = priced[own + each, column]
        return
    for step in steps:
        players.own_links[links[step]] = True
    for first in range(0, copies, _TILE):
        size = min(_TILE, copies - first)
        for row in range(routes + 1):
            other, target = (own, paid) if row == routes else (row, row)
            totals = view(priced[target], opaque(situation * copies + first), (size,))
            for copy in range(size if first_link[other] == first_link[other + 1] else 0):
                totals[copy] = 0.0
            for step in range(first_link[other], first_link[other + 1]):
                source = traffic.link_costs if players.own_links[links[step]] else players.joined[0]
                costs = view(source, opaque(np.int64(links[step]) * copies + first), (size,))
                if step == first_link[other]:
                    for copy in range(size):
                        totals[copy] = costs[copy]
                else:
                    for copy in range(size):
                        totals[copy] += costs[copy]
    for step in steps:
        players.own_links[links[step]] = False
