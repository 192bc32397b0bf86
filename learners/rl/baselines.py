"""PPO, A2C and DQN as learners: each trains on a game before it plays."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from congestion_env import checks
from congestion_env.checks import InputError
from congestion_env.envs.batch import BatchEnv
from congestion_env.envs.extra import require
from congestion_env.envs.tolls import Tolls
from congestion_env.envs.vector_game import VectorGame
from congestion_env.games.game import Game, checked_game
from congestion_env.learning.contract import Learner
from congestion_env.learning.feedback import MODELS
from learners.rl.network import Network
from learners.rl.planner import TrainedPlanner
from learners.rl.policy import TrainedPolicy, check_encoder

Progress = Callable[[int], None]
MAX_INDEPENDENT = 32
# A small game is copied until each network is asked for this many actions at once.
_SLOTS = 32


@dataclass(frozen=True, repr=False)
class Baseline(Learner):
    """An algorithm of stable-baselines3, trained by self-play.

    Args:
        steps: The training budget in agent-steps, rounded up to a whole rollout.
        seed: The source of all randomness in training.
        shared: One policy for all agents, or else an independent one for each.
        feedback: What agents are told, and so what they can observe.
        observe, window: As in `sb3_vec_env`.
        max_cycles: The rounds of a training episode: 100, or fewer if four would not fit.
        gamma: The discount. By default it is 0 for drivers, who then seek an equilibrium of the
            one-round game as other learners do, and 0.8 for a planner.
        learning_rate: The first step size, which falls linearly to 0.
    """

    trains: ClassVar[bool] = True
    algorithm: ClassVar[str]

    steps: int = 200_000
    seed: int = 0
    shared: bool = True
    feedback: Sequence[str] = ("bandit",)  # type: ignore[misc]
    observe: Sequence[str] | None = None
    window: int = 1
    max_cycles: int | None = None
    gamma: float | None = None
    learning_rate: float = 0.002

    def __init_subclass__(cls) -> None:
        checks.suggest_options(cls)

    def __post_init__(self) -> None:
        for name in ("steps", "window") + ("max_cycles",) * (self.max_cycles is not None):
            object.__setattr__(self, name, checks.count(name, getattr(self, name)))
        object.__setattr__(self, "seed", checks.seed(self.seed))
        checks.flag("shared", self.shared)
        checks.number("gamma", 0 if self.gamma is None else self.gamma, below=1)
        checks.number("learning_rate", self.learning_rate, positive=True)
        told = self.feedback
        model = told[0] if isinstance(told, list | tuple) and len(told) == 1 else told
        object.__setattr__(self, "feedback", (checks.one_of("feedback", model, MODELS),))

    @property
    def deterministic(self) -> bool:
        return False

    @staticmethod
    def load(folder: str | Path) -> TrainedPolicy:
        """A saved policy."""
        return TrainedPolicy.load(folder)

    def tuned(self, game: Game) -> Learner:
        return self.train(game)

    def train(
        self,
        game: Game,
        *,
        progress: Progress | None = None,
        tensorboard: str | Path | None = None,
        **options: Any,
    ) -> TrainedPolicy:
        """The policy that every agent of ``game`` learns.

        Args:
            progress: Called with the number of agent-steps so far.
            tensorboard: A folder for the log of the losses and of each episode's metrics.
            options: For `sb3_vec_env`: ``noise``, ``delay``, ``scenario`` and so on.
        """
        if not checked_game(game).atomic and self.atomic_only:
            raise InputError(f"{type(self).__name__} chooses one route: give the game players")
        if not self.shared:
            checks.count("agents with policies of their own", game.agents, most=MAX_INDEPENDENT)
        copies = -(-_SLOTS // game.agents) if self.shared else _SLOTS
        own: dict[str, Any] = {"feedback": self.feedback[0], "observe": self.observe}
        games = BatchEnv(game, **self._options(copies, game.agents, tensorboard) | own | options)
        check_encoder(games.encoder)
        network = self._fit(games, self.gamma or 0.0, progress, tensorboard)
        return TrainedPolicy.trained_on(games, self.algorithm, network)

    def _options(self, copies: int, seats: int, folder: str | Path | None) -> dict[str, Any]:
        rounds = self.max_cycles or min(100, max(2, self.steps // (4 * copies * seats)))
        metrics = None if folder else ()
        return {"copies": copies, "window": self.window, "max_cycles": rounds, "metrics": metrics}

    def _fit(
        self, games: VectorGame, gamma: float, progress: Progress | None, folder: str | Path | None
    ) -> Network:
        require()
        if folder:
            require("tensorboard")
        from learners.rl.training import Recipe, fit

        recipe = Recipe(self.algorithm, self.steps, self.seed, gamma, self.learning_rate)
        return fit(recipe, games, self.shared, progress, folder)

    def __repr__(self) -> str:
        given = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        changed = [f"{field.name}={value!r}" for field, value in given if value != field.default]
        return f"{type(self).__name__}({', '.join(changed)})"


class PPO(Baseline):
    """Proximal policy optimisation, trained on the game before it plays.

    Source: Schulman and others (2017), Proximal policy optimization algorithms.
    """

    algorithm = "ppo"

    def train_planner(
        self,
        game: Game,
        learner: Any,
        *,
        progress: Progress | None = None,
        tensorboard: str | Path | None = None,
        **options: Any,
    ) -> TrainedPlanner:
        """A planner for agents who follow ``learner``, with the ``options`` of `planner_env`."""
        own: dict[str, Any] = self._options(_SLOTS, 1, tensorboard) | {"start": "random"}
        games = Tolls(game, learner, **own | options)
        network = self._fit(games, 0.8 if self.gamma is None else self.gamma, progress, tensorboard)
        return TrainedPlanner(self.algorithm, network, games.window, games.max_toll)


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
