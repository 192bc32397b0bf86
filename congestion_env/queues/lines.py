"""The point queue itself: who is on each link, and who leaves next.

A link lets a player of weight w out at max(entry + free time, previous exit + w / capacity), in
order of entry. Players who enter at one instant go in the order of their numbers.

A link's exits are therefore in order already, so each is a linked list, its *line*, and one
tournament tree over the lines' heads finds the next event. All of the state is in `Queues`, so a
day can stop and resume at any time.
"""

from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Floats, Ints, Records, aligned_zeros
from congestion_env.compiled.decorators import inline
from congestion_env.compiled.machine import lesser, prefetch
from congestion_env.compiled.maths import unsigned
from congestion_env.compiled.pointers import bit_cast, view
from congestion_env.queues.sorting import sort_times

_NEVER, _LOW = 2**63 - 1, 2**32 - 1

# A car's turn is the pair (its exit time as an `_ordered` integer, player << 32 | car). Turns sort
# as events must happen, and each is kept by the car ahead, so that the next is at hand.
_CAR = np.dtype(
    [
        ("next_time", "i8"),
        ("next_car", "i8"),
        ("weight", "f8"),
        ("line", "i4"),
        ("place", "u4"),  # the caller's own: how far along it is
    ]
)
# The turns are those of the last in the line, and of the last to have cut in.
_LINE = np.dtype(
    [
        ("last_exit", "f8"),
        ("last_time", "i8"),
        ("last_car", "i8"),
        ("cut_time", "i8"),
        ("cut_car", "i8"),
    ]
)
Turn = tuple[Any, Any]


class Queues(NamedTuple):
    """One day's traffic. Cars are numbered by departure, which keeps those under way close."""

    cars: Records  # [car]
    lines: Records  # [link + 1]: the last is of those yet to depart
    tree: Ints  # [2 × line, 2]: the earliest turn below each node; 1 is the root
    work: Ints  # [3 × car + 1], for sorting


def new_queues(links: int, players: int) -> Queues:
    """Room for a day."""
    # A power of two, so that every climb takes as many steps and its end is predicted.
    tree = aligned_zeros((2 << links.bit_length(), 2), np.int64)
    cars = aligned_zeros(players * _CAR.itemsize, np.uint8).view(_CAR)
    return Queues(cars, np.zeros(links + 1, _LINE), tree, np.empty(3 * players + 1, np.int64))


@inline
def empty_lines(queues: Queues) -> None:
    """Leave nobody with a turn."""
    for node in range(len(queues.tree)):
        queues.tree[node, 0] = queues.tree[node, 1] = _NEVER


@inline
def open_day(queues: Queues, departures: Floats, weights: Floats) -> None:
    """Empty the roads, and put every player at home. ``work`` then lists each car's player."""
    cars, lines, _, work = queues
    empty_lines(queues)
    for line in lines:
        line.last_exit = -np.inf
    home, turn = lines.size - 1, (_NEVER, _NEVER)
    sort_times(departures, work)
    for number in range(departures.size - 1, -1, -1):
        car, player = cars[unsigned(number)], work[unsigned(number)]
        car.next_time, car.next_car = turn
        car.weight, car.line = weights[unsigned(player)], home
        turn = turn_of(departures[unsigned(player)] + 0.0, player, number)  # -0 becomes 0
    _lead(queues, home, turn)


@inline
def earliest(queues: Queues) -> Turn:
    """The next turn of all."""
    return queues.tree[1, 0], queues.tree[1, 1]


@inline
def _first_in(queues: Queues, line: int) -> Turn:
    """The next turn in a line."""
    leaf = unsigned((len(queues.tree) >> 1) + line)
    return queues.tree[leaf, 0], queues.tree[leaf, 1]


@inline
def _behind(queues: Queues, turn: Turn) -> Turn:
    """The turn that follows one in its line."""
    car = queues.cars[unsigned(turn[1] & _LOW)]
    return car.next_time, car.next_car


@inline
def is_before(turn: Turn, time: float) -> bool:
    """Whether there is such a turn, and it comes before ``time``."""
    return bool(turn[0] < _ordered(bit_cast(time)))


