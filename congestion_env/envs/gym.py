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
from congestion_env.envs.config import refuse_settings
from congestion_env.envs.drivers import Drivers
from congestion_env.envs.observation import Singles
from congestion_env.envs.tolls import Tolls
from congestion_env.envs.vector_game import VectorGame
from congestion_env.games.game import Game
from congestion_env.learning.plugins import load_learner

Info = dict[str, Any]


class GymEnv(gymnasium.Env[Singles, Any]):
    """One steered agent. Episodes end by truncation, with their figures in ``info["metrics"]``."""

    def __init__(self, games: VectorGame, spec: EnvSpec) -> None:
        self.games, self.game, self.spec = games, games.game, spec
        self.observation_space, self.action_space = games.observation_space, games.action_space

    def __setattr__(self, name: str, value: Any) -> None:
        # `gymnasium.make` keeps `max_episode_steps` from the environment, whose learners and
        # metrics need it. It does set the spec, and the limit can then be read from its frame.
        if name == "spec" and (caller := sys._getframe(1)).f_code is gymnasium.make.__code__:
            limit = (
                caller.f_locals["max_episode_steps"]
                or caller.f_locals["env_spec"].max_episode_steps
            )
            self.games.max_cycles = _limited(dict(value.kwargs, max_episode_steps=limit)).get(
                "max_cycles", self.games.max_cycles
            )
        super().__setattr__(name, value)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Singles, Info]:
        """Start an episode. Without a seed, it draws one from the last seed given."""
        refuse_settings(options, type(self.games))
        observations = self.games.reset([seed])
        super().reset(seed=None if seed is None else int(seed))
        return observations[0], self._info()

    def step(self, action: Any) -> tuple[Singles, float, bool, bool, Info]:
        """Play one round. A bad action raises `InputError` and changes nothing."""
        observations, rewards = self.games.step([action])
        return observations[0], float(rewards[0]), False, self.games.ended, self._info()

    def _info(self) -> Info:
        info: Info = {key: masks[0] for key, masks in _masks(self.games).items()}
        return info | {"metrics": self.games.figures()[0]} if self.games.ended else info


class GymVectorEnv(VectorEnv[Singles, Any, NDArray[Any]]):
    """Many copies of a `GymEnv`. They end together, and the step after that resets them."""

    def __init__(self, games: VectorGame) -> None:
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}
        self.games, self.game, self.num_envs = games, games.game, games.slots
        self.single_observation_space = games.observation_space
        self.single_action_space = games.action_space
        self.observation_space = batch_space(games.observation_space, games.slots)
        self.action_space = batch_space(games.action_space, games.slots)

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Singles, Info]:
        """Start every episode. Given one seed, copy i takes that plus i."""
        refuse_settings(options, type(self.games))
        if options and not np.all(options.get("reset_mask", True)):
            raise InputError("the copies start together, so reset_mask cannot pick some of them")
        if not isinstance(seed, list | None):
            super().reset(seed=checks.seed(seed))
        return self.games.reset(seed), self._infos()

    def step(self, actions: Any) -> tuple[Singles, Floats, Bools, Bools, Info]:
        """Play one round in every copy."""
        games, count = self.games, self.num_envs
        observations, rewards = (
            (games.reset(), np.zeros(count)) if games.ended else games.step(actions)
        )
        flags = np.zeros(count, bool), np.full(count, games.ended)
        return observations, rewards, *flags, self._infos()

    def _infos(self) -> Info:
        infos: Info = _masks(self.games)
        infos |= {f"_{key}": np.ones(self.num_envs, bool) for key in infos}
        for copy, figures in enumerate(self.games.figures() if self.games.ended else ()):
            self._add_info(infos, {"metrics": figures}, copy)
        return infos


def _masks(games: VectorGame) -> Info:
    key = "action_mask" if games.game.atomic else "route_mask"
    return {} if (masks := games.masks) is None else {key: masks}


def gym_env(
    game: Game | str = "two_links", others: Any = None, *, agent: int = 0, **options: Any
) -> GymEnv:
    """One player or population, the one at position ``agent``, among learners.

    They follow ``others``, Hedge by default. The ``options`` are those of `Drivers`.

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
    games = Tolls(game, learner, copies=1, **_of_gymnasium(options))
    given = {"game": game, "learner": learner, **options}
    return GymEnv(games, EnvSpec("congestion/planner-v0", f"{__name__}:planner_env", kwargs=given))


def planner_vector_env(
    game: Game | str = "two_links", learner: Any = None, *, num_envs: int = 1, **options: Any
) -> GymVectorEnv:
    """``num_envs`` copies of `planner_env`."""
    return GymVectorEnv(Tolls(game, learner, copies=num_envs, **_of_gymnasium(options)))


def _driver(game: Any, others: Any, agent: int, copies: int, options: dict[str, Any]) -> Drivers:
    # A driver who was left alone would find the optimum, and no equilibrium.
    others = load_learner("hedge") if others is None else others
    return Drivers(game, others, steered=[agent], copies=copies, **_of_gymnasium(options))


def _of_gymnasium(options: dict[str, Any]) -> dict[str, Any]:
    """``options`` without those that Gymnasium's own makers pass on."""
    if options.pop("render_mode", None) is not None:
        # stable-baselines3's make_vec_env tries again without a mode after a TypeError.
        raise TypeError("only the PettingZoo environments take a render_mode")
    return _limited(options)


def _limited(options: dict[str, Any]) -> dict[str, Any]:
    """``options`` with Gymnasium's time limit as ``max_cycles``, unless that is shorter."""
    limit = options.pop("max_episode_steps", None)
    if limit not in (None, -1):
        options["max_cycles"] = min(
            checks.count("max_episode_steps", limit), options.get("max_cycles", limit)
        )
    return options
