"""Which cars are due in the coming tick, and in what order.

A car's exit from a link is known as it enters, so it sleeps until that tick. Its alarm is one byte,
which lets a step look over all cars for less than it takes to hand out their rewards.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from congestion_env.arrays import Records
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, inner_kernel
from congestion_env.compiled.machine import prefetch
from congestion_env.compiled.maths import larger, smaller, unsigned
from congestion_env.compiled.pointers import view
from congestion_env.compiled.scans import BYTES_AT_ONCE, matches
from congestion_env.envs.junctions.world import OFF, State, World, car_of, fetch_car
from congestion_env.queues.sorting import sort_times

# An alarm holds the low bits of a tick, so it is set at most this far ahead.
_LONGEST = 127
# Far more than rounding can move the time of a tick, as a part of that time.
_MARGIN = 1e-14
# Insertion sorts up to this many turns faster than `sort_times` does.
_FEW = 12


@inline
def set_alarm(world: World, copy: Any, player: Any, time: float, soonest: int) -> None:
    """Wake a car in the tick of ``time`` or before it, but not before the tick ``soonest``."""
    start = world.setup.start
    ticks = (time - start - _MARGIN * (abs(time) + abs(start))) * (1 / world.setup.tick)
    tick = int(larger(smaller(ticks, float(soonest + _LONGEST - 1)), float(soonest)))
    world.state.alarms[unsigned(copy), unsigned(player)] = tick & _LONGEST


@inner_kernel
def reset_alarms(bundle: Bundle[World]) -> None:
    """Set those of the cars that have moved. One that stopped short of its clock has arrived."""
    world = bundle.contents
    state, progress = world.state, world.state.progress[0]
    for index in range(progress.moving):
        fetch_car(state, state.moving, index)
        turn = state.moving[index]
        time, clock = car_of(state, turn).time, state.clocks[unsigned(turn.copy)]
        set_alarm(world, turn.copy, turn.player, time, clock.tick + 1)
        if time < clock.stop:
            turn.time, state.arriving[progress.arriving] = time, turn
            progress.arriving += 1


@inner_kernel
def list_due(bundle: Bundle[World]) -> None:
    """List those ``moving`` and ``arriving`` in the coming tick, in rising order."""
    world, moving, arriving = bundle.contents, 0, 0
    state, progress = world.state, world.state.progress[0]
    for index in range(_wake(state)):
        fetch_car(state, state.moving, index)
        copy, player = state.moving[index].copy, state.moving[index].player
        car, clock = state.cars[unsigned(copy), unsigned(player)], state.clocks[unsigned(copy)]
        if car.time < clock.stop:
            moving, arriving = _list_turn(world, copy, player, moving, arriving)
        else:
            set_alarm(world, copy, player, car.time, clock.tick + 1)
    progress.moving, progress.arriving = moving, arriving


@inline
def _wake(state: State) -> int:
    """Begin ``moving`` with the cars whose alarms ring, in rising order. Returns how many.

    Neither loop has a branch on how many a copy has, which could not be predicted.
    """
    ringing, width, found = state.ringing, state.alarms.shape[1], 0
    for index in range(state.progress[0].live):
        copy = state.live[index]
        tick = np.uint8(state.clocks[unsigned(copy)].tick & _LONGEST)
        for first in range(0, width, BYTES_AT_ONCE):
            group = ringing[unsigned(found)]
            group.bits = bits = matches(state.alarms, copy * width + first, tick)
            group.copy, group.first = copy, first
            found += bits != 0
    index = count = 0
    while index < found:
        group, turn = ringing[unsigned(index)], state.moving[unsigned(count)]
        turn.copy, turn.player = group.copy, group.first + trailing_zeros(group.bits)
        prefetch(state.cars, turn.copy * state.cars.shape[1] + turn.player)
        group.bits = bits = group.bits & (group.bits - 1)
        index, count = index + (bits == 0), count + 1
    return count


@inline
def _list_turn(world: World, copy: Any, player: Any, moving: int, arriving: int) -> tuple[int, int]:
    """Add a car to those ``moving`` or those ``arriving``. Returns how many there then are."""
    state = world.state
    car = state.cars[unsigned(copy), unsigned(player)]
    time, there = car.time, car.node == world.setup.streets.goals[unsigned(car.goal)]
    for turn in (state.moving[unsigned(moving)], state.arriving[unsigned(arriving)]):
        turn.time, turn.copy, turn.player = time, copy, player
    return moving + 1 - there, arriving + there


@inline
def list_all_due(world: World, copy: int) -> None:
    """List a copy's cars that are due before its clock's stop, whatever their alarms."""
    state, progress = world.state, world.state.progress[0]
    for player in range(state.cars.shape[1]):
        due = state.cars[copy, player].time < state.clocks[copy].stop
        if due and state.alarms[copy, player] != OFF:
            counts = _list_turn(world, copy, player, progress.moving, progress.arriving)
            progress.moving, progress.arriving = counts


@inline
def without_waiting(state: State, turns: Records, count: int) -> int:
    """Drop the turns of the copies that wait for more answers. Returns how many are left."""
    kept = 0
    for index in range(count):
        turns[unsigned(kept)] = turn = turns[index]
        kept += not state.clocks[unsigned(turn.copy)].waiting
    return kept


@inner_kernel
def sort_turns(bundle: Bundle[World]) -> None:
    """Put each copy's part of ``moving`` in order of time. Equal times keep their order."""
    state = bundle.contents.state
    turns, count, index = state.moving, state.progress[0].moving, 0
    while index < count:
        turn = turns[unsigned(index)]
        time, copy, player, at = turn.time, turn.copy, turn.player, index
        if index + _FEW < count and turns[unsigned(index + _FEW)].copy == copy:
            index += _sort_many(state, view(turns, index, (count - index,)))
            continue
        while at and (turns[unsigned(at - 1)].copy == copy) & (turns[unsigned(at - 1)].time > time):
            turns[unsigned(at)] = turns[unsigned(at - 1)]
            at -= 1
        turns[unsigned(at)].time, turns[unsigned(at)].player = time, player
        index += 1


@inline
def _sort_many(state: State, turns: Records) -> int:
    """Sort the turns of the first copy in ``turns``. Returns how many it has."""
    times, players, order, size = state.times, state.players, state.queues.work, 0
    while size < turns.size and turns[unsigned(size)].copy == turns[0].copy:
        at = unsigned(size)
        times[at], players[at], size = turns[at].time, turns[at].player, size + 1
    sort_times(view(times, 0, (size,)), order)
    for index in range(size):
        at = unsigned(order[index])
        turns[index].time, turns[index].player = times[at], players[at]
    return size
