"""What those who are asked see."""

from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Bools, Floats, Indices, Ints, Singles
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, kernel
from congestion_env.compiled.machine import prefetch
from congestion_env.compiled.maths import larger, unsigned
from congestion_env.compiled.pointers import move_four, view
from congestion_env.compiled.scans import pick
from congestion_env.envs.junctions.world import World

EXIT_FEATURES = ("open", "free", "wait", "ahead")
OWN_FEATURES = ("clock", "junction", "destination")
_WIDTH = len(EXIT_FEATURES)
# Rows are fetched from memory this far ahead.
_AHEAD = 20
# With fewer questions than this to a copy, its links are fetched too, as many rows ahead.
_FEW = 4
# A walk goes down the quickest way from an exit: its next link, and the waits so far.
Walk = tuple[Any, Any]


class Shown(NamedTuple):
    """A row is ``idle`` unless its agent is asked."""

    observations: Singles  # [copy, agent, entry]
    idle: Singles  # [entry]
    rows: Ints  # how many are not idle, and then which, as copy × agents + agent


class _Roads(NamedTuple):
    """The links as one player sees them. Each array has a last entry for the end of the way."""

    last_exits: Floats
    free_time: Floats
    normal: Floats
    onward: Indices
    now: float


def idle(copies: int, agents: int, entries: int) -> Shown:
    """Observations in which nobody is asked: a 1, for the no-op, and then zeros."""
    row = np.eye(1, entries, dtype=np.float32)[0]
    rows = np.zeros(1 + copies * agents + _AHEAD, np.int64)
    return Shown(np.tile(row, (copies, agents, 1)), row, rows)


@kernel
def show_all(bundle: Bundle[World], screen: Bundle[Shown]) -> None:
    """Bring observations up to date."""
    world, shown = bundle.contents, screen.contents
    observations, blank, rows = shown
    for index in range(1, 1 + rows[0]):
        _fetch(shown, index)
        start = rows[unsigned(index)] * blank.size
        for entry in range(0, blank.size - 4, 4):
            move_four(blank, entry, observations, start + entry)
        move_four(blank, blank.size - 4, observations, start + blank.size - 4)
    questions, progress = world.state.questions, world.state.progress[0]
    rows[0], sparse = progress.asked, progress.asked < _FEW * progress.live
    for index in range(rows[0]):
        rows[1 + index] = questions[index].copy * observations.shape[1] + questions[index].seat
    for index in range(rows[0]):
        _fetch(shown, 1 + index)
        if sparse:
            _fetch_links(world.state.last_exits, questions[index + _FEW].copy)
        _show(
            world, questions[index], view(observations, rows[1 + index] * blank.size, blank.shape)
        )


@kernel
def mask_all(shown: Shown, masks: Bools) -> None:
    """Write the masks of those who are asked over idle ones, [copy, agent, exit]."""
    exits = masks.shape[2]
    for index in range(1, 1 + shown.rows[0]):
        _fetch(shown, index)
        row = view(shown.observations, shown.rows[index] * shown.idle.size, (exits, _WIDTH))
        mask = view(masks, shown.rows[index] * exits, (exits,))
        for exit in range(exits):
            mask[exit] = row[exit, 0] > 0


@inline
def _fetch(shown: Shown, index: int) -> None:
    start = shown.rows[unsigned(index + _AHEAD)] * shown.idle.size
    prefetch(shown.observations, start)
    prefetch(shown.observations, start + (shown.idle.size >> 1))
    prefetch(shown.observations, start + shown.idle.size - 1)


@inline
def _fetch_links(last_exits: Floats, copy: int) -> None:
    """Start to fetch the first kilobyte of a copy's."""
    for link in range(0, min(last_exits.shape[1], 128), 8):
        prefetch(last_exits, copy * last_exits.shape[1] + link)


@inline
def link_time(last_exit: Any, free_time: Any, now: float) -> float:
    """How long a link would take from now: its free time, or until its last car is out."""
    return larger(free_time, last_exit - now)


@inline
def _show(world: World, question: Any, row: Singles) -> None:
    """Four exits' ways are walked side by side, so that only the last one's end is mispredicted."""
    setup, state, phases, ways, _ = world
    out, links, unit = setup.streets.out, setup.streets.heads.size, 1 / setup.time_scale
    clock, node, nodes = state.clocks[unsigned(question.copy)], question.node, out.closed.size
    table = phases.map[unsigned(clock.phase)] * setup.streets.goals.size + question.goal
    roads = _Roads(
        view(state.last_exits, question.copy * (links + 1), (links + 1,)),
        view(phases.free_time, clock.phase * (links + 1), (links + 1,)),
        setup.normal,
        view(ways.onward, table * (links + 1), (links + 1,)),
        clock.began,
    )
    own = view(row, row.size - len(OWN_FEATURES), (len(OWN_FEATURES),))
    own[0] = unit * (question.soonest - setup.start)
    own[1], own[2] = node / nodes, setup.streets.goals[unsigned(question.goal)] / nodes
    first = np.int64(out.first_arc[unsigned(node)])
    shape = (out.first_arc[unsigned(node + 1)] - first,)
    exits = view(out.link, first, shape), view(ways.through, table * links + first, shape)
    seen = view(row, 0, (row.size // _WIDTH, _WIDTH))
    for exit in range(0, shape[0], 4):
        a = _set_out(roads, exits, exit, unit, seen)
        b = _set_out(roads, exits, exit + 1, unit, seen)
        c = _set_out(roads, exits, exit + 2, unit, seen)
        d = _set_out(roads, exits, exit + 3, unit, seen)
        while a[0] + b[0] + c[0] + d[0] < unsigned(4 * links):
            a, b, c, d = _go_on(roads, a), _go_on(roads, b), _go_on(roads, c), _go_on(roads, d)
        for each, (_, waits) in enumerate((a, b, c, d)):
            if exit + each < len(seen):
                seen[unsigned(exit + each), 3] = unit * waits


@inline
def _set_out(
    roads: _Roads, exits: tuple[Indices, Singles], exit: int, unit: float, seen: Singles
) -> Walk:
    """Write all but the last of an exit's entries. One that the node lacks is like a masked one."""
    (links, through), end = exits, roads.normal.size - 1
    at = unsigned(min(exit, links.size - 1))
    allowed = (exit < links.size) & (through[at] >= 0)
    onward, wait = _go_on(roads, (unsigned(pick(allowed, np.int64(links[at]), end)), 0.0))
    if exit < len(seen):
        own = seen[unsigned(exit)]
        own[0], own[1], own[2] = allowed, pick(allowed, unit * through[at], 0.0), unit * wait
    return onward, 0.0


@inline
def _go_on(roads: _Roads, walk: Walk) -> Walk:
    link, waits = walk
    wait = link_time(roads.last_exits[link], roads.free_time[link], roads.now) - roads.normal[link]
    return np.uint64(roads.onward[link]), waits + wait
