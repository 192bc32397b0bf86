"""The Gymnasium environments, single and vector."""

import sys
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from congestion_env import checks
from congestion_env.arrays import Bools, Floats
from congestion_env.checks import InputError
from congestion_env.envs.batch import BatchEnv
from congestion_env.envs.config import MAX_COPIES, RENDER_MODES
from congestion_env.envs.slots import Slots, rows_of
from congestion_env.envs.tolls import Tolls
from congestion_env.envs.vector_game import VectorGame
from congestion_env.envs.views import View
from congestion_env.games.game import Game
from congestion_env.learning.plugins import load_learner

Info = dict[str, Any]


class GymEnv(gymnasium.Env[Any, Any], View):  # Gymnasium's own `np_random` comes first
    """One steered agent. Episodes end by truncation, with their figures in ``info["metrics"]``."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 10}  # noqa: RUF012

    def __init__(self, games: VectorGame, spec: EnvSpec) -> None:
        self.games, self.game, self.spec, self._slots = games, games.game, spec, Slots(games)
        self.observation_space = games.observation_space
        self.action_space = self._slots.action_space
        self.render_mode = games.render_mode

    def __setattr__(self, name: str, value: Any) -> None:
        # `gymnasium.make` keeps `max_episode_steps` from the environment, whose learners and
        # metrics need it. It does set the spec, and the limit can then be read from its frame.
        if name == "spec" and (caller := sys._getframe(1)).f_code is gymnasium.make.__code__:
            made = caller.f_locals
            limit = made["max_episode_steps"] or made["env_spec"].max_episode_steps
            limited = _limited(dict(value.kwargs, max_episode_steps=limit))
            self.games.max_cycles = limited.get("max_cycles", self.games.max_cycles)
        super().__setattr__(name, value)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Info]:
        """Start an episode. Without a seed, it draws one from the last seed given."""
        observations = self._slots.reset([seed], options)
        super().reset(seed=None if seed is None else int(seed))
        return rows_of(observations)[0], self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        """Play one round. A bad action raises `InputError` and changes nothing."""
        observations, rewards, figures = self._slots.step([action])
        info = self._info() | ({"metrics": figures[0]} if figures else {})
        return rows_of(observations)[0], float(rewards[0]), False, bool(figures), info

    def action_masks(self) -> Bools:
        """Which routes the agent can take in the coming round."""
        return self._slots.action_masks()[0, :]

    def render(self) -> Any:
        """The last round's traffic, as the ``render_mode`` says."""
        return self.games.render()

    def _info(self) -> Info:
        return {key: masks[0] for key, masks in _masks(self._slots).items()}


class GymVectorEnv(VectorEnv[Any, Any, NDArray[Any]], View):
    """Many copies of a `GymEnv`. They end together, and the step after that resets them."""

    def __init__(self, games: VectorGame) -> None:
        self.metadata = GymEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.games, self.game, self.render_mode = games, games.game, games.render_mode
        self._slots, self.num_envs = Slots(games), games.copies
        self.single_observation_space = games.observation_space
        self.single_action_space = self._slots.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Info]:
        """Start every episode. Given one seed, copy i takes that plus i."""
        if isinstance(options, dict) and not np.all(options.get("reset_mask", True)):
            raise InputError("the copies start together, so reset_mask cannot pick some of them")
        observations = self._slots.reset(seed, options)
        if not isinstance(seed, list | None):
            super().reset(seed=checks.seed(seed))
        return observations, self._infos([])

    def step(self, actions: Any) -> tuple[Any, Floats, Bools, Bools, Info]:
        """Play one round in every copy."""
        slots, count = self._slots, self.num_envs
        observations, rewards, figures = (
            (slots.reset(), np.zeros(count), []) if self.games.ended else slots.step(actions)
        )
        flags = np.zeros(count, bool), np.full(count, bool(figures))
        return observations, rewards, *flags, self._infos(figures)

    def action_masks(self) -> Bools:
        """Which routes each copy's agent can take in the coming round, [copy, route]."""
        return self._slots.action_masks()

    def render(self) -> tuple[Any, ...]:
        """Each copy's last round, as the ``render_mode`` says."""
        return tuple(map(self.games.render, range(self.num_envs)))

    def _infos(self, figures: list[Info]) -> Info:
        infos: Info = _masks(self._slots)
        infos |= {f"_{key}": np.ones(self.num_envs, bool) for key in infos}
        for copy, own in enumerate(figures):
            self._add_info(infos, {"metrics": own}, copy)
        return infos


