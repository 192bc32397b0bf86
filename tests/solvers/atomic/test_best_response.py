import networkx as nx
import numba
import numpy as np
import pytest

import congestion_env as ce
from congestion_env.atomic import pure_equilibrium, pure_profile


def assert_nobody_gains(game, profile):
    """Check every choice against networkx's shortest routes, and that every player has one."""
    network, loads, demand = game.network, np.zeros(game.links), np.zeros(game.pairs)
    for (pair, weight, route), count in profile.counts.items():
        loads[list(route)] += count * weight
        demand[pair] += count * weight
        stops = [network.origins[pair], *network.heads[list(route)]]
        assert stops == [*network.tails[list(route)], network.destinations[pair]]
    np.testing.assert_allclose(demand, game.demand)
    assert sum(profile.counts.values()) == game.players
    for pair, weight, route in profile.counts:
        costs = game.costs(loads + weight * ~np.isin(np.arange(game.links), route))
        graph = nx.DiGraph()
        graph.add_weighted_edges_from(zip(network.tails, network.heads, costs, strict=True))
        best = nx.dijkstra_path_length(graph, network.origins[pair], network.destinations[pair])
        assert costs[list(route)].sum() <= best * (1 + 1e-11)


def test_all_of_sioux_falls_reaches_a_pure_equilibrium_near_wardrops(public):
    game = public("SiouxFalls", players=360_600)
    found = pure_equilibrium(game)
    assert (found.converged, found.gap) == (True, 0)
    assert_nobody_gains(game, found.profile)
    assert found.profile.total_cost == pytest.approx(7_480_225.3449, rel=1e-4)
    assert 4_231_335.287107 < found.profile.potential < 4_231_335.287107 * 1.0001


@pytest.mark.parametrize("seed", range(4))
def test_equal_players_leave_their_route_set_for_the_networks_best(seed):
    game = ce.load_game("grid", seed=seed, demand=[100] * 25, players=75, routes=1)
    found = pure_equilibrium(game, start=pure_profile(game, [0] * 75))
    assert found.converged and found.passes > 0
    assert_nobody_gains(game, found.profile)


@pytest.mark.parametrize("seed", range(6))
def test_weighted_players_settle_under_affine_costs(random_game, normal_form, seed):
    game = random_game(seed, 1, weighted=True)
    found = pure_equilibrium(game)
    assert found.converged
    assert np.isclose(normal_form(game).equilibrium_costs, found.profile.total_cost).any()


def test_a_million_small_players_make_way_for_a_large_one():
    # On the steep link the large player would pay 2.7 million, so the small ones level the costs.
    weights = np.r_[np.ones(10**6), 3e5]
    game = ce.load_game("parallel_links", slopes=[1, 9], weights=weights)
    assert pure_equilibrium(game).profile.link_loads.tolist() == [1_170_000, 130_000]


def test_a_cost_that_jumps_has_an_equilibrium_too():
    # Compiled, since the solver that gives the start spends all its iterations on the jump.
    costs = [numba.njit(lambda load: 1 if load < 6.5 else 3), 2]
    game = ce.load_game("parallel_links", costs=costs, demand=10, players=10)
    assert pure_equilibrium(game).profile.link_loads.tolist() == [6, 4]


def test_a_cycle_is_capped_and_its_gap_reported(restless):
    with pytest.raises(ce.ConvergenceError, match="no pure equilibrium in 100 passes"):
        pure_equilibrium(restless)
    found = pure_equilibrium(restless, max_passes=100)
    assert (found.converged, found.passes) == (False, 100)
    assert found.gap > 0


def test_the_gap_is_what_players_could_save_over_what_they_pay():
    # Four players on one of two like links pay 4 each, and would pay 1 on the other.
    game = ce.load_game("two_links", players=4)
    found = pure_equilibrium(game, pure_profile(game, [0] * 4), max_passes=0)
    assert (found.converged, found.gap) == (False, 0.75)


def test_a_start_from_another_game_is_refused():
    start = pure_profile(ce.load_game("pigou", players=2), [0, 1])
    with pytest.raises(ce.InputError, match="profile of this game"):
        pure_equilibrium(ce.load_game("braess", players=2), start)
