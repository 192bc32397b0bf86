"""The PettingZoo parallel environment."""

import contextlib
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from congestion_env.arrays import Bools, Floats, Ints, read_only
from congestion_env.checks import InputError
from congestion_env.engine.simulation import Simulation
from congestion_env.envs.batch import PairBatchEnv
from congestion_env.envs.config import RENDER_MODES
from congestion_env.envs.figures import each_copy
from congestion_env.envs.observation import unit_box, with_mask
from congestion_env.envs.plain import PlainObserver, plain_space, state_space
from congestion_env.envs.roster import MALFORMED, Roster, integers, names_of
from congestion_env.envs.views import View
from congestion_env.games.game import Game
from congestion_env.games.scenario import Scenario
from congestion_env.garbage import uncollected

Infos = dict[str, dict[str, Any]]
Step = tuple[dict[str, Any], dict[str, float], dict[str, bool], dict[str, bool], Infos]
_DEFAULTS: dict[str, Any] = {"reward_scale": 1, "metrics": (), "window": 1}


class CongestionEnv(View, ParallelEnv[str, Any, Any]):
    """A congestion game, repeated. Below, R is the most routes that any agent has.

    Agents:
        ``driver_0``, ``driver_1``, ..., ordered by pair; of those, the ones that are steered. In an
        atomic game each is a player, and in a non-atomic game a population. One that maximises its
        reward counts the congestion that it causes itself, so RL plays the splittable game: the
        optimum for a lone agent, and nearer the Wardrop equilibrium as ``populations`` grows.

    Actions:
        Atomic: ``Discrete(R)``, a route. With n routes open, a masked action a means the one at
        position a mod n among them. The mask is ``infos[agent]["action_mask"]``.
        Non-atomic: ``Box(0, 1, (R,))``, weights that are scaled to sum to 1. Masked weights are
        ignored, and all zeros mean uniform. The mask is ``infos[agent]["route_mask"]``.

    Observations:
        A read-only float64 vector: the mask (R), the agent's last shares or route (R), its cost
        (1), and then the other costs that the feedback model tells. Before any feedback has
        arrived, all but the mask is 0. With ``observe`` or ``window`` it is instead a scaled
        float32 vector in [-1, 1], as `ObservationEncoder` describes.

    Rewards:
        By default, minus the agent's cost per unit of its demand, tolls included, in true units.
        It is feedback, so noise and delay apply to it.

    End:
        All agents are truncated after ``max_cycles`` rounds. None is ever terminated.

    Args:
        game: A game, or a name or path for `load_game`, to which ``settings`` are passed.
        settings: Those of `BatchEnv` too, but for ``copies``. Here ``reward_scale`` is 1 by
            default, and there are no ``metrics``; any that are asked for reach the last infos.

    Attributes:
        before_reset: Functions to call while the last episode can still be read.
    """

    games: PairBatchEnv
    metadata: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "name": "congestion_v0",
        "render_modes": RENDER_MODES,
        "render_fps": 10,
        "is_parallelizable": True,
    }

    def __init__(self, game: Game | str = "two_links", max_cycles: int = 1000, **settings: Any):
        if "copies" in settings:
            raise InputError("a PettingZoo environment is one copy of its game: use batch_env")
        self.scaled = any(settings.get(key) is not None for key in ("observe", "window"))
        given = {
            key: value
            for key, value in settings.items()
            if value is not None or key not in _DEFAULTS
        }
        given |= {} if self.scaled else {"observe": "cost"}  # the least that the batch can show
        self.games = batch = PairBatchEnv(game, max_cycles=max_cycles, **_DEFAULTS | given)
        self.game, self.render_mode = batch.game, batch.render_mode
        self.roster = Roster(names_of(batch.steered.tolist()))
        self.possible_agents, self.agents = self.roster.names.copy(), []
        self.episodes = 0
        self.before_reset: list[Callable[[], None]] = []
        fixed = isinstance(batch.scenario, Scenario | None)
        worst = batch.timeline.worst if fixed else None
        self._seen_space: Any = (
            unit_box(batch.encoder.size) if self.scaled else plain_space(batch, worst)
        )
        self._observation_space = (
            with_mask(self._seen_space, batch.routes)
            if batch.dict_observations
            else self._seen_space
        )
        self.state_space = state_space(self.game, worst)
        self._plain = PlainObserver(batch)

    @property
    def simulation(self) -> Simulation:
        """What plays the episode in progress, or played the last one."""
        return self._started().simulation

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """The same space for every agent."""
        return self._observation_space

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """The same space for every agent."""
        return self.games.action_space

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], Infos]:
        """Start an episode. Without a seed, it draws one from the last seed given.

        ``options["scenario"]`` replaces the environment's own for this episode.
        """
        batch = self.games
        batch.begin([seed], options, self.before_reset)
        if batch.steering is not self._plain.steering:
            self._plain = PlainObserver(batch)
            self.state_space.high[:] = state_space(self.game, None).high
            if not self.scaled:
                self._seen_space.high[:] = plain_space(batch, None).high
        self.episodes += 1
        self.agents, self._masks_until = self.roster.names.copy(), -1
        rows, picks = (
            (batch.observer.first()[0], np.arange(batch.agents))
            if self.scaled
            else self._plain.first()
        )
        infos = self._infos()
        return self._observations(rows, picks), infos

    @uncollected
    def step(self, actions: dict[str, Any]) -> Step:
        """Play one round. A bad action raises `InputError` and changes nothing."""
        simulation, batch, roster = self.simulation, self.games, self.roster
        if not self.agents:
            raise InputError(f"the episode ended after {batch.round} rounds: call reset()")
        if simulation.step(self._as_array(actions)[None]) >= 0:
            self.roster.refuse(actions, self.check_action)
        if self.scaled:
            (rows,), (rewards,) = batch.observer.next(batch.reward_scale)
            picks = np.arange(batch.agents)
        else:
            rows, rewards, picks = self._plain.next(batch.reward_scale)
        if batch.reward == "selfish":
            dealt = roster.deal(rewards.tolist(), picks)
        else:
            dealt = roster.deal(batch.rewards()[0].tolist(), np.arange(batch.agents))
        infos = self._infos()
        if ended := batch.ended:
            self.agents = []
            add_metrics(infos, each_copy(batch.figures(), 1)[0])
        if self.render_mode == "human":
            self.render()
        return (
            self._observations(rows, picks),
            dealt,
            roster.flags(False),
            roster.flags(ended),
            infos,
        )

    def action_masks(self) -> dict[str, Bools]:
        """Which routes each agent can take in the coming round."""
        return dict(zip(self.roster.names, self.games.action_masks()[0], strict=True))

    def check_action(self, agent: str, action: Any) -> None:
        """Raise `InputError` unless ``action`` is valid."""
        most = self.games.routes
        with contextlib.suppress(*MALFORMED):
            values = self._convert([action])
            if values.min() >= 0 and values.max() <= (most - 1 if self.game.atomic else 1):
                return
        wanted = (
            f"an integer from 0 to {most - 1}" if self.game.atomic else f"{most} weights in [0, 1]"
        )
        raise InputError(f"the action of {agent} must be {wanted}, not {action!r}")

    def state(self) -> Floats:
        """Each link's load as a share of total demand, its cost, and the share of rounds left."""
        return self._started().state(np.float64)[0, :]

    def render(self) -> Any:
        """The last round's traffic, as the ``render_mode`` says."""
        return self._started().render()

    def _started(self) -> PairBatchEnv:
        if not self.episodes:
            raise InputError("the environment has not started: call reset() first")
        return self.games

    def _observations(self, rows: Any, picks: Ints) -> dict[str, Any]:
        seen = self.roster.deal(list(rows), picks)
        if not self.games.dict_observations:
            return seen
        masks = self.games.action_masks()[0].view(np.int8)
        both = zip(seen.items(), masks, strict=True)
        return {name: {"observation": row, "action_mask": mask} for (name, row), mask in both}

    def _infos(self) -> Infos:
        batch = self.games
        if batch.steering.masks_until != self._masks_until:
            masks = batch.steering.masks[:, :, 0].astype(np.int8)
            self._masks_until = batch.steering.masks_until
            self._masks = [{batch.mask_key: mask} for mask in read_only(masks)], batch.pairs.copy()
        return self.roster.deal(*self._masks, copies=True)

    def _as_array(self, actions: dict[str, Any]) -> Ints | Floats:
        try:
            return self._convert(self.roster.collect(actions))
        except MALFORMED:
            self.roster.refuse(actions, self.check_action)

    def _convert(self, actions: Any) -> Ints | Floats:
        if self.game.atomic:
            return integers(actions)
        weights = np.array(actions, np.float64)
        if weights.shape[1:] != (self.games.routes,):
            raise ValueError
        return weights


def add_metrics(infos: Infos, figures: dict[str, Any]) -> None:
    """Add an episode's figures to each agent's last info."""
    for info in infos.values() if figures else ():
        info["metrics"] = info.get("metrics", {}) | figures
