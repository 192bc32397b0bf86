"""Hedge on two linear links, against values computed independently and exact identities."""

import math

import numpy as np
import pytest

import congestion_env as ce
from learners import MWU, Hedge

# b, a, period, Var(x), cost ratio, and the tolerance that their digits allow.
TABLE = [
    (0.7, 4, 1, 0, 1, 1e-11),
    (0.5, 10, 2, 0.126171225530, 1.504684902118, 1e-11),
    (0.5, 16, 2, 0.229203489031, 1.916813956124, 1e-11),
    (0.7, 12, 2, 0.055965952136, 1.266504533983, 1e-11),
    (0.7, 15, None, 0.0613, 1.292, 1e-3),
    (0.7, 20, 3, 0.16311, 1.7767, 5e-5),
    (0.61, 30, None, 0.166, 1.70, 5e-3),
    (0.96, 100, None, 0.0030, 1.078, 2e-3),
]


LYAPUNOV = [math.log(0.16), -1.4343, -0.4046, -0.2814, 0.266, -0.2027, 0.377, 0.539]


def play(b, a, rounds=600_000, **options):
    game = ce.load_game("two_links", b=b, demand=a)
    return ce.simulate(game, Hedge(eta=1.0), rounds, **{"burn_in": 5000, **options})


@pytest.mark.parametrize(("b", "a", "period", "variance", "ratio", "tolerance"), TABLE)
def test_the_attractor_is_the_known_one(b, a, period, variance, ratio, tolerance):
    summary = play(b, a).summary
    assert summary["period"] == period
    assert summary["flow_variance"] == pytest.approx(variance, rel=0.02, abs=1e-15)
    assert summary["flow_variance"] == pytest.approx(variance, abs=tolerance)
    assert summary["cost_ratio"] == pytest.approx(ratio, abs=tolerance)
    assert summary["price_of_anarchy"] == pytest.approx(1)
    assert summary["mean_link_flows"][0] / a == pytest.approx(b, abs=1e-5)


@pytest.mark.parametrize(("a", "low"), [(10, 0.144794108256065), (16, 0.021247987961366)])
def test_the_symmetric_cycle_has_its_known_low_point(a, low):
    run = play(0.5, a, rounds=100)
    assert run.link_loads[:, 0].min() / a == pytest.approx(low, abs=1e-13)
    assert run.summary["amplitude"] == pytest.approx(1 - 2 * low, abs=1e-13)


@pytest.mark.parametrize("b", [0.96, 0.04])
def test_a_share_that_rounds_to_one_comes_back(b):
    assert play(b, 190).summary["flow_variance"] == pytest.approx(0.0255, abs=5e-4)


@pytest.mark.parametrize(
    ("alpha", "beta", "demand", "epsilon"), [(0.3, 0.7, 15, 0.6), (2, 1, 9, 0.5)]
)
def test_regret_and_mean_flow_obey_their_exact_identities(alpha, beta, demand, epsilon):
    game, rounds = ce.load_game("parallel_links", slopes=[alpha, beta], demand=demand), 500
    eta, b = -math.log(1 - epsilon), beta / (alpha + beta)
    summary = ce.simulate(game, MWU(epsilon), rounds, start=[0.2, 0.8]).summary
    loads = ce.simulate(game, MWU(epsilon), rounds + 1, start=[0.2, 0.8]).link_loads
    x, change = loads[:-1, 0] / demand, math.log(loads[-1, 0] / loads[-1, 1]) - math.log(0.25)
    total = (alpha + beta) * demand * ((x - b) ** 2).sum() + max(
        (1 - b) * change, -b * change
    ) / eta
    assert summary["regret"] * rounds == pytest.approx(total, rel=1e-11)
    mean = b - change / ((alpha + beta) * demand * eta * rounds)
    assert summary["mean_link_flows"][0] / demand == pytest.approx(mean, rel=1e-12)
    assert summary["cost_ratio"] == pytest.approx(1 + np.mean((x - b) ** 2) / (b * (1 - b)))


def test_the_default_start_leaves_an_unstable_symmetric_equilibrium_and_uniform_does_not():
    assert play(0.5, 10, 100).summary["period"] == 2
    assert play(0.5, 10, 100, start="uniform").summary["period"] == 1


def test_an_oscillation_that_is_dying_away_has_no_period():
    assert play(0.7, 9.52, 2000, burn_in=0).summary["period"] is None


@pytest.mark.parametrize(("row", "exponent"), list(zip(TABLE, LYAPUNOV, strict=True)))
def test_the_lyapunov_exponent_and_verdict_are_the_known_ones(row, exponent):
    b, a, period = row[:3]
    summary, tolerance = play(b, a, 120_000).summary, 1e-4 if period else 0.01
    assert summary["lyapunov"] == pytest.approx(exponent, abs=tolerance)
    assert ce.TwoLinkMap(a, b).lyapunov(120_000, 5000) == pytest.approx(exponent, abs=tolerance)
    assert summary["verdict"] == {None: "chaotic", 1: "converged"}.get(period, "periodic")


@pytest.mark.parametrize("b", [0.7, 0.3])
def test_a_saturated_share_does_not_inflate_the_exponent(b):
    assert play(b, 70).summary["lyapunov"] == pytest.approx(0.41, abs=0.01)
