"""A planner who sets tolls each round, in copies of a game that learners play."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from congestion_env import checks
from congestion_env.arrays import Floats
from congestion_env.catalogue.loading import game_of
from congestion_env.checks import InputError
from congestion_env.engine.config import OPTIONS, RunConfig
from congestion_env.engine.layout import MAX_ENTRIES
from congestion_env.engine.simulation import Simulation, system_for
from congestion_env.engine.timeline import Timeline
from congestion_env.envs.observation import Singles, pushed, unit_box
from congestion_env.envs.vector_game import FIGURES, VectorGame
from congestion_env.games.game import Game
from congestion_env.games.scenario import Scenario
from congestion_env.learning import scales
from congestion_env.learning.mix import game_for
from congestion_env.learning.plugins import load_learner

# Exponential weights move the logarithms of shares, so those are shown too, down to this share.
_LEAST_SHARE = 1e-5


class Tolls(VectorGame):
    """A planner, who sees the traffic but not the learners' state.

    Actions:
        ``Box(-1, 1, (links,))``; the coming round's toll is ``max_toll`` × (a + 1) / 2.

    Observations:
        For each of the last ``window`` rounds, newest first: each link's share s of total demand
        as 2s - 1, log s scaled to [-1, 1], and the action. Rounds not yet played are 0.

    Rewards:
        Minus the social cost per unit of demand over ``reward_scale``, less ``calm`` times the
        mean squared change in the links' shares. Tolls are transfers, and do not count.

    Args:
        game: A game, or a name or path for `load_game`, to which ``settings`` are passed.
        learner: The learner or `Mix` that every agent follows; by default, Hedge.
        max_toll: One figure, or one for each link. By default, a route's tolls can add up to
            the mean cost of a route under uniform play.
        settings: Those of `RunConfig` too.
    """

    seats = 1

    def __init__(
        self,
        game: Game | str = "two_links",
        learner: Any = None,
        *,
        copies: int = 1,
        max_cycles: int = 100,
        window: int = 1,
        max_toll: Any = None,
        calm: float = 0.0,
        reward_scale: float | None = None,
        metrics: Iterable[str] = FIGURES,
        burn_in: int = 0,
        **settings: Any,
    ) -> None:
        learner = load_learner("hedge") if learner is None else learner
        run = RunConfig.taken_from(settings)
        game = game_for(game_of(Tolls, game, settings, OPTIONS), learner)
        super().__init__(game, copies, max_cycles, reward_scale, metrics, burn_in)
        self.window, self._calm = checks.count("window", window), checks.number("calm", calm)
        timeline = Timeline(game, _tollable(run.scenario, game))
        if max_toll is None:
            longest = np.diff(timeline.routes.flat.first_link).max()
            max_toll = scales.cost_scale(game) / max(1, longest)
        self.max_toll = checks.numbers("max_toll", max_toll)
        if self.max_toll.size not in (1, game.links):
            raise InputError(f"max_toll needs 1 or {game.links} numbers, not {self.max_toll.size}")
        size = 3 * game.links * self.window
        checks.count("copies × observation size", self.copies * size, most=MAX_ENTRIES)
        self.observation_space, self.action_space = unit_box(size), unit_box(game.links)
        system = system_for(timeline, run, learner, self.max_cycles, *[0] * self.copies)
        self.simulation = Simulation(system, self.metrics, self.plan)

    def _start(self) -> Singles:
        self._shares: Floats | None = None
        return np.zeros((self.copies, 3 * self.game.links * self.window), np.float32)

    def _play(self, actions: NDArray[Any], last: Singles) -> tuple[Singles, Floats]:
        loading = self.simulation.system.loading
        loading.conditions.set_tolls((actions * self.max_toll).T)
        self.simulation.run(1)
        loads, _, real_costs, demand = loading.traffic
        shares = loading.by_copy(loads) / demand[:, None]
        costs = np.vecdot(shares, loading.by_copy(real_costs))
        if self._shares is not None:
            costs += self._calm * self.reward_scale * np.mean((shares - self._shares) ** 2, axis=1)
        self._shares, seen = shares, shares.clip(_LEAST_SHARE, 1)
        newest = [2 * seen - 1, 1 - 2 * np.log(seen) / np.log(_LEAST_SHARE), 2 * actions - 1]
        return pushed(last, newest, self.window), costs


def _tollable(scenario: Scenario | None, game: Game) -> Scenario:
    """``scenario`` with a constant toll on each link, for the planner to change."""
    if scenario and scenario.tolls is not None:
        raise InputError("a planner's scenario must be a Scenario without tolls of its own")
    return dataclasses.replace(scenario or Scenario(), tolls=[0.0] * game.links)
