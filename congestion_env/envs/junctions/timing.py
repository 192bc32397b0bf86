"""The default tick, and how many of them a day needs."""

import math
from typing import NamedTuple

from congestion_env import checks
from congestion_env.arrays import inner
from congestion_env.checks import InputError
from congestion_env.envs.junctions.ways import Streets, Ways, slowest_trip
from congestion_env.games.game import Game
from congestion_env.queues.drive import day_of

# By default, a day on empty roads has from this few to this many ticks.
_FEWEST, _MOST = 20, 200
_MAX_TICKS = 10**9


class Timing(NamedTuple):
    """As in `JunctionBatch`."""

    tick: float
    max_cycles: int
    time_scale: float


def timing_of(game: Game, streets: Streets, ways: Ways, tick: float | None) -> Timing:
    """A tick no longer than any link lets nobody pass two forks within it."""
    day, origins = day_of(game), game.network.origins
    goals = streets.goals.searchsorted(game.network.destinations)
    trips, span = ways.time[0, goals, origins], day.end - day.start
    if tick is None:
        length = span + trips.max()
        shortest = streets.free_time.min(where=streets.free_time > 0, initial=length / _FEWEST)
        tick = max(shortest, length / _MOST)
    tick = checks.number("tick", tick, positive=True)
    ticks = (span + 2 * slowest_trip(streets, ways, origins, goals, game.demand)) / tick
    if ticks > _MAX_TICKS or day.end + tick == day.end or day.start + tick == day.start:
        raise InputError(f"a tick of {tick:g} is too short for this day: give a longer one")
    return Timing(
        tick, math.floor(ticks) + 1, max(tick, float(inner(trips, game.demand)) / game.total_demand)
    )
