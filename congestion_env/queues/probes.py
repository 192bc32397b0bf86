"""What a player's other choices would have cost it.

A probe leaves when the player would have, and on each link waits as a player of its weight would
behind all who entered before it. It delays nobody, and the player's own trip is taken out of each
queue that it meets. Everyone else enters each link when they really did. So a probe is a true
deviation unless the move would have changed when others reach a link that the probe takes.
"""

from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Floats, Indices, Ints, aligned_zeros
from congestion_env.compiled.decorators import inline, kernel
from congestion_env.compiled.machine import prefetch
from congestion_env.compiled.maths import larger, smaller, unsigned
from congestion_env.compiled.pointers import view
from congestion_env.compiled.scans import pick
from congestion_env.games.day import Roads, toll_at, trip_cost
from congestion_env.queues.choices import Tally, departure_time
from congestion_env.queues.crowd import Crowd, load_crowd, passages_of, settle
from congestion_env.queues.record import Record, first_not_before, new_record, record_day, span_of

# About this many probes cross a link together, so that their reads of memory overlap.
_AT_ONCE = 864


class Probes(NamedTuple):
    """The record, and working space for a *party*: some players of one pair and weight.

    Its probes go slot by slot, so that neighbours read nearby rows.
    """

    record: Record
    own: Ints  # [link, member]: its row, or -1
    found: Indices  # [slot × member]: the probe's span, and then the row that it goes before
    clock: Floats  # [leg, slot × member]: when it ends each leg
    tolls: Floats  # [leg, slot × member]: what it has paid by then


