import numpy as np
import pytest
from scipy.optimize import linprog

import congestion_env as ce


@pytest.mark.parametrize("demand", [1e-6, 1, 1e6])
@pytest.mark.parametrize("players", [2, 4, 10, 100, 4200])
def test_an_even_number_on_two_identical_links_lose_one_in_n(players, demand):
    solution = ce.solve(ce.load_game("two_links", players=players, demand=demand))
    assert solution.coarse_price_of_anarchy == pytest.approx(1 + 1 / players, abs=1e-9)


@pytest.mark.parametrize("players", [1, 3, 5, 101])
def test_an_odd_number_lose_less(players):
    # The worst cost is still 1 + 1/N times the fluid optimum, but the best is 1 + 1/N² times it.
    solution = ce.solve(ce.load_game("two_links", players=players))
    assert solution.coarse_price_of_anarchy == pytest.approx((1 + 1 / players) / (1 + players**-2))


def test_the_ring_meets_the_smoothness_bound():
    solution = ce.solve(ce.load_game("christodoulou_koutsoupias", n=6))
    assert solution.coarse_price_of_anarchy == pytest.approx(2.5)


def worst_by_player(form):
    ones = np.ones((1, len(form.profiles)))
    worst = linprog(-form.social_costs, form.gains, np.zeros(len(form.moves)), ones, [1])
    return -worst.fun / form.social_costs.min()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_symmetric_distributions_reach_the_worst_of_all(random_game, normal_form, seed, weighted):
    game = random_game(seed, 1 + seed % 4, weighted)
    solution = ce.solve(game)
    assert solution.coarse_price_of_anarchy == pytest.approx(worst_by_player(normal_form(game)))
    assert solution.coarse_price_of_anarchy <= solution.smoothness_bound


def test_a_game_without_a_pure_equilibrium_has_a_coarse_one(restless, normal_form):
    expected = worst_by_player(normal_form(restless))
    assert ce.solve(restless).coarse_price_of_anarchy == pytest.approx(expected)


def test_a_prohibitive_link_changes_nothing():
    game = ce.load_game("parallel_links", slopes=[1, 1, 0], intercepts=[0, 0, 1e20], players=4)
    assert ce.solve(game).coarse_price_of_anarchy == pytest.approx(1.25)


def test_a_free_optimum_has_no_ratio():
    game = ce.load_game("parallel_links", slopes=[0, 1], players=2)
    assert ce.solve(game).coarse_price_of_anarchy is None
