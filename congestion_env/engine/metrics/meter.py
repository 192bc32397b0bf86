"""The figures of a run, for each of its copies.

A metric is a method of `Meter` with a row in `_NEEDS`. If it must add something up as rounds are
played, that is an accumulator in a file of its own, listed in `_accumulators`.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, Protocol, cast

import numpy as np

from congestion_env.arrays import Floats, over
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.program import Program, Programmed
from congestion_env.engine.metrics import periods, verdict
from congestion_env.engine.metrics.average import AveragePlay
from congestion_env.engine.metrics.classes import ClassTotals
from congestion_env.engine.metrics.history import History
from congestion_env.engine.metrics.ledger import Moves, Payments
from congestion_env.engine.metrics.lyapunov import Lyapunov, Stability
from congestion_env.engine.metrics.more_regrets import DynamicRegrets, SwapRegrets
from congestion_env.engine.metrics.motion import Motion, Recent
from congestion_env.engine.metrics.plan import NEVER, Plan, some_of
from congestion_env.engine.metrics.record import BY_ROUTE, RouteRecord
from congestion_env.engine.metrics.reference import Reference, reference_for
from congestion_env.engine.metrics.regret import Regrets, read_regret
from congestion_env.engine.metrics.totals import Totals
from congestion_env.engine.stages import Step, program_of
from congestion_env.engine.system import System

# The accumulators that each figure reads, besides the totals.
_NEEDS: dict[str, tuple[type, ...]] = {
    "regret": (Regrets,),
    "cost_ratio": (),
    "price_of_anarchy": (),
    "nash_gap": (),
    "potential_gap": (Motion,),
    "flow_variance": (Motion,),
    "amplitude": (Motion,),
    "lyapunov": (Lyapunov, Recent),
    "period": (Recent,),
    "verdict": (Lyapunov, Recent, Motion),
    "mean_link_flows": (Motion,),
    "social_cost": (),
    "swap_regret": (SwapRegrets,),
    "dynamic_regret": (DynamicRegrets,),
    "average_nash_gap": (AveragePlay,),
    "splittable_gap": (),
    "exploitability": (),
    "exploitability_error": (),
    "agent_costs": (Payments,),
    "agent_switching": (Moves,),
}
KNOWN = tuple(name for name in _NEEDS if not name.startswith("agent_"))
_EXPLOITABILITY = ("exploitability", "exploitability_error")
# Those from "social_cost" on are measured only on request.
METRICS = KNOWN[: KNOWN.index("social_cost")]


class Accumulator(Protocol):
    """Arrays that only read a round."""

    def clear(self) -> None:
        """Go back to no rounds."""

    def steps(self, system: System) -> list[Step]:
        """Those that take a round in."""


def checked_metrics(names: Iterable[str] | str | None) -> tuple[str, ...]:
    """The metrics asked for; by default, all but those on request."""
    if names is None:
        return METRICS
    asked = some_of("metric", names, KNOWN)
    return tuple(dict.fromkeys([*asked, *_EXPLOITABILITY * ("exploitability" in asked)]))


class Meter(Programmed):
    """Measures a system's play in the rounds of a plan, whose end may be `NEVER`.

    Each metric gives an array over copies, NaN where it is undefined. Besides `METRICS`, ``names``
    may ask for "agent_costs" and "agent_switching".
    """

    def __init__(
        self, system: System, names: Iterable[str], plan: Plan, reference: Reference | None = None
    ) -> None:
        self.system, self.names, self.plan = system, tuple(names), plan
        if "exploitability" in self.names:
            system.loading.check_expectable(system.timeline, exact=False)
        self.reference = reference or reference_for(system.timelines)
        self._copies, self.totals = system.layout.copies, Totals.new(system)
        needed = {kind for name in self.names for kind in _NEEDS[name]}
        self.parts: dict[type, Any] = {type(each): each for each in self._accumulators(needed)}
        if plan.history:
            self.parts[History] = History.new(system, plan, self.totals, self.parts.get(Regrets))
        if plan.record and not set(BY_ROUTE).isdisjoint(plan.record):
            self.parts[RouteRecord] = RouteRecord.new(system, plan.record, self.parts[History])
        followed = Lyapunov in needed and system.deterministic and plan.end < NEVER
        self._lyapunov = Lyapunov(system, plan) if followed else None
        self.clear()

    def _accumulators(self, needed: set[type]) -> Iterator[Accumulator]:
        system, plan = self.system, self.plan
        yield self.totals
        if Regrets in needed and system.loading.by_link:
            needed.add(Payments)
        if system.loading.by_class.size:
            needed.add(ClassTotals)
        elif system.timeline.game.classes and system.schedules.tolled:  # the only class's tolls
            needed.add(Payments)
        kinds = Regrets, SwapRegrets, DynamicRegrets, Payments, Moves, ClassTotals
        yield from (kind.new(system) for kind in kinds if kind in needed)
        if AveragePlay in needed:
            yield AveragePlay(system)
        if Motion in needed:
            yield Motion.new(system, verdict.STRETCHES if "verdict" in self.names else 2)
        if Recent in needed or plan.samples:
            whole = plan.samples > 2 * periods.MAX_LAG or {"period", "verdict"} & set(self.names)
            rows = periods.WINDOW if whole else 2 * periods.MAX_LAG
            yield Recent.new(system, rows, plan.end - rows if plan.end < NEVER else 0)

    @property
    def rounds(self) -> int:
        """The number of rounds taken in."""
        return int(self.totals.rounds[0])

    @property
    def needs_all_costs(self) -> bool:
        """Whether every route must be priced for every agent."""
        regrets = Regrets, SwapRegrets, DynamicRegrets
        return "route_costs" in self.plan.record or not self.parts.keys().isdisjoint(regrets)

    @property
    def needs_costs(self) -> bool:
        """Whether each agent's own cost must be found."""
        return self.needs_all_costs or Payments in self.parts

    def clear(self) -> None:
        """Forget all rounds."""
        for part in self.parts.values():
            part.clear()
        self._remembered: dict[Any, Any] = {}

    def reading(self) -> list[Step]:
        """The steps of a measured round."""
        return [step for part in self.parts.values() for step in part.steps(self.system)]

    def following(self) -> list[Step]:
        """The steps of every round, the burn-in's too, until routes next open."""
        return self._lyapunov.steps() if self._lyapunov else []

    def check(self) -> None:
        """Pass on an interruption that the loop could not."""
        if self._lyapunov:
            self._lyapunov.check()

    def take_round(self) -> None:
        """Take in the round that has just been played without this meter."""
        self._replay.run(self.system.round - 1, self.system.round)

    @cached_property
    def _replay(self) -> Program:
        pricing = self.system.loading.pricing(self.needs_all_costs)
        return program_of([*pricing, *self.reading()], self.system.layout.blocks)

    def values(self, name: str) -> list[Any]:
        """A metric of each copy, as plain Python; None where it is undefined."""
        return plain(getattr(self, name)(), whole=name == "period")

    def value(self, name: str) -> Any:
        """That of the first copy."""
        return self.values(name)[0]

    def summaries(self) -> list[dict[str, Any]]:
        """The `values` of the wanted metrics, for each copy."""
        values = {name: self.values(name) for name in self.names if name in KNOWN}
        if {"cost_ratio", "price_of_anarchy"} & values.keys():
            values["benchmark"] = self.benchmark().tolist()
        values |= {name: plain(bound) for name, bound in self.bounds().items()}
        return [{name: each[copy] for name, each in values.items()} for copy in range(self._copies)]

    def benchmark(self) -> Any:
        """Which game each copy's optimum and price of anarchy are of."""
        return np.broadcast_to(self.reference.label(*self._span), self._copies)

    def bounds(self) -> dict[str, Floats]:
        """For players or a day, limits on those ratios to the optimum that are not known."""
        found: dict[str, Floats] = {}
        for name, short in (("cost_ratio", "cost_ratio"), ("price_of_anarchy", "anarchy")):
            bounded = self.system.timeline.game.atomic or self.system.timeline.game.day
            if bounded and name in self.names and np.isnan(getattr(self, name)()).any():
                ends = self.reference.bounds(*self._span, name, self.totals.social_cost)
                if not np.isnan(ends).all():
                    found |= {f"{short}_at_least": ends[0], f"{short}_at_most": ends[1]}
        return found

    def summary(self) -> dict[str, Any]:
        """The first copy's."""
        return self.summaries()[0]

    def regret(self) -> Floats:
        regrets, totals = self.parts[Regrets], np.empty(self._copies)
        if self.system.loading.by_link:
            totals = self.system.loading.network_regret(regrets.totals, self.parts[Payments].paid)
        else:
            read_regret(self._regrets, totals)
        return totals / self.totals.demand

    @cached_property
    def _regrets(self) -> Bundle[Any]:
        return Bundle((self.system.agents, self.parts[Regrets]))

    def swap_regret(self) -> Floats:
        return self._per_demand(self.parts[SwapRegrets])

    def dynamic_regret(self) -> Floats:
        return self._per_demand(self.parts[DynamicRegrets])

    def _per_demand(self, savings: SwapRegrets | DynamicRegrets) -> Floats:
        mean: Floats = savings.by_agent(self.system.layout).sum(axis=1) / self.totals.demand
        return mean

    def social_cost(self) -> Floats:
        """The mean social cost."""
        return self.totals.social_cost / self.rounds

    def cost_ratio(self) -> Floats:
        least = self.reference.total_optimum(*self._span)
        return self._by_copy(over(self.totals.social_cost, least))

    def price_of_anarchy(self) -> Floats:
        return self._by_copy(self.reference.price_of_anarchy(*self._span))

    def nash_gap(self) -> Floats:
        return self.system.loading.nash_gaps()

    def average_nash_gap(self) -> Floats:
        average: AveragePlay = self.parts[AveragePlay]
        return average.nash_gaps()

    def splittable_gap(self) -> Floats:
        system, agents = self.system, np.arange(self.system.layout.size)
        if not system.reward:
            return self._by_copy(np.nan)
        if system.population.groups[0].learner is None:
            agents = agents[system.groups == 0]
        return system.loading.splittable_gaps(agents, system.reward)

    def exploitability(self) -> Floats:
        return self._once(self._exploitabilities)[0, :].copy()

    def exploitability_error(self) -> Floats:
        return self._once(self._exploitabilities)[1, :].copy()

    def _exploitabilities(self) -> Floats:
        return self.system.loading.exploitabilities(self.system.seeds)

    def potential_gap(self) -> Floats:
        return self._by_copy(
            np.maximum(0.0, self.reference.potential_gaps(*self._span, self.mean_link_flows()))
        )

    def flow_variance(self) -> Floats:
        squares = self.system.loading.by_copy(self.parts[Motion].squares)
        return self._by_copy(squares.sum(axis=1) / (squares.shape[1] * self.totals.demand))

    def amplitude(self) -> Floats:
        low, high = self.parts[Motion].ranges()
        return self._by_copy(
            (high.max(axis=0) - low.min(axis=0)).reshape(-1, self._copies).max(axis=0)
        )

    def lyapunov(self) -> Floats:
        return self._once(self._stability).exponents.copy()

    def _stability(self) -> Stability:
        if not self._lyapunov:
            return Stability(self._by_copy(np.nan), *np.zeros((2, self._copies), bool))
        lags = np.empty(self._copies, np.int64)
        periods.find_lags(*self._window(), lags)
        return self._lyapunov.stability(lags)

    def period(self) -> Floats:
        found = np.empty(self._copies)
        periods.find_periods(*self._window(), found)
        return found

    def verdict(self) -> Any:
        if self.rounds < verdict.FEWEST_ROUNDS:
            return np.full(self._copies, "undecided")
        system, found = self.system, self.period()
        lulls = system.loading.lulls() if (found == 1).any() else np.zeros(self._copies, bool)
        sampled = system.timeline.game.atomic or not system.deterministic
        otherwise = "fluctuating" if sampled or not np.isnan(found).any() else self._trends()
        return verdict.verdicts(found, lulls, self._once(self._stability), otherwise)

    def _trends(self) -> Any:
        recent = self.parts[Recent].last(min(64, self.rounds // 2), self._stop, self._copies)
        ranges = (each.reshape(len(each), -1, self._copies) for each in self.parts[Motion].ranges())
        low, high, recent = (each.swapaxes(1, 2) for each in (*ranges, recent))
        return verdict.trends(low, high, recent, self.system.loading.astray())

    def mean_link_flows(self) -> Floats:
        by_slot = self.system.loading.by_copy(self.parts[Motion].mean)
        mean: Floats = by_slot.reshape(self._copies, -1, self.system.timeline.game.links).sum(1)
        return mean * (self.totals.demand / self.rounds)[:, None]

    def attractor(self, link: int) -> Floats:
        """A link's load in the plan's samples, as a share of total demand, [copy, round].

        Over a day it counts those who leave in the earlier half of the slots.
        """
        shares: Floats = self.parts[Recent].last(self.plan.samples, self._stop, self._copies)
        by_slot = shares[:, link :: self.system.timeline.game.links]
        earlier: Floats = by_slot[:, : (by_slot.shape[1] + 1) // 2].cumsum(axis=1)[:, -1]
        return earlier.T.copy()

    def agent_demands(self) -> Floats:
        """Each agent's demand, summed over the rounds, [copy, agent]."""
        loading = self.system.loading
        factors = self.system.schedules.demand_factors(*self._span)
        return loading.by_copy(loading.weights * factors[loading.pairs])

    def agent_regrets(self) -> Floats:
        """Each agent's regret, per round and unit of its demand, [copy, agent]."""
        totals = self.system.layout.unpack(self.parts[Regrets].totals, -np.inf).max(axis=2)
        return self._by_copy(totals / self.agent_demands())

    def agent_costs(self) -> Floats:
        """Each agent's mean cost, tolls included, per unit of its demand, [copy, agent]."""
        paid: Floats = self.system.layout.unpack_row(self.parts[Payments].paid)
        return paid / self.agent_demands()

    def agent_switching(self) -> Floats:
        """The mean share of each agent's demand that changed route, [copy, agent]."""
        moved: Floats = self.system.layout.unpack_row(self.parts[Moves].moved)
        return moved / max(1, self.rounds - 1)

    @property
    def _stop(self) -> int:
        return self.plan.burn_in + self.rounds

    @property
    def _span(self) -> tuple[int, int]:
        return self.plan.burn_in, self._stop

    def _window(self) -> tuple[Floats, int, int]:
        return self.parts[Recent].ring, self._stop - 1, periods.window_of(self.rounds)

    def _once[T](self, figure: Callable[[], T]) -> T:
        """A figure that is dear to find, found once for these rounds."""
        if self._remembered.get(figure.__name__, (None,))[0] != self.rounds:
            self._remembered[figure.__name__] = self.rounds, figure()
        return cast(T, self._remembered[figure.__name__][1])

    def _by_copy(self, values: Any) -> Floats:
        return values if isinstance(values, np.ndarray) else np.full(self._copies, values)


def plain(by_copy: Any, whole: bool = False) -> list[Any]:
    """Each copy's figure as a Python number or text, or None for NaN. A row stays an array."""
    if by_copy.ndim > 1:
        return list(by_copy)
    values = [None if isinstance(v, float) and math.isnan(v) else v for v in by_copy.tolist()]
    return [each and int(each) for each in values] if whole else values
