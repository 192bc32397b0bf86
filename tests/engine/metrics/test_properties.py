"""What holds for every deterministic learner, on several games and seeds."""

import numpy as np
import pytest

import congestion_env as ce
import learners as L
from congestion_env.engine.metrics.meter import METRICS
from tests.learners.plain import copy_of
from tests.learners.test_every_learner import KINDS

RULES = [kind() for kind in KINDS if not getattr(kind, "trains", False)]
RULES = [rule for rule in RULES if rule.deterministic and not rule.atomic_only]
RULES += [L.MirrorDescent(geometry="euclidean")]
JUMPING = (L.FictitiousPlay, L.BestResponse)


def random_links(seed):
    random = np.random.default_rng(seed)
    slopes, intercepts = random.uniform(0.2, 2, 4), random.uniform(0, 1, 4)
    return ce.load_game("parallel_links", slopes=slopes, intercepts=intercepts, demand=1 + seed)


GAMES = {
    "two links": ce.load_game("two_links", b=0.7, demand=4),
    "an unused link": ce.load_game("parallel_links", slopes=[0.3, 0.7, 1], intercepts=[0, 0, 3]),
    "one link in use": ce.load_game("pigou", demand=0.5),
    "braess": ce.load_game("braess", demand=1.5),
    "grid": ce.load_game("grid", rows=3, columns=3),
    **{f"random {seed}": random_links(seed) for seed in range(3)},
}
every_game = pytest.mark.parametrize(("seed", "name"), list(enumerate(GAMES)))


@every_game
@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_the_metrics_that_are_asked_for_never_change_the_run(rule, name, seed):
    game, shock = GAMES[name], ce.Scenario(demand={20: 1.1})
    for learner in (rule, copy_of(rule.tuned(game))):
        full = ce.simulate(game, learner, 60, seed=seed, scenario=shock)
        for metrics in ([], [METRICS[seed]], ["lyapunov"]):
            some = ce.simulate(game, learner, 60, seed=seed, scenario=shock, metrics=metrics)
            assert np.array_equal(some.link_loads, full.link_loads)
            assert np.array_equal(some.strategies, full.strategies)
            assert [some.summary[key] for key in metrics] == [full.summary[key] for key in metrics]


@every_game
@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_a_copy_in_numpy_has_the_built_ins_exponent(rule, name, seed):
    game = GAMES[name]
    if isinstance(rule, L.AdaWeight) and game.pairs > 1:
        pytest.skip("a learner in NumPy cannot share a rate between batches")
    own, copied = (
        ce.simulate(game, each, seed=seed).summary for each in (rule, copy_of(rule.tuned(game)))
    )
    exponents = own["lyapunov"], copied["lyapunov"]
    if None in exponents:
        assert isinstance(rule, JUMPING) and exponents == (None, None)
    else:
        assert abs(exponents[0] - exponents[1]) < 0.01 or max(exponents) < -5
    for summary in (own, copied):
        assert summary["verdict"] != "unstable"
        assert summary["verdict"] != "converged" or summary["lyapunov"] <= 1e-3


@every_game
@pytest.mark.parametrize(
    "rule", [rule for rule in RULES if not isinstance(rule, JUMPING)], ids=repr
)
def test_the_faintest_noise_leaves_time_averages_alone(rule, name, seed):
    game = GAMES[name]
    refuses = isinstance(rule, L.LinearMWU | L.Replicator)
    for factor in (1, 1.2) if refuses else (1, 1.2, 4):
        options = {"seed": seed, "scenario": ce.Scenario(demand={400: factor})}
        quiet, noisy = (
            ce.simulate(game, rule, noise=each, **options).summary for each in (0, 1e-12)
        )
        if quiet["lyapunov"] < 0.01:
            for key in ("cost_ratio", "flow_variance", "mean_link_flows"):
                assert noisy[key] == pytest.approx(quiet[key], abs=1e-3), (factor, key)
