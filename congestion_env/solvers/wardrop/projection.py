"""Path-based gradient projection with column generation, at a rising series of demands.

An iteration adds each pair's shortest route to those that it knows, and then levels their costs
by `balance`. Two things can hasten that. Following the drift is quick to compile, and enough for
most plain games. Newton steps serve the others, and games whose classes price links differently.
"""

from typing import NamedTuple

import numpy as np

from congestion_env.arrays import Bools, Floats, Ints
from congestion_env.compiled.decorators import inline, kernel
from congestion_env.games.cost_table import CostTable
from congestion_env.games.network import Search
from congestion_env.solvers.wardrop.balance import Contests, Rivals, balance
from congestion_env.solvers.wardrop.drift import follow_drift
from congestion_env.solvers.wardrop.newton import Newton, newton_rounds
from congestion_env.solvers.wardrop.pool import Pool, signed
from congestion_env.solvers.wardrop.pricing import Lanes, Mixture, reprice_all
from congestion_env.solvers.wardrop.survey import Problem, price_routes, survey
from congestion_env.solvers.wardrop.wide_search import (
    WideSearch,
)

SOLVED, FULL, NOT_FINITE, UNCONVERGED, CREEPING = range(5)
# How often an iteration may balance the routes and follow their drift, and the passes each time.
_ROUNDS, _PASSES = 8, 10
# Newton steps keep the loads up to date but for rounding, which is cleared this near the goal.
_NEAR = 1e3


class Progress(NamedTuple):
    """What has been solved."""

    loads: Floats  # [point, lane]
    gaps: Floats  # [point]
    iterations: Ints  # [point]
    point: Ints  # [1]: the one in hand
    effort: Ints  # [1]: steps of routes gone over with the drift, or Newton's failures
    started: Bools  # [1]: whether all demand has routes

    @classmethod
    def empty(cls, points: int, lanes: int, started: bool) -> "Progress":
        """That before the first point."""
        counters = np.zeros(points, np.int64), np.zeros(1, np.int64), np.zeros(1, np.int64)
        return cls(
            np.empty((points, lanes)), np.full(points, np.inf), *counters, np.array([started])
        )


@kernel
def advance(
    problem: Problem,
    mixture: Mixture | None,
    newton: Newton | None,
    wide: WideSearch | None,
    pool: Pool,
    rivals: Rivals,
    lanes: Lanes,
    search: Search,
    radius: Floats,
    progress: Progress,
    stop: Bools,
) -> int:
    """Solve the remaining points.

    After `FULL` it can be called again with a larger pool, and after `CREEPING` with ``mixture``,
    ``newton`` and ``wide``. Those are given together or not at all.
    """
    negligible, reloading = 0.0, True
    while not stop[0]:
        point = progress.point[0]
        started = progress.started[0]
        # Costs are per unit of demand, since load × cost could underflow and fake a gap of 0.
        total = problem.totals[point]
        if reloading:
            _load(pool, lanes)
        paid = _mean_cost(problem.table, mixture, lanes, total)
        if not paid * total < np.inf:
            return NOT_FINITE
        price_routes(problem, pool, lanes, radius, started)
        contests, least = survey(
            problem, total, pool, rivals, lanes, search, wide, radius, negligible, stop
        )
        if contests < 0:
            return FULL
        if not started:
            progress.started[0] = True
            continue
        gap = progress.gaps[point] = (paid - least) / paid if paid > 0 else 0.0
        if gap <= problem.goal and not reloading:
            reloading = True
        elif gap <= problem.goal:
            for lane in range(lanes.load.size):
                progress.loads[point, lane] = lanes.load[lane]
            _move_on(problem, point, pool)
            if point + 1 == problem.totals.size:
                return SOLVED
            progress.point[0] += 1
            progress.effort[0], negligible = 0, 0.0
        elif progress.iterations[point] == problem.max_iterations:
            break
        elif newton is None and _creeps(progress.iterations[point], gap, progress.effort[0]):
            progress.effort[0] = 0
            return CREEPING
        else:
            progress.iterations[point] += 1
            tolerance = problem.slack * gap * paid / problem.shares.size
            known, table = Contests(rivals, contests, lanes, total), problem.table
            if newton is None:
                for _ in range(_ROUNDS):
                    moved = balance(table, None, known, tolerance, signed(_PASSES), stop)
                    if moved == 0 or stop[0]:
                        break
                    if moved < 0 or not follow_drift(table, known):
                        return NOT_FINITE
                    progress.effort[0] += rivals.first_lane[rivals.first_route[contests]]
            if mixture is not None and newton is not None:
                failed = newton_rounds(
                    table, mixture, newton, known, tolerance, gap * paid, progress.effort[0], stop
                )
                if failed < 0:
                    return NOT_FINITE
                progress.effort[0] += failed
                negligible, reloading = tolerance, gap < _NEAR * problem.goal
            for rival in range(rivals.first_route[contests]):
                pool.routes[rivals.source[rival]].flow = rivals.flow[rival]
    return UNCONVERGED


@inline
def _creeps(iterations: int, gap: float, work: int) -> bool:
    """Whether Newton steps are worth compiling: the gap falls slowly, and for some 20 ms now."""
    return iterations >= 200 or (work > 1_000_000 and gap > 0.4 ** float(iterations))


@inline
def _load(pool: Pool, lanes: Lanes) -> None:
    """Set the loads from route flows, free of drift."""
    for lane in range(lanes.load.size):
        lanes.load[lane] = 0.0
    for number in range(1, pool.last[0] + 1):
        route = pool.routes[number]
        flow = route.flow
        if flow > 0:
            for step in range(route.start, route.end):
                lanes.load[pool.lanes[step]] += flow


@inline
def _mean_cost(table: CostTable, mixture: Mixture | None, lanes: Lanes, total: float) -> float:
    """Price the lanes, and return what a unit of demand pays."""
    reprice_all(table, mixture, lanes)
    paid = 0.0
    for lane in range(lanes.load.size):
        paid += lanes.load[lane] / total * lanes.cost[lane]
    return paid


@inline
def _move_on(problem: Problem, point: int, pool: Pool) -> None:
    """Note the routes in use, and extrapolate their flows to the next point, if there is one."""
    totals = problem.totals
    ahead = totals[min(point + 1, totals.size - 1)]
    reach = (
        min(2.0, (ahead - totals[point]) / (totals[point] - totals[point - 1])) if point else 0.0
    )
    for pair in range(problem.shares.size):
        volume, number = 0.0, pool.newest[pair]
        while number:
            route = pool.routes[number]
            flow = route.flow
            route.flow = max(0.0, flow + reach * (flow - route.earlier_flow))
            route.earlier_flow = flow
            volume, number = volume + route.flow, route.older
        number = pool.newest[pair]
        while number and point + 1 < totals.size:
            route = pool.routes[number]
            route.flow, number = route.flow / volume * ahead * problem.shares[pair], route.older