@inline
def _whose(turn: Turn) -> tuple[float, int, int]:
    """A turn's time, player and car."""
    return bit_cast(_ordered(turn[0])), turn[1] >> 32, turn[1] & _LOW


@inline
def leave(queues: Queues) -> tuple[float, int, int]:
    """Take the earliest car off its line. Returns `_whose` turn that was."""
    now, player, number = _whose(earliest(queues))
    car = queues.cars[unsigned(number)]
    prefetch(queues.cars, car.next_car & _LOW)
    _lead(queues, car.line + 0, (car.next_time, car.next_car))
    return now, player, number


@inline
def exit_time(entry: Any, previous_exit: Any, weight: Any, free_time: Any, capacity: Any) -> Any:
    """When a link lets out a player who enters now."""
    return max(entry + free_time, previous_exit + weight / capacity)


@inline
def enter(
    queues: Queues, link: int, now: float, number: int, free_time: float, capacity: float
) -> float:
    """Send a car down a link. Returns when it is let out."""
    line, weight = queues.lines[unsigned(link)], queues.cars[unsigned(number)].weight
    line.last_exit = exit_time(now, line.last_exit, weight, free_time, capacity)
    return float(line.last_exit)


@inline
def join(queues: Queues, onto: int, until: float, player: int, number: int) -> None:
    """Put a car in a line ``until`` a time that is no earlier than that of any other there.

    A car on its last link need not join, since it has nothing more to do.
    """
    car, line = queues.cars[unsigned(number)], queues.lines[unsigned(onto)]
    car.next_time, car.next_car, car.line = _NEVER, _NEVER, onto
    turn = turn_of(until, player, number)
    if _first_in(queues, onto)[0] == _NEVER:
        line.cut_time = _NEVER
        _lead(queues, onto, turn)
    elif turn[0] == line.last_time and turn[1] < line.last_car:
        _cut_in(queues, onto, turn)
        return
    else:
        last = queues.cars[unsigned(line.last_car & _LOW)]
        last.next_time, last.next_car = turn
    line.last_time, line.last_car = turn


@inline
def _cut_in(queues: Queues, onto: int, turn: Turn) -> None:
    """Place a car ahead of those with higher numbers that leave at the same instant.

    On a link without a limit, rounding can give one exit time to cars that entered apart. A crowd
    of them comes in order, so the search starts from the last to have cut in, if it is still there.
    """
    car, line, ahead = queues.cars[turn[1] & _LOW], queues.lines[onto], _first_in(queues, onto)
    if turn < ahead:
        car.next_time, car.next_car = ahead
        _lead(queues, onto, turn)
    else:
        if ahead < (line.cut_time, line.cut_car) < turn:
            ahead = line.cut_time, line.cut_car
        while _behind(queues, ahead) < turn:
            ahead = _behind(queues, ahead)
        car.next_time, car.next_car = _behind(queues, ahead)
        queues.cars[ahead[1] & _LOW].next_time, queues.cars[ahead[1] & _LOW].next_car = turn
    line.cut_time, line.cut_car = turn


@inline
def _lead(queues: Queues, line: int, turn: Turn) -> None:
    """Make a turn the first in a line, and replay the tournament from there."""
    tree = view(queues.tree, 0, (len(queues.tree), 2))  # so that its strides are known
    node, one = unsigned((len(tree) >> 1) + line), np.uint64(1)
    while node > one:
        tree[node, 0], tree[node, 1] = turn
        turn = lesser(turn, (tree[node ^ one, 0], tree[node ^ one, 1]))
        node >>= one
    tree[1, 0], tree[1, 1] = turn


@inline
def turn_of(time: float, player: int, number: int) -> Turn:
    """The inverse of `_whose`."""
    return _ordered(bit_cast(time)), player << 32 | number


@inline
def _ordered(bits: Any) -> Any:
    """A float's bits as an integer that sorts as the float does, and back."""
    return bits ^ ((bits >> 63) & _NEVER)
