"""The PettingZoo parallel environment."""

import struct
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, NoReturn

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from congestion_env import checks
from congestion_env.arrays import Floats, Ints, read_only
from congestion_env.catalogue.loading import game_of
from congestion_env.checks import InputError
from congestion_env.engine.config import OPTIONS, RunConfig
from congestion_env.engine.simulation import Simulation
from congestion_env.envs.config import MARGIN, EnvConfig, refuse_settings
from congestion_env.envs.observation import Observer, unit_box
from congestion_env.envs.roster import Roster
from congestion_env.envs.seeds import Seeds
from congestion_env.games.game import Game
from congestion_env.plots import network

Infos = dict[str, dict[str, Any]]
Step = tuple[dict[str, Floats], dict[str, float], dict[str, bool], dict[str, bool], Infos]
_MALFORMED = (LookupError, TypeError, ValueError, OverflowError, AttributeError, struct.error)


class CongestionEnv(ParallelEnv[str, Floats, Any]):
    """A congestion game, repeated. Below, R is the most routes that any agent has.

    Agents:
        ``driver_0``, ``driver_1``, ..., ordered by pair. In an atomic game each is a player. In a
        non-atomic game each is a population. One that maximises its reward counts the congestion
        that it causes itself, so RL plays the splittable game: the optimum for a lone agent, and
        nearer the Wardrop equilibrium as ``populations`` grows.

    Actions:
        Atomic: ``Discrete(R)``, a route. For a player with n < R routes, a masked action a means
        route a mod n. The mask is ``infos[agent]["action_mask"]``.
        Non-atomic: ``Box(0, 1, (R,))``, weights that are scaled to sum to 1. Masked weights are
        ignored, and all zeros mean uniform. The mask is ``infos[agent]["route_mask"]``.

    Observations:
        A read-only float64 vector: the mask (R), the agent's last shares or route (R), its cost
        (1), and then the other costs that the feedback model tells. Before any feedback has
        arrived, all but the mask is 0. With ``observe`` or ``window`` it is instead a scaled
        float32 vector in [-1, 1], as `ObservationEncoder` describes.

    Rewards:
        Minus the agent's cost per unit of its demand, tolls included. It is feedback, so noise
        and delay apply to it.

    End:
        All agents are truncated after ``max_cycles`` rounds. None is ever terminated.

    Args:
        game: A game, or a name or path for `load_game`, to which ``settings`` are passed.
        feedback: "full" (the default): what each route would have cost this agent; "observed":
            the routes' costs as they were; "semi_bandit": the cost of each link of its pair that
            it used, and 0 for the rest; "bandit": its own cost alone.
        noise, delay, scenario: As in `RunConfig`.
        observe: Any of "action", "cost", "costs", "loads", "mask" and "pair".
        window: How many past rounds an observation shows.
        render_mode: "ansi" gives text, "human" prints it, and "rgb_array" gives a picture.

    Attributes:
        before_reset: Functions to call while the last episode can still be read.
    """

    metadata: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "name": "congestion_v0",
        "render_modes": ["human", "ansi", "rgb_array"],
        "render_fps": 10,
        "is_parallelizable": True,
    }

    def __init__(
        self,
        game: Game | str = "two_links",
        max_cycles: int = 1000,
        *,
        observe: Iterable[str] | str | None = None,
        window: int | None = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.max_cycles = checks.count("max_cycles", max_cycles)
        run = RunConfig.taken_from(settings, feedback="full")
        if render_mode is not None:
            checks.one_of("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self.game = game = game_of(CongestionEnv, game, settings, OPTIONS)
        self.roster = Roster(game.agents)
        self.possible_agents = self.roster.names.copy()
        self.agents = []
        self.episodes = 0
        self.before_reset: list[Callable[[], None]] = []
        self._seeds = Seeds(1)

        self.config = config = EnvConfig(game, run)
        worst, most = config.timeline.worst, config.most
        self._observation_space: spaces.Space[Any] = spaces.Box(
            config.low, config.high, dtype=np.float64
        )
        self.observer: Observer | None = None
        if observe is not None or window is not None:
            self.observer = Observer(config, observe, 1 if window is None else window)
            self._observation_space = unit_box(self.observer.encoder.size)
        self._action_space: spaces.Space[Any] = (
            spaces.Discrete(most) if game.atomic else spaces.Box(0, 1, (most,), np.float64)
        )
        peak = worst.costs(worst.peak_loads).max() or 1.0
        high = np.r_[np.ones(game.links), np.full(game.links, peak), 1]
        self.state_space = spaces.Box(0, high * MARGIN, dtype=np.float64)

        self._simulation = config.simulation(1, self.max_cycles)
        self._mask_changes = {0, *self._simulation.system.loading.openings.tolist()}
        self._masks_from = -1

    @property
    def simulation(self) -> Simulation:
        """What plays the episode in progress, or played the last one."""
        if not self.episodes:
            raise InputError("the environment has not started: call reset() first")
        return self._simulation

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """The same space for every agent."""
        return self._observation_space

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """The same space for every agent."""
        return self._action_space

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Floats], Infos]:
        """Start an episode. Without a seed, it draws one from the last seed given."""
        refuse_settings(options, CongestionEnv)
        seeds = self._seeds.next([seed])
        for function in self.before_reset:
            function()
        self._simulation.reset(seeds, self.max_cycles)
        if self.observer:
            self._seen = self.observer.first
        self.episodes += 1
        self.agents = self.roster.names.copy()
        return self._reported()[0], self._infos()

    def step(self, actions: dict[str, Any]) -> Step:
        """Play one round. A bad action raises `InputError` and changes nothing."""
        simulation = self.simulation
        if not self.agents:
            raise InputError(f"the episode ended after {simulation.round} rounds: call reset()")
        refused = simulation.step(self._as_array(actions))
        if refused >= 0:
            self._refuse(actions)
        observations, rewards = self._reported()
        ended = simulation.round >= self.max_cycles
        if ended:
            self.agents = []
        if self.render_mode == "human":
            self.render()
        infos = self._infos()
        return observations, rewards, self.roster.flags(False), self.roster.flags(ended), infos

    def check_action(self, agent: str, action: Any) -> None:
        """Raise `InputError` unless ``action`` is valid."""
        try:
            values = self._convert([action])
            if values.min() >= 0 and values.max() <= (
                self.config.most - 1 if self.game.atomic else 1
            ):
                return
        except _MALFORMED:
            pass
        most = self.config.most
        wanted = (
            f"an integer from 0 to {most - 1}" if self.game.atomic else f"{most} weights in [0, 1]"
        )
        raise InputError(f"the action of {agent} must be {wanted}, not {action!r}")

    def state(self) -> Floats:
        """Each link's load as a share of total demand, its cost, and the share of rounds left."""
        loads, costs = self._traffic()
        left = max(0.0, 1 - self.simulation.round / self.max_cycles)
        return np.concatenate(
            [loads / self.simulation.system.loading.traffic.demand, costs, [left]]
        )

    def render(self) -> Any:
        """The last round's traffic, as the ``render_mode`` says."""
        if self.render_mode is None:
            raise InputError("give the environment a render_mode: human, ansi or rgb_array")
        title = f"{self.game.name} after {self.simulation.round} rounds"
        if self.render_mode == "rgb_array":
            return network.picture(self.game, *self._traffic(), title)
        text = f"{title}\n{network.describe(self.game, *self._traffic())}"
        return text if self.render_mode == "ansi" else print(text)

    def _traffic(self) -> tuple[Floats, Floats]:
        loads, costs, *_ = self.simulation.system.loading.traffic
        return loads, costs if self.simulation.round else self.game.costs(loads)

    def _infos(self) -> Infos:
        round = self._simulation.round
        if round in self._mask_changes and round != self._masks_from:
            key = "action_mask" if self.game.atomic else "route_mask"
            masks, which = np.unique(self.config.masks(round), axis=0, return_inverse=True)
            self._masks = [{key: mask} for mask in read_only(masks)], which[self.game.agent_pairs]
            self._masks_from = round
        return self.roster.deal(*self._masks, copies=True)

    def _as_array(self, actions: dict[str, Any]) -> Ints | Floats:
        try:
            return self._convert(self.roster.collect(actions))
        except _MALFORMED:
            self._refuse(actions)

    def _convert(self, actions: Any) -> Ints | Floats:
        if self.game.atomic:
            return np.frombuffer(struct.pack(f"{len(actions)}q", *actions), np.int64)
        weights = np.array(actions, np.float64)
        if weights.shape[1:] != (self.config.most,):
            raise ValueError
        return weights

    def _refuse(self, actions: Any) -> NoReturn:
        if not isinstance(actions, Mapping):
            raise InputError(f"actions must be a dict by agent, not {type(actions).__name__}")
        for agent in self.roster.names:
            if agent not in actions:
                raise InputError(f"there is no action for {agent}")
            self.check_action(agent, actions[agent])
        stranger = next(agent for agent in actions if agent not in self.roster)
        raise InputError(
            f"unknown agent {stranger!r}: the agents are driver_0 to {self.roster.names[-1]}"
        )

    def _reported(self) -> tuple[dict[str, Floats], dict[str, float]]:
        if self.observer:
            self._seen, paid = self.observer.next(self._seen, self._simulation)
            each = np.arange(paid.size)
            seen, rewards = list(self._seen.copy()), (0.0 - paid).tolist()
            return self.roster.deal(seen, each), self.roster.deal(rewards, each)
        reports, owners = self._simulation.reports()
        rows, rewards = (
            list(read_only(reports.copy())),
            (0.0 - reports[:, 2 * self.config.most]).tolist(),
        )
        return self.roster.deal(rows, owners), self.roster.deal(rewards, owners)
