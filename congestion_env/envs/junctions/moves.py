"""Moving the players through the queues."""

from typing import Any

import numpy as np

from congestion_env.arrays import Floats, Ints
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, inner_kernel
from congestion_env.compiled.machine import prefetch
from congestion_env.compiled.maths import unsigned
from congestion_env.envs.junctions.alarms import set_alarm
from congestion_env.envs.junctions.rewards import pay_toll
from congestion_env.envs.junctions.ways import NO_LINK
from congestion_env.envs.junctions.world import QUICKEST, World, fetch_car, time_of
from congestion_env.games.day import toll_at
from congestion_env.queues.lines import earliest, exit_time, is_before, join, leave, turn_of


@inline
def begin(
    world: World, copy: int, phase: int, departures: Floats, weights: Floats, steps: Ints
) -> None:
    """Start a copy's day. The arrays are [player], and ``steps`` are places in the chain."""
    setup, state, clock = world.setup, world.state, world.state.clocks[copy]
    for link in range(state.last_exits.shape[1]):
        state.last_exits[copy, link] = -np.inf
    for player in range(departures.size):
        own, car, time = setup.players[player], state.cars[copy, player], departures[player]
        car.time, car.weight, car.step = time + 0.0, weights[player], steps[player]  # -0 becomes 0
        car.node, car.goal, car.seat = own.origin, own.goal, own.seat
        state.departures[copy, unsigned(own.seat)] = time
        set_alarm(world, copy, player, time, 0)
    for seat in range(departures.size):
        state.arrivals[copy, seat], state.tolls[copy, seat] = np.inf, 0.0
    for seat in range(setup.agents):
        state.driving[copy, seat] = state.terminated[copy, seat] = False
        state.truncated[copy, seat] = False
    clock.tick, clock.phase, clock.out = 0, phase, setup.agents
    clock.over = clock.waiting = False
    clock.began, clock.stop = time_of(setup, 0), time_of(setup, 1)


@inner_kernel
def move(bundle: Bundle[World]) -> bool:
    """Let those who are ``moving`` go on until their clock's stop. False if the log fills up.

    A car that reaches another node by then joins the queues' lines, which are empty between copies.
    """
    world = bundle.contents
    state, log, progress, queues = (
        world.state,
        world.log,
        world.state.progress[0],
        world.state.queues,
    )
    index, copy, count = progress.moved, progress.copy, progress.moving
    while index < count or is_before(earliest(queues), np.inf):
        prefetch(state.plans, fetch_car(state, state.moving, index))
        turn = state.moving[unsigned(index)]
        now, player = turn.time, turn.player + 0
        again = is_before(earliest(queues), np.inf)
        if again and index < count and turn.copy == copy:
            again = earliest(queues) < turn_of(now, player, player)
        if not again:
            copy = turn.copy
        if copy < log.used.size and log.used[unsigned(copy)] == log.passages.shape[1]:
            progress.moved, progress.copy = index, copy
            return False
        if again:
            now, player, _ = leave(queues)
        index += not again
        car, stop = state.cars[unsigned(copy), unsigned(player)], state.clocks[unsigned(copy)].stop
        link = _next_link(world, copy, player)
        out = car.time = stop if link == NO_LINK else _enter(world, copy, player, link, now)
        if out < stop and car.node != world.setup.streets.goals[unsigned(car.goal)]:
            join(queues, link, out, player, player)
    return True


@inline
def _enter(world: World, copy: Any, player: Any, link: Any, now: float) -> float:
    """Send a car down a link. Returns when it is let out."""
    setup, state, phases, _, log = world
    car, last_exits = state.cars[unsigned(copy), unsigned(player)], state.last_exits
    phase, at = unsigned(state.clocks[unsigned(copy)].phase), unsigned(link)
    free_time, previous = phases.free_time[phase, at], last_exits[unsigned(copy), at]
    capacity = phases.capacity[phase, at] or setup.streets.capacity[at]
    out = last_exits[unsigned(copy), at] = exit_time(now, previous, car.weight, free_time, capacity)
    car.node = setup.streets.heads[at]
    toll = phases.tolls[phase, at] + toll_at(setup.tolls, link, now)
    if toll:
        pay_toll(world, copy, car.seat, toll)
    if copy < log.used.size:
        passage = log.passages[unsigned(copy), unsigned(log.used[copy])]
        passage.entered, passage.ready, passage.left = now, now + free_time, out
        passage.link, passage.player = link, player
        log.used[copy] += 1
    return float(out)


@inline
def _next_link(world: World, copy: Any, player: Any) -> int:
    """That which a car takes from its node, or NO_LINK if it must wait."""
    setup, state, phases, ways, _ = world
    car, clock = state.cars[unsigned(copy), unsigned(player)], state.clocks[unsigned(copy)]
    phase, steered = unsigned(clock.phase), car.seat < setup.agents
    goal, node, step = unsigned(car.goal), unsigned(car.node), unsigned(car.step)
    if not steered and car.step != QUICKEST:
        if phases.capacity[phase, setup.chain[step]] > 0:
            car.step += 1
            return int(setup.chain[step] + 0)
        car.step = QUICKEST
    where = unsigned(phases.map[phase]), goal, node
    if steered and ways.forks[where] and not clock.over:
        if car.step == len(state.plans):
            return NO_LINK
        car.step += 1
        return int(np.int64(state.plans[step, unsigned(copy), unsigned(player)]))
    if ways.link[where] == NO_LINK and clock.stop == np.inf:
        # It is cut off for good, and has waited out the day: the roads reopen for it.
        return int(ways.link[0, goal, node] + 0)
    return int(ways.link[where] + 0)
