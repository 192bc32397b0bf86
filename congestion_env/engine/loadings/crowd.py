"""What other routes would have cost players who are all alike and have few routes.

One small table serves them all. Reading it is a formula, which joins those that use the costs.
"""

import functools
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from congestion_env.arrays import Ints
from congestion_env.compiled.expressions import INT, ROUTE_INDEX, Expr, given, shared, where
from congestion_env.compiled.formula_kernel import Place
from congestion_env.engine.agents import AgentArrays
from congestion_env.engine.formulas import agent_formula
from congestion_env.engine.layout import Layout
from congestion_env.engine.loadings.alternatives import fill_table
from congestion_env.engine.loadings.cohorts import CohortArrays
from congestion_env.engine.stages import Stage, Step, kernel_step
from congestion_env.games.game import Game

_MOST_ROUTES = 4


def suits(game: Game, layout: Layout) -> bool:
    """Whether these are such players, in a single game."""
    return layout.copies == game.cohorts.size.size == 1 and 1 < layout.routes[0] <= _MOST_ROUTES


def pricing(
    agents: AgentArrays, players: CohortArrays, prices: tuple[Any, ...], blocks: Ints
) -> Iterator[Step]:
    """The steps for some blocks. ``prices`` are the rest of what `fill_table` takes."""
    cohort, routes = players.cohorts.copy(), players.priced.size
    cohort["tabled"], table = 0, np.zeros((routes + 1, routes))
    own = players._replace(cohorts=cohort, table=table)
    yield kernel_step(Stage.TRAVEL, fill_table, (None, own, *prices))
    places: dict[Hashable, Place] = {entry: (table, entry) for entry in range(routes**2)}
    yield Step(Stage.PRICE, agent_formula(agents, _read(routes), places), blocks)


@functools.cache
def _read(routes: int) -> dict[Hashable, Expr]:
    """From a table of [other route, own route], whose entries are named by their positions."""

    def entry(index: Expr, values: list[Expr]) -> Expr:
        found = values[0]
        for place, value in enumerate(values[1:], 1):
            found = where(index == place, value, found)
        return found

    rows = [[shared(other * routes + own) for own in range(routes)] for other in range(routes)]
    taken = given("route", kind=INT)
    costs = entry(ROUTE_INDEX, [entry(taken, row) for row in rows])
    return {"costs": costs, "paid": entry(taken, [row[own] for own, row in enumerate(rows)])}
