"""PPO, which also trains a planner, and drivers at junctions."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from congestion_env.checks import InputError
from congestion_env.envs.junctions.batch import JunctionBatch
from congestion_env.envs.tolls import Tolls
from congestion_env.games.game import Game, checked_game
from learners.rl.baselines import SLOTS, Baseline
from learners.rl.junction_policy import ADVISED, INPUTS, JunctionPolicy
from learners.rl.planner import TrainedPlanner
from learners.rl.recipe import Progress, Recipe

if TYPE_CHECKING:
    from congestion_env.studies.leaderboard.policies.task import Task


class PPO(Baseline):
    """Proximal policy optimisation, trained on the game before it plays.

    Source: Schulman and others (2017), Proximal policy optimization algorithms.
    """

    algorithm = "ppo"
    networks = ("mlp", "routes", "table")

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
        own = {"learner": learner, "copies": SLOTS["mlp"], "start": "random"}
        recipe = self._recipe(progress, tensorboard)
        return self._planner(self._environments(Tolls, [game], recipe, own | options)[0], recipe)

    def train_junctions(
        self,
        game: Game,
        *,
        progress: Progress | None = None,
        tensorboard: str | Path | None = None,
        **options: Any,
    ) -> JunctionPolicy:
        """A policy for `junction_env`, with its ``options``. Here ``steps`` counts choices."""
        if options.get("dict_observations"):
            raise InputError(f"{self} chooses the form of its observations: leave that option out")
        make, recipe = partial(JunctionBatch, game), self._recipe(progress, tensorboard)
        return self._junctions(make, checked_game(game).agents, options, recipe, INPUTS)

    def _in_track(self, task: "Task", recipe: Recipe) -> Any:
        if task.role == "planner":
            env = task.env(copies=SLOTS["mlp"], metrics=(), **self._length())
            return self._planner(env, recipe).without_noise()
        if task.role == "junctions":
            return self._junctions(task.env, task.env().agents, {}, recipe, ADVISED)
        return super()._in_track(task, recipe)

    def _planner(self, env: Tolls, recipe: Recipe) -> TrainedPlanner:
        from learners.rl.training import fit

        if self.network != "mlp":
            raise InputError("a planner sets tolls, and takes no routes: leave out network")
        network = fit(recipe._replace(gamma=0.8) if self.gamma is None else recipe, [env])
        return TrainedPlanner(self.algorithm, network, env.window, env.max_toll)

    def _junctions(
        self,
        make: Callable[..., JunctionBatch],
        players: int,
        options: dict[str, Any],
        recipe: Recipe,
        features: Sequence[str],
    ) -> JunctionPolicy:
        from learners.rl.junction_training import TRIPS, fit_junctions

        own = ("steps", "seed", "learning_rate", "max_cycles")
        if self != type(self)(**{name: getattr(self, name) for name in own}):
            raise InputError(f"at junctions, PPO takes only {', '.join(own)}; this is {self}")
        env = make(**{"copies": -(-TRIPS // players)} | self._length() | options)
        return JunctionPolicy(self.algorithm, fit_junctions(recipe, env, features))
