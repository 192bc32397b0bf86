"""The least social cost of a day, on the whole network: where it can be found, and limits on it."""

import math

import numpy as np

from congestion_env.arrays import inner
from congestion_env.games.day import Day, Roads
from congestion_env.games.enumeration import all_routes
from congestion_env.games.game import Game
from congestion_env.games.memory import per_game
from congestion_env.games.route_list import pack
from congestion_env.queues.drive import day_of, roads_for
from congestion_env.queues.fluid import admit_queues, fluid_costs, fluid_of
from congestion_env.solvers.atomic.bounds import Optimum
from congestion_env.solvers.timed.programme import Programme

# A limit is taken for the optimum if it is within this part of a cost that can be had.
ACCURACY = 0.005
# These keep a programme to about a second, and those of a scenario's changes to a few.
MAX_ROUTES, MAX_UNKNOWNS, _MAX_IN_ALL = 200, 10_000, 100_000
# Where trips can outlast the day's span by more than this, rounding merges a programme's times.
_MAX_SPANS = 1e12


@per_game
def day_optimum(game: Game) -> Optimum:
    """That of a game with a day."""
    return one_of_many(game, 1)


def one_of_many(game: Game, count: int) -> Optimum:
    """`day_optimum` for one of ``count`` variants, which share the effort.

    The programme lets drivers wait at will, so its departures are loaded to see what they really
    cost. Players can do better than a population, since each knows when in a slot it leaves; their
    limit allows any time of departure, and for one player on each link that holds up nobody.
    """
    day, roads = day_of(game), roads_for(game)
    unknown = Optimum(None, False, _on_empty_roads(game, roads, day), math.inf)
    longest = roads.free_time.sum() + game.total_demand / roads.capacity.min()
    if longest > _MAX_SPANS * (day.end - day.start):
        return unknown
    if game.pairs > MAX_ROUTES or not (every := all_routes(game.network, MAX_ROUTES)):
        return unknown
    programme = Programme(routes := pack(every), roads, game.demand, day)
    if programme.size > min(MAX_UNKNOWNS, _MAX_IN_ALL / count) or not (limit := programme.solve()):
        return unknown
    flows = limit.flows * (game.total_demand / limit.flows.sum())
    admit_queues(fluid := fluid_of(routes, day, game.links), routes, roads, game.demand)
    had = fluid_costs(fluid, roads, flows)[1].social_cost[0]
    low = limit.cost
    if game.atomic:
        free = programme.solve(any_time=True)
        low = free.cost - game.cohorts.weight.max() * free.rise if free else 0.0
    low = max(float(low), unknown.at_least or 0.0)
    found = low if had <= low * (1 + ACCURACY) + 1e-12 * game.total_demand else None
    if game.atomic:
        return Optimum(found, found is not None, low, math.inf)
    return Optimum(found, False, low, max(float(had), low))


def _on_empty_roads(game: Game, roads: Roads, day: Day) -> float:
    """The social cost if nobody queued, and all took the best time on their shortest route."""
    times = game.network.shortest_costs(roads.free_time)
    due, early, late = day.punctuality
    early = min(early, 1.0)  # beyond which a slower route would pay
    if game.atomic:
        lateness = np.clip(0, day.start + times - due, day.end + times - due)
        penalties = np.maximum(late * lateness, -early * lateness)
    else:
        lateness = day.edges + times[:, None] - due
        integral = np.where(lateness > 0, late, -early) * lateness**2 / 2
        penalties = np.diff(integral).min(axis=1) / day.slot_length
    return float(inner(game.demand, times + penalties))
