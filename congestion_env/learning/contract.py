"""What a learner must provide, and what it is given.

A learner works on a batch of agents that have the same number of routes, so it never meets
padding. Its arrays are [route, agent].
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from congestion_env.arrays import Bools, Floats, Ints, Keys
from congestion_env.compiled.random import LEARNER, draws
from congestion_env.games.game import Game
from congestion_env.learning import scales
from congestion_env.solvers.routes.route_set import RouteSet

if TYPE_CHECKING:
    from congestion_env.engine.timeline import Timeline

# The feedback models that give a cost for every route. In a non-atomic game they are the same.
ROUTE_COSTS = ("full", "observed", "expected")
METHODS = ("init", "strategy", "update")


@dataclass(frozen=True)
class Setting:
    """What a batch of agents knows before the first round.

    Attributes:
        positions: Each agent's position among the game's agents.
        pairs: Each agent's pair.
        start: The shares to start from, [route, agent].
        horizon: The number of rounds to be played, burn-in included.
    """

    _timeline: "Timeline"
    positions: Ints
    pairs: Ints
    start: Floats
    horizon: int
    keys: Keys

    @cached_property
    def game(self) -> Game:
        """The game. A sweep plays its cells one at a time for a learner that reads this."""
        return self._timeline.game

    @property
    def route_set(self) -> RouteSet:
        """The routes in play."""
        return self._timeline.routes

    def by_route(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each agent's part of an array over all of `route_set`'s routes, [route, agent, ...]."""
        first = self.route_set.flat.first_route[self.pairs]
        return values.take(first + np.arange(self.routes)[:, None], axis=0)

    @property
    def incidence(self) -> Bools:
        """Which of its pair's links each route uses, [route, link, agent], as in `link_costs`."""
        counts, _, used = self._timeline.local_links
        return self.by_route(used[:, : counts[self.pairs].max()]).swapaxes(1, 2)

    def uniform(self, rows: int = 1) -> Floats:
        """Seeded draws from [0, 1), [row, agent]."""
        return draws(self.keys, rows, -1, LEARNER)

    @property
    def routes(self) -> int:
        """The number of routes that each of these agents has."""
        return int(self.start.shape[0])

    @property
    def agents(self) -> int:
        """The number of agents in the batch."""
        return int(self.start.shape[1])

    @property
    def log_start(self) -> Floats:
        """The logarithm of ``start``: scores whose softmax it is."""
        with np.errstate(divide="ignore"):
            return np.log(self.start)

    @property
    def default_rate(self) -> float:
        """A rate at which Hedge converges on the game as loaded."""
        return scales.default_rate(self._timeline.loaded)

    @property
    def cost_scale(self) -> float:
        """A typical cost of a route: the mean under uniform play."""
        return scales.cost_scale(self._timeline.loaded)

    @property
    def cost_bound(self) -> float:
        """A cost that no route exceeds in the game as loaded."""
        return scales.cost_bound(self._timeline.loaded)


class Feedback(NamedTuple):
    """What agents are told after a round. Whatever the feedback model hides is empty."""

    round: int  # the one reported on, from 0
    shares: Floats  # [route, agent]: the mixed strategy just played
    route: Ints  # [agent]: the route drawn, in an atomic game
    paid: Floats  # [agent]: the agent's own cost, per unit of its demand
    costs: Floats  # [route, agent]
    link_costs: Floats  # [link of the agent's pair, agent]: 0 for those it did not use
    keys: Keys  # [agent]
    incidence: Bools = np.zeros((0, 0, 0), bool)  # with link costs, as in `Setting.incidence`

    @classmethod
    def trial(cls, round: int, shares: Floats, costs: Floats, atomic: bool = False) -> "Feedback":
        """Full feedback on made-up ``costs``, for trying a learner out. Players took route 0."""
        agents = shares.shape[1]
        route, keys = np.zeros(agents * atomic, np.int64), np.zeros(agents, np.uint64)
        return cls(round, shares, route, (shares * costs).sum(axis=0), costs, costs[:0], keys)

    def uniform(self, rows: int = 1) -> Floats:
        """This round's seeded draws from [0, 1), [row, agent]."""
        return draws(self.keys.copy(), rows, self.round, LEARNER)


class Learner:
    """The contract of every learner. Any class with its three methods will do.

    A `Rule` gets them from its formulas, and is compiled. All that changes during a run
    belongs in the state, an array whose last axis is the agent.
    """

    feedback: ClassVar[Sequence[str]] = ROUTE_COSTS
    """The feedback models that the rule can use."""
    atomic_only: ClassVar[bool] = False
    """Whether the rule needs `Feedback.route`."""
    self_tuning: ClassVar[bool] = False
    """Whether its step shrinks with its own history, so that it has no stability limit."""

    @property
    def additive(self) -> bool:
        """Whether it can play implicit routes.

        It must play the softmax of its state's first rows, and a route's score there must be the
        sum of those that its links would have.
        """
        return False

    @property
    def deterministic(self) -> bool:
        """Whether the rule draws no random numbers of its own."""
        return True

    def regret_bound(self, routes: int, rounds: int, cost_bound: float) -> float | None:
        """The expected regret per round that is guaranteed from a uniform start, if any.

        It must hold against every fixed sequence of costs in [0, ``cost_bound``].
        """
        return None

    def tuned(self, game: Game) -> "Learner":
        """This learner with its defaults worked out for ``game``. It is called once for a run."""
        return self

    def init(self, setting: Setting) -> Floats:
        """The state before the first round."""
        raise NotImplementedError

    def strategy(self, state: Floats) -> Floats:
        """Weights in [0, 1], [route, agent], which are scaled to sum to 1 for each agent."""
        raise NotImplementedError

    def update(self, state: Floats, feedback: Feedback) -> Floats:
        """The state after a round."""
        raise NotImplementedError


class Traits(NamedTuple):
    """What a learner declares about itself, with `Learner`'s defaults for what it leaves out."""

    feedback: Any
    atomic_only: bool
    self_tuning: bool
    additive: bool
    deterministic: bool


def traits_of(learner: Any) -> Traits:
    """The declarations of a learner, whether or not it is a subclass of `Learner`."""
    return Traits(*(getattr(learner, name, getattr(Learner(), name)) for name in Traits._fields))


def missing_method(learner: Any) -> str | None:
    """The first of the three methods that ``learner`` lacks."""
    return next((name for name in METHODS if not hasattr(learner, name)), None)
