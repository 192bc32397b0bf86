"""A Newton step for all routes in use at once.

Levelling one pair at a time creeps when pairs share congested links. This minimises a quadratic
model of the potential instead, and goes towards that minimum.
"""

from typing import NamedTuple

import numpy as np

from congestion_env.arrays import Bools, Floats
from congestion_env.compiled.decorators import inline, inner_kernel
from congestion_env.games.cost_table import CostTable
from congestion_env.solvers.wardrop.balance import Contests, Rivals, balance, cost_range
from congestion_env.solvers.wardrop.curvature import Curvature, fit
from congestion_env.solvers.wardrop.descent import descend
from congestion_env.solvers.wardrop.gradients import FreeLoops
from congestion_env.solvers.wardrop.pricing import Mixture, reprice_all
from congestion_env.solvers.wardrop.swaps import Swaps, find_loops

_STEPS = 2
# With less than this part of the excess cost left, new routes help more than another step.
_LEFT = 0.15


class Newton(NamedTuple):
    """Working space for `newton_rounds`."""

    model: Curvature
    swaps: Swaps
    free: FreeLoops
    before: Floats  # [lane]: its load

    @classmethod
    def room_for(cls, mixture: Mixture, rivals: Rivals) -> "Newton":
        """Space for all that ``rivals`` can hold."""
        lanes = mixture.place.size
        swaps = Swaps.room_for(rivals, lanes)
        return cls(Curvature.room_for(mixture), swaps, FreeLoops.room_for(swaps), np.empty(lanes))


@inner_kernel
def newton_rounds(
    table: CostTable,
    mixture: Mixture,
    space: Newton,
    contests: Contests,
    tolerance: float,
    excess: float,
    failures: int,
    stop: Bools,
) -> int:
    """Balance and take a Newton step, until little is left of ``excess`` or for a few rounds.

    Returns 0 in the first case, 1 in the second, and -1 at a NaN cost. Both parts work harder after
    more such ``failures``. Without a potential a step can undo the balancing, which must then win.
    """
    for _ in range(_STEPS):
        moved = balance(table, mixture, contests, tolerance, 1 + failures // 5, stop)
        if moved == 0 or stop[0]:
            return 0
        if moved < 0 or not _step(table, mixture, contests, space, failures, stop):
            return -1
        left = 0.0
        for contest in range(contests.size):
            left += cost_range(contests, contest)[2]
        if left < _LEFT * excess:
            return 0
    return 1


@inline
def _step(
    table: CostTable,
    mixture: Mixture,
    contests: Contests,
    space: Newton,
    failures: int,
    stop: Bools,
) -> bool:
    """Move towards the model's minimum, as far as the potential falls. False at a NaN cost."""
    (rivals, size, lanes, _), model, swaps = contests, space.model, space.swaps
    fit(mixture, lanes, model)
    loops = find_loops(rivals, size, lanes, model, swaps)
    descend(rivals, rivals.first_route[size], model, swaps, loops, space.free, failures + 1, stop)
    return _follow(table, mixture, contests, space)


@inline
def _follow(
    table: CostTable,
    mixture: Mixture,
    contests: Contests,
    space: Newton,
) -> bool:
    """Take the longest of the whole step, half of it and so on, over which the potential falls."""
    rivals, size, lanes, _ = contests
    routes, change = rivals.first_route[size], lanes.spare
    for lane in range(change.size):
        space.before[lane], change[lane] = lanes.load[lane], 0.0
    for route in range(routes):
        for step in range(rivals.first_lane[route], rivals.first_lane[route + 1]):
            change[rivals.lanes[step]] += rivals.change[route]
    # A convex potential's slopes at the middle and the end of a step bound its rise.
    part, end = 1.0, _slope_at(table, mixture, contests, space, 1.0)
    while not end <= 0:
        if np.isnan(end):
            return False
        middle = _slope_at(table, mixture, contests, space, part / 2)
        if middle + end <= 0 or part < 1e-6:
            part = part if middle + end <= 0 else 0.0
            _slope_at(table, mixture, contests, space, part)
            break
        part, end = part / 2, middle
    for route in range(routes):
        rivals.flow[route] = (1 - part) * rivals.flow[route] + part * space.swaps.flow[route]
    return True


@inner_kernel
def _slope_at(
    table: CostTable, mixture: Mixture, contests: Contests, space: Newton, part: float
) -> float:
    """Put the lanes at a ``part`` of the step. Returns the potential's slope along it there."""
    _, _, lanes, total = contests
    for lane in range(lanes.load.size):
        lanes.load[lane] = max(0.0, space.before[lane] + part * lanes.spare[lane])
    reprice_all(table, mixture, lanes)
    slope = 0.0
    for lane in range(lanes.load.size):
        slope += lanes.spare[lane] / total * space.model.weight[lane] * lanes.cost[lane]
    return slope
