"""A game's units of cost, from which learners take their default rates.

Those that learners use come from the routes on offer, never from the solved flows or costs.
"""

from collections.abc import Iterator

import numpy as np

from congestion_env.arrays import Floats, inner
from congestion_env.games import lanes
from congestion_env.games.game import Game
from congestion_env.games.memory import per_traffic
from congestion_env.learning import day_scales
from congestion_env.learning.primitives import centred, projection, softmax
from congestion_env.solvers.routes.route_set import RouteSet, route_set
from congestion_env.solvers.wardrop.solver import equilibrium, known_flows

_TRIAL_ROUNDS = 64
# Where costs barely depend on load any rate converges; stop at this many over the cost scale.
_FASTEST = 100.0


@per_traffic
def _routes(game: Game) -> RouteSet:
    """The game's routes. Where they are implicit, those that its subgraphs are built around."""
    return RouteSet(known_flows(game)[0].routes, game) if game.implicit else route_set(game)


def _uniform(game: Game) -> Floats:
    """The drivers on each lane when every agent plays uniformly."""
    return _routes(game).lane_volumes(_routes(game).uniform_flows(game.demand))


@per_traffic
def cost_scale(game: Game) -> float:
    """A typical cost of a route: the mean cost when every agent plays uniformly."""
    if game.day:
        flows = _routes(game).uniform_flows(game.demand)
        return float(inner(flows, day_scales.uniform_costs(game))) / game.total_demand or 1.0
    volumes = _uniform(game)
    return float(inner(volumes, lanes.prices(game, volumes))) / game.total_demand or 1.0


@per_traffic
def equilibrium_scale(game: Game) -> float:
    """A cost of settled play: the mean at the Wardrop equilibrium, roughly.

    A day has none that can be solved for, and takes its `cost_scale`.
    """
    mean = (
        cost_scale(game) if game.day else equilibrium(game, gap=1e-4).total_cost / game.total_demand
    )
    return float(f"{mean:.3g}") or cost_scale(game)


@per_traffic
def cost_bound(game: Game) -> float:
    """M, a cost that no route can exceed: each link's when all that can use it do."""
    routes = _routes(game)
    if game.day:
        return float(day_scales.dearest_choices(game, routes).max()) or 1.0
    return float(routes.along(lanes.prices(game, routes.peak_volumes(game.demand))).max()) or 1.0


@per_traffic
def default_rate(game: Game) -> float:
    """A rate at which Hedge converges on this game, whatever its unit of cost."""
    return _settling_rate(game, euclidean=False)


@per_traffic
def default_euclidean_rate(game: Game) -> float:
    """The same for projected gradient descent on each agent's shares."""
    return _settling_rate(game, euclidean=True)


@per_traffic
def default_precision(game: Game) -> float:
    """A precision at which logit response settles with no inertia, near uniform play."""
    if game.day:
        return default_rate(game) / 2
    volumes = _uniform(game)
    pushed = _routes(game).along(lanes.price_changes(game, volumes)(volumes))
    return 0.5 / max(float(pushed.max()), 1 / default_rate(game))


def _settling_rate(game: Game, euclidean: bool) -> float:
    """A rate η that keeps η·L ≤ 1 late in a short trial, where L bounds the local sensitivity.

    Stability is lost at η·λ = 2 for an eigenvalue λ ≤ L, so the margin is two at least. A trial
    whose step adapts suggests the rate; it is then halved until a trial at that rate passes,
    since a steep cost can trap a locally stable rate in a wide cycle.

    Over a day, play may settle at no rate, so there L is a bound that needs no trial.
    """
    least = cost_scale(game) / _FASTEST
    if game.day:
        return float(f"{1 / max(least, day_scales.sensitivity(game, euclidean)):.3g}")
    rate = 0.9 / max(least, *_trial(game, euclidean, None, least))
    while rate * max(_trial(game, euclidean, rate, least)) > 1:
        rate /= 2
    return float(f"{rate:.3g}")


def _trial(game: Game, euclidean: bool, rate: float | None, least: float) -> Iterator[float]:
    """L in each round of the second half of play from uniform, at ``rate`` or else at 1/L.

    The linearised update has eigenvalues below those of M = A·diag(c')·Aᵀ·diag(f), where A is
    the incidence of routes, and f their flows under Hedge or their pairs' demands under
    projection. For any u > 0, L = max (M·u)/u bounds them (Collatz and Wielandt), and a step of
    power iteration in each round tightens it.
    """
    routes = _routes(game)
    place = np.arange(routes.pair.size) - routes.flat.first_route[routes.pair], routes.pair
    scores = np.full((routes.counts.max(), game.pairs), -np.inf)
    own = np.zeros(routes.pair.size)
    probe = np.ones(routes.pair.size)
    demands = game.demand[routes.pair]
    for round in range(_TRIAL_ROUNDS):
        scores[place] = own
        weights = projection(scores) if euclidean else softmax(scores)
        flows = demands * weights[place] / weights.sum(axis=0)[routes.pair]
        volumes = routes.lane_volumes(flows)
        change = routes.lane_volumes(probe * (demands if euclidean else flows))
        pushed = np.abs(routes.along(lanes.price_changes(game, volumes)(change)))
        sensitivity = float((pushed / probe).max())
        probe = pushed / (pushed.max() or 1.0) + 0.05
        step = rate or 1 / max(sensitivity, least)
        own = (weights if euclidean else centred(scores))[place] - step * routes.along(
            lanes.prices(game, volumes)
        )
        if round >= _TRIAL_ROUNDS // 2:
            yield sensitivity
