"""A tick's rewards, and who has finished.

In most ticks an agent is either off the road or on it throughout, and one byte says which. Only
those who set out or arrive need their times read.
"""

from typing import Any

from congestion_env.arrays import Bools, Floats
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, inner_kernel
from congestion_env.compiled.machine import prefetch
from congestion_env.compiled.maths import larger, select, unsigned
from congestion_env.compiled.pointers import view
from congestion_env.compiled.scans import pick
from congestion_env.envs.junctions.world import OFF, World, car_of, fetch_car
from congestion_env.games.day import trip_cost


@inner_kernel
def charge_travel(bundle: Bundle[World], rewards: Floats) -> None:
    """Give everyone the reward of a whole tick, on the road or off it.

    Copies whose ticks are equally long go in one stretch, with any between them that are over.
    """
    setup, state = bundle.contents.setup, bundle.contents.state
    unit, first, length = 1 / setup.reward_scale, 0, 0.0
    for index in range(state.progress[0].live):
        copy = state.live[index]
        clock = state.clocks[unsigned(copy)]
        own = 0.0 if clock.waiting else clock.stop - clock.began
        if own != length:
            _fill(state.driving, rewards, first, copy, 0.0 - length * unit)
            first, length = copy, own
    _fill(state.driving, rewards, first, len(rewards), 0.0 - length * unit)


@inline
def _fill(driving: Bools, rewards: Floats, first: int, stop: int, reward: float) -> None:
    start, shape = first * rewards.shape[1], ((stop - first) * rewards.shape[1],)
    flags, own = view(driving, start, shape), view(rewards, start, shape)
    for row in range(own.size):
        own[row] = select(flags[row], reward, 0.0)


@inner_kernel
def set_out(bundle: Bundle[World], rewards: Floats) -> None:
    """Charge the agents among those ``moving`` who leave home for the rest of the tick."""
    setup, state = bundle.contents.setup, bundle.contents.state
    unit = 1 / setup.reward_scale
    for index in range(state.progress[0].moving):
        fetch_car(state, state.moving, index)
        turn = state.moving[index]
        seat = car_of(state, turn).seat
        if seat < setup.agents:
            own = unsigned(turn.copy), unsigned(seat)
            rest = 0.0 - (state.clocks[own[0]].stop - turn.time) * unit
            rewards[own], state.driving[own] = pick(state.driving[own], rewards[own], rest), True


@inner_kernel
def arrive(bundle: Bundle[World], rewards: Floats) -> None:
    """End the trips of those ``arriving``. An agent pays for what no earlier step has charged."""
    setup, state = bundle.contents.setup, bundle.contents.state
    unit = 1 / setup.reward_scale
    for index in range(state.progress[0].arriving):
        later = fetch_car(
            state, state.arriving, index
        )  # its place is its seat's if all are steered
        prefetch(state.departures, later)
        prefetch(state.arrivals, later)
        turn = state.arriving[index]
        copy, seat = unsigned(turn.copy), car_of(state, turn).seat
        clock, own = state.clocks[copy], (copy, unsigned(seat))
        state.arrivals[own], state.alarms[copy, unsigned(turn.player)] = turn.time, OFF
        if seat < setup.agents:
            since = larger(state.departures[own], clock.began)
            rewards[own] = 0.0 - trip_cost(setup.punctuality, since, turn.time) * unit
            state.driving[own], clock.out = False, clock.out - 1
            (state.truncated if clock.over else state.terminated)[own] = True


@inline
def pay_toll(world: World, copy: Any, seat: Any, toll: float) -> None:
    """Record a toll, for `charge_tolls`."""
    state = world.state
    state.tolls[copy, seat] += toll
    state.owed[copy, seat] += toll
    state.clocks[copy].owing = state.progress[0].owing = True


@inner_kernel
def charge_tolls(bundle: Bundle[World], rewards: Floats) -> None:
    """Take the step's tolls from its rewards."""
    state, unit = bundle.contents.state, 1 / bundle.contents.setup.reward_scale
    for copy in range(len(rewards) if state.progress[0].owing else 0):
        for seat in range(rewards.shape[1] if state.clocks[copy].owing else 0):
            rewards[copy, seat] -= state.owed[copy, seat] * unit
            state.owed[copy, seat] = 0.0
        state.clocks[copy].owing = False
    state.progress[0].owing = False
