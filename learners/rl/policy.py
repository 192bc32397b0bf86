"""A trained policy, playing as any learner does."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints, Singles
from congestion_env.checks import InputError
from congestion_env.engine.steering import Reports
from congestion_env.envs.batch import BatchEnv
from congestion_env.envs.encoding import ObservationEncoder
from congestion_env.envs.extra import require
from congestion_env.envs.observation import blank_reports, free_costs
from congestion_env.envs.slots import fractions
from congestion_env.learning.contract import ROUTE_COSTS, Feedback, Learner, Setting
from congestion_env.learning.feedback import MODELS
from congestion_env.learning.primitives import if_open
from learners.rl.network import Network, loading


class TrainedPolicy(Learner):
    """A network that samples its actions and learns no more. It needs NumPy alone.

    It plays any game with the routes that it was trained on, whatever the demand or the number of
    agents. Independent policies are spread in order over their pair's agents.

    The state is the observation, and then this round's draws for a continuous action.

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
        check_encoder(encoder)
        policies = 1 if pairs is None else len(pairs)
        if network.inputs != encoder.size or network.spread.shape != (policies, encoder.most):
            raise InputError("the network does not fit the observations and routes")
        self.algorithm, self.network, self.encoder = algorithm, network, encoder
        self._model, self._routes, self._pairs = (
            checks.one_of("feedback", model, MODELS),
            list(routes),
            None if pairs is None else list(pairs),
        )
        self._atomic = network.head != "gaussian"
        told = ROUTE_COSTS if model in ROUTE_COSTS and not self._atomic else (model,)
        self.feedback = told if {"costs", "routes"} & encoder.widths.keys() else ("bandit",)  # type: ignore[misc]
        self.atomic_only = self._atomic  # type: ignore[misc]

    @classmethod
    def from_sb3(cls, model: Any, env: Any) -> "TrainedPolicy":
        """The policy of a PPO, A2C or DQN ``model``, trained on `sb3_vec_env` or `gym_env`.

        A model that it would not play exactly as is refused.
        """
        require()
        from learners.rl.conversion import drivers_seen_by, network_of

        games, network = drivers_seen_by(model, env), network_of([model])
        named = (
            "dqn" if network.head == "greedy" else "ppo" if hasattr(model, "clip_range") else "a2c"
        )
        return cls.trained_on(games, named, network)

    @classmethod
    def trained_on(cls, games: BatchEnv, algorithm: str, network: Network) -> "TrainedPolicy":
        """The policy that sees what the steered agents of ``games`` do."""
        pairs = games.pairs.tolist() if len(network.spread) > 1 else None
        routes, model = games.timeline.routes.counts.tolist(), str(games.config.run.feedback)
        return cls(algorithm, network, games.encoder, model, routes, pairs)

    @classmethod
    def load(cls, folder: str | Path) -> "TrainedPolicy":
        """The policy that `save` wrote. Nothing is unpickled."""
        with loading(folder, "driver") as (network, header):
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
    def deterministic(self) -> bool:
        # A player's route is drawn by the engine, and comes back in its observation.
        return False

    def init(self, setting: Setting) -> Floats:
        if setting.game.atomic != self._atomic:
            raise InputError(
                f"{self} was trained on a game with{'out' * (not self._atomic)} players"
            )
        if setting.route_set.counts.tolist() != list(self._routes):
            raise InputError(f"{self} was trained on a game with other pairs or routes")
        self._own_routes, self._policies = setting.routes, self._policies_of(setting.pairs)
        self._own_pairs = setting.pairs
        self._free = free_costs(setting.route_set, setting.game).take(setting.pairs, axis=1)
        first = self._seen(None, self._blank())
        return np.vstack([first.T, setting.uniform(0 if self._atomic else self.encoder.most)])

    def strategy(self, state: Floats) -> Floats:
        seen, draws, routes = (
            state[: self.encoder.size].T,
            state[self.encoder.size :].T,
            self._own_routes,
        )
        if self._atomic:
            # A masked action wraps round, as it does in the environments.
            wrapping = np.arange(routes)[:, None] == np.arange(self.encoder.most) % routes
            return np.asarray(
                np.minimum(1, wrapping @ self.network.chances(seen, self._policies).T)
            )
        weights = fractions(self.network.sample(seen, self._policies, draws)).T[:routes]
        return np.where(weights.any(axis=0), weights, 1.0)

    def update(self, state: Floats, feedback: Feedback) -> Floats:
        encoder, routes = self.encoder, len(feedback.shares)
        played = np.arange(routes)[:, None] == feedback.route if self._atomic else feedback.shares
        costs = feedback.link_costs if len(feedback.link_costs) else feedback.costs
        reports = self._blank()
        reports.played[:routes], reports.paid[:] = played, feedback.paid
        reports.costs[: len(costs)] = costs
        seen = self._seen(state[: encoder.size].T.astype(np.float32), reports)
        return np.vstack([seen.T, feedback.uniform(len(state) - encoder.size)])

    def _blank(self) -> Reports:
        masks = np.zeros(self._free.shape, bool)
        masks[: self._own_routes] = if_open(True, False)
        of_routes = self.feedback[0] in ROUTE_COSTS
        return blank_reports(
            masks, max(self.encoder.widths.get("costs", 0), len(masks) * of_routes), of_routes
        )

    def _seen(self, last: Singles | None, reports: Reports) -> Singles:
        return self.encoder.joined(last, self.encoder.rows(reports, self._free), self._own_pairs)

    def _policies_of(self, pairs: Ints) -> Ints:
        """The policy of each agent of a batch, whose ``pairs`` are in order."""
        if self._pairs is None:
            return np.zeros(pairs.size, np.int64)
        first, stop = (np.searchsorted(self._pairs, pairs, side) for side in ("left", "right"))
        start, end = (np.searchsorted(pairs, pairs, side) for side in ("left", "right"))
        return np.asarray(first + (np.arange(pairs.size) - start) * (stop - first) // (end - start))

    def __repr__(self) -> str:
        return f"TrainedPolicy({self.algorithm})"


def check_encoder(encoder: ObservationEncoder) -> None:
    """Refuse an observation that a learner could not make from its feedback."""
    if "loads" in encoder.widths:
        raise InputError("a learner is told costs and never loads, so it cannot observe loads")
