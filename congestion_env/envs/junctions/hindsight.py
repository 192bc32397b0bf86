"""What each route and slot would have cost, on a day whose conditions changed as it went.

These are the engine's probes, but each meets a link as it was at that time, and like a player
goes round one that was closed.
"""

from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Floats, Ints
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, kernel
from congestion_env.compiled.maths import unsigned
from congestion_env.compiled.pointers import view
from congestion_env.envs.junctions.conditions import FOR_GOOD
from congestion_env.envs.junctions.ways import NO_LINK
from congestion_env.envs.junctions.world import QUICKEST, World, by_link, time_of
from congestion_env.games.day import Roads, toll_at, trip_cost
from congestion_env.queues.choices import Choices, departure_time
from congestion_env.queues.probes import Probes, find_ahead, leave_out
from congestion_env.queues.record import Record, new_record, record_day
from congestion_env.queues.trips import Passages


class Probing(NamedTuple):
    """One copy's day. The record has each link's passages as rows, and then a spare row."""

    probes: Probes
    passages: Passages


class Options(NamedTuple):
    """Who chooses among what."""

    choices: Choices
    starts: Ints  # [route]: in the chain
    players: Ints  # those who are not steered
    pairs: Ints  # [player]


def probes_after(world: World, copy: int, phase: int, weights: Floats) -> Probing:
    """Those for a copy's day, which began in ``phase``. They go one at a time."""
    streets, phases, log = world.setup.streets, world.phases, world.log
    own = slice(phase, world.state.clocks[copy]["phase"] + 1)
    # The record's shortcuts hold for each link's least free time and open capacity.
    capacity = np.where(phases.capacity[own] > 0, phases.capacity[own], streets.capacity)
    roads = Roads(phases.free_time[own, :-1].min(axis=0), capacity.min(axis=0))
    passages, _ = by_link(log.passages[copy, : log.used[copy]], links := streets.heads.size)
    record = new_record(links, np.bincount(passages.player, minlength=weights.size), 1)
    _record(record, roads, np.zeros(links), passages, weights)
    space = np.zeros((0, 1), np.int64), np.zeros(1, np.uint32), np.zeros((2, 1)), np.zeros((2, 1))
    return Probing(Probes(record, *space), passages)


@kernel
def _record(
    record: Record, roads: Roads, tolls: Floats, passages: Passages, weights: Floats
) -> None:
    record_day(record, 0, roads, tolls, passages, weights)


@kernel
def price_in_hindsight(
    bundle: Bundle[World],
    probes: Probing,
    options: Options,
    copy: int,
    phase: int,
    offsets: Floats,
    weights: Floats,
    reports: Floats,
) -> None:
    """Write the costs in a copy's day, which began in ``phase``, to [player, 1 + choice]."""
    world, choices = bundle.contents, options.choices
    for player in options.players:
        first, stop = (
            choices.first_route[options.pairs[player]],
            choices.first_route[options.pairs[player] + 1],
        )
        for choice in range((stop - first) * choices.slots):
            route, slot = divmod(choice, choices.slots)
            trip = options.starts[first + route], departure_time(choices, slot, offsets[player])
            reports[player, 1 + choice] = _probe(
                world, probes, copy, phase, player, weights[player], trip
            )


@inline
def _probe(
    world: World,
    probes: Probing,
    copy: int,
    phase: int,
    player: int,
    weight: float,
    trip: tuple[int, float],
) -> float:
    setup, state, phases, ways, _ = world
    (step, departure), own = trip, setup.players[player]
    node, tolls, now = own.origin, 0.0, departure
    while node != setup.streets.goals[own.goal]:
        while now >= time_of(setup, phases.until[phase]):
            phase += 1
        if step >= 0 and phases.capacity[phase, setup.chain[step]] > 0:
            link, step = setup.chain[step], step + 1
        else:
            link, step = ways.link[phases.map[phase], own.goal, node], QUICKEST
        if link == NO_LINK and phases.until[phase] != FOR_GOOD:
            now = time_of(setup, phases.until[phase])
            continue
        if link == NO_LINK:
            now = max(now, time_of(setup, state.clocks[copy].tick))
            link = ways.link[0, own.goal, node]
        service = weight / (phases.capacity[phase, link] or setup.streets.capacity[link])
        tolls += phases.tolls[phase, link] + toll_at(setup.tolls, np.int64(link), now)  # type: ignore[arg-type]
        now = _cross(probes, np.int64(link), player, now, phases.free_time[phase, link], service)
        node = setup.streets.heads[link]
    return float(trip_cost(setup.punctuality, departure, now) + tolls)


@inline
def _cross(
    day: Probing, link: Any, player: int, now: float, free_time: float, service: float
) -> float:
    probes, passages = day
    record, road = probes.record, probes.record.links[link]
    entries, ahead = view(probes.clock, 0, (1,)), view(probes.clock, 1, (1,))
    entries[0] = now
    find_ahead(probes, road, entries, ahead)
    if record.entered[probes.found[0]] == now:  # as when a road reopens: by their numbers
        low, high = probes.found[0] - link, passages.first[link + 1]
        while low < high:
            middle = (low + high) // 2
            before = passages.entered[middle] == now and passages.player[middle] < player
            low, high = (middle + 1, high) if before else (low, middle)
        probes.found[0], ahead[0] = low + link, record.previous_exit[low + link]
    for passage in record.own[record.first_own[player] : record.own_end[player]]:
        if passage >> 32 == link:
            leave_out(probes, road, unsigned(passage & 0xFFFFFFFF), 0, 1, ahead)
    return float(max(now + free_time, ahead[0] + service))
