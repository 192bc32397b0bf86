"""What the analyses of a rest point share: their options, and the search for it."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from congestion_env import checks
from congestion_env.arrays import Floats
from congestion_env.checks import InputError
from congestion_env.dynamics.entropy import follows_link_costs, resting_shares
from congestion_env.dynamics.rest import Rest, check_constant, find_rest
from congestion_env.dynamics.round_map import Systems
from congestion_env.engine.config import Copies, RunConfig, seeds_of
from congestion_env.engine.system import System
from congestion_env.engine.timeline import Timeline
from congestion_env.games.game import Game
from congestion_env.games.scenario import Scenario
from congestion_env.learning.mix import game_for, groups_of, tuned_learners

MAX_DELAY = 100
# Up to this many pairs × links, the last digits cost no time to speak of.
_SMALL = 5000


class Analysis:
    """A learner on a game under constant conditions. Either can be varied."""

    def __init__(
        self,
        game: Game,
        learner: Any,
        seed: int,
        tolls: Any,
        config: RunConfig,
        tolerance: Any = None,
    ) -> None:
        self.game, self._seeds = game_for(game, learner), seeds_of(seed)
        self._config = config if tolls is None else _with_tolls(config, tolls)
        checks.count("delay", config.delay, least=0, most=MAX_DELAY)
        usual = 1e-8 if self.game.pairs * self.game.links <= _SMALL else 1e-4
        given = usual if tolerance is None else tolerance
        self.tolerance = max(checks.number("tolerance", given, positive=True, below=1), 1e-9)
        self._timeline = Timeline(self.game, self._config.scenario)
        self._groups = groups_of(learner, self.game)
        self._learners = tuned_learners(learner, self.game)
        self._follows: bool | None = None
        self._near: dict[Timeline, Floats | None] = {}

    def systems(self, timeline: Timeline | None = None, learners: Any = None) -> Systems:
        """What makes its systems, or those with another timeline or other learners."""
        played, copies = (
            timeline or self._timeline,
            Copies(self._seeds, [learners or self._learners]),
        )
        if played.game.atomic or not played.steady:
            raise InputError("this needs a non-atomic game whose conditions never change")

        def system(horizon: int = 1, **changes: Any) -> System:
            made = System(played, self._config.replace(**changes), copies, horizon, self._groups)
            if not made.deterministic:
                raise InputError("play with noise, or with random numbers, has no derivative")
            return made

        return system

    def rest(
        self,
        game: Game | None = None,
        learners: Mapping[str, Any] | None = None,
        slack: float = 0.0,
    ) -> Rest:
        """Its rest point, or that of another ``game`` or other ``learners``, as in `find_rest`."""
        timeline = Timeline(game, self._config.scenario, self.game) if game else self._timeline
        systems = self.systems(timeline, learners)
        if self._follows is None:
            check_constant(systems)
            self._follows = follows_link_costs(systems)
        if timeline not in self._near:
            shares = resting_shares(systems(delay=0), self.tolerance) if self._follows else None
            self._near = {timeline: shares}
        return find_rest(systems, self._config.delay, self.tolerance, slack, self._near[timeline])


def _with_tolls(config: RunConfig, tolls: Any) -> RunConfig:
    scenario = config.scenario or Scenario()
    if scenario.tolls is not None:
        raise InputError("give tolls either in the scenario or by themselves, not both")
    constant = {0: tolls} if isinstance(tolls, Mapping) else tolls
    return config.replace(scenario=dataclasses.replace(scenario, tolls=constant))
