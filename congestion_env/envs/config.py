"""What all episodes of an environment for drivers share."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Ints
from congestion_env.checks import InputError
from congestion_env.compiled.random import BELL_REACH
from congestion_env.engine.config import OPTIONS, Copies, RunConfig
from congestion_env.engine.metrics.plan import UNMEASURED, Plan
from congestion_env.engine.simulation import Simulation
from congestion_env.engine.steering import Steering
from congestion_env.engine.system import System
from congestion_env.engine.timeline import Timeline
from congestion_env.games import game as games
from congestion_env.games.game import Game
from congestion_env.learning.feedback import model_for
from congestion_env.learning.mix import Mix, tuned_learners
from congestion_env.learning.plugins import load_learner

# Bounds allow for rounding in sums.
MARGIN = 1 + 1e-9


class EnvConfig:
    """A game, the options of its runs, and who is steered in it.

    Args:
        steered: The agents whose actions come from outside; all by default.
        others: The learner that the rest follow, Hedge by default; or a `Mix` of the rest.

    Attributes:
        most: R, the most routes that any agent has.
        low, high: Bounds on a report of `Steering`.
    """

    def __init__(self, game: Game, run: RunConfig, steered: Ints | None = None, others: Any = None):
        self.timeline = timeline = Timeline(game, run.scenario)
        routes, worst = timeline.routes, timeline.worst
        if run.feedback in (None, "expected"):
            raise InputError(
                f"an environment's feedback cannot be {run.feedback}: it sees only routes"
            )
        model_for(None, run.feedback, game.atomic)
        self.run, self.steered = run, np.arange(game.agents) if steered is None else steered
        self.learners: dict[str, Any] = {"steered": None}
        self.groups = np.ones(game.agents, np.int64)
        self.groups[self.steered] = 0
        rest = np.flatnonzero(self.groups)
        if rest.size and others is None:
            others = load_learner("hedge")
        if others is not None:
            self.groups[rest] += _groups_among(rest, others, game)
            tuned = tuned_learners(others, game)
            self.learners |= {f"others {name}": each for name, each in tuned.items()}
            if np.unique(self.groups).size < len(self.learners):
                raise InputError(
                    "no agent is left for one of the others: give the game more players or "
                    "populations, or steer fewer"
                )
        elif run.start is not None:
            raise InputError("start is for learners, and every agent here is steered")
        self.most = most = int(routes.counts.max())
        if run.feedback == "semi_bandit":
            costs = 1 + int(timeline.local_links.counts.max())
        else:
            costs = 1 + most * (run.feedback != "bandit")
        dearest = routes.route_costs(worst.costs(routes.peak_loads(worst.demand))).max() or 1.0
        reach = BELL_REACH * run.noise
        self.low = MARGIN * np.r_[np.zeros(2 * most), np.full(costs, 0 - reach)]
        self.high = MARGIN * np.r_[np.ones(2 * most), np.full(costs, dearest + reach)]

    def simulation(
        self, copies: int, horizon: int, metrics: Iterable[str] = (), plan: Plan = UNMEASURED
    ) -> Simulation:
        """The simulation that plays every episode, each after a reset."""
        each = Copies(np.zeros(copies, np.uint64), [self.learners])
        system = System(self.timeline, self.run, each, horizon, self.groups)
        return Simulation(
            system, metrics, plan, steering=Steering(system, self.steered, self.high.size)
        )

    def masks(self, round: int) -> Any:
        """Which routes each pair has in a round, [pair, route]."""
        routes = self.timeline.routes
        return routes.by_pair(routes.open_in(round)).astype(np.int8)


def refuse_settings(options: Any, owner: Any) -> None:
    """Refuse a reset's ``options`` that are settings of the environment, and let others pass."""
    checks.instance("options", options, Mapping | None, "a dict")
    settings = {*checks.keywords(owner), *OPTIONS, *games.OPTIONS}
    for key in settings.intersection(options or ()):
        raise InputError(f"{key} cannot be changed in an environment: give it when making one")


def _groups_among(agents: Ints, learner: Any, game: Game) -> Ints:
    """The group of a `Mix` that each of these agents is in."""
    if not (isinstance(learner, Mix) and agents.size):
        return np.zeros(agents.size, np.int64)
    if learner.by_pair is not None or learner.by_agent is not None:
        return learner.groups(game)[agents]
    pairs, weights = game.agent_pairs[agents], game.agent_weights[agents]
    return learner.dealt(
        pairs, weights, np.bincount(pairs, weights)[np.unique(pairs)].astype(float)
    )
