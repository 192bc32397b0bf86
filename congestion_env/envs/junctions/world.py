"""The arrays of some copies of a day, as the kernels take them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from congestion_env.arrays import (
    Bools,
    Floats,
    Indices,
    Ints,
    Records,
    aligned_zeros,
    offsets,
    records,
)
from congestion_env.compiled.decorators import inline
from congestion_env.compiled.machine import prefetch
from congestion_env.compiled.maths import unsigned
from congestion_env.compiled.scans import BYTES_AT_ONCE
from congestion_env.envs.junctions.conditions import Phases
from congestion_env.envs.junctions.ways import Streets, Ways
from congestion_env.games.day import Punctuality, TimedTolls
from congestion_env.games.game import Game
from congestion_env.queues.drive import day_of
from congestion_env.queues.lines import Queues, new_queues
from congestion_env.queues.trips import Chain, Passages

# In place of a position in the chain: who takes the quickest way.
QUICKEST = -1
# The most forks that a player can pass in one tick. At a further one it waits for the next tick.
MAX_PLAN = 64
# The alarm of a car that has arrived, which never rings.
OFF = 255
# What the cars in a list need is fetched from memory this far ahead.
_AHEAD = 24

CLOCK = np.dtype(
    [
        ("tick", "i8"),
        ("began", "f8"),  # the time from which the coming step charges
        ("stop", "f8"),  # and that until which its cars move
        ("phase", "i4"),
        ("out", "i4"),  # steered players who have yet to arrive
        ("over", "?"),
        ("waiting", "?"),  # for more answers, before its tick is played
        ("owing", "?"),  # whether any toll has been paid since the last rewards
    ],
    align=True,
)
CAR = np.dtype(
    [
        ("time", "f8"),  # when it comes to its node
        ("weight", "f8"),
        ("node", "i4"),
        ("goal", "i4"),
        ("seat", "i4"),
        ("step", "i4"),  # in its plan if it is steered; or else in the chain, or QUICKEST
    ]
)
TURN = np.dtype([("time", "f8"), ("copy", "i4"), ("player", "i4")])
QUESTION = np.dtype(
    [("soonest", "f8")]
    + [(name, "i4") for name in ("copy", "player", "seat", "goal", "node", "step")]
)
# The lengths of the lists in `State`. A step that filled the log had `moved` so many, up to `copy`.
PROGRESS = np.dtype(
    [(name, "i8") for name in ("live", "ending", "asked", "moving", "arriving", "moved", "copy")]
    + [("owing", "i8")]
)
# Which alarms ring, among some that lie together from a first player on.
_RINGING = np.dtype([("bits", "i8"), ("copy", "i4"), ("first", "i4")])
PASSAGE = np.dtype(
    [("entered", "f8"), ("ready", "f8"), ("left", "f8"), ("link", "i4"), ("player", "u4")]
)


class Setup(NamedTuple):
    """What never changes. Seats number the steered players first, and then the others."""

    streets: Streets
    normal: Floats  # [link + 1]: its free times, and 0 for the end of a way
    tolls: TimedTolls
    punctuality: Punctuality
    players: Records  # [player]: seat, goal, origin
    agents: int  # how many are steered
    start: float
    tick: float
    time_scale: float
    reward_scale: float
    chain: Chain  # the others' routes


class State(NamedTuple):
    """What an episode changes."""

    clocks: Records  # [copy]
    last_exits: Floats  # [copy, link + 1]; the last is the end of a way, where nobody waits
    cars: Records  # [copy, player]
    alarms: NDArray[np.uint8]  # [copy, player], and then OFF up to a whole number of vectors
    plans: Indices  # [step, copy, player]: the links to take in the coming tick
    departures: Floats  # [copy, seat]
    arrivals: Floats  # [copy, seat]; infinite until then
    tolls: Floats  # [copy, seat]
    owed: Floats  # [copy, seat]: those of them that no reward has charged yet
    driving: Bools  # [copy, agent]: whether it is on the road
    terminated: Bools  # [copy, agent]
    truncated: Bools  # [copy, agent]
    # Lists, in which each copy's entries lie together.
    progress: Records  # [1]
    live: Ints  # the copies that are not over, in rising order
    ending: Ints  # those whose players are driving on after the last tick
    questions: Records
    moving: Records  # the turns of the cars that go on from a node in the coming tick
    arriving: Records  # and of those that arrive in it
    # Working space.
    queues: Queues
    ringing: Records
    times: Floats  # [player]
    players: Ints  # [player]


class Log(NamedTuple):
    """The passages of the first few copies, in the order in which they began."""

    passages: Records  # [copy, passage]
    used: Ints  # [copy]


class World(NamedTuple):
    """All of it."""

    setup: Setup
    state: State
    phases: Phases
    ways: Ways
    log: Log


def setup_of(
    game: Game, streets: Streets, steered: Ints, scales: tuple[float, float, float], chain: Chain
) -> Setup:
    """``scales`` are the tick, and the units of observations and of rewards."""
    day, network, pairs = day_of(game), game.network, game.agent_pairs
    seats = np.argsort(np.r_[steered, np.setdiff1d(np.arange(game.agents), steered)])
    goals = streets.goals.searchsorted(network.destinations)
    players = records(seat=seats, goal=goals[pairs], origin=network.origins[pairs])
    roads = streets, np.append(streets.free_time, 0), day.timed_tolls(game.links)
    return Setup(*roads, day.punctuality, players, steered.size, day.start, *scales, chain)


def new_state(setup: Setup, copies: int) -> State:
    """Room for some copies of a day."""
    free_time, players = setup.streets.free_time, setup.players.size
    forks = setup.tick / max(free_time.min(), setup.tick / MAX_PLAN)
    groups, turns = -(-players // BYTES_AT_ONCE), copies * players + _AHEAD + 1
    return State(
        clocks=np.zeros(copies, CLOCK),
        last_exits=aligned_zeros((copies, free_time.size + 1)),
        cars=aligned_zeros((copies, players * CAR.itemsize), np.uint8).view(CAR),
        alarms=np.full((copies, groups * BYTES_AT_ONCE), OFF, np.uint8),
        plans=np.empty((min(int(forks) + 2, MAX_PLAN), copies, players), np.uint32),
        departures=np.empty((copies, players)),
        arrivals=np.empty((copies, players)),
        tolls=np.empty((copies, players)),
        owed=np.zeros((copies, players)),
        driving=np.empty((copies, setup.agents), bool),
        terminated=np.empty((copies, setup.agents), bool),
        truncated=np.empty((copies, setup.agents), bool),
        progress=np.zeros(1, PROGRESS),
        live=np.empty(copies, np.int64),
        ending=np.empty(copies, np.int64),
        questions=np.zeros(turns, QUESTION),
        moving=np.zeros(turns, TURN),
        arriving=np.zeros(turns, TURN),
        queues=new_queues(free_time.size, players),
        ringing=np.empty(copies * groups + 1, _RINGING),
        times=np.empty(players),
        players=np.empty(players, np.int64),
    )


def new_log(copies: int, room: int) -> Log:
    """An empty log."""
    return Log(np.empty((copies, room), PASSAGE), np.zeros(copies, np.int64))


def longer(log: Log) -> Log:
    """The same log with twice the room."""
    return log._replace(passages=np.hstack([log.passages, np.empty_like(log.passages)]))


def by_link(logged: Records, links: int) -> tuple[Passages, Floats]:
    """One copy's log as `DayTraffic` takes it."""
    rows = logged[np.argsort(logged["link"], kind="stable")]
    first = offsets(np.bincount(rows["link"], minlength=links))
    passages = Passages(first, *(rows[key].copy() for key in ("entered", "left", "player")))
    return passages, rows["ready"]


@inline
def time_of(setup: Setup, tick: Any) -> Any:
    """When a tick begins."""
    return setup.start + tick * setup.tick


@inline
def car_of(state: State, turn: Any) -> Any:
    """The car that has a turn."""
    return state.cars[unsigned(turn.copy), unsigned(turn.player)]


@inline
def fetch_car(state: State, turns: Records, index: int) -> int:
    """Start to fetch the car whose turn is some way after this one. Returns its flat position."""
    turn = turns[unsigned(index + _AHEAD)]
    place: int = turn.copy * state.cars.shape[1] + turn.player
    prefetch(state.cars, place)
    return place
