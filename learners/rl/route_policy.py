"""A trained policy that scores each route, and so plays any network."""

from pathlib import Path
from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Singles
from congestion_env.checks import InputError
from congestion_env.engine.steering import Reports
from congestion_env.envs.encoding import ROUTE_FEATURES
from congestion_env.learning.contract import ROUTE_COSTS, Setting
from congestion_env.learning.feedback import MODELS
from learners.rl.network import SCORING, Network
from learners.rl.observing import Observing, features_alone
from learners.rl.scoring import by_route, scored, scorer_inputs


class RoutePolicy(Observing):
    """The softmax of a score that one network gives each open route. It needs NumPy alone.

    It plays any game. A population plays as infinitely many players would, which takes every
    route's cost and a window of 1.

    Args:
        model: The feedback that it was trained with.
    """

    def __init__(self, algorithm: str, network: Network, model: str, window: int) -> None:
        self.algorithm, self.network = algorithm, network
        self._window = checks.count("window", window)
        if network.inputs != 2 * window * len(ROUTE_FEATURES) or network.spread.shape != (1, 1):
            raise InputError("the network does not fit the routes' features")
        self.feedback = (checks.one_of("feedback", model, MODELS),)  # type: ignore[misc]
        self.atomic_only = window > 1 or model not in ROUTE_COSTS  # type: ignore[misc]

    @classmethod
    def of_saved(cls, network: Network, header: dict[str, Any]) -> RoutePolicy:
        """The policy that `save` wrote."""
        if header["features"] != list(ROUTE_FEATURES):
            raise InputError(f"it sees {header['features']}, not {list(ROUTE_FEATURES)}")
        return cls(header["algorithm"], network, header["feedback"], header["window"])

    def save(self, folder: str | Path, overwrite: bool = False) -> list[Path]:
        """Write policy.json and weights.npz to ``folder``."""
        header = {"version": SCORING, "role": "driver", "algorithm": self.algorithm}
        seen = {"feedback": self.feedback[0], "features": ROUTE_FEATURES, "window": self._window}
        return self.network.save(folder, header | seen, overwrite)

    def init(self, setting: Setting) -> Floats:
        self.encoder = features_alone(setting.routes, self._window)
        self._atomic = setting.game.atomic
        return super().init(setting)

    def strategy(self, state: Floats) -> Floats:
        if self._atomic or not (last := self.reports(state)).played.any():
            return self.chances(self.seen(state)).T
        # Those who took route r go on as a player who took it would: x' = Σ x_r π(· | r).
        routes, agents = last.played.shape
        mask = np.tile(last.mask, routes)
        costs, free = (np.tile(each, routes) for each in (last.costs, self._free))
        players = Reports(mask, np.eye(routes).repeat(agents, axis=1), last.costs.ravel(), costs, 1)
        moves = self.chances(self.encoder.rows(players, free)).reshape(routes, agents, routes)
        return np.asarray(np.minimum(1, np.einsum("ra,ras->sa", last.played, moves)))

    def chances(self, observations: Singles) -> Floats:
        """The chance of each route, [agent, route], given observations of "routes" alone."""
        return scored(self.network, scorer_inputs(by_route(observations, self._window)))

    def __repr__(self) -> str:
        return f"RoutePolicy({self.algorithm})"
