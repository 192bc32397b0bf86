import numpy as np
import pytest
from scipy.optimize import linprog

import congestion_env as ce
from congestion_env.atomic import atomic_optimum


def least_by_programme(game):
    """One variable for each link and each further player on it; a flow programme is integral."""
    network, weight = game.network, game.agent_weights[0]
    loads = weight * np.arange(game.players + 1)[:, None] * np.ones(game.links)
    steps = np.diff(loads * game.costs(loads), axis=0)
    nodes = np.eye(len(network.nodes))
    entering = np.tile(nodes[:, network.heads] - nodes[:, network.tails], game.players)
    ending = (nodes[:, network.destinations] - nodes[:, network.origins]) @ game.demand / weight
    return linprog(steps.ravel(), A_eq=entering, b_eq=ending.round(), bounds=(0, 1)).fun


@pytest.mark.parametrize("seed", range(6))
def test_the_flow_from_one_origin_is_the_linear_programmes(seed):
    city = ce.load_game("grid", seed=seed, pairs=6)
    links = zip(city.network.tails, city.network.heads, city.costs.functions, strict=True)
    game = ce.network_game(links, {(0, 24): 300, (0, 9): 120, (0, 21): 60}, players=8 * (seed + 1))
    best = atomic_optimum(game)
    assert best.total_cost == pytest.approx(least_by_programme(game), rel=1e-9)
    served = np.bincount([choice.pair for choice in best.counts], list(best.counts.values()))
    assert served.tolist() == game.cohorts.size.tolist()
    assert ce.solve(game).bounds[:2] == pytest.approx([best.total_cost] * 2)


def test_an_odd_million_on_braess_cannot_split_evenly():
    # With halves (1 ± 1/N)/2 on the outer routes, or the odd one on the bridge: 3/2 + 1/(2N²).
    players = 1_000_001
    best = atomic_optimum(ce.load_game("braess", players=players))
    assert sum(best.counts.values()) == players
    assert best.total_cost == pytest.approx(1.5 + 0.5 / players**2, abs=1e-14)


def test_the_optimum_does_not_pass_through_a_zone():
    links = [("s", "t", ce.Affine(1))] * 3 + [("s", "z", 0), ("z", "t", 0)]
    game = ce.network_game(links, {("s", "t"): 3}, zones=["s", "z"], players=3000)
    assert atomic_optimum(game).total_cost == pytest.approx(3)


def test_a_large_game_with_many_origins_is_refused():
    with pytest.raises(ce.InputError, match="brackets its optimum"):
        atomic_optimum(ce.load_game("grid", players=1000))


def test_a_cost_that_jumps_is_not_taken_for_convex():
    costs = [lambda load: load + (load > 0.9001), ce.Affine(1), ce.Affine(1)]
    with pytest.raises(ce.InputError, match="convex"):
        atomic_optimum(ce.load_game("parallel_links", costs=costs, players=3000))
