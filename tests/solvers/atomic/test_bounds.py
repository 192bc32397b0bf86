import numpy as np
import pytest

import congestion_env as ce
from congestion_env.atomic import smoothness_bound
from congestion_env.solvers.atomic.bounds import quick_bounds


@pytest.mark.parametrize(
    ("degree", "bound"), [(1, 4 / 3), (2, 1.6257524), (3, 1.8956282), (4, 2.1505018)]
)
def test_pigous_network_reaches_the_non_atomic_bound(degree, bound):
    solution = ce.solve(ce.load_game("pigou", degree=degree))
    assert (solution.price_of_anarchy, solution.smoothness_bound) == pytest.approx([bound] * 2)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("degree", [1, 2, 3, 4, 5])
def test_an_atomic_bound_is_the_best_that_smoothness_gives(degree, weighted):
    # The least λ/(1 - μ) with y·(x + s)^d ≤ λ·y^(d+1) + μ·x^(d+1). Equal players have whole x
    # and y, and s = 1; weighted ones have s = y and any x.
    if weighted:
        x, y = np.linspace(0, 6, 601), 1
    else:
        x, y = (each.ravel() for each in np.mgrid[0:12, 1:6])
    mu = np.linspace(0.01, 0.99, 5000)[:, None]
    lam = ((y * (x + 1) ** degree - mu * x ** (degree + 1)) / y ** (degree + 1)).max(axis=1)
    game = ce.load_game("pigou", degree=degree, weights=[1, 1 + weighted])
    assert smoothness_bound(game) == pytest.approx((lam / (1 - mu[:, 0])).min(), rel=1e-3)


def test_the_affine_bounds_are_five_halves_and_the_golden_ratio_squared():
    assert smoothness_bound(ce.load_game("braess", players=2)) == 2.5
    assert smoothness_bound(ce.load_game("braess", weights=[1, 2])) == pytest.approx(2.618033989)


def test_constant_costs_lose_nothing_and_other_costs_have_no_class():
    assert smoothness_bound(ce.load_game("parallel_links", costs=[1, 2], players=2)) == 1
    assert smoothness_bound(ce.load_game("parallel_links", costs=[np.exp, 2])) is None


@pytest.mark.parametrize("gap", [1e-10, 0.3])
@pytest.mark.parametrize("seed", range(8))
def test_the_bounds_hold_where_the_truth_is_known(random_game, seed, gap):
    game = random_game(seed, 1 + seed % 3, weighted=seed >= 4)
    truth = ce.solve(game)
    low, high, least, most = quick_bounds(game, gap)
    assert low * (1 - 1e-12) <= truth.optimum_cost <= high * (1 + 1e-12)
    assert least * (1 - 1e-12) <= truth.price_of_anarchy <= most


def test_a_large_ring_gets_bounds_that_hold_its_true_figures():
    bounds = ce.solve(ce.load_game("christodoulou_koutsoupias", n=2000)).bounds
    assert bounds[:2] == (4000, 4000)
    assert bounds.anarchy_at_least <= 2.5 == bounds.anarchy_at_most


def test_sioux_falls_with_all_its_players_keeps_the_non_atomic_figures(public):
    solution = ce.solve(public("SiouxFalls", players=360_600))
    assert solution.benchmark == "non-atomic stand-in"
    assert solution.price_of_anarchy == pytest.approx(1.039749668)
    assert solution.bounds[:2] == pytest.approx([7_194_256.0529] * 2)
    assert solution.bounds.anarchy_at_least == pytest.approx(1.039749668, rel=1e-4)
