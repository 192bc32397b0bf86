import numpy as np
import pytest

import congestion_env as ce
from congestion_env.studies.leaderboard.intervals import interval
from congestion_env.studies.leaderboard.scoring import Scoring
from congestion_env.studies.leaderboard.suite import SETUPS, load_suite
from congestion_env.studies.runner.venue import Venues
from learners import Hedge

SUITE = """
name = "own"
version = 1
seeds = {seeds}
rounds = 50
checkpoints = 4
scenarios = [{{ label = "noisy", game = "braess", players = 10, noise = 1, repeats = {repeats} }}]
"""


@pytest.fixture
def hedge_with(suite, tmp_path):
    def played(seeds, repeats):
        (path := tmp_path / "own.toml").write_text(SUITE.format(seeds=seeds, repeats=repeats))
        return ce.leaderboard(path, tracks=["atomic_full"]).tracks[0].results["hedge"]

    return played


def test_a_seed_of_a_repeated_scenario_stands_for_the_mean_of_its_runs(hedge_with):
    pooled, apart = hedge_with(4, 3), hedge_with(12, 1)
    for key in ("score", "early", "cost_ratio"):
        expected = apart.figures[key].reshape(1, 1, 4, 3).mean(axis=3)
        assert pooled.figures[key] == pytest.approx(expected)
    assert pooled.curves["cost_ratio"][0] == pytest.approx(apart.curves["cost_ratio"][0])


@pytest.mark.parametrize("repeats", ["0", "1.5", "true", "'2'", "251"])
def test_repeats_are_a_count_that_fits_the_scenarios_block_of_seeds(hedge_with, repeats):
    with pytest.raises(ce.InputError, match="repeats of noisy"):
        hedge_with(4, repeats)


def test_repeats_restore_the_coverage_of_real_runs_that_are_skewed(tmp_path):
    quick = load_suite("quick")
    (venue,) = (v for v in quick.venues(SETUPS[1], Venues(tmp_path)) if v.conditions["delay"])
    runs = Scoring()(venue, Hedge(), range(10**6, 10**6 + 400))
    scores = np.array([run["figures"]["relative_regret"] for run in runs])

    def coverage(repeats):
        drawn = np.random.default_rng(0).choice(scores, (4000, 1, 1, quick.seeds, repeats))
        _, low, high = np.array(interval(drawn.mean(axis=-1)))
        return np.mean((low <= scores.mean()) & (scores.mean() <= high))

    assert coverage(1) < 0.85
    assert coverage(len(venue.seeds) // quick.seeds) > 0.92