def _masks(slots: Slots) -> Info:
    games = slots.games
    return (
        {games.mask_key: slots.action_masks().view(np.int8)} if isinstance(games, BatchEnv) else {}
    )


def gym_env(
    game: Game | str = "two_links", others: Any = None, *, agent: int = 0, **options: Any
) -> GymEnv:
    """One player or population, the one at position ``agent``, among learners.

    They follow ``others``, Hedge by default. The ``options`` are those of `BatchEnv`.

    Examples:
        >>> from learners import Hedge
        >>> env = gym_env("braess", Hedge(eta=0.1), players=10)
        >>> env.action_space, env.observation_space.shape
        (Discrete(3), (7,))
    """
    games = _driver(game, others, agent, 1, options)
    given = {"game": game, "others": others, "agent": agent, **options}
    return GymEnv(games, EnvSpec("congestion/driver-v0", f"{__name__}:gym_env", kwargs=given))


def gym_vector_env(
    game: Game | str = "two_links",
    others: Any = None,
    *,
    num_envs: int = 1,
    agent: int = 0,
    **options: Any,
) -> GymVectorEnv:
    """``num_envs`` copies of `gym_env`."""
    return GymVectorEnv(_driver(game, others, agent, num_envs, options))


def planner_env(game: Game | str = "two_links", learner: Any = None, **options: Any) -> GymEnv:
    """A planner who sets tolls on agents that follow ``learner``, with the options of `Tolls`."""
    games = Tolls(game, learner, **_of_gymnasium(options, 1))
    given = {"game": game, "learner": learner, **options}
    return GymEnv(games, EnvSpec("congestion/planner-v0", f"{__name__}:planner_env", kwargs=given))


def planner_vector_env(
    game: Game | str = "two_links", learner: Any = None, *, num_envs: int = 1, **options: Any
) -> GymVectorEnv:
    """``num_envs`` copies of `planner_env`."""
    return GymVectorEnv(Tolls(game, learner, **_of_gymnasium(options, num_envs)))


def _driver(game: Any, others: Any, agent: int, copies: int, options: dict[str, Any]) -> BatchEnv:
    # A driver who was left alone would find the optimum, and no equilibrium.
    others = load_learner("hedge") if others is None else others
    if "steered" in options:
        raise InputError("a Gymnasium environment steers one agent: give its position as agent=")
    return BatchEnv(game, others=others, steered=[agent], **_of_gymnasium(options, copies))


def _of_gymnasium(options: dict[str, Any], copies: int) -> dict[str, Any]:
    """``options`` as a `VectorGame` takes them."""
    if options.keys() & {"copies", "num_envs"}:
        raise InputError("in Gymnasium, the copies are a vector environment's num_envs")
    return _limited(options) | {"copies": checks.count("num_envs", copies, most=MAX_COPIES)}


def _limited(options: dict[str, Any]) -> dict[str, Any]:
    """``options`` with Gymnasium's time limit as ``max_cycles``, unless that is shorter."""
    limit = options.pop("max_episode_steps", None)
    if limit not in (None, -1):
        limit = checks.count("max_episode_steps", limit)
        own = checks.count("max_cycles", options.get("max_cycles", limit))
        options["max_cycles"] = min(limit, own)
    return options
