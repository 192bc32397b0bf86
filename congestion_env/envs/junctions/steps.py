"""The compiled reset and step of all copies.

Each stage goes through one list of cars from all copies, so a copy in which nothing happens costs
next to nothing, and what a car needs can be fetched from memory well ahead.
"""

import numpy as np

from congestion_env.arrays import Floats, Ints
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, kernel
from congestion_env.compiled.maths import unsigned
from congestion_env.compiled.pointers import view
from congestion_env.envs.junctions.alarms import (
    list_all_due,
    reset_alarms,
    sort_turns,
    without_waiting,
)
from congestion_env.envs.junctions.conditions import FOR_GOOD
from congestion_env.envs.junctions.moves import begin, move
from congestion_env.envs.junctions.questions import answer, ask
from congestion_env.envs.junctions.rewards import arrive, charge_tolls, charge_travel, set_out
from congestion_env.envs.junctions.world import World, time_of
from congestion_env.queues.lines import empty_lines

GOING_ON, ALL_OVER, LOG_FULL = range(3)


@kernel
def reset_all(
    bundle: Bundle[World], phases: Ints, departures: Floats, weights: Floats, steps: Ints
) -> None:
    """Begin every copy's day. Each array has a row for each copy, or one for all."""
    world = bundle.contents
    for copy in range(len(departures)):
        own = weights[min(copy, len(weights) - 1)], steps[min(copy, len(steps) - 1)]
        begin(world, copy, phases[min(copy, phases.size - 1)], departures[copy], own[0], own[1])
        world.state.live[copy] = copy
    progress = world.state.progress[0]
    progress.live, progress.asked, progress.ending, progress.moved = len(departures), 0, 0, 0
    empty_lines(world.state.queues)
    ask(bundle)


@kernel
def first_outside(actions: Ints, exits: int) -> int:
    """The flat position of an action that is not from 0 to ``exits`` - 1, or else -1."""
    flat, signs = view(actions, 0, (actions.size,)), 0
    for slot in range(flat.size):
        signs |= flat[slot] | (exits - 1 - flat[slot])
    for slot in range(flat.size if signs < 0 else 0):
        if not 0 <= flat[slot] < exits:
            return slot
    return -1


@kernel
def step_all(
    bundle: Bundle[World], resumed: bool, max_ticks: int, actions: Ints, rewards: Floats
) -> int:
    """Returns how the day stands. After LOG_FULL, the step is ``resumed`` with a longer log."""
    world = bundle.contents
    state, progress = world.state, world.state.progress[0]
    if not resumed:
        answer(bundle, actions)
        if progress.asked:
            progress.moving = without_waiting(state, state.moving, progress.moving)
            progress.arriving = without_waiting(state, state.arriving, progress.arriving)
        charge_travel(bundle, rewards)
        set_out(bundle, rewards)
        sort_turns(bundle)
    while move(bundle):
        reset_alarms(bundle)
        arrive(bundle, rewards)
        progress.moving = progress.moved = progress.arriving = 0
        if progress.ending:
            _end_phase(world)
        else:
            _end_tick(world, max_ticks)
        if not progress.ending:
            charge_tolls(bundle, rewards)
            ask(bundle)
            return GOING_ON if progress.live else ALL_OVER
        for copy in state.ending[: progress.ending]:
            lasts = world.phases.until[state.clocks[copy].phase]
            state.clocks[copy].stop = np.inf if lasts == FOR_GOOD else time_of(world.setup, lasts)
            list_all_due(world, copy)
        sort_turns(bundle)
    return LOG_FULL


@inline
def _end_tick(world: World, max_ticks: int) -> None:
    """Move the clocks on. Where that tick was the last, everyone is to drive on until arrival."""
    state, progress, live = world.state, world.state.progress[0], 0
    for index in range(progress.live):
        copy = state.live[index]
        clock = state.clocks[unsigned(copy)]
        if not clock.waiting:
            clock.tick = tick = clock.tick + 1
            clock.phase += world.phases.until[unsigned(clock.phase)] == tick
            if tick >= max_ticks or not clock.out:
                clock.over, state.ending[progress.ending] = True, copy
                progress.ending += 1
                continue
            clock.began, clock.stop = clock.stop, time_of(world.setup, tick + 1)
        state.live[unsigned(live)], live = copy, live + 1
    progress.live = live


@inline
def _end_phase(world: World) -> None:
    """Take the copies that are ending to their next phase, and drop those that have none."""
    state, progress, left = world.state, world.state.progress[0], 0
    for index in range(progress.ending):
        copy = state.ending[index]
        if state.clocks[copy].stop < np.inf:
            state.clocks[copy].phase += 1
            state.ending[left], left = copy, left + 1
    progress.ending = left
