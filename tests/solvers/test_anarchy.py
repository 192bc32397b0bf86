import io
import math

import numpy as np
import pytest

import congestion_env as ce
from congestion_env import anarchy_curve, plot_anarchy_curve


def test_braess_follows_its_closed_form_at_demands_in_any_order():
    d = np.random.default_rng(0).permutation(np.r_[np.linspace(0.05, 3, 60), 1, 1])
    selfish = np.select([d <= 1, d <= 2], [2 * d * d, 2 * d], d * d / 2 + d)
    least = np.select([d <= 0.5, d <= 1], [2 * d * d, 2 * d - 0.5], d * d / 2 + d)
    table = anarchy_curve(ce.load_game("braess"), d)
    assert list(table) == ["demand", "equilibrium_cost", "optimum_cost", "price_of_anarchy"]
    np.testing.assert_allclose(table, np.c_[d, selfish, least, selfish / least], rtol=1e-8)


def test_the_plot_marks_the_highest_price():
    figure = plot_anarchy_curve(anarchy_curve(ce.load_game("pigou"), [2, 1, 0.5]))
    figure.savefig(io.BytesIO())
    assert figure.axes[1].lines[-1].get_xydata()[0] == pytest.approx([1, 4 / 3])


def test_the_price_is_unknown_without_a_convex_social_cost():
    game = ce.load_game("parallel_links", costs=[lambda x: math.tanh(9 * x), 0.9])
    table = anarchy_curve(game, [0.5, 1])
    assert table["equilibrium_cost"].tolist() == pytest.approx([0.45, 0.9])
    assert table[["optimum_cost", "price_of_anarchy"]].isna().all(axis=None)
    assert len(plot_anarchy_curve(table).axes[1].lines) == 1


@pytest.mark.parametrize("demands", [[], [0], [-1], [math.nan], [math.inf], [[1, 2]], "many", None])
def test_bad_demands_are_refused(demands):
    with pytest.raises(ce.InputError, match="demands"):
        anarchy_curve(ce.load_game("pigou"), demands)


def test_atomic_games_and_other_tables_are_refused():
    with pytest.raises(ce.InputError, match="non-atomic"):
        anarchy_curve(ce.load_game("pigou", players=2), [1])
    with pytest.raises(ce.InputError, match="anarchy_curve"):
        plot_anarchy_curve([1, 2])
