"""If these fail after a change of behaviour, publish again: python -m experiments.leaderboard."""

import functools

import pytest

from congestion_env.studies.leaderboard.board import Runner
from congestion_env.studies.leaderboard.catalogue import contents_of
from congestion_env.studies.leaderboard.field import entries_of
from congestion_env.studies.leaderboard.published import published
from congestion_env.studies.leaderboard.replay import sample_discrepancies
from congestion_env.studies.leaderboard.suite import SETUPS
from experiments.leaderboard import PAGES, page_of

COLD = [setup.name for setup in SETUPS]
UNTRAINED = [*COLD, *(f"{name}_tuned" for name in COLD)]
contents = functools.cache(contents_of)


@pytest.mark.parametrize("name", UNTRAINED)
@pytest.mark.parametrize("suite", ["quick", "standard"])
def test_every_built_in_rule_is_published_with_a_rank_and_a_sample_still_holds(suite, name):
    track = contents(suite).track(name)
    rows = {row.learner: row for row in published(suite, track)}
    entries, _ = entries_of(track, track.baselines())
    assert rows.keys() == {entry.label for entry in entries}
    assert {row.mark for row in rows.values()} == {None, "reference"}
    # A population under stress can be chaotic, and then differs between processors.
    cases = enumerate(track.heading.scenarios)
    places = [n for n, case in cases if not (case.stress and name.startswith("nonatomic"))]
    some = entries if suite == "quick" and name in COLD else entries[::8]
    samples = [(e, rows[e.label], places[-n % len(places)]) for n, e in enumerate(some)]
    assert sample_discrepancies(track, samples, Runner().check) == []


def test_a_published_training_still_gives_its_score():
    pytest.importorskip("stable_baselines3")
    track = contents("quick").track("atomic_bandit_trained")
    (row,) = (each for each in published("quick", track) if each.learner == "a2c")
    entry = track.entry(row.recipe)
    played = track.result(entry, Runner().check(track.jobs(entry, 0)), 0)
    # Training's float32 sums may differ between processors.
    assert played.scores.item() == pytest.approx(row.scores[0, 0, 0], rel=0.02)


@pytest.mark.parametrize("suite", ["quick", "standard", "policies"])
def test_the_manuals_standings_are_the_published_results(suite):
    assert (PAGES / f"{suite}.md").read_text("utf-8") == page_of(suite)
