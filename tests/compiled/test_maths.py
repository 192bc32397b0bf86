import numpy as np
from numba import njit
from scipy import stats

from congestion_env.compiled.maths import exp, log
from congestion_env.compiled.random import agent_keys, uniform


@njit
def exps(values):
    return np.array([exp(x) for x in values])


@njit
def logs(values):
    return np.array([log(x) for x in values])


@njit
def draws(keys, rounds, purpose):
    flat = [uniform(key, round, purpose) for round in range(rounds) for key in keys]
    return np.array(flat).reshape(rounds, -1)


def test_exp_is_within_one_ulp_of_the_library():
    values = np.r_[np.linspace(-650, 700, 200_001), np.linspace(-1, 1, 200_001)]
    assert (np.abs(exps(values) - np.exp(values)) <= np.spacing(np.exp(values))).all()


def test_exp_keeps_special_values():
    special = exps(np.array([0.0, -1e4, -1e300, -np.inf, np.nan]))
    np.testing.assert_array_equal(special, [1, 0, 0, 0, np.nan])


def test_log_is_within_one_ulp_of_the_library():
    near_one = 1 + np.linspace(-1e-9, 1e-9, 1001)
    values = np.r_[np.geomspace(5e-324, 1e308, 200_001), np.linspace(0.5, 2, 200_001), near_one]
    assert (np.abs(logs(values) - np.log(values)) <= np.spacing(np.abs(np.log(values)))).all()


def test_log_keeps_special_values():
    special = logs(np.array([1.0, 0.0, np.inf, -1.0, -np.inf, np.nan]))
    np.testing.assert_array_equal(special, [0, -np.inf, np.inf, np.nan, np.nan, np.nan])


def test_draws_are_uniform_and_unrelated_across_rounds_agents_seeds_and_purposes():
    keys, other_keys = agent_keys(np.arange(2, dtype=np.uint64), 300).T.copy()
    base = draws(keys, 300, 1)
    assert stats.kstest(base.ravel(), "uniform").pvalue > 1e-3
    others = [np.roll(base, 1, 0), np.roll(base, 1, 1)]
    others += [draws(other_keys, 300, 1), draws(keys, 300, 2)]
    for other in others:
        assert abs(np.corrcoef(base.ravel(), other.ravel())[0, 1]) < 4 / 300
