"""A row of figures for some rounds of a single run."""

import math
from typing import NamedTuple

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import step_kernel
from congestion_env.compiled.pointers import view
from congestion_env.engine.agents import AgentArrays
from congestion_env.engine.metrics.plan import Plan
from congestion_env.engine.metrics.regret import Regrets, sum_regret
from congestion_env.engine.metrics.totals import Totals
from congestion_env.engine.stages import Stage, Step, kernel_step
from congestion_env.engine.system import System

MAX_ENTRIES = 500_000_000
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio
# The columns of a row. The link loads come last.
DEMAND, SOCIAL_COST, TOTAL_SOCIAL_COST, TOTAL_REGRET, LOADS = range(5)


class History(NamedTuple):
    """The kept ``rounds``, and a row for each."""

    rounds: Ints
    rows: Floats
    filled: Ints  # [1]
    totals: Totals
    regrets: Regrets

    @classmethod
    def new(cls, system: System, plan: Plan, totals: Totals, regrets: Regrets | None) -> "History":
        rounds, links = plan.end - plan.burn_in, system.timeline.game.links
        rows = min(rounds, plan.history)
        checks.count("the history's rounds × links", rows * links, most=MAX_ENTRIES)
        kept = kept_rounds(plan.burn_in, plan.end, rows)
        unread = Regrets(np.zeros(0), np.zeros(0), 0.0)
        return cls(
            kept, np.zeros((rows, LOADS + links)), np.zeros(1, np.int64), totals, regrets or unread
        )

    def clear(self) -> None:
        self.filled[0] = 0

    def steps(self, system: System) -> list[Step]:
        return [
            kernel_step(Stage.END, _record, (system.agents, system.loading.traffic.loads, self))
        ]


def kept_rounds(first: int, stop: int, rows: int) -> Ints:
    """So many of these rounds, with the first if there is room, and the last.

    The early ones are spread by ratio, for a log axis, until they are about as far apart as the
    rest. Those are spread evenly, for the attractor.
    """
    if rows == stop - first:
        return np.arange(first, stop)
    early, thinning = max(rows // 8, min(rows // 2, 32)), (stop - first) / rows
    skipped = int(early * (thinning / (1 + math.log(thinning)) - 1))
    order = np.arange(early)
    by_ratio = order + ((skipped + 1.0) ** (order / (early or 1))).astype(np.int64) + (first - 1)
    late = stop - 1 - _back(stop - first - early - skipped, rows - early)
    return np.concatenate([by_ratio, late[::-1]])


def _back(rounds: int, rows: int) -> Ints:
    """One of the rounds from each of so many equal stretches, starting with 0.

    Even steps could fall in with a cycle and hide it, so the k-th is a fraction k²φ mod 1 through
    its stretch.
    """
    order, (spacing, rest) = np.arange(rows + 1), divmod(rounds, rows)
    edges = order * spacing + order * rest // rows
    fractions = ((order[:-1] ** 2).view(np.uint64) * _GOLDEN >> np.uint64(40)) * 2.0**-24
    back: Ints = edges[:-1] + (fractions * (edges[1:] - edges[:-1])).astype(np.int64)
    return back


@step_kernel
def _record(bundle: Bundle[tuple[AgentArrays, Floats, History]], round: int, _: int) -> None:
    agents, loads, (rounds, rows, filled, totals, regrets) = bundle.contents
    if filled[0] < rounds.size and rounds[filled[0]] == round:
        row = rows[filled[0]]
        filled[0] += 1
        row[DEMAND], row[SOCIAL_COST] = totals.demand[0], totals.latest[0]
        row[TOTAL_SOCIAL_COST] = totals.social_cost[0]
        if regrets.totals.size:
            sum_regret(agents, regrets, view(row, TOTAL_REGRET, (1,)))
        for link in range(loads.size):
            row[LOADS + link] = loads[link]
