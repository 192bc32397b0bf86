"""A trained planner, setting tolls on a population that learns."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats
from congestion_env.checks import InputError
from congestion_env.engine.metrics.meter import METRICS
from congestion_env.engine.run import Run
from congestion_env.envs.config import UNKNOWABLE
from congestion_env.envs.slots import fractions
from congestion_env.envs.tolls import Tolls
from congestion_env.games.game import Game
from learners.rl.network import Network, loading


@dataclass(frozen=True, eq=False)
class TrainedPlanner:
    """A network for `planner_env`, with the ``window`` and ``max_toll`` of its training."""

    algorithm: str
    network: Network
    window: int
    max_toll: Floats

    @classmethod
    def load(cls, folder: str | Path) -> TrainedPlanner:
        """The planner that `save` wrote."""
        with loading(folder, "planner") as (network, header):
            return cls(header["algorithm"], network, header["window"], np.array(header["max_toll"]))

    def save(self, folder: str | Path, overwrite: bool = False) -> list[Path]:
        """Write policy.json and weights.npz to ``folder``."""
        header = {"role": "planner", "algorithm": self.algorithm, "window": self.window}
        return self.network.save(folder, {**header, "max_toll": self.max_toll.tolist()}, overwrite)

    def act(self, observations: Any, random: np.random.Generator) -> Floats:
        """Sampled tolls as parts of ``max_toll``, for a batch's observations, [copy, 1, entry]."""
        checks.instance("observations", observations, np.ndarray, "an array")
        checks.instance("random", random, np.random.Generator, "a NumPy generator")
        if observations.shape[-1:] != (self.network.inputs,):
            raise InputError("the planner was trained with another window or number of links")
        seen = observations.reshape(-1, self.network.inputs)
        draws = random.random((len(seen), self.network.spread.shape[1]))
        actions = self.network.sample(seen, np.zeros(len(seen), np.int64), draws)
        return fractions(actions).reshape(*observations.shape[:-1], -1)

    def without_noise(self) -> TrainedPlanner:
        """The planner that sets this one's mean tolls. A lone agent gains nothing by chance."""
        return replace(self, network=replace(self.network, spread=0 * self.network.spread))

    def evaluate(
        self,
        game: Game,
        learner: Any,
        rounds: int = 1000,
        *,
        burn_in: int = 0,
        seed: int = 0,
        **options: Any,
    ) -> dict[str, Any]:
        """The summary of a run under sampled tolls. The arguments are those of `simulate`."""
        rounds, burn_in = checks.count("rounds", rounds), checks.count("burn_in", burn_in, least=0)
        options |= {"window": self.window, "max_toll": self.max_toll, "burn_in": burn_in}
        options.setdefault("metrics", [name for name in METRICS if name not in UNKNOWABLE])
        games = Tolls(game, learner, max_cycles=burn_in + rounds, **options)
        if games.observation_space.shape != (self.network.inputs,):
            raise InputError("the planner was trained on a game with another number of links")
        seen, random = games.reset([seed])[0], np.random.default_rng(seed)
        while not games.ended:
            seen = games.step(self.act(seen, random))[0]
        run = Run(games.simulation, {"rounds": rounds, "burn_in": burn_in, "seed": int(seed)})
        return run.summary | dict.fromkeys(UNKNOWABLE) | {"planner": self.algorithm}
