"""A game's least social cost under each of many conditions, as a table."""

from collections.abc import Callable

import numpy as np

from congestion_env.arrays import Floats, inner, offsets
from congestion_env.games.costs import PowerSum
from congestion_env.games.game import Game
from congestion_env.solvers.atomic.bounds import Optimum, least_cost
from congestion_env.solvers.atomic.enumeration import all_profiles
from congestion_env.solvers.atomic.phases import SAMPLE, sampled_optima
from congestion_env.solvers.atomic.stand_in import impact_on
from congestion_env.solvers.timed.optimum import day_optimum, one_of_many
from congestion_env.solvers.wardrop.copies import optimum_loads
from congestion_env.solvers.wardrop.demand_curve import demand_curve
from congestion_env.solvers.wardrop.solver import known_flows

# The table's columns, which are the fields of `Optimum`. NaN stands for None.
COST, STANDS_IN, AT_LEAST, AT_MOST = range(4)


def optimum_of(game: Game) -> Optimum:
    """The least social cost of any game, without its worst equilibrium."""
    if game.day:
        return day_optimum(game)
    if game.atomic:
        return least_cost(game)
    flow = known_flows(game)[1]
    return Optimum.exactly(flow.total_cost) if flow else Optimum(None, False, None, np.inf)


def optima(
    game: Game, variant: Callable[[Floats, Floats, Floats], Game], *conditions: Floats
) -> Floats:
    """A row for each row of ``conditions``: demand factors, capacity factors and extra costs."""
    distinct, place = np.unique(np.hstack(conditions), axis=0, return_inverse=True)
    edges = offsets([each.shape[1] for each in conditions])[1:-1]
    demand, capacity, extra = np.split(distinct, edges, axis=1)

    def solve(row: int) -> Optimum:
        own = variant(demand[row], capacity[row], extra[row])
        return one_of_many(own, len(distinct)) if game.day else optimum_of(own)

    each_alone = game.atomic and (len(distinct) <= SAMPLE or all_profiles(game))
    closes = not capacity.all()
    loads = (
        None
        if each_alone or closes or not game.plain
        else _fluid_loads(game, demand, capacity, extra)
    )
    if loads is None:
        return np.array([solve(row) for row in range(len(distinct))], float)[place]

    def costs(at: Floats) -> Floats:
        return game.costs(at / capacity) + extra

    fluid = inner(loads, costs(loads))
    if not game.atomic:
        return np.column_stack([fluid, 0 * fluid, fluid, fluid])[place]
    most = demand.max(axis=1, keepdims=True)
    impacts = impact_on(costs, loads, game.cohorts.weight.max() * most, game.peak_loads * most)
    return np.array(sampled_optima(solve, fluid, impacts), float)[place]


def _fluid_loads(game: Game, demand: Floats, capacity: Floats, extra: Floats) -> Floats | None:
    """The non-atomic optima's loads, [row, link], if they can be solved for together."""
    if demand.shape[1] == 1 and (capacity == 1).all() and not extra.any():
        return demand_curve(game, demand[:, 0] * game.total_demand).optimum_loads
    if all(isinstance(cost, PowerSum) for cost in game.costs.functions):
        return optimum_loads(game, demand, capacity, extra)
    return None
