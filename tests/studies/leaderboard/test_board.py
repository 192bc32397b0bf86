import csv
import html
import io
import json
import re

import pytest
from markdown_it import MarkdownIt

import congestion_env as ce
from congestion_env.learning.plugins import installed_learners
from congestion_env.studies.leaderboard import report, rule_tracks, text
from congestion_env.studies.leaderboard.catalogue import contents_of
from congestion_env.studies.leaderboard.suite import load_suite

TRAINER = """
from dataclasses import dataclass
from pathlib import Path
from learners import QLearning

@dataclass(frozen=True)
class Trainer:
    steps: int = 12_345
    seed: int = 0
    feedback: str = "bandit"
    trains = True

    def tuned(self, game):
        with Path(__file__).with_name("trainings").open("a") as log:
            print(self.feedback, self.seed, file=log)
        return QLearning(decay=[0.5, 0.95, 1][self.seed % 3]).tuned(game)
"""
NAME = r"=1+1,</script><img src=x onerror=alert(1)>|*a* _b_ [c](d) `e` \input{f} $g$ 5% &amp; ~^#"


@pytest.fixture(scope="module")
def board(suite):
    suite.with_name("trainer.py").write_text(TRAINER)
    trainer = f"{suite.parent}/trainer.py:Trainer"
    guests = [
        {"learner": "hedge", "label": NAME, "eta": 0.01},
        {"learner": "linear_mwu", "label": "fragile", "epsilon": 0.1},
        {"learner": trainer, "label": "trainer"},
        {"learner": trainer, "label": "twin", "seed": 1},
    ]
    return ce.leaderboard(suite, guests)


def rows(board, track):
    return {row["learner"]: row for row in board.rows if row["track"] == track}


def test_each_algorithm_has_one_row_in_the_tracks_whose_feedback_it_uses(board):
    informed, trained = {"hedge", "uniform", NAME, "fragile"}, {"uniform", "trainer", "twin"}
    assert {table.heading.name: table.results.keys() for table in board.tracks} == {
        "nonatomic_full": informed,
        "atomic_full": informed,
        "atomic_semi_bandit": {"link_exp3", "exp3", "uniform"},
        "atomic_bandit": {"exp3", "uniform"},
        "atomic_full_trained": trained,
        "atomic_bandit_trained": trained,
    }


def test_every_table_places_a_guest_or_says_why_it_is_absent(board):
    for table in board.tracks:
        own = [row["learner"] for row in table.rows if row["own"]]
        assert sorted([*own, *table.absent]) == sorted(board.guests)
    assert "needs full" in board.tracks[3].absent[NAME]
    assert "trained" in board.tracks[3].absent["trainer"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"learners": ["link_exp3"], "tracks": ["atomic_bandit"]}, "link_exp3 enters no track"),
        ({"learners": [{"learner": "exp3", "label": "hedge"}, "hedge"]}, "listed twice"),
        ({"learners": [{"learner": "hedge", "label": "hedge", "eta": 1}]}, "listed twice"),
        ({"tracks": ["atomic_bandi"]}, "Did you mean 'atomic_bandit'"),
        ({"tracks": "atomic_bandit"}, "a list of names"),
        ({"tracks": ["atomic_bandit"], "tuned": True}, "no track here is tuned"),
        ({"rl_steps": 0}, "rl_steps must be"),
        ({"out": 0}, "out must be a path"),
    ],
)
def test_a_leaderboard_that_cannot_be_made_is_refused(suite, options, cause):
    with pytest.raises(ce.InputError, match=cause):
        ce.leaderboard(suite, **options)


