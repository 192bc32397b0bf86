"""A trained policy, playing as any learner does."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints
from congestion_env.checks import InputError
from congestion_env.envs.batch import BatchEnv
from congestion_env.envs.encoding import ObservationEncoder
from congestion_env.envs.slots import fractions
from congestion_env.learning.contract import Feedback, Setting
from congestion_env.learning.feedback import MODELS
from learners.rl.network import SCORING, Network, loading
from learners.rl.observing import Observing, check_game, feedback_needed
from learners.rl.route_policy import RoutePolicy


class TrainedPolicy(Observing):
    """A network that samples its actions and learns no more. It needs NumPy alone.

    It plays any game with the routes that it was trained on, whatever the demand or the number of
    agents. Independent policies are spread in order over their pair's agents.

    Its own rows of the state are this round's draws for a continuous action.

    Args:
        model: The feedback that it was trained with.
        routes: Each pair's number of routes.
        pairs: For independent policies, each one's pair.
    """

    def __init__(
        self,
        algorithm: str,
        network: Network,
        encoder: ObservationEncoder,
        model: str,
        routes: Sequence[int],
        pairs: Sequence[int] | None = None,
    ) -> None:
        policies = 1 if pairs is None else len(pairs)
        if network.inputs != encoder.size or network.spread.shape != (policies, encoder.most):
            raise InputError("the network does not fit the observations and routes")
        self.algorithm, self.network, self.encoder = algorithm, network, encoder
        self._model = checks.one_of("feedback", model, MODELS)
        self._routes = list(routes)
        self._pairs = None if pairs is None else list(pairs)
        self._atomic = network.head != "gaussian"
        self.feedback = feedback_needed(encoder, model, self._atomic)  # type: ignore[misc]
        self.atomic_only = self._atomic  # type: ignore[misc]

    @classmethod
    def from_sb3(cls, model: Any, env: Any) -> TrainedPolicy:
        """The policy of a PPO, A2C or DQN ``model``, trained on `sb3_vec_env` or `gym_env`.

        A model that it would not play exactly as is refused.
        """
        checks.require()
        from learners.rl.conversion import drivers_seen_by, network_of

        games, network = drivers_seen_by(model, env), network_of([model])
        named = (
            "dqn" if network.head == "greedy" else "ppo" if hasattr(model, "clip_range") else "a2c"
        )
        return cls.trained_on(games, named, network)

    @classmethod
    def trained_on(cls, games: BatchEnv, algorithm: str, network: Network) -> TrainedPolicy:
        """The policy that sees what the steered agents of ``games`` do."""
        pairs = games.pairs.tolist() if len(network.spread) > 1 else None
        routes, model = games.timeline.routes.counts.tolist(), str(games.config.run.feedback)
        return cls(algorithm, network, games.encoder, model, routes, pairs)

    @classmethod
    def load(cls, folder: str | Path) -> TrainedPolicy | RoutePolicy:
        """The policy, of either kind, that `save` wrote. Nothing is unpickled."""
        with loading(folder, "driver") as (network, header):
            if header["version"] == SCORING:
                return RoutePolicy.of_saved(network, header)
            rest = (header[key] for key in ("feedback", "routes", "pairs"))
            return cls(
                header["algorithm"], network, ObservationEncoder(**header["observation"]), *rest
            )

    def save(self, folder: str | Path, overwrite: bool = False) -> list[Path]:
        """Write policy.json and weights.npz to ``folder``."""
        header = {"role": "driver", "algorithm": self.algorithm, "feedback": self._model}
        known = {"observation": dataclasses.asdict(self.encoder), "routes": self._routes}
        return self.network.save(folder, {**header, **known, "pairs": self._pairs}, overwrite)

    @property
    def shared(self) -> bool:
        """Whether all agents have one network."""
        return self._pairs is None

    def init(self, setting: Setting) -> Floats:
        check_game(self, setting, self._atomic, self._routes)
        self._policies = self._policies_of(setting.pairs)
        draws = setting.uniform(0 if self._atomic else self.encoder.most)
        return np.vstack([super().init(setting), draws])

    def strategy(self, state: Floats) -> Floats:
        seen, draws = self.seen(state), self.own_rows(state).T
        if self._atomic:
            return self.wrapped(self.network.chances(seen, self._policies))
        weights = fractions(self.network.sample(seen, self._policies, draws)).T[: self._own_routes]
        return np.where(weights.any(axis=0), weights, 1.0)

    def update(self, state: Floats, feedback: Feedback) -> Floats:
        draws = feedback.uniform(len(self.own_rows(state)))
        return np.vstack([super().update(state, feedback), draws])

    def _policies_of(self, pairs: Ints) -> Ints:
        """The policy of each agent of a batch, whose ``pairs`` are in order."""
        if self._pairs is None:
            return np.zeros(pairs.size, np.int64)
        first, stop = (np.searchsorted(self._pairs, pairs, side) for side in ("left", "right"))
        start, end = (np.searchsorted(pairs, pairs, side) for side in ("left", "right"))
        return np.asarray(first + (np.arange(pairs.size) - start) * (stop - first) // (end - start))

    def __repr__(self) -> str:
        return f"TrainedPolicy({self.algorithm})"