def new_probes(crowd: Crowd, links: int) -> Probes:
    """Room for the crowd's."""
    slots, legs = crowd.choices.slots, crowd.choices.most_legs
    members = max(1, min(_AT_ONCE // slots, crowd.pair.size))
    return Probes(
        record=new_record(links, crowd.longest, len(crowd.paid)),
        own=np.full((links, members), -1),
        found=aligned_zeros(members * slots, np.uint32),
        clock=aligned_zeros((legs, members * slots)),
        tolls=aligned_zeros((legs, members * slots)),
    )


@inline
def prepare_probes(crowd: Crowd, probes: Probes, copy: int, roads: Roads, tolls: Floats) -> None:
    """Make a copy's last day ready for `price_choices` and `price_legs`."""
    record_day(probes.record, copy, roads, tolls, passages_of(crowd, copy), crowd.weights[copy])


@inline
def price_choices(
    crowd: Crowd,
    probes: Probes,
    copy: int,
    players: Ints,
    moves: bool,
    costs: Floats,
    strides: tuple[int, int],
) -> None:
    """Write what each choice would have cost ``players`` into ``costs``.

    The ``strides`` are those between players and between choices. Unless a player ``moves``, its
    probes weigh nothing and its own trip stays on the road.
    """
    first, weights = 0, crowd.weights[copy]
    while first < players.size:
        leader, size = players[first], 1
        while size < min(probes.own.shape[1], players.size - first):
            other = players[first + size]
            if crowd.pair[other] != crowd.pair[leader] or weights[other] != weights[leader]:
                break
            size += 1
        party = view(players, first, (size,))
        _mark_own(crowd, probes, copy, party, moves)
        tolled = _send(crowd, probes, copy, party, weights[leader] * moves)
        _mark_own(crowd, probes, copy, party, False)
        own = view(costs, first * strides[0], costs.shape)
        _write_costs(crowd, probes, party, tolled, own, strides)
        for member, player in enumerate(party):
            taken = member * strides[0] + crowd.chosen[copy, player] * strides[1]
            own[taken] = crowd.paid[copy, player]
        first += size


@inline
def price_legs(
    crowd: Crowd, probes: Probes, copy: int, alone: Ints, costs: Floats, stride: int
) -> None:
    """Write what each leg of one player's trip cost it into ``costs``, [leg, slot].

    The last leg bears the cost of being early or late, so that they add up to what it paid.
    """
    choices, record, pair = crowd.choices, probes.record, crowd.pair[alone[0]]
    route, slot = divmod(crowd.chosen[copy, alone[0]], choices.slots)
    first, last = choices.first_leg[pair] - 1, choices.last_leg[choices.first_route[pair] + route]
    leg, rest = choices.before[first + last], crowd.paid[copy, alone[0]]
    _mark_own(crowd, probes, copy, alone, True)
    while leg:
        number = choices.link[first + leg]
        link, row = record.links[copy * len(probes.own) + number], probes.own[number, 0]
        toll = link.toll + toll_at(choices.tolls, number, record.entered[row])
        cost = record.previous_exit[row + 1] - record.entered[row] + toll
        costs[((leg - 1) * choices.slots + slot) * stride] = cost
        leg, rest = choices.before[first + leg], rest - cost
    costs[((last - 1) * choices.slots + slot) * stride] = rest
    _mark_own(crowd, probes, copy, alone, False)


@kernel
def price_day(
    crowd: Crowd, probes: Probes, roads: Roads, flat_tolls: Floats, tally: Tally, costs: Floats
) -> None:
    """Play the day of a crowd with one copy, and find all players' ``costs``, [player, choice]."""
    load_crowd(crowd, 0, roads)
    settle(crowd, 0, flat_tolls, tally)
    prepare_probes(crowd, probes, 0, roads, flat_tolls)
    everyone = crowd.starts  # which has served its purpose
    for player in range(everyone.size):
        everyone[player] = player
    price_choices(
        crowd, probes, 0, everyone, True, view(costs, 0, (costs.size,)), (costs.shape[1], 1)
    )


@inline
def _mark_own(crowd: Crowd, probes: Probes, copy: int, party: Ints, marked: bool) -> None:
    record = probes.record
    for member in range(party.size):
        player = unsigned(copy * crowd.pair.size + party[member])
        for place in range(record.first_own[player], record.own_end[player]):
            passage = record.own[unsigned(place)]
            probes.own[unsigned(passage >> 32), member] = passage & 0xFFFFFFFF if marked else -1
            prefetch(record.waits, (passage & 0xFFFFFFFF) + 1)


@inline
def _send(crowd: Crowd, probes: Probes, copy: int, party: Ints, weight: float) -> bool:
    """Time a party's probes over its pair's legs. Returns whether they met a toll."""
    choices, pair, tolled = crowd.choices, crowd.pair[party[0]], False
    slots, first, width = choices.slots, choices.first_leg[pair] - 1, probes.clock.shape[1]
    links, size = view(probes.record.links, copy * len(probes.own), (0,)), party.size * slots
    for member in range(party.size):
        offset, own = crowd.offsets[copy, party[member]], view(probes.clock, member, (0,))
        for slot in range(slots):
            own[unsigned(slot * party.size)] = departure_time(choices, slot, offset)
    legs = range(1, choices.first_leg[pair + 1] - first)
    for leg in legs:
        before, number = choices.before[unsigned(first + leg)], choices.link[unsigned(first + leg)]
        link, entries = links[unsigned(number)], view(probes.clock, before * width, (size,))
        exits, free_time = view(probes.clock, leg * width, (size,)), link.free_time
        find_ahead(probes, link, entries, exits)
        for member in range(party.size):
            row = probes.own[unsigned(number), member]
            if row >= 0:
                leave_out(probes, link, unsigned(row), member, party.size, exits)
        service = weight / link.capacity
        for probe in range(size):
            exits[probe] = larger(entries[probe] + free_time, exits[probe] + service)
        timed = choices.tolls.first[number + 1] > choices.tolls.first[number]
        tolled = tolled or timed or link.toll != 0
    for leg in legs if tolled else range(0):
        before, number = choices.before[first + leg], choices.link[first + leg]
        for probe in range(size):
            toll = links[number].toll + toll_at(choices.tolls, number, probes.clock[before, probe])
            probes.tolls[leg, probe] = probes.tolls[before, probe] + toll
    return tolled


@inline
def find_ahead(probes: Probes, link: Any, entries: Floats, ahead: Floats) -> None:
    """When the row ``ahead`` of each probe leaves a link.

    A probe goes first among those who enter at one instant, since they were behind it.
    """
    record, found = probes.record, probes.found
    spans = view(record.spans, link.first_span, (0,))
    opens, closes, bend, scale = link.opens, link.closes, link.bend, link.scale
    for probe in range(entries.size):
        found[probe] = span_of(entries[probe], opens, closes, bend, scale)
    for probe in range(entries.size):
        row = first_not_before(record.entered, spans, np.uint64(found[probe]), entries[probe])
        found[probe], ahead[probe] = row, record.previous_exit[row]


@inline
def leave_out(probes: Probes, link: Any, own: Any, member: int, party: int, ahead: Floats) -> None:
    """Take a member's ``own`` row out of what is ``ahead`` of its probes, in a party of so many.

    A later row then leaves earlier by the time that it held the link, or by the least that a row
    between them waited.
    """
    waits, behind = probes.record.waits, own + np.uint64(1)
    before, later = probes.record.previous_exit[own], np.uint64(waits[behind].less)
    # Short of rounding, so that a probe stays behind a row whose exit time it takes over.
    gain = smaller(waits[behind].time, probes.record.previous_exit[behind] - before - link.rounding)
    probe = unsigned(member)
    while probe < unsigned(ahead.size):
        row = np.uint64(probes.found[probe])
        while later < row:
            gain, later = smaller(waits[later].time, gain), np.uint64(waits[later].less)
        ahead[probe] = smaller(ahead[probe], pick(row > behind, ahead[probe] - gain, before))
        probe += unsigned(party)


@inline
def _write_costs(
    crowd: Crowd, probes: Probes, party: Ints, tolled: bool, costs: Floats, strides: tuple[int, int]
) -> None:
    choices, pair, size = crowd.choices, crowd.pair[party[0]], party.size
    for route in range(choices.first_route[pair + 1] - choices.first_route[pair]):
        last = choices.last_leg[choices.first_route[pair] + route] * probes.clock.shape[1]
        for slot in range(choices.slots):
            departures = view(probes.clock, slot * size, (size,))
            arrivals = view(probes.clock, last + slot * size, (size,))
            tolls = view(probes.tolls, last + slot * size, (size,))
            own = view(costs, (route * choices.slots + slot) * strides[1], (0,))
            for member in range(size):
                cost = trip_cost(choices.punctuality, departures[member], arrivals[member])
                own[unsigned(member * strides[0])] = cost + tolls[member] if tolled else cost
