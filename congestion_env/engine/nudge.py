"""A slight, seeded error in the costs that learners are told in chosen rounds.

Play that has converged exactly stays put by rounding, even once a change of conditions has made
that point unstable. A nudge at each change lets it leave, as any real disturbance would.
"""

from typing import NamedTuple

import numpy as np

from congestion_env.arrays import Floats, Ints, Keys
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import step_kernel
from congestion_env.compiled.random import NUDGE, agent_keys, draws
from congestion_env.engine.agents import AgentArrays, Heard, block_at, by_column, by_route, rows_of
from congestion_env.engine.stages import Stage, Step, kernel_step


class Nudge(NamedTuple):
    """``amounts`` are added in these ``rounds``, each time with a sign."""

    rounds: Ints
    signs: Floats  # [round, copy or 1]
    amounts: Floats  # packed, [route, column]
    passed: Ints  # [1]: how many of the rounds are over

    def step(self, agents: AgentArrays, heard: Heard, blocks: Ints) -> Step:
        """The step that nudges the learners of these blocks."""
        return kernel_step(Stage.HEAR, _nudge, (agents, heard, self), blocks)


def link_errors(seeds: Keys, links: int) -> Floats:
    """An error from -1 to 1 for each link, [link, copy]."""
    return 2 * draws(agent_keys(seeds, 1)[0], links, 0, NUDGE) - 1


def new_nudge(rounds: Ints, signs: Floats, amounts: Floats) -> Nudge:
    """A nudge that has yet to act."""
    return Nudge(rounds, signs, amounts, np.zeros(1, np.int64))


@step_kernel
def _nudge(bundle: Bundle[tuple[AgentArrays, Heard, Nudge]], round: int, index: int) -> None:
    agents, heard, (rounds, signs, amounts, passed) = bundle.contents
    while passed[0] < rounds.size and rounds[passed[0]] < round:
        passed[0] += 1
    if passed[0] < rounds.size and rounds[passed[0]] == round:
        block = block_at(agents, index)
        costs = rows_of(agents.costs, agents.blocks[index].costs, block)
        own, shares = by_route(amounts, block), by_route(heard.shares, block)
        paid = by_column(heard.paid, block)
        for route in range(block.routes):
            for column in range(block.columns):
                sign = signs[passed[0], column % signs.shape[1]]
                paid[column] += sign * own[route, column] * shares[route, column]
                if len(costs):
                    costs[route, column] += sign * own[route, column]
