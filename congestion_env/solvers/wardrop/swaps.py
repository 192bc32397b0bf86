"""The directions of a Newton step: each moves flow between two like routes of one pair.

A route is matched with the most similar one that carries more flow. Their difference is then a
short loop, which is quick to sum and overlaps few others, so the Newton system is far better
conditioned than with one base route a pair. Many pairs have the same loop, and share one unknown.
"""

from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Floats, Indices, Records
from congestion_env.compiled.decorators import inline
from congestion_env.solvers.wardrop.balance import Rivals, mark_swap
from congestion_env.solvers.wardrop.curvature import Curvature
from congestion_env.solvers.wardrop.pool import signed
from congestion_env.solvers.wardrop.pricing import Lanes

# A loop gains on the lanes from start to middle, and loses on those from there to its end.
_LOOP = np.dtype(
    [(name, np.uint32) for name in ("start", "middle", "end", "swap")]
    + [(name, np.float64) for name in ("gradient", "reach")]
    + [("key", np.uint64), ("free", np.bool_)],
    align=True,
)
# The swaps of one loop form a ring.
_SWAP = np.dtype([(name, np.uint32) for name in ("gains", "loses", "next")])
_ROUTE = np.dtype([("key", np.uint64), ("seen_by", np.int64), ("distance", np.int64)])
_STEP = np.dtype([("route", np.uint32), ("earlier", np.uint32)])


class Swaps(NamedTuple):
    """The loops, and the pairs of routes that differ by each."""

    loops: Records
    lanes: Indices
    swaps: Records  # [route]
    flow: Floats  # [route]: as the step would leave it
    routes: Records  # working space
    steps: Records  # working space: chains of the routes over each lane
    order: Indices  # working space, [route]
    slots: Indices  # a hash table of loops, counted from 1
    keys: Records  # [lane]: a route's key is the sum of its lanes'

    @classmethod
    def room_for(cls, rivals: Rivals, lanes: int) -> "Swaps":
        """Space for the swaps of all that ``rivals`` can hold."""
        routes, steps = rivals.flow.size, rivals.lanes.size
        return cls(
            np.empty(routes, _LOOP),
            np.empty(2 * steps, np.uint32),
            np.empty(routes, _SWAP),
            np.empty(routes),
            np.empty(routes, _ROUTE),
            np.empty(steps + 1, _STEP),
            np.empty(routes, np.uint32),
            np.empty(2 * routes + 1, np.uint32),
            np.random.PCG64(0).random_raw(lanes),
        )


@inline
def find_loops(rivals: Rivals, contests: int, lanes: Lanes, model: Curvature, swaps: Swaps) -> int:
    """Match the routes of every contest. Returns the number of loops."""
    slots, loops = np.uint64(2 * rivals.first_route[contests] + 1), signed(0)
    for slot in range(slots):
        swaps.slots[slot] = 0
    for contest in range(contests):
        begin, end = (
            signed(rivals.first_route[contest]),
            signed(rivals.first_route[contest + 1]),
        )
        for route in range(begin, end):
            swaps.order[route] = route
        sort(rivals.flow, begin, end, swaps.order)
        _match(rivals, begin, end, lanes, swaps)
        for place in range(begin + 1, end):
            route = swaps.order[place]
            swap = swaps.swaps[route]
            if swaps.routes[swap.gains].key < swaps.routes[swap.loses].key:
                swap.gains, swap.loses = swap.loses, swap.gains
            key = swaps.routes[swap.gains].key - swaps.routes[swap.loses].key
            slot = key % slots
            while swaps.slots[slot] and swaps.loops[swaps.slots[slot] - 1].key != key:
                slot = (slot + np.uint64(1)) % slots
            if swaps.slots[slot]:
                first = swaps.swaps[swaps.loops[swaps.slots[slot] - 1].swap]
                swap.next, first.next = first.next, route
            elif _add_loop(rivals, route, loops, lanes, model, swaps):
                swaps.loops[loops].key = key
                loops += 1
                swaps.slots[slot] = loops
    return int(loops)