def test_on_braess_not_learning_costs_less_but_scores_worse_and_has_no_rank(board):
    calm = {row["learner"]: row for row in board.tracks[0].scenario(0).rows}
    uniform, hedge = calm["uniform"], calm["hedge"]
    # Uniform play pays 14/9 with 4/3 on offer. The equilibrium costs 2, and the optimum 3/2.
    for part in ("score", "early", "late"):
        assert uniform[part] == pytest.approx((14 / 9 - 4 / 3) / 2)
    assert uniform["cost_ratio"] == pytest.approx(14 / 9 / 1.5)
    assert uniform["cost_ratio"] < hedge["cost_ratio"]
    assert uniform["score"] > hedge["score"]
    assert (uniform["rank"], uniform["mark"], hedge["rank"]) == (None, "reference", 1)


def test_a_learner_that_collapses_in_one_scenario_ranks_below_its_equal(suite, plug_in):
    brittle = plug_in("""
class Brittle(Mine):
    def update(self, scores, feedback):
        sign = -1 if feedback.costs.max() > 10 else 1
        return scores - sign * self.eta * feedback.costs
""")
    guests = [{"learner": f"{brittle}:{name}", "label": name} for name in ("Mine", "Brittle")]
    (table,) = ce.leaderboard(suite, guests, tracks=["atomic_full"]).tracks
    found = {row["learner"]: row for row in table.rows}
    assert table.scenario(0).difference("Brittle", "Mine").score == 0
    assert found["Brittle"]["rank"] > found["Mine"]["rank"]
    assert found["Brittle"]["worst_scenario"] == "surge"


def test_a_learner_that_fails_one_scenario_is_not_ranked_on_the_other(board):
    failed = board.tracks[0].scenario(0).rows[-1]
    assert (failed["learner"], failed["rank"], failed["score"]) == ("fragile", None, None)
    assert "failed on surge: " in failed["note"]


def test_a_trainer_is_trained_on_three_seeds_of_its_own_for_each_game_and_track(board, suite):
    expected = [f"{told} {seed}" for told in ("bandit", "full") for seed in range(6)]
    assert sorted(suite.with_name("trainings").read_text().splitlines()) == expected


def test_a_trained_rows_interval_covers_each_of_its_trainings(board):
    table, row = board.tracks[-1], rows(board, "atomic_bandit_trained")["trainer"]
    each = table.results["trainer"].scores.mean(axis=(1, 2))
    assert row["low"] < each.min() < each.max() < row["high"]
    assert (row["trainings"], row["rank"], row["tied"]) == (3, 1, True)


@pytest.mark.parametrize("output", [text.to_csv, text.to_markdown, text.to_latex, report.to_html])
def test_every_output_states_the_training_budget(board, output):
    assert "12,345 agent-steps" in output(board).replace("{-}", "-")


def test_installed_trainers_enter_only_by_option_with_the_given_budget(suite, monkeypatch):
    (package := suite.parent / "site" / "stand_in-1.dist-info").mkdir(parents=True)
    (package / "METADATA").write_text("Name: stand-in\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[congestion_env.learners]\nrl = stand_in:Trainer\n")
    (package.parent / "stand_in.py").write_text(TRAINER)
    monkeypatch.syspath_prepend(package.parent)
    two = {name: installed_learners()[name] for name in ("rl", "exp3")}
    monkeypatch.setattr(rule_tracks, "installed_learners", lambda: two)
    assert {row["learner"] for row in ce.leaderboard(suite).rows} == {"exp3"}
    entered = ce.leaderboard(suite, rl_steps=77).rows
    budgets = {row["track"]: row["training_steps"] for row in entered if row["learner"] == "rl"}
    assert budgets == {"atomic_full_trained": 77, "atomic_bandit_trained": 77}


def test_rows_are_strict_json_with_the_worst_scenario_and_the_interquartile_mean(board):
    uniform = json.loads(json.dumps(rows(board, "nonatomic_full")["uniform"], allow_nan=False))
    # It meets no chance, so half of its runs have each scenario's score.
    assert uniform["iqm"] == pytest.approx((uniform["calm"] + uniform["stress"]) / 2)
    assert uniform["worst"] == max(uniform["calm"], uniform["stress"])
    assert uniform["settled_after"] is None


