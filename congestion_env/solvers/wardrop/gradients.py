"""Conjugate gradients over the loops that have flow to move either way.

They take most of a congested solve, so they run on a copy of those loops that is laid out for
speed: contiguous, and in order of length, so that the processor can predict where each sum ends.
"""

from typing import NamedTuple

import numpy as np

from congestion_env.arrays import Bools, Floats, Indices
from congestion_env.compiled.decorators import inline
from congestion_env.solvers.wardrop.balance import Rivals
from congestion_env.solvers.wardrop.curvature import Curvature, Terms, add_up, feel
from congestion_env.solvers.wardrop.pool import total_along
from congestion_env.solvers.wardrop.swaps import Swaps, move, sort, transfer

# At first, they stop at this part of their squared residual, or after this many.
_ACCURACY, _GRADIENTS = 0.03, 200


class FreeLoops(NamedTuple):
    """Some of the loops of `Swaps`. Arrays are [free loop] unless marked."""

    source: Indices  # its number there
    gains: Indices  # the routes of the swap that it is drawing on
    loses: Indices
    sides: Indices  # [2 × free loop + 1]: where the lanes that it gains on begin, then the others
    lanes: Indices  # [step]
    gradient: Floats
    reach: Floats  # 1 / its curvature, or 0 once it has stopped
    residual: Floats
    direction: Floats
    room: Floats  # the length at which it would stop

    @classmethod
    def room_for(cls, swaps: Swaps) -> "FreeLoops":
        """Space for all of them."""
        size = swaps.loops.size
        source, gains, loses = np.empty((3, size), np.uint32)
        layout = np.empty(2 * size + 1, np.uint32), np.empty_like(swaps.lanes)
        return cls(source, gains, loses, *layout, *np.empty((5, size)))


@inline
def _copy_free(swaps: Swaps, loops: int, free: FreeLoops) -> int:
    """Fill ``free``, and return its size."""
    count, end, shapes = 0, np.uint64(0), free.room
    for number in range(loops):
        loop = swaps.loops[number]
        shapes[number] = (loop.end - loop.start) * 1e4 + loop.end - loop.middle
        free.source[count] = number
        count += loop.free
    sort(shapes, 0, count, free.source)
    for place in range(count):
        loop = swaps.loops[free.source[place]]
        free.sides[2 * place], free.sides[2 * place + 1] = end, end + loop.middle - loop.start
        for step in range(loop.start, loop.end):
            free.lanes[end] = swaps.lanes[step]
            end += np.uint64(1)
        swap = swaps.swaps[loop.swap]
        free.gains[place], free.loses[place] = swap.gains, swap.loses
        free.gradient[place], free.reach[place] = loop.gradient, loop.reach
        free.residual[place] = free.direction[place] = 0.0
    free.sides[2 * count] = end
    return count


@inline
def conjugate_gradients(
    rivals: Rivals,
    model: Curvature,
    swaps: Swaps,
    loops: int,
    free: FreeLoops,
    effort: int,
    stop: Bools,
) -> None:
    """Minimise over the free loops. One that runs out of flow stops there, and the rest go on."""
    count = _copy_free(swaps, loops, free)
    change, sides, first, earlier = model.own.change, free.sides, 0.0, np.inf
    for iteration in range(_GRADIENTS * effort):
        norm = overlap = descent = 0.0
        feel(model)
        for loop in range(count):
            if free.reach[loop]:
                start, middle, end = sides[2 * loop], sides[2 * loop + 1], sides[2 * loop + 2]
                residual = free.gradient[loop] + total_along(free.lanes, start, middle, model.felt)
                residual -= total_along(free.lanes, middle, end, model.felt)
                norm += residual * free.reach[loop] * residual
                overlap += residual * free.reach[loop] * free.residual[loop]
                free.residual[loop] = residual
        first = first if iteration else norm
        if not norm * effort * effort > _ACCURACY * first or stop[0]:
            return
        # Polak and Ribière's rule restarts by itself when a stopped loop has spoilt conjugacy.
        kept, earlier = max(0.0, (norm - overlap) / earlier), norm
        for lane in range(change.size):
            change[lane] = 0.0
        for loop in range(count):
            if free.reach[loop]:
                direction = kept * free.direction[loop] - free.reach[loop] * free.residual[loop]
                free.direction[loop] = direction
                descent -= direction * free.residual[loop]
                _spread(free, loop, direction, change)
        add_up(model)
        bend = _bend(model.shared) + (_bend(model.own) if model.fleets else 0.0)
        length = _safe_length(swaps, free, count, descent, bend)
        if not 0 < length < np.inf:
            return
        for loop in range(count):
            short = _advance(rivals, swaps, free, loop, length * free.direction[loop])
            if short:
                _spread(free, loop, -short / length, change)
        add_up(model)
        _raise(model.shared, length)
        if model.fleets:
            _raise(model.own, length)


