"""The RL baselines as learners: each trains on a game before it plays."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from congestion_env import checks
from congestion_env.checks import InputError
from congestion_env.envs.batch import BatchEnv, PairBatchEnv
from congestion_env.envs.observation import checked_parts
from congestion_env.envs.roles import roles_of_drivers
from congestion_env.envs.vector_game import VectorGame
from congestion_env.games.game import Game, checked_game
from congestion_env.learning.contract import Learner
from congestion_env.learning.feedback import MODELS
from congestion_env.learning.plugins import saved_header
from congestion_env.output import path_of
from learners.rl.episodes import episode_length
from learners.rl.junction_policy import ROLE, JunctionPolicy
from learners.rl.observing import feedback_needed
from learners.rl.planner import TrainedPlanner
from learners.rl.policy import TrainedPolicy
from learners.rl.recipe import Progress, Recipe
from learners.rl.route_policy import RoutePolicy

if TYPE_CHECKING:
    from congestion_env.studies.leaderboard.policies.task import Task

MAX_INDEPENDENT = 32
# A small game is copied until each network is asked for about this many actions at once.
SLOTS = {"mlp": 32, "table": 256, "routes": 1024}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "mlp": {"steps": 200_000, "feedback": ("bandit",), "learning_rate": 0.002},
    "table": {"steps": 200_000, "feedback": ("bandit",), "learning_rate": 0.05},
    "routes": {"steps": 2_000_000, "feedback": ("full",), "learning_rate": 0.003},
}
_SHOWN = {"routes": "routes", "table": "pair"}
_BY_NETWORK: Any = None


@dataclass(frozen=True, repr=False)
class Baseline(Learner):
    """An algorithm of stable-baselines3, trained by self-play.

    Args:
        steps: The training budget in agent-steps, rounded up to a whole rollout. By default
            200,000, or 2,000,000 for the "routes" network.
        seed: The source of all randomness in training.
        shared: One policy for all agents, or else an independent one for each.
        feedback: What agents are told, and so what they can observe. By default "bandit", or
            "full" for the "routes" network.
        observe, window: As in `sb3_vec_env`.
        max_cycles: The rounds of a training episode: 100, or fewer if four would not fit, after a
            scenario's last change.
        gamma: The discount. By default it is 0 for drivers, who then seek an equilibrium of the
            one-round game as other learners do, and 0.8 for a planner.
        learning_rate: The first step size, which falls linearly to 0.
        network: "mlp" maps a whole observation to an action, for games of one shape. "routes",
            for PPO and MAPPO, scores each route from its features, and plays any game. "table",
            for PPO, has a mixed strategy for each pair.
    """

    trains: ClassVar[bool] = True
    algorithm: ClassVar[str]
    networks: ClassVar[Sequence[str]] = ("mlp",)

    steps: int = _BY_NETWORK
    seed: int = 0
    shared: bool = True
    feedback: Sequence[str] = _BY_NETWORK  # type: ignore[misc]
    observe: Sequence[str] | None = None
    window: int = 1
    max_cycles: int | None = None
    gamma: float | None = None
    learning_rate: float = _BY_NETWORK
    network: str = _BY_NETWORK

    def __init_subclass__(cls) -> None:
        checks.suggest_options(cls)

    def __post_init__(self) -> None:
        network = self.networks[0] if self.network is None else self.network
        checks.one_of(f"network of {type(self).__name__}", network, self.networks)
        for name, value in (_DEFAULTS[network] | {"network": network}).items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, value)
        if network in _SHOWN and (not self.shared or self.observe is not None):
            raise InputError(f"the {network} network is shared, and decides what it observes")
        for name in ("steps", "window") + ("max_cycles",) * (self.max_cycles is not None):
            object.__setattr__(self, name, checks.count(name, getattr(self, name)))
        object.__setattr__(self, "seed", checks.seed(self.seed))
        checks.flag("shared", self.shared)
        if self.observe is not None:
            checked_parts(self.observe)
        checks.number("gamma", 0 if self.gamma is None else self.gamma, below=1)
        checks.number("learning_rate", self.learning_rate, positive=True)
        told = self.feedback
        model = told[0] if isinstance(told, list | tuple) and len(told) == 1 else told
        object.__setattr__(self, "feedback", (checks.one_of("feedback", model, MODELS),))

    @property
    def deterministic(self) -> bool:
        return False

    @property
    def atomic_only(self) -> bool:  # type: ignore[override]
        return self.network == "routes"

    @staticmethod
    def load(folder: str | Path) -> TrainedPolicy | RoutePolicy:
        """A saved policy."""
        return TrainedPolicy.load(folder)

    @classmethod
    def load_any(cls, folder: str | Path) -> Any:
        """A saved policy, be it for drivers, a planner or junctions."""
        kinds: dict[Any, Any] = {"planner": TrainedPlanner, ROLE: JunctionPolicy}
        return kinds.get(saved_header(folder)[1].get("role"), cls).load(folder)

    def tuned(self, game: Game) -> Learner:
        return self.train(game)

    def train(
        self,
        game: Game | Sequence[Game],
        *,
        progress: Progress | None = None,
        tensorboard: str | Path | None = None,
        **options: Any,
    ) -> TrainedPolicy | RoutePolicy:
        """The policy that the steered agents learn, who by default are all.

        Args:
            game: A game or, for the "routes" network, a list of them, which are played at once.
            progress: Called with the number of agent-steps so far.
            tensorboard: A folder for the log of the losses and of each episode's metrics.
            options: For `batch_env`: ``others``, ``steered``, ``reward``, ``warm_up``,
                ``scenario``, ``noise`` and so on.
        """
        games, scoring = self._checked_games(game), self.network == "routes"
        if (self.network in _SHOWN and "observe" in options) or options.get("dict_observations"):
            raise InputError(f"{self} chooses the form of its observations: leave that option out")
        roles = options.get("steered"), options.get("others")
        agents = sum(roles_of_drivers(each, *roles).steered.size for each in games)
        kind, recipe = BatchEnv if scoring else PairBatchEnv, self._recipe(progress, tensorboard)
        envs = self._environments(kind, games, recipe, self._for_drivers(agents) | options)
        return self._drivers(envs, recipe)

    def train_on(self, task: "Task") -> Any:
        """The policy for a track of the leaderboard, trained with the task's seed and budget."""
        from congestion_env.studies.leaderboard.policies.task import Task

        checks.instance("task", task, Task, "the result of training_task")
        if self.seed or self.steps != _DEFAULTS[self.network]["steps"]:
            raise InputError(
                f"a track's task sets the seed and the steps: leave them out of {self}"
            )
        recipe = self._recipe()._replace(steps=task.left, seed=task.seed, left=lambda: task.left)
        return self._in_track(task, recipe)

    def _in_track(self, task: "Task", recipe: Recipe) -> Any:
        if task.role != "drivers":
            raise InputError(f"{self} trains only drivers who choose whole routes: use ppo")
        if not self.shared or (task.games > 1 and self.network != "routes"):
            raise InputError(
                f"{self} cannot be one policy for all of the track's drivers and games"
            )
        agents = sum(task.env(game).agents for game in range(task.games))
        options = self._for_drivers(agents) | {"window": self.window, "metrics": ()}
        envs = [task.env(game, **options, **self._length()) for game in range(task.games)]
        return self._drivers(envs, recipe)

    def _length(self) -> dict[str, int]:
        return {"max_cycles": self.max_cycles} if self.max_cycles else {}

    def _for_drivers(self, agents: int) -> dict[str, Any]:
        """The options of the environments, which have this many steered agents in all."""
        if not self.shared:
            checks.count("agents with policies of their own", agents, most=MAX_INDEPENDENT)
        return {
            "copies": -(-SLOTS[self.network] // (agents if self.shared else 1)),
            "feedback": self.feedback[0],
            "observe": _SHOWN.get(self.network, self.observe),
        }

    def _drivers(self, envs: Sequence[BatchEnv], recipe: Recipe) -> TrainedPolicy | RoutePolicy:
        from learners.rl.training import fit

        first, model = envs[0], str(envs[0].config.run.feedback)
        feedback_needed(first.encoder, model, first.game.atomic)
        network = fit(recipe, envs)
        if self.network == "routes":
            return RoutePolicy(self.algorithm, network, model, first.encoder.window)
        return TrainedPolicy.trained_on(first, self.algorithm, network)

    def _checked_games(self, given: Any) -> list[Game]:
        games = [
            checked_game(each) for each in (given if isinstance(given, list | tuple) else [given])
        ]
        if not games:
            raise InputError("give at least one game to train on")
        if len(games) > 1 and self.network != "routes":
            raise InputError('only PPO(network="routes") and MAPPO train on several games')
        if self.atomic_only and not all(each.atomic for each in games):
            raise InputError(f"{self} learns to choose one route: give the game players")
        return games

    def _environments[Env: VectorGame](
        self,
        kind: Callable[..., Env],
        games: Sequence[Game],
        recipe: Recipe,
        options: dict[str, Any],
    ) -> list[Env]:
        options = {"window": self.window, "metrics": None if recipe.tensorboard else ()} | options
        rounds = options.pop("max_cycles", self.max_cycles)
        envs = [
            kind(game, max_cycles=100 if rounds is None else rounds, **options) for game in games
        ]
        if rounds is None:
            rounds = episode_length(envs, self.steps)
            for env in envs:
                env.max_cycles = rounds
        return envs

    def _recipe(
        self, progress: Progress | None = None, tensorboard: str | Path | None = None
    ) -> Recipe:
        """What to train, once the libraries that it takes are known to be there."""
        checks.instance("progress", progress, Callable | None, "a function")
        checks.require()
        if tensorboard is not None:
            tensorboard = path_of("tensorboard", tensorboard)
            checks.require("tensorboard")
        own = self.algorithm, self.network, self.shared, self.steps, self.seed
        return Recipe(*own, self.gamma or 0.0, self.learning_rate, progress, tensorboard)

    def __repr__(self) -> str:
        usual = {field.name: field.default for field in dataclasses.fields(self)}
        usual |= _DEFAULTS[self.network] | {"network": self.networks[0]}
        given = ((name, getattr(self, name)) for name in usual)
        changed = [f"{name}={value!r}" for name, value in given if value != usual[name]]
        return f"{type(self).__name__}({', '.join(changed)})"


class MAPPO(Baseline):
    """PPO whose critic sees the whole network, trained on the game before it plays.

    Source: Yu and others (2022), The surprising effectiveness of PPO in cooperative multi-agent
    games.
    """

    algorithm = "mappo"
    networks = ("routes",)


class A2C(Baseline):
    """Advantage actor-critic, trained on the game before it plays.

    Source: Mnih and others (2016), Asynchronous methods for deep reinforcement learning.
    """

    algorithm = "a2c"


class DQN(Baseline):
    """Deep Q-learning with Boltzmann exploration, trained on the game before it plays.

    Source: Mnih and others (2015), Human-level control through deep reinforcement learning.
    """

    algorithm = "dqn"
    atomic_only = True
