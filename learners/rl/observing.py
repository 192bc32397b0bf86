"""A learner that sees what a steered agent of an environment would."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from congestion_env.arrays import Floats, Singles
from congestion_env.checks import InputError
from congestion_env.engine.steering import Reports
from congestion_env.envs.encoding import ROUTE_FEATURES, ObservationEncoder
from congestion_env.envs.observation import blank_reports, free_costs
from congestion_env.games.game import Game
from congestion_env.learning.contract import ROUTE_COSTS, Feedback, Learner, Setting
from congestion_env.learning.primitives import if_open

if TYPE_CHECKING:
    import pandas as pd


class Observing(Learner):
    """Makes observations from feedback. A subclass turns them into a strategy.

    The state is the older frames of the observation, the last report, and any rows of the
    subclass's own. The report is encoded as it is needed, so that it shows which routes are open
    in the coming round.
    """

    encoder: ObservationEncoder

    @property
    def deterministic(self) -> bool:
        # A player's route is drawn by the engine, and comes back in its observation.
        return False

    def before_and_after(self, game: Game, rounds: int = 1000, **options: Any) -> "pd.DataFrame":
        """Each group's cost and the metrics, without this policy and with it, a row for each.

        The ``options`` are ``others``, ``steered``, ``warm_up`` and those of `simulate`. Both rows
        are of the rounds after the warm-up; "before", the steered agents go on as the others do.
        """
        import pandas as pd

        from congestion_env.studies.fleet import before_and_after

        return pd.DataFrame.from_dict(before_and_after(game, self, rounds, **options), "index")

    def init(self, setting: Setting) -> Floats:
        encoder, self._own_routes, self._own_pairs = self.encoder, setting.routes, setting.pairs
        free = free_costs(setting.route_set, setting.game)[: encoder.most]
        self._free = np.zeros((encoder.most, setting.agents))
        self._free[: len(free)] = free.take(setting.pairs, axis=1)
        self._of_routes = self.feedback[0] in ROUTE_COSTS
        self._costs = max(encoder.widths.get("costs", 0), encoder.most * self._of_routes)
        older = encoder.frame * (encoder.window - 1)
        self._ends = np.cumsum([older, encoder.most, 1, self._costs]).tolist()
        return np.zeros((self._ends[-1], setting.agents))

    def update(self, state: Floats, feedback: Feedback) -> Floats:
        routes, following = self._own_routes, np.zeros((self._ends[-1], state.shape[1]))
        older, played, paid, costs = np.split(following, self._ends[:-1])
        if len(older):
            older[:] = self.seen(state).T[: len(older)]
        atomic = feedback.route.size
        played[:routes] = (
            np.arange(routes)[:, None] == feedback.route if atomic else feedback.shares
        )
        told = (feedback.link_costs if len(feedback.link_costs) else feedback.costs)[: len(costs)]
        paid[:], costs[: len(told)] = feedback.paid, told
        return following

    def seen(self, state: Floats) -> Singles:
        """The observations, [agent, entry]."""
        older = state[: self._ends[0]].T
        rows = self.encoder.rows(self.reports(state), self._free)
        return self.encoder.joined(older.astype(np.float32), rows, self._own_pairs)

    def reports(self, state: Floats) -> Reports:
        """The last ones, with the coming round's masks."""
        masks = np.zeros(self._free.shape, bool)
        masks[: self._own_routes] = if_open(True, False)
        reports = blank_reports(masks, self._costs, self._of_routes)
        _, reports.played[:], reports.paid[:], reports.costs[:], _ = np.split(state, self._ends)
        return reports

    def own_rows(self, state: Floats) -> Floats:
        """The subclass's part of the state."""
        return state[self._ends[-1] :]

    def wrapped(self, chances: Floats) -> Floats:
        """The chances of [agent, action] as weights: a masked action wraps, as in environments."""
        routes, actions = self._own_routes, np.arange(chances.shape[1])[:, None]
        offered = np.broadcast_to(if_open(True, False), (routes, len(chances)))
        weights = np.where(offered, chances.T[:routes], 0.0)
        masked = chances.T.copy()
        masked[:routes] -= weights
        places, positions = offered.cumsum(axis=0) - 1, actions % offered.sum(axis=0)
        for action in np.flatnonzero(masked.any(axis=1)):
            weights += masked[action] * (offered & (places == positions[action]))
        return np.minimum(weights, 1)


def features_alone(routes: int, window: int = 1) -> ObservationEncoder:
    """The encoder of nothing but the features of this many routes."""
    return ObservationEncoder({"routes": routes * len(ROUTE_FEATURES)}, window, routes, 1.0)


def feedback_needed(encoder: ObservationEncoder, model: str, atomic: bool) -> Sequence[str]:
    """The models under which a learner sees what ``encoder`` showed under ``model``."""
    if "loads" in encoder.widths:
        raise InputError("a learner is told costs and never loads, so it cannot observe loads")
    if not {"costs", "routes"} & encoder.widths.keys():
        return ("bandit",)
    return ROUTE_COSTS if model in ROUTE_COSTS and not atomic else (model,)


def check_game(policy: Learner, setting: Setting, atomic: bool, routes: Sequence[int]) -> None:
    """Refuse a game of another kind or shape than the one that ``policy`` is for."""
    if setting.game.atomic != atomic:
        raise InputError(f"{policy} was trained on a game with{'out' * (not atomic)} players")
    if setting.route_set.counts.tolist() != list(routes):
        raise InputError(f"{policy} was trained on a game with other pairs or routes")