def test_both_csv_files_have_the_paired_differences(board):
    found = rows(board, "nonatomic_full")
    gap = pytest.approx(found["uniform"]["score"] - found["hedge"]["score"])
    row, pair = (
        next(
            r
            for r in csv.DictReader(io.StringIO(make(board)))
            if {"uniform", "hedge"} < {*r.values()} and r["learner"] == "uniform"
        )
        for make in (text.to_csv, text.differences_csv)
    )
    assert float(row["minus_rival"]) == gap and float(pair["difference"]) == gap
    assert (row["minus_rival_low"], row["minus_rival_high"]) == (pair["low"], pair["high"])


def test_a_name_is_no_formula_in_csv(board):
    table = list(csv.DictReader(io.StringIO(text.to_csv(board))))
    assert {row["learner"] for row in table if "script" in row["learner"]} == {f"'{NAME}"}
    assert float(table[0]["score"]) == board.rows[0]["score"]


def test_a_name_is_plain_text_in_markdown(board):
    page = MarkdownIt().enable(["table", "strikethrough"]).render(text.to_markdown(board))
    cells = re.findall(r"<td>([^<>]*) \(\d\)</td>", page)
    assert NAME in map(html.unescape, cells)


def test_a_name_is_plain_text_in_latex(board):
    line = next(
        each
        for each in text.to_latex(board).splitlines()
        if "onerror" in each and "absent" not in each
    )
    assert len(re.findall(r"(?<!\\)&", line)) == len(board.tracks[0].columns) - 1
    assert not re.search(r"\\input|(?<!\\)[%$#_^~<>|]", line)


def test_a_report_needs_a_board_and_a_folder(board, tmp_path):
    with pytest.raises(ce.InputError, match="board must be"):
        report.write_report(board.rows, tmp_path)
    with pytest.raises(ce.InputError, match="folder must be a path"):
        report.write_report(board, None)


def test_a_different_report_replaces_an_earlier_one_only_when_asked(board, tmp_path):
    paths = report.write_report(board, tmp_path)
    assert report.write_report(board, tmp_path) == paths
    paths[0].write_text("earlier")
    with pytest.raises(ce.InputError, match="already exists"):
        report.write_report(board, tmp_path)
    assert paths[0].read_text() == "earlier"
    report.write_report(board, tmp_path, overwrite=True)
    assert paths[0].read_text("utf-8") == text.to_csv(board)


@pytest.mark.parametrize("name", ["quick", "standard"])
def test_a_shipped_suite_has_every_stress_in_every_track_offline(name, monkeypatch):
    monkeypatch.delenv("CONGESTION_DATA", raising=False)
    for track in contents_of(name).tracks.values():
        trials = track.jobs(track.entry({"learner": "uniform", "label": "uniform"}))
        given = [trial.venue.conditions for trial in trials]
        stresses = {key for each in given for key in ("noise", "delay", "others") if each[key]}
        stresses |= {key for each in given for key in each["scenario"] or ()}
        assert stresses >= {"noise", "delay", "others", "demand", "capacity"}
        assert not all(case.stress for case in track.heading.scenarios)
        assert len({trial.seed for trial in trials}) == len(trials)


@pytest.mark.parametrize("name", ["quick", "standard", "cities"])
def test_no_game_that_is_tuned_on_is_scored(name):
    def games(entries):
        conditions = {"label", "players", "scenario", "noise", "delay", "others", "share"}
        return {json.dumps(each.model_dump(exclude=conditions), sort_keys=True) for each in entries}

    suite = load_suite(name)
    assert suite.tuning and games(suite.tuning).isdisjoint(games(suite.scenarios))


def test_cities_adds_public_networks_to_the_standard_suite():
    standard, cities = load_suite("standard").scenarios, load_suite("cities").scenarios
    assert cities[: len(standard)] == standard
    assert "SiouxFalls" in {each.game for each in cities}
