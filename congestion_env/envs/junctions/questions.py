"""Who has a choice in the coming tick, and what they answer.

A player's exit from its link is known as it enters, so its first fork in a tick is certain. Where
links are shorter than a tick it may reach another, and is asked again before the clock moves.
"""

from typing import Any

import numpy as np

from congestion_env.arrays import Ints, Singles
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, inner_kernel
from congestion_env.compiled.machine import prefetch
from congestion_env.compiled.maths import unsigned
from congestion_env.compiled.pointers import view
from congestion_env.envs.junctions.alarms import list_due
from congestion_env.envs.junctions.ways import NO_LINK
from congestion_env.envs.junctions.world import World, car_of, fetch_car


@inner_kernel
def ask(bundle: Bundle[World]) -> None:
    """List the cars that are due, and add a question for each that may reach a fork."""
    world = bundle.contents
    state, progress = world.state, world.state.progress[0]
    asked = again = progress.asked
    list_due(bundle)
    for index in range(progress.moving):
        fetch_car(state, state.moving, index)
        turn = state.moving[index]
        car, clock = car_of(state, turn), state.clocks[unsigned(turn.copy)]
        if car.seat < world.setup.agents and not clock.waiting:
            node, time = _next_fork(world, clock, car.goal, car.node, turn.time)
            question = state.questions[unsigned(asked)]
            question.copy, question.player, question.seat = turn.copy, turn.player, car.seat
            question.goal, question.node, question.soonest = car.goal, node, time
            question.step = car.step = 0
            asked += time < clock.stop
    for question in state.questions[:again]:
        state.clocks[unsigned(question.copy)].waiting = False
    progress.asked = asked


@inner_kernel
def answer(bundle: Bundle[World], actions: Ints) -> None:
    """Add the chosen exits to the plans, and keep only the questions that follow from them."""
    setup, state, phases, ways, _ = world = bundle.contents
    out, progress, asked = setup.streets.out, state.progress[0], 0
    for index in range(progress.asked):
        question = state.questions[index]
        copy, node = unsigned(question.copy), unsigned(question.node)
        clock, first = state.clocks[copy], np.int64(out.first_arc[node])
        table = phases.map[unsigned(clock.phase)] * setup.streets.goals.size + question.goal
        exits = out.first_arc[node + np.uint64(1)] - first
        through = view(ways.through, table * out.link.size + first, (exits,))
        arc = unsigned(first + _allowed_exit(through, actions[copy, unsigned(question.seat)]))
        link = state.plans[unsigned(question.step), copy, unsigned(question.player)] = out.link[arc]
        prefetch(state.last_exits, question.copy * state.last_exits.shape[1] + link)
        time = question.soonest + phases.free_time[unsigned(clock.phase), link]
        if time < clock.stop and question.step + 1 < len(state.plans):
            fork, time = _next_fork(world, clock, question.goal, out.head[arc], time)
            question.node, question.soonest, question.step = fork, time, question.step + 1
            if time < clock.stop:
                state.questions[unsigned(asked)], clock.waiting = question, True
                asked += 1
    progress.asked = asked


@inline
def _next_fork(world: World, clock: Any, goal: Any, start: Any, time: float) -> tuple[Any, float]:
    """The first fork for a car at a node by ``time``, and how soon it could be there.

    If it cannot reach one before the clock stops, that time is no earlier than the stop.
    """
    phases, ways = world.phases, world.ways
    phase, node = unsigned(clock.phase), unsigned(start)
    map = unsigned(phases.map[phase])
    while time < clock.stop and not ways.forks[map, unsigned(goal), node]:
        link = ways.link[map, unsigned(goal), node]
        if link == NO_LINK:
            return node, np.inf
        time += phases.free_time[phase, link]
        node = unsigned(world.setup.streets.heads[link])
    return node, time


@inline
def _allowed_exit(through: Singles, action: int) -> int:
    """With n exits allowed, a masked one means that at position ``action`` mod n among them."""
    if action < through.size and through[unsigned(action)] >= 0:
        return action
    allowed = 0
    for time in through:
        allowed += time >= 0
    left, exit = action % allowed, -1
    while left >= 0:
        exit += 1
        left -= through[unsigned(exit)] >= 0
    return exit
