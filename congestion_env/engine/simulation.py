"""A run in progress."""

import time
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from congestion_env.arrays import Keys
from congestion_env.compiled.program import Program, Programmed
from congestion_env.engine.config import Copies, RunConfig, seeds_of
from congestion_env.engine.metrics.meter import Meter
from congestion_env.engine.metrics.plan import UNMEASURED, Plan
from congestion_env.engine.metrics.reference import Reference
from congestion_env.engine.stages import Step
from congestion_env.engine.steering import Steering
from congestion_env.engine.system import System
from congestion_env.engine.timeline import Timeline
from congestion_env.learning.mix import groups_of, tuned_learners

# A long run returns to Python about this often, in seconds, for progress and Ctrl-C.
_SLICE = 0.1


class Simulation(Programmed):
    """A system under a meter. `simulate`, sweeps, studies and the environments each advance one.

    Args:
        reference: Each copy's benchmarks, if their games differ.
        steering: What brings in the actions of agents who have no learner.
    """

    def __init__(
        self,
        system: System,
        metrics: Iterable[str] = (),
        plan: Plan = UNMEASURED,
        reference: Reference | None = None,
        steering: Steering | None = None,
    ) -> None:
        self.system, self.plan, self.steering = system, plan, steering
        self.meter = Meter(system, metrics, plan, reference)

    @property
    def round(self) -> int:
        """The coming round."""
        return self.system.round

    def run(self, rounds: int) -> None:
        """Play some rounds."""
        system = self.system
        stop = system.round + rounds
        while system.round < stop:
            self._open_routes()
            measured = system.round >= self.plan.burn_in
            until = min(stop, system.next_opening, stop if measured else self.plan.burn_in)
            (self._measured if measured else self._unmeasured).run(system.round, until)
            system.round = until
        self.meter.check()

    def step(self, actions: Any) -> int:
        """Play a round on the steered agents' ``actions``, as `Steering.take` describes.

        If an action is out of range, play nothing and return its position; otherwise return -1.
        """
        assert self.steering, "no agent is steered"
        refused = self.steering.take(actions)
        if refused < 0:
            self.run(1)
            self.steering.look_ahead()
        return refused

    def run_in_slices(self, rounds: int, progress: Callable[[int], None] | None = None) -> None:
        """`run`, returning to Python often to tell ``progress`` how many rounds are done."""
        stop, stretch = self.round + rounds, 1
        while self.round < stop:
            began = time.perf_counter()
            self.run(min(stretch, stop - self.round))
            speed_up = _SLICE / (time.perf_counter() - began + 1e-9)
            stretch = max(1, int(stretch * min(100, speed_up)))
            if progress:
                progress(self.round)

    def finish(self, progress: Callable[[int], None] | None = None) -> None:
        """Play to the end of the plan."""
        self.run_in_slices(self.plan.end - self.round, progress)

    def reset(self, seeds: Keys, horizon: int) -> None:
        """Start again under other seeds. It refills the arrays, and builds nothing."""
        self.system.reset(seeds, horizon)
        self.meter.clear()
        if self.steering:
            self.steering.look_ahead()

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k != "_following"}

    def _open_routes(self) -> None:
        if self.system.open_routes() and (self.system.loading.by_link or self._following):
            for name in ("_following", "_measured", "_unmeasured"):
                vars(self).pop(name, None)

    @cached_property
    def _following(self) -> list[Step]:
        return self.meter.following()

    @cached_property
    def _measured(self) -> Program:
        steps = [*self._following, *self.meter.reading()]
        return self._program(steps, self.meter.needs_all_costs, self.meter.needs_costs)

    @cached_property
    def _unmeasured(self) -> Program:
        return self._program(self._following, False, False)

    def _program(self, steps: Iterable[Step], in_full: bool, priced: bool) -> Program:
        if not (steering := self.steering):
            return self.system.program(steps, in_full)
        unpriced = 0 if priced else steering.unpriced
        return self.system.program([*steps, *steering.steps()], in_full, unpriced=unpriced)


def system_for(
    timeline: Timeline, config: RunConfig, learner: Any, horizon: int, *seeds: int
) -> System:
    """A copy for each seed, in which every agent follows ``learner``."""
    copies = Copies(seeds_of(*seeds), [tuned_learners(learner, timeline.game)])
    return System(timeline, config, copies, horizon, groups_of(learner, timeline.game))