@inline
def sort(values: Floats, begin: int, end: int, order: Indices) -> None:
    """Put a stretch of ``order`` in falling order of ``values``, by Shell's method."""
    stride = end - begin
    while stride > 1:
        stride = (stride + 1) // 3
        for place in range(begin + stride, end):
            number, hole = order[place], place
            while hole - stride >= begin and values[order[hole - stride]] < values[number]:
                order[hole] = order[hole - stride]
                hole -= stride
            order[hole] = number


@inline
def _match(rivals: Rivals, begin: int, end: int, lanes: Lanes, swaps: Swaps) -> None:
    """Give each route the earlier one in use from which it differs on the fewest lanes."""
    first, latest = rivals.first_lane, lanes.mark
    for place in range(begin, end):
        route, best = swaps.order[place], swaps.order[begin]
        own, least = swaps.routes[route], signed(first[best + 1] - first[best])
        own.key, own.seen_by = 0, -1
        for step in range(first[route], first[route + 1]):
            lane = rivals.lanes[step]
            own.key += swaps.keys[lane]
            entry = np.uint32(latest[lane])
            if rivals.flow[route] > 0:
                chained = swaps.steps[step + 1]
                chained.route, chained.earlier, latest[lane] = route, entry, step + 1
            while entry:
                rival, entry = swaps.steps[entry].route, swaps.steps[entry].earlier
                other = swaps.routes[rival]
                if other.seen_by != place:
                    other.seen_by, other.distance = place, first[rival + 1] - first[rival]
                other.distance -= 2
                if other.distance < least or (
                    other.distance == least and rivals.flow[rival] > rivals.flow[best]
                ):
                    best, least = rival, other.distance
        swap = swaps.swaps[route]
        swap.gains, swap.loses, swap.next = route, best, route
    for step in range(first[begin], first[end]):
        latest[rivals.lanes[step]] = 0


@inline
def _add_loop(
    rivals: Rivals, route: int, number: int, lanes: Lanes, model: Curvature, swaps: Swaps
) -> bool:
    """Write down the loop of a route's swap, if there is room and its curvature is finite."""
    first, swap, loop = rivals.first_lane, swaps.swaps[route], swaps.loops[number]
    start = end = signed(swaps.loops[number - 1].end) if number else 0
    longest = first[swap.gains + 1] - first[swap.gains] + first[swap.loses + 1] - first[swap.loses]
    if start + signed(longest) > swaps.lanes.size:
        return False
    mark_swap(rivals, swap.loses, swap.gains, lanes.mark, 1)
    gradient = bend = 0.0
    for side in (swap.gains, swap.loses):
        loop.middle = end
        for step in range(first[side], first[side + 1]):
            lane = rivals.lanes[step]
            if lanes.mark[lane]:
                gradient += lanes.mark[lane] * model.weight[lane] * lanes.cost[lane]
                bend += model.shared.bend[model.place[lane]] + model.own.bend[lane]
                swaps.lanes[end], lanes.mark[lane] = lane, 0
                end += 1
    loop.start, loop.end, loop.swap, loop.gradient = start, end, route, gradient
    loop.reach = 1 / bend
    return bool(0 < loop.reach < np.inf)


@inline
def move(rivals: Rivals, swaps: Swaps, loop: Any, wanted: float) -> float:
    """Send flow round a loop, from one of its swaps after another. Returns how much there was."""
    flow, number, total = swaps.flow, loop.swap, 0.0
    while True:
        swap = swaps.swaps[number]
        moved = min(max(wanted, -flow[swap.gains]), flow[swap.loses])
        transfer(rivals, swaps, swap.gains, swap.loses, moved)
        total, wanted = total + moved, wanted - moved
        if wanted == 0 or swap.next == loop.swap:
            break
        number = swap.next
    loop.swap, loop.free = number, wanted == 0
    return total


@inline
def transfer(rivals: Rivals, swaps: Swaps, gains: int, loses: int, amount: float) -> None:
    """Move flow from one route to another."""
    swaps.flow[gains] += amount
    swaps.flow[loses] -= amount
    # Summed apart from the flows, whose rounding would drown the last steps' descent.
    rivals.change[gains] += amount
    rivals.change[loses] -= amount