@inline
def _advance(rivals: Rivals, swaps: Swaps, free: FreeLoops, loop: int, wanted: float) -> float:
    """`move` a loop, which stops if it runs out of flow. Returns by how much it fell short."""
    gains, loses = free.gains[loop], free.loses[loop]
    if -swaps.flow[gains] <= wanted <= swaps.flow[loses]:
        transfer(rivals, swaps, gains, loses, wanted)
        return 0.0
    source = swaps.loops[free.source[loop]]
    moved = move(rivals, swaps, source, wanted)
    swap = swaps.swaps[source.swap]
    free.gains[loop], free.loses[loop] = swap.gains, swap.loses
    if source.free:
        return 0.0
    free.reach[loop] = free.direction[loop] = 0.0
    return wanted - moved


@inline
def _safe_length(swaps: Swaps, free: FreeLoops, count: int, descent: float, bend: float) -> float:
    """The length to the minimum, or less if loops that stop short would undo the gain.

    Loops can cancel on a steep link only while all of them move.
    """
    length, nearest, furthest = descent / bend, np.inf, 0.0
    for loop in range(count):
        direction, free.room[loop] = free.direction[loop], np.inf
        wanted = length * direction
        if min(swaps.flow[free.gains[loop]] + wanted, swaps.flow[free.loses[loop]] - wanted) > 0:
            furthest = np.inf if direction else furthest
        elif direction:
            room = _spare(swaps, swaps.loops[free.source[loop]].swap, wanted) / abs(direction)
            free.room[loop], nearest, furthest = room, min(nearest, room), max(furthest, room)
    # A little past a loop's room, so that it does stop.
    length, nearest = min(length, 1.000001 * furthest), 1.000001 * nearest
    while nearest < length < np.inf:
        loss = 0.0
        for loop in range(count):
            if free.room[loop] < length:
                short = (length - free.room[loop]) * free.direction[loop]
                loss += short / free.reach[loop] * short
        if loss <= length * descent:
            break
        length = max(nearest, length / 2)
    return length


@inline
def _spare(swaps: Swaps, first: int, wanted: float) -> float:
    """The flow that a ring of swaps has for a move, counted until it is more than ``wanted``."""
    total, swap = 0.0, swaps.swaps[first]
    while True:
        total += swaps.flow[swap.loses if wanted > 0 else swap.gains]
        if total > abs(wanted) or swap.next == first:
            return float(total)
        swap = swaps.swaps[swap.next]


@inline
def _spread(free: FreeLoops, loop: int, amount: float, change: Floats) -> None:
    start, middle, end = free.sides[2 * loop], free.sides[2 * loop + 1], free.sides[2 * loop + 2]
    for step in range(start, middle):
        change[free.lanes[step]] += amount
    for step in range(middle, end):
        change[free.lanes[step]] -= amount


@inline
def _bend(terms: Terms) -> float:
    """The model's second derivative along these changes."""
    total = 0.0
    for term in range(terms.bend.size):
        total += terms.change[term] * terms.bend[term] * terms.change[term]
    return total


@inline
def _raise(terms: Terms, length: float) -> None:
    for term in range(terms.bend.size):
        terms.rise[term] += length * terms.change[term] * terms.bend[term]
