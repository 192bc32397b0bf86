"""The figures of one run, or of each cell of a sweep."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats
from congestion_env.compiled.bundle import Bundle, Bundling
from congestion_env.engine.conditions import Conditions
from congestion_env.engine.team import Team
from congestion_env.engine.world import World
from congestion_env.games.cost_table import CostTable
from congestion_env.metrics.efficiency import nash_gaps
from congestion_env.metrics.instability import HIGH, LOW, MEAN, SQUARES, find_periods
from congestion_env.metrics.lull import SAVING, find_lulls
from congestion_env.metrics.lyapunov import Growth
from congestion_env.metrics.reference import OneGame, Reference, missing_bounds
from congestion_env.metrics.regret import network_regret
from congestion_env.metrics.tally import Tally, new_tally, read_regret, take_round

METRICS = (
    "regret",
    "cost_ratio",
    "price_of_anarchy",
    "nash_gap",
    "potential_gap",
    "flow_variance",
    "amplitude",
    "lyapunov",
    "period",
    "verdict",
    "mean_link_flows",
)
# In fewer rounds, sampled play can look still or periodic by chance.
_FEWEST_ROUNDS = 32


def checked_metrics(names: Iterable[str] | str | None) -> tuple[str, ...]:
    """The metrics asked for; all by default."""
    if names is None:
        return METRICS
    listed = [names] if isinstance(names, str) or not np.iterable(names) else names
    return tuple(dict.fromkeys(checks.one_of("metric", name, METRICS) for name in listed))


class Meter(Bundling):
    """Measures a team's play from round ``first`` on.

    Each metric is a method that gives an array over cells, NaN where it is undefined. Besides
    `METRICS`, ``names`` may ask for "agent_costs" and "agent_switching".
    """

    def __init__(
        self,
        team: Team,
        conditions: Conditions,
        names: Iterable[str],
        first: int,
        reference: Reference | None = None,
        samples: int = 0,
    ) -> None:
        self.team, self.conditions, self.names, self.first = team, conditions, tuple(names), first
        self.reference = reference or OneGame(team.timeline)
        needed = ("agent_costs",) * (team.timeline.game.implicit and "regret" in self.names)
        self.tally = new_tally(team.world, self.names + needed, samples)
        self.growth: Growth | None = None
        self._cells = team.layout.cells

    @cached_property
    def _parts(self) -> Bundle[tuple[World, CostTable, Tally]]:
        return Bundle((self.team.world, self.conditions.table, self.tally))

    @property
    def rounds(self) -> int:
        """The number of rounds taken in."""
        return int(self.tally.seen[0])

    def take_round(self) -> None:
        """Take in the round that the team has just played under another meter."""
        take_round(self._parts)

    def value(self, name: str) -> Any:
        """A metric of a single run, as plain Python; None where it is undefined."""
        value = plain(getattr(self, name)())
        return int(value) if name == "period" and value else value

    def summary(self) -> dict[str, Any]:
        """The `value` of each wanted metric."""
        values = {name: self.value(name) for name in self.names if name in METRICS}
        if {"cost_ratio", "price_of_anarchy"} & values.keys():
            values["benchmark"] = self.reference.label
            total, stop = float(self.tally.social_cost[1, 0]), self.first + self.rounds
            values |= missing_bounds(self.team.timeline, values, total, self.first, stop)
        return values

    def regret(self) -> Floats:
        if self.team.timeline.game.implicit:
            paid = self.tally.ledger.paid[0]
            return (
                network_regret(self.team.timeline.game, self.tally.regrets, paid)
                / self.tally.demand
            )
        totals = np.empty(self._cells)
        read_regret(self._parts, totals)
        return totals / self.tally.demand

    def social_cost(self) -> Floats:
        """The mean social cost."""
        return self._by_cell(self.tally.social_cost[1] / self.rounds)

    def cost_ratio(self) -> Floats:
        least = self.reference.total_optimum(self.first, self.first + self.rounds)
        return self._by_cell(over(self.tally.social_cost[1], least))

    def price_of_anarchy(self) -> Floats:
        return self._by_cell(self.reference.price_of_anarchy())

    def nash_gap(self) -> Floats:
        team = self.team
        return nash_gaps(team.timeline, team.layout, team.world, self.conditions.table)

    def potential_gap(self) -> Floats:
        return self._by_cell(np.maximum(0.0, self.reference.potential_gaps(self.mean_link_flows())))

    def flow_variance(self) -> Floats:
        squares = self._moment(SQUARES)
        return self._by_cell(squares.sum(axis=0) / (len(squares) * self.tally.demand))

    def amplitude(self) -> Floats:
        return self._by_cell((self._moment(HIGH) - self._moment(LOW)).max(axis=0))

    def lyapunov(self) -> Floats:
        return self.growth.exponents() if self.growth else self._by_cell(np.nan)

    def period(self) -> Floats:
        periods = np.empty(self._cells)
        find_periods(self.tally.motion.recent, self.rounds, periods)
        return periods

    def verdict(self) -> Any:
        period = self.period() if self.rounds >= _FEWEST_ROUNDS else np.zeros(self._cells)
        lulls = np.zeros(self._cells, bool)
        if (period == 1).any() and self.team.timeline.game.implicit:
            lulls = self.nash_gap() > SAVING
        elif (period == 1).any():
            find_lulls(self._parts, lulls)
        chaotic = np.isnan(period) & (self.growth.chaotic() if self.growth else False)
        tests = [(period == 1) & ~lulls, period > 1, chaotic]
        return np.select(tests, ["converged", "periodic", "chaotic"], "undecided")

    def mean_link_flows(self) -> Floats:
        return np.transpose(self._moment(MEAN) * (self.tally.demand / self.rounds))

    def attractor(self, samples: int, link: int) -> Floats:
        """A link's load in the latest rounds, as a share of total demand, [cell, round]."""
        recent = self.tally.motion.recent
        rounds = np.arange(self.rounds - samples, self.rounds) % len(recent)
        return recent[rounds, link * self._cells : (link + 1) * self._cells].T.copy()

    def agent_demands(self) -> Floats:
        """Each agent's demand, summed over the rounds of a single run."""
        timeline = self.team.timeline
        factors = timeline.demand_factors(self.first, self.first + self.rounds)
        return timeline.game.agent_weights * factors[timeline.game.agent_pairs]

    def agent_regrets(self) -> Floats:
        """Each agent's regret, per round and unit of its demand, [agent, cell]."""
        layout = self.team.layout
        totals = layout.unpack(self.tally.regrets, layout.routes, -np.inf).max(axis=1)
        return self._per_demand(totals)

    def agent_costs(self) -> Floats:
        """Each agent's mean cost, tolls included, per unit of its demand, [agent, cell]."""
        return self._per_demand(self._by_agent(self.tally.ledger.paid))

    def agent_switching(self) -> Floats:
        """The mean share of each agent's demand that changed route, [agent, cell]."""
        return self._by_agent(self.tally.ledger.moved) / max(1, self.rounds - 1)

    def _per_demand(self, totals: Floats) -> Floats:
        demands = self.agent_demands()
        scaled: Floats = totals / np.outer(demands / demands.sum(), self.tally.demand)
        return scaled

    def _by_agent(self, packed: Floats) -> Floats:
        return packed.take(self.team.layout.places()[:, None] + np.arange(self._cells))

    def _moment(self, row: int) -> Floats:
        return self.tally.motion.moments[row, :].reshape(-1, self._cells)

    def _by_cell(self, values: Any) -> Floats:
        return values if isinstance(values, np.ndarray) else np.full(self._cells, values)


def over(costs: Any, least: Any) -> Any:
    """``costs / least``; NaN where the least cost is 0 or unknown."""
    return costs / np.where(least > 0, least, np.nan)


def plain(by_cell: Any) -> Any:
    """The first cell's figure as a Python number or text, or None for NaN. A row stays an array."""
    if by_cell.ndim > 1:
        return by_cell[0]
    value = by_cell.item(0)
    return None if isinstance(value, float) and math.isnan(value) else value
