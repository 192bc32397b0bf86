"""Drivers who are steered from outside, in copies of a game."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from congestion_env import checks
from congestion_env.arrays import Floats, Ints
from congestion_env.catalogue.loading import game_of
from congestion_env.checks import InputError
from congestion_env.engine.config import OPTIONS, RunConfig
from congestion_env.envs.config import EnvConfig
from congestion_env.envs.observation import Observer, Singles, unit_box
from congestion_env.envs.vector_game import FIGURES, VectorGame
from congestion_env.games.game import Game
from congestion_env.learning.mix import game_for


class Drivers(VectorGame):
    """Players or populations who choose routes. Below, R is the most routes that any agent has.

    A population that maximises its reward counts the congestion that it causes itself, so RL on
    a non-atomic game plays the splittable game, whose equilibrium is not Wardrop's.

    Actions:
        Atomic: ``Discrete(R)``; with n < R routes, a means route a mod n.
        Non-atomic: ``Box(-1, 1, (R,))``; route r gets a share in proportion to (a[r] + 1) / 2.

    Rewards:
        Minus the cost that the agent is told, over ``reward_scale``.

    Args:
        game: A game, or a name or path for `load_game`, to which ``settings`` are passed.
        others: The learner or `Mix` that agents follow unless they are steered. A non-atomic
            game with a single agent is split, so that they get half of it.
        steered: The agents' positions; by default all, or every second one among ``others``.
        observe: Any of "action", "cost", "costs", "loads", "mask" and "pair".
        window: How many past rounds an observation shows.
        settings: Those of `RunConfig` too. Its ``feedback``, "full" by default, is what steered
            agents are told. The others get the richest that they accept.
    """

    def __init__(
        self,
        game: Game | str = "two_links",
        others: Any = None,
        *,
        steered: Iterable[int] | None = None,
        copies: int = 1,
        max_cycles: int = 100,
        observe: Iterable[str] | str | None = None,
        window: int = 1,
        reward_scale: float | None = None,
        metrics: Iterable[str] = FIGURES,
        burn_in: int = 0,
        **settings: Any,
    ) -> None:
        run = RunConfig.taken_from(settings, feedback="full")
        game = game_of(Drivers, game, settings, OPTIONS)
        if others is not None and not game.atomic and game.agents == 1:
            game, steered = _halved(game, others), [0] if steered is None else steered
        super().__init__(game, copies, max_cycles, reward_scale, metrics, burn_in)
        agents = _positions(steered, game, among_others=others is not None)
        self.config = config = EnvConfig(game, run, agents, others)
        self.seats, self._observer = agents.size, Observer(config, observe, window, self.copies)
        self.encoder = self._observer.encoder
        self.observation_space = unit_box(self.encoder.size)
        self.action_space = spaces.Discrete(config.most) if game.atomic else unit_box(config.most)
        self._pairs = np.tile(game.agent_pairs[agents], self.copies)
        self.simulation = config.simulation(self.copies, self.max_cycles, self.metrics, self.plan)

    @property
    def masks(self) -> NDArray[np.int8]:
        masks: NDArray[np.int8] = self.config.masks(self.simulation.round)[self._pairs]
        return masks

    def figures(self) -> list[dict[str, Any]]:
        """Among others, ``steered_regret`` is added: that of the steered agents alone."""
        figures, steered, meter = super().figures(), self.config.steered, self.simulation.meter
        if "regret" in self.metrics and steered.size < self.game.agents:
            regrets, demands = (
                each.take(steered, 1) for each in (meter.agent_regrets(), meter.agent_demands())
            )
            for each, mean in zip(figures, np.average(regrets, 1, demands).tolist(), strict=True):
                each["steered_regret"] = mean
        return figures

    def _start(self) -> Singles:
        return self._observer.first

    def _play(self, actions: NDArray[Any], last: Singles) -> tuple[Singles, Floats]:
        self.simulation.step(actions)
        return self._observer.next(last, self.simulation)


def _halved(game: Game, others: Any) -> Game:
    """A lone population's ``game``, with half of the demand given to the others."""
    weights = game_for(game, others).agent_weights
    return game.replace(populations=[game.total_demand, *weights])


def _positions(steered: Iterable[int] | None, game: Game, among_others: bool) -> Ints:
    if steered is None:
        return np.arange(0, game.agents, 1 + among_others)
    if not np.iterable(steered):
        raise InputError(f"steered must list agents' positions, as range(5) does, not {steered!r}")
    agents = [checks.count("an agent", each, least=0, most=game.agents - 1) for each in steered]
    if not agents or len(set(agents)) < len(agents):
        raise InputError("steered must name at least one agent, and none twice")
    return np.array(agents, np.int64)
