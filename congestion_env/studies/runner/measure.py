"""The runs of one learner in one venue: their figures, and their learning curves."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from congestion_env.engine.config import Copies, seeds_of
from congestion_env.engine.metrics.groups import class_columns, group_figures
from congestion_env.engine.metrics.meter import Meter, plain
from congestion_env.engine.metrics.plan import checked_plan
from congestion_env.engine.simulation import Simulation
from congestion_env.engine.system import System
from congestion_env.learning.mix import groups_of, tuned_learners
from congestion_env.learning.naming import describe
from congestion_env.studies.runner.spec import Settings
from congestion_env.studies.runner.venue import OWN, Venue

# Play has settled once its gap stays below this.
SETTLED = 0.01


def checkpoints(rounds: int, count: int) -> list[int]:
    """Up to ``count`` numbers of rounds played: half spread by ratio, and half evenly."""
    if count >= rounds:
        return list(range(1, rounds + 1))
    early = np.geomspace(1, rounds, count // 2, endpoint=False)
    even = np.linspace(rounds, 0, count - count // 2, endpoint=False)
    return sorted({round(each) for each in np.r_[early, even].tolist()})


def settled_after(played: Sequence[int], gaps: Sequence[float | None]) -> int | None:
    """The first checkpoint from which every gap is below `SETTLED`.

    It is None unless that holds for the last tenth of the run: one lucky round is not staying.
    """
    above = [index for index, gap in enumerate(gaps) if gap is None or gap >= SETTLED]
    first = above[-1] + 1 if above else 0
    return played[first] if first < len(played) and played[first] <= 0.9 * played[-1] else None


class Measurement:
    """A learner's runs in a venue, side by side, as `simulate` plays them."""

    curves = ("relative_regret", "cost_ratio", "nash_gap")
    gap = "nash_gap"  # the curve that says when play has settled

    def __init__(
        self, venue: Venue, learner: Any, seeds: Sequence[int], kind: type[System] = System
    ) -> None:
        self.venue, given, self._began = venue, venue.conditions, time.thread_time()
        plan = checked_plan(given["rounds"], given["burn_in"])
        population = venue.population(learner)
        game = venue.timeline.game
        copies = Copies(seeds_of(*seeds), [tuned_learners(population, game)])
        system = kind(venue.timeline, venue.config, copies, plan.end, groups_of(population, game))
        names = [*given["metrics"], *["agent_costs"] * bool(venue.others)]
        self._simulation = Simulation(system, names, plan)
        self.meter = self._simulation.meter

    def pauses(self) -> set[int]:
        """The numbers of measured rounds after which to call `pause`."""
        return set()

    def pause(self, played: int) -> None:
        """Note what `last` will need."""

    def last(self) -> Settings:
        """The figures besides the metrics, each by copy."""
        meter = self.meter
        last = _own_regret(self.venue, meter) | {"social_cost": meter.values("social_cost")}
        return last | {name: plain(values) for name, values in class_columns(meter).items()}

    def outcomes(self) -> list[Settings]:
        """Play, and give each seed's ``figures``, ``curves`` and share of the CPU ``seconds``."""
        given, system = self.venue.conditions, self.meter.system
        played = checkpoints(given["rounds"], given["checkpoints"])
        points, seconds = self._play(played)
        about, last, outcomes = describe(system.learners, system.loading.models), self.last(), []
        for copy, figures in enumerate(self.meter.summaries()):
            own = [_finite({name: each[copy] for name, each in p.items()}) for p in points]
            curves = {k: [p[k] for p in own] for k in self.curves if own and k in own[0]}
            figures |= {name: each[copy] for name, each in last.items()}
            figures |= {"equilibrium_cost": self.venue.equilibrium_cost}
            if self.gap in curves:
                figures["settled_after"] = settled_after(played, curves[self.gap])
            figures |= {
                "played_as": about["learner"],
                "eta": about["eta"],
                "told": about["feedback"],
            }
            outcomes.append(
                {
                    "figures": _finite(figures),
                    "curves": {"rounds": played, **curves},
                    "seconds": seconds / system.seeds.size,
                }
            )
        return outcomes

    def _play(self, played: list[int]) -> tuple[list[Settings], float]:
        """The curves at each checkpoint, and the CPU time without them and the first round."""
        simulation, meter, pauses = self._simulation, self.meter, self.pauses()
        paused = time.thread_time()
        simulation.run(1)  # which may compile
        points, reading, wanted = [], time.thread_time() - paused, set(played)
        for count in sorted(wanted | pauses):
            simulation.run_in_slices(simulation.plan.burn_in + count - simulation.round)
            paused = time.thread_time()
            if count in wanted:
                point = {k: meter.values(k) for k in self.curves if k in meter.names}
                points.append(point | _own_regret(self.venue, meter))
            if count in pauses:
                self.pause(count)
            reading += time.thread_time() - paused
        simulation.finish()
        return points, time.thread_time() - self._began - reading


@dataclass(frozen=True)
class Measure:
    """How a trial is played and measured. Its repr is part of the trial's key."""

    def __call__(self, venue: Venue, learner: Any, seeds: Sequence[int]) -> list[Settings]:
        return Measurement(venue, learner, seeds).outcomes()


def _own_regret(venue: Venue, meter: Meter) -> Settings:
    """The regret of the agents that follow the learner under study, in each copy."""
    if "regret" not in meter.names:
        return {}
    regret = group_figures(meter)[OWN]["regret"] if venue.others else meter.regret()
    relative = regret / (venue.equilibrium_cost or math.nan)
    return {"own_regret": plain(regret), "relative_regret": plain(relative)}


def _finite(figures: Settings) -> Settings:
    """``figures`` as strict JSON can hold them."""
    listed = {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in figures.items()}
    return {
        k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in listed.items()
    }
