"""The minimum of a Newton step's quadratic model, within the flow that routes have to give.

Over-relaxed sweeps find the routes that empty, and conjugate gradients settle the rest.
"""

import numpy as np

from congestion_env.arrays import Bools
from congestion_env.compiled.decorators import inline
from congestion_env.solvers.wardrop.balance import Rivals
from congestion_env.solvers.wardrop.curvature import Curvature
from congestion_env.solvers.wardrop.gradients import FreeLoops, conjugate_gradients
from congestion_env.solvers.wardrop.swaps import Swaps, move

# Sweeps before the conjugate gradients, and after them.
_SWEEPS, _LAST_SWEEPS = 8, 3
# Most loops that have run out of flow stay so. Only these sweeps try them again.
_THOROUGH = (0, 3, 7, 8, 10)


@inline
def descend(
    rivals: Rivals,
    routes: int,
    model: Curvature,
    swaps: Swaps,
    loops: int,
    free: FreeLoops,
    effort: int,
    stop: Bools,
) -> None:
    """Leave the flows at the minimum in ``swaps.flow``, and the way there in ``rivals.change``."""
    for bend in (model.shared.bend, model.own.bend):
        for term in range(bend.size):
            if not bend[term] < np.inf:  # an empty link's, which is on no loop
                bend[term] = 0.0
    for route in range(routes):
        swaps.flow[route], rivals.change[route] = rivals.flow[route], 0.0
    for sweep in range(_SWEEPS + _LAST_SWEEPS):
        if sweep == _SWEEPS:
            conjugate_gradients(rivals, model, swaps, loops, free, effort, stop)
        relaxation = max(1.0, 2 * (sweep + 1) / (sweep + 4)) if sweep < _SWEEPS else 1.0
        _sweep(rivals, model, swaps, loops, relaxation, sweep in _THOROUGH)


@inline
def _sweep(
    rivals: Rivals, model: Curvature, swaps: Swaps, loops: int, relaxation: float, every: bool
) -> None:
    """Go ``relaxation`` times the way to the minimum along each free loop, or ``every`` one."""
    shared, own, lanes = model.shared, model.own, swaps.lanes
    for number in range(loops):
        loop = swaps.loops[number]
        if not (every or loop.free):
            continue
        residual = loop.gradient
        for step in range(loop.start, loop.end):
            rise = shared.rise[model.place[lanes[step]]]
            if model.fleets:
                rise += own.rise[lanes[step]]
            residual += rise if step < loop.middle else -rise
        moved = move(rivals, swaps, loop, -relaxation * loop.reach * residual)
        if moved:
            for step in range(loop.start, loop.end):
                lane, change = lanes[step], moved if step < loop.middle else -moved
                shared.rise[model.place[lane]] += change * shared.bend[model.place[lane]]
                if model.fleets:
                    own.rise[lane] += change * own.bend[lane]
