import subprocess
import sys

import numpy as np
import pytest

import congestion_env as ce
from congestion_env.atomic import atomic_optimum, pure_equilibria, pure_equilibrium


def test_a_small_atomic_game_is_measured_against_its_own_optimum():
    # Three players cannot split evenly: (2/3)²/2 + (1/3)²/2, where a fluid pays 1/4.
    solution = ce.solve(ce.load_game("two_links", players=3))
    assert (solution.benchmark, solution.optimum_cost) == ("atomic", pytest.approx(5 / 18))


def test_two_players_on_pigou_have_a_bad_and_a_good_equilibrium():
    solution = ce.solve(ce.load_game("pigou", players=2))
    assert (solution.price_of_anarchy, solution.price_of_stability) == pytest.approx((4 / 3, 1))


def test_a_large_atomic_game_says_that_the_non_atomic_figures_stand_in():
    solution = ce.solve(ce.load_game("braess", players=4200))
    assert solution.benchmark == "non-atomic stand-in"
    assert solution.optimum_cost == pytest.approx(1.5, rel=1e-10)
    assert (solution.price_of_stability, solution.coarse_price_of_anarchy) == (None, None)


@pytest.mark.parametrize("players", [2, 3, 10, 11, 4200])
def test_pure_equilibria_of_two_identical_links_are_optimal(players):
    game = ce.load_game("two_links", players=players)
    assert ce.solve(game).price_of_anarchy == pytest.approx(1, abs=1e-14)
    assert len(pure_equilibria(game)) == 1 + players % 2


@pytest.mark.parametrize("n", [3, 4, 7, 14])
def test_the_christodoulou_koutsoupias_ring_costs_2n_at_best_and_5n_at_worst(n):
    solution = ce.solve(ce.load_game("christodoulou_koutsoupias", n=n))
    assert (solution.optimum_cost, solution.equilibrium_cost) == (2 * n, 5 * n)
    assert (solution.price_of_anarchy, solution.price_of_stability) == (2.5, 1)


def test_the_ring_has_a_place_for_each_player_and_at_least_three():
    assert ce.load_game("christodoulou_koutsoupias", players=5).pairs == 5
    assert ce.load_game("christodoulou_koutsoupias", n=3, players=6).pairs == 3
    with pytest.raises(ce.InputError, match="players must be a whole number of 3 or more"):
        ce.load_game("christodoulou_koutsoupias", players=2)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_listing_by_kind_agrees_with_listing_by_player(random_game, normal_form, seed, weighted):
    game = random_game(seed, 1 + seed % 3, weighted)
    reference = normal_form(game)
    assert atomic_optimum(game).total_cost == pytest.approx(reference.social_costs.min())
    found = {round(each.total_cost, 7) for each in pure_equilibria(game)}
    assert found == {round(cost, 7) for cost in reference.equilibrium_costs.tolist()}


def test_weights_that_differ_by_rounding_are_one_kind():
    game = ce.load_game("two_links", weights=[0.1 + 0.2, 0.3])
    assert len(pure_equilibria(game)) == 1


def test_many_players_without_a_choice_do_not_stop_the_listing():
    game = ce.resource_game([ce.Affine(1), 50], [[[0]]] * 100 + [[[0], [1]]], players=101)
    solution = ce.solve(game)
    assert (solution.benchmark, solution.equilibrium_cost) == ("atomic", 100 * 100 + 50)


def test_a_strategy_listed_twice_loses_no_player():
    game = ce.resource_game([ce.Affine(1)], [[[0], [0]]], demand=2, players=2)
    assert {each.total_cost for each in pure_equilibria(game)} == {4}


def test_a_cost_table_is_read_at_whole_players():
    # Both on the table pay 2 each and stay, as the other link costs 2.5; apart they pay 1 + 2.5.
    game = ce.load_game("parallel_links", costs=[ce.Table([1, 2]), 2.5], demand=2, players=2)
    solution = ce.solve(game)
    figures = [solution.equilibrium_cost, solution.optimum_cost, solution.potential]
    np.testing.assert_allclose(figures, [4, 3.5, 3])


def test_a_game_without_a_pure_equilibrium_has_no_pure_price_of_anarchy(restless):
    solution = ce.solve(restless)
    assert pure_equilibria(restless) == []
    assert (solution.price_of_anarchy, solution.price_of_stability) == (None, None)
    assert solution.potential is None


def test_a_game_too_large_to_list_is_refused():
    with pytest.raises(ce.InputError, match="too large to enumerate"):
        pure_equilibria(ce.load_game("christodoulou_koutsoupias", n=100))


@pytest.mark.parametrize("function", [pure_equilibria, pure_equilibrium, atomic_optimum])
def test_a_non_atomic_game_is_refused(function):
    with pytest.raises(ce.InputError, match="non-atomic; give it players"):
        function(ce.load_game("braess"))


def test_the_figures_that_every_run_reads_need_no_linear_programme():
    probe = (
        "import sys, congestion_env as ce\n"
        "for players in (4, 4200): ce.solve(ce.load_game('braess', players=players)).potential\n"
        "print('scipy.optimize' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "False"
