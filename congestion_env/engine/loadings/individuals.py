"""What other routes would have cost players who mostly differ in weight, in a single game.

They share no situation. So each is priced for itself, and the loops run along a pair's players.
"""

import numpy as np

from congestion_env.arrays import Ints, Records
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import inline, step_kernel
from congestion_env.compiled.pointers import view
from congestion_env.engine.agents import AgentArrays, block_at
from congestion_env.engine.layout import Layout
from congestion_env.engine.loadings.cohorts import FLAGGED, CohortArrays, runs_of
from congestion_env.engine.loadings.loading import Traffic
from congestion_env.engine.stages import Stage, Step, kernel_step
from congestion_env.games.cost_table import CostTable, quartic_and_slope
from congestion_env.games.game import Game

_FEWEST = 8  # players a pair, to fill a vector


def suits(game: Game, layout: Layout, table: CostTable) -> bool:
    """Whether this is possible, and quicker than pricing each cohort."""
    possible = game.plain and layout.copies == 1 and not table.terms.size
    varied = game.cohorts.size.size > max(_FEWEST * game.pairs, game.agents / 32)
    return possible and varied and int(layout.routes.max()) <= FLAGGED


def pricing(
    game: Game,
    layout: Layout,
    parts: tuple[AgentArrays, CohortArrays, Traffic, CostTable],
    of: Ints,
) -> Step:
    """The step that prices all routes for the players ``of`` some blocks."""
    first_cohort = game.cohorts.pair.searchsorted(game.agent_pairs)
    contents = *parts, *runs_of(layout, first_cohort)
    return kernel_step(Stage.PRICE, _price, contents, of)


@step_kernel
def _price(
    bundle: Bundle[tuple[AgentArrays, CohortArrays, Traffic, CostTable, Records, Ints]],
    round: int,
    index: int,
) -> None:
    agents, players, traffic, table, runs, first_run = bundle.contents
    block, links = block_at(agents, index), players.links
    for run in runs[first_run[index] : first_run[index + 1]]:
        first_link = view(
            players.first_link, players.cohorts[run.cohort].route, (block.routes + 1,)
        )
        first, size = block.column + run.start, (run.size,)
        chosen, weights = view(agents.route, first, size), view(agents.weight, first, size)
        paid = view(agents.paid, first, size)
        for route in range(block.routes):
            costs = view(agents.costs, route * block.columns + run.start, size)
            for player in range(run.size):
                costs[player] = 0.0
            for step in range(first_link[route], first_link[route + 1]):
                link = links[step]
                users, load, cost = (
                    players.routes_on[step],
                    traffic.loads[link],
                    traffic.link_costs[link],
                )
                for player in range(run.size):
                    joined = quartic_and_slope(table.quartic, link, load + weights[player])[0]
                    costs[player] += cost if _has(users, chosen[player]) else joined
            for player in range(run.size):
                paid[player] = costs[player] if chosen[player] == route else paid[player]


@inline
def _has(routes: np.uint64, route: int) -> bool:
    return bool(routes >> np.uint64(route) & np.uint64(1))
