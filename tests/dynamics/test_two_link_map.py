import math

import numpy as np
import pytest
from scipy.special import expit

import congestion_env as ce
from congestion_env.dynamics.iteration import iterate
from learners import MWU

DOUBLINGS = [9.52380952381, 12.9060152532, 13.9388054957, 14.1593813212, 14.2068023881]
DOUBLINGS += [14.2169590333, 14.2191345002, 14.2196004235]


def slides(x, a, b):
    return x / (x + (1 - x) * np.exp(a * (x - b)))


def test_the_map_is_the_formula_and_broadcasts():
    a, b, x = np.array([[3], [15]]), np.array([0.2, 0.5, 0.7]), np.array([0, 0.3, 1])
    assert ce.TwoLinkMap(a, b)(x) == pytest.approx(slides(x, a, b), rel=1e-14)
    assert ce.TwoLinkMap(a, b).lyapunov(10).shape == (2, 3)


@pytest.mark.parametrize("demand", [2, 7, 9])
def test_the_map_equals_the_general_engine(demand):
    game, rule = ce.load_game("parallel_links", slopes=[1, 2], demand=demand), MWU(0.5)
    closed = ce.TwoLinkMap.from_game(1, 2, demand, 0.5)
    assert closed.orbit(25) == pytest.approx(
        ce.simulate(game, rule, 25).link_loads[:, 0] / demand, abs=1e-9
    )
    summary = ce.simulate(game, rule, 60_000, burn_in=1000).summary
    assert closed.cost_ratio(60_000, 1000) == pytest.approx(summary["cost_ratio"], abs=2e-3)
    assert closed.lyapunov(60_000, 1000) == pytest.approx(summary["lyapunov"], abs=0.01)


def test_the_period_doubles_at_the_known_points_with_feigenbaums_ratio():
    found = ce.TwoLinkMap.period_doublings(0.7, 8)
    assert found == pytest.approx(DOUBLINGS, abs=1e-9)
    assert np.diff(found)[-2] / np.diff(found)[-1] == pytest.approx(4.6692, abs=5e-4)
    between = np.r_[9, (found[:5] + found[1:6]) / 2]
    assert ce.TwoLinkMap(between, 0.7).period(100_000).tolist() == [1, 2, 4, 8, 16, 32]
    assert ce.TwoLinkMap.period_doublings(0.5).tolist() == [8]


@pytest.mark.parametrize(
    ("b", "onset"), [(0.61, 24.728), (0.7, 17.896), (0.9, 35.244), (0.96, 81.377)]
)
def test_period_three_first_appears_where_it_is_known_to(b, onset):
    assert ce.TwoLinkMap(onset - 0.002, b).period_three_witness() is None
    first, second, third = ce.TwoLinkMap(onset + 0.002, b).period_three_witness()
    assert first < second < third or first > second > third


def test_periodic_orbits_return_average_to_b_and_have_their_multipliers():
    (cycle,) = ce.TwoLinkMap(10, 0.5).periodic_orbits(2)
    assert cycle.points[0] == pytest.approx(0.144794108256065, abs=1e-13)
    assert math.log(abs(cycle.multiplier)) / 2 == pytest.approx(-1.4343, abs=1e-4)
    # Beside a stable period 3, a single hump has as many orbits as the golden-mean shift.
    chaotic = ce.TwoLinkMap(18, 0.7)
    orbits = [chaotic.periodic_orbits(period) for period in range(1, 9)]
    assert [len(each) for each in orbits] == [1, 1, 2, 1, 2, 2, 4, 5]
    for points, _ in orbits[6]:
        assert slides(points, 18, 0.7) == pytest.approx(np.roll(points, -1), abs=1e-9)
        assert points.mean() == pytest.approx(0.7)


def test_entropy_is_the_growth_rate_of_laps():
    assert ce.TwoLinkMap([3, 12, 14.1, 50], [0.7, 0.7, 0.7, 0.5]).entropy().tolist() == [0] * 4
    assert ce.TwoLinkMap(18, 0.7).entropy() == pytest.approx(math.log((1 + math.sqrt(5)) / 2))
    y, laps = np.linspace(-15, 15, 2_000_001), []
    for _ in range(11):
        y = y - 30 * (1 / (1 + np.exp(-y)) - 0.61)
        laps.append(1 + np.count_nonzero(np.diff(np.diff(y) > 0)))
    assert ce.TwoLinkMap(30, 0.61).entropy() == pytest.approx(
        math.log(laps[-1] / laps[-4]) / 3, abs=0.03
    )


def test_about_half_of_the_li_yorke_range_is_visibly_chaotic():
    exponents = ce.TwoLinkMap(np.linspace(17.9, 54, 2000), 0.7).lyapunov(burn_in=1000)
    assert 0.4 < (exponents > 0).mean() < 0.6


def test_the_critical_points_find_coexisting_attractors():
    both = ce.TwoLinkMap(24.8, 0.61)
    assert {both.period(start=side) for side in ("left", "right")} == {3, 4}
    left, right = both.critical_points
    assert (24.8 * left * (1 - left), 24.8 * right * (1 - right)) == pytest.approx((1, 1))


def test_the_variance_bound_holds_where_it_is_valid():
    a = np.linspace(3, 54, 500)
    maps = ce.TwoLinkMap(a, 0.7)
    valid = a > 1 / 0.21
    assert np.array_equal(np.isnan(maps.variance_bound), ~valid)
    assert (maps.variance(burn_in=1000) <= maps.variance_bound)[valid].all()


def test_the_cobweb_follows_the_orbit():
    path = ce.TwoLinkMap(15, 0.7).cobweb(5, start=0.3).axes[0].lines[0].get_xydata()
    assert path[:2].ravel() == pytest.approx([0.3, 0.3, 0.3, slides(0.3, 15, 0.7)])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: ce.TwoLinkMap(0, 0.5), "a must be"),
        (lambda: ce.TwoLinkMap(4, [0.5, 1]), "b must be"),
        (lambda: ce.TwoLinkMap([1, 2], [0.1, 0.2, 0.3]), "do not broadcast"),
        (lambda: ce.TwoLinkMap(4, 0.5).orbit(3, start=1.5), "start"),
        (lambda: ce.TwoLinkMap([4, 5], 0.5).periodic_orbits(2), "a single a and b"),
        (lambda: ce.TwoLinkMap(50, 0.7).periodic_orbits(60), "laps"),
    ],
)
def test_bad_input_is_refused_with_its_cause(make, cause):
    with pytest.raises(ce.InputError, match=cause):
        make()


@pytest.mark.parametrize("maps", [3, 701])
def test_a_share_is_the_logistic_of_its_log_odds_however_small(maps):
    y = np.linspace(-650, 50, maps)
    moved = iterate(5.0, 0.7, y, 1, keep=True)
    assert moved.shares[0] == pytest.approx(expit(y), rel=2e-13, abs=0)  # 650 times y's rounding
    assert moved.y == pytest.approx(y - 5 * (expit(y) - 0.7), rel=1e-14)


def test_an_end_of_the_interval_is_fixed_and_a_critical_point_is_no_fault():
    assert ce.TwoLinkMap(15, 0.7).orbit(3, start=[0, 1]).tolist() == [[0, 0, 0], [1, 1, 1]]
    assert ce.TwoLinkMap(4, 0.5).lyapunov(100, start="uniform") == pytest.approx(-36, abs=1)
