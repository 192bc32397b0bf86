"""Drivers who are steered from outside, in many copies of a game at once."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from congestion_env import checks
from congestion_env.arrays import Bools, Floats, Singles, read_only
from congestion_env.catalogue.loading import game_of
from congestion_env.checks import InputError
from congestion_env.engine.layout import MAX_ENTRIES
from congestion_env.engine.simulation import Simulation
from congestion_env.engine.steering import Steering
from congestion_env.engine.timeline import Timeline
from congestion_env.envs.config import OPTIONS, EnvConfig
from congestion_env.envs.observation import (
    Observer,
    default_parts,
    encoder_for,
    unit_box,
    with_mask,
)
from congestion_env.envs.rewards import Rewards, checked_reward
from congestion_env.envs.roles import roles_of_drivers
from congestion_env.envs.vector_game import VectorGame
from congestion_env.games.game import Game
from congestion_env.learning.feedback import model_for

LINK_FEATURES = ("open", "share", "delay", "cost")


class BatchEnv(VectorGame):
    """Many copies of a congestion game, in arrays of [copy, agent, ...].

    Below, R is the most routes that any agent has. A population that maximises its own reward
    counts the congestion that it causes itself, so its equilibrium is not Wardrop's: the metric
    ``splittable_gap`` is its distance from its own.

    Actions:
        Atomic: a route from 0 to R - 1. With n routes open, a masked action a means the one at
        position a mod n among them.
        Non-atomic: R weights in [0, 1], which are scaled to sum to 1. All zeros mean uniform.

    Observations:
        float32 in [-1, 1], as `ObservationEncoder` describes.

    Rewards:
        Over ``reward_scale``, and with the run's noise and delay. "selfish": minus the agent's own
        cost, tolls included. "team": minus the mean of that over the steered agents. "social":
        minus the mean cost of all, without tolls. "difference": minus what the agent adds to social
        cost, per unit of its demand. Or a function from a `Round` to [copy] or [copy, agent].

    End:
        All copies are truncated after ``max_cycles`` rounds, and then need `reset`.

    Args:
        game: A game, or a name or path for `load_game`, to which ``settings`` are passed.
        others: The learner or `Mix` that agents follow unless they are steered; Hedge by default.
        steered: The agents' positions, a share of every pair, or the name of a class. By default
            all, or every second one among ``others``, to whom a lone population then gives half
            of its demand.
        observe: Any of "action", "cost", "costs", "routes", "loads", "mask" and "pair".
        window: How many past rounds an observation shows.
        dict_observations: Give each as {"observation": ..., "action_mask": ...}.
        settings: Those of `EnvConfig` and `RunConfig` too. ``feedback``, "full" by default, is what
            steered agents are told. The others get the richest that they accept.

    Attributes:
        steered, pairs: Each agent's position in the game, and its pair.

    Examples:
        >>> env = BatchEnv("braess", copies=1024, players=8)
        >>> observations, info = env.reset(seed=0)
        >>> observations, rewards, terminated, truncated, info = env.step(np.zeros((1024, 8), int))
        >>> observations.shape, rewards.shape
        ((1024, 8, 7), (1024, 8))
    """

    _AMONG_PAIRS = "routes"

    def __init__(
        self,
        game: Game | str = "two_links",
        copies: int = 1,
        *,
        others: Any = None,
        steered: Iterable[int] | float | str | None = None,
        reward: Any = "selfish",
        observe: Iterable[str] | str | None = None,
        window: int = 1,
        dict_observations: bool = False,
        **settings: Any,
    ) -> None:
        settings["copies"] = copies
        config = EnvConfig.taken_from(settings, feedback="full")
        game, run = game_of(BatchEnv, game, settings, OPTIONS), config.run
        if run.feedback in (None, "expected"):
            raise InputError(
                f"an environment's feedback cannot be {run.feedback}: it sees only routes"
            )
        model_for(None, run.feedback, game.atomic)
        if game.atomic and "exploitability" in (config.metrics or ()):
            raise InputError(
                "exploitability needs mixed strategies, and a steered player gives only its route: "
                "make the policy a learner, and measure it with simulate"
            )
        self._reward = checked_reward(reward)
        self.dict_observations = checks.flag("dict_observations", dict_observations)
        super().__init__(config, roles_of_drivers(game, steered, others))
        self.steered = read_only(self.roles.steered)
        self.agents, self.pairs = self.steered.size, read_only(self.game.agent_pairs[self.steered])
        if observe is None:
            observe = default_parts(self.timeline, run, self._AMONG_PAIRS)
        self.encoder = encoder = encoder_for(self.timeline, run, observe, window)
        self.routes = most = encoder.most
        self.mask_key = "action_mask" if game.atomic else "route_mask"
        size = self.copies * self.agents * encoder.size
        checks.count("agents × observation size", size, most=MAX_ENTRIES)
        plain = unit_box(encoder.size)
        self.observation_space = with_mask(plain, most) if dict_observations else plain
        weights = spaces.Box(0, 1, (most,), np.float64)
        self.action_space = spaces.Discrete(most) if game.atomic else weights
        self._use([self.timeline], sampled=callable(self.scenario))

    @property
    def reward(self) -> Any:
        """What agents are rewarded for."""
        return self._reward

    def action_masks(self) -> Bools:
        masks = self.steering.masks.transpose(2, 0, 1).take(self.pairs, axis=1)
        return masks.repeat(self.copies // len(masks), axis=0)

    def route_features(self, observations: Any) -> Any:
        """The `ROUTE_FEATURES` in an array or tensor of observations, [..., route, feature]."""
        if "routes" not in self.encoder.widths:
            raise InputError('add "routes" to observe, and the observations will have features')
        if getattr(observations, "shape", ())[-1:] != (self.encoder.size,):
            raise InputError(f"observations must be an array of [..., {self.encoder.size}]")
        return self.encoder.route_features(observations)

    def link_features(self) -> Singles:
        """The `LINK_FEATURES` of the last round, true and in [0, 1], [copy, link, feature]."""
        (loads, costs), system = self.traffic(), self.simulation.system
        closed = system.schedules.closed_in(system.round).T
        free = self.game.costs(np.zeros(self.game.links))
        delay = np.maximum(costs - free, 0) / np.where(costs > 0, costs, 1)
        features = ~closed, self.shares(loads), delay, costs / (costs + self.reward_scale)
        return np.stack(np.broadcast_arrays(*features), axis=-1, dtype=np.float32)

    @cached_property
    def incidence(self) -> Bools:
        """Which links each route uses, [pair, route, link]."""
        routes, links = self.timeline.routes, self.game.links
        checks.count("pairs × routes × links", len(routes) * self.routes * links, most=MAX_ENTRIES)
        uses = np.zeros((routes.pair.size, links), bool)
        uses[np.arange(len(uses)).repeat(np.diff(routes.flat.first_link)), routes.flat.links] = True
        incidence: Bools = read_only(routes.by_pair(uses))
        return incidence

    def begin(self, seed: Any, options: Any, first: Any = ()) -> None:
        super().begin(seed, options, first)
        if self.reward != "selfish":
            parts = self.simulation.system, self.steering, self.steered
            self.rewards = Rewards(self.reward, self.reward_scale, *parts)

    def _use(self, timelines: list[Timeline], sampled: bool = False) -> None:
        system = self._system(timelines)
        system.reward = None if callable(self.reward) else self.reward
        steering = Steering(system, self.steered, self.reward == "difference")
        self.simulation = Simulation(system, *self._measuring(sampled), steering=steering)
        self.steering = steering
        self.observer = Observer(self.encoder, system, steering, self.pairs)

    def _first(self) -> Any:
        return self._shown(self.observer.first())

    def _play(self, actions: NDArray[Any]) -> tuple[Any, Floats]:
        if (refused := self.simulation.step(actions)) >= 0:
            copy, agent = divmod(refused, self.agents)
            raise InputError(
                f"the action {actions[copy, agent]} of agent {agent} in copy {copy} is not in "
                f"{self.action_space}"
            )
        observations, rewards = self.observer.next(self.reward_scale)
        return self._shown(observations), rewards if self.reward == "selfish" else self.rewards()

    def _shown(self, observations: Singles) -> Any:
        if not self.dict_observations:
            return observations
        return {"observation": observations, "action_mask": self.action_masks().view(np.int8)}


class PairBatchEnv(BatchEnv):
    """By default it shows the pair, which a network for one game can learn the best play of."""

    _AMONG_PAIRS = "pair"
