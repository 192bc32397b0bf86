"""A day's passages, arranged so that a probe finds its place in a queue at once.

Links and players are numbered through all copies of a game, one copy after another.
"""

from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Floats, Indices, Ints, Records, offsets
from congestion_env.compiled.decorators import inline
from congestion_env.compiled.maths import larger, smaller, unsigned
from congestion_env.compiled.pointers import view
from congestion_env.compiled.scans import FLOATS_AT_ONCE, count_below
from congestion_env.games.day import Roads
from congestion_env.queues.trips import Passages

# Times that differ by this part of their size are the same but for rounding.
_ROUNDING = 1e-14
_LINK = np.dtype(
    [(name, "f8") for name in ("free_time", "capacity", "toll", "rounding")]
    + [(name, "f8") for name in ("opens", "closes", "bend", "scale")]
    + [("first_span", "i8")]
)
# How long a row waited beyond the free time; and the next to have waited less, and less than
# anyone takes to be let out.
_WAIT = np.dtype([("time", "f8"), ("less", "u4")])


class Record(NamedTuple):
    """Each link's passages as rows, and then one that nobody enters before."""

    links: Records
    entered: Floats  # [row], and room to read past the last
    previous_exit: Floats  # [row]
    waits: Records  # [row]
    spans: Indices  # a link's day has one for each row: the first that entered in it, or later
    first_own: Ints  # [player + 1]
    own_end: Ints  # [player]
    own: Ints  # a player's passages, each as its link in its copy × 2³² + its row


def new_record(links: int, longest: Ints, copies: int) -> Record:
    """Room for players whose trips have at most these numbers of links."""
    rows, first_own = (int(longest.sum()) + links) * copies, offsets(np.tile(longest, copies))
    return Record(
        links=np.zeros(links * copies, _LINK),
        entered=np.zeros(rows + FLOATS_AT_ONCE),
        previous_exit=np.zeros(rows),
        waits=np.zeros(rows, _WAIT),
        spans=np.zeros(rows, np.uint32),
        first_own=first_own,
        own_end=first_own[:-1].copy(),
        own=np.zeros(first_own[-1], np.int64),
    )


@inline
def record_day(
    record: Record, copy: int, roads: Roads, flat_tolls: Floats, passages: Passages, weights: Floats
) -> None:
    """Take in one copy's day."""
    links, players, heaviest = flat_tolls.size, weights.size, 0.0
    own_end = view(record.own_end, copy * players, (players,))
    for player in range(players):
        own_end[player] = record.first_own[copy * players + player]
        heaviest = larger(weights[player], heaviest)
    first = copy * (record.waits.size // (record.links.size // links))
    for number in range(links):
        link, start = record.links[copy * links + number], passages.first[number]
        size, previous = passages.first[number + 1] - start, -np.inf
        link.free_time, link.capacity = roads.free_time[number], roads.capacity[number]
        link.toll = flat_tolls[number]
        for index in range(size):
            passage, row = unsigned(start + index), unsigned(first + index)
            entered, player = passages.entered[passage], passages.player[passage]
            record.entered[row], record.previous_exit[row] = entered, previous
            previous = passages.left[passage]
            record.waits[row].time = previous - (entered + link.free_time)
            record.own[unsigned(own_end[player])] = number << 32 | first + index
            own_end[player] += 1
        last = first + size
        record.entered[last], record.previous_exit[last] = np.inf, previous
        _cut_into_spans(record, link, first, last)
        link.rounding = _ROUNDING * larger(abs(link.opens), abs(previous)) if size else 0.0
        _find_less(record.waits, first, last, heaviest / link.capacity, link.rounding)
        first = last + 1


@inline
def span_of(time: float, opens: float, closes: float, bend: float, scale: float) -> Any:
    """Spans widen through the day, since a queue draws its traffic out long after the rush."""
    since = smaller(larger(time, opens), closes) - opens
    return np.int32(scale * (1 - bend / (since + bend)))


@inline
def first_not_before(entered: Floats, spans: Indices, span: Any, time: float) -> Any:
    """The first row that entered at ``time``, which is in one of a link's ``spans``, or later."""
    row, one = np.uint64(spans[span]), np.uint64(1)
    earlier = count_below(entered, row, time)
    row += earlier
    if earlier == FLOATS_AT_ONCE:
        high = np.uint64(spans[span + one])
        while row < high:
            middle = (row + high) >> one
            row, high = (middle + one, high) if entered[middle] < time else (row, middle)
    return row


@inline
def _cut_into_spans(record: Record, link: Any, first: int, last: int) -> None:
    """So that the middle passage is in the middle span, unless it is later than half way."""
    entered, count = record.entered, last - first
    opens, closes = (entered[first], entered[last - 1]) if count else (0.0, 0.0)
    length, bend, scale = closes - opens, 1.0, 0.0
    if length > 1e-100:
        half = larger((entered[(first + last) // 2] - opens) / length, 1e-6)
        bend = length * half / larger(1 - 2 * half, 0.01)
        scale = (count - 1) * (length + bend) / length
    link.opens, link.closes, link.bend, link.scale = opens, closes, bend, scale
    link.first_span = first
    spans = view(record.spans, first, (count + 1,))
    for span in range(count + 1):
        spans[span] = last
    for row in range(last - 1, first - 1, -1):
        spans[np.uint32(span_of(entered[unsigned(row)], opens, closes, bend, scale))] = row
    following = spans[count]
    for back in range(count):
        span = unsigned(count - 1 - back)
        following = spans[span] = min(spans[span], following)


@inline
def _find_less(waits: Records, first: int, last: int, service: float, rounding: float) -> None:
    waits[last].less = last
    for row in range(last - 1, first - 1, -1):
        bound, later = smaller(waits[unsigned(row)].time, service) - rounding, row + 1
        if bound <= 0:
            later = last
        while later < last and waits[unsigned(later)].time >= bound:
            later = waits[unsigned(later)].less + 0
        waits[unsigned(row)].less = later
