import csv
import html
import io
import json
import os
import re
import shutil
import subprocess
from urllib.parse import unquote

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

import congestion_env as ce
from congestion_env.learning.plugins import installed_learners
from congestion_env.studies.leaderboard import board as boards
from congestion_env.studies.leaderboard import report, text
from congestion_env.studies.leaderboard.suite import is_stress, load_suite
from experiments import leaderboard as experiment

SUITE = """
name = "small"
version = 3
seeds = 4
rounds = 100
checkpoints = 6
scenarios = [
  { label = "calm", game = "braess", players = 20 },
  { label = "surge", game = "braess", players = 20, scenario.demand = { 50 = 40 } },
]
"""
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
            print(game.players, self.feedback, file=log)
        return QLearning().tuned(game)
"""
NAME = r"=1+1,</script><img src=x onerror=alert(1)>|*a* _b_ [c](d) `e` \input{f} $g$ 5% &amp; ~^#"
FEW = ("hedge", "mwu", "linear_mwu", "exp3", "link_exp3", "uniform")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A small suite and a stand-in for an RL baseline, with only a few learners installed."""
    path, every = tmp_path_factory.mktemp("board"), installed_learners()
    (path / "suite.toml").write_text(SUITE)
    (path / "trainer.py").write_text(TRAINER)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(boards, "installed_learners", lambda: {name: every[name] for name in FEW})
        yield path


@pytest.fixture(scope="module")
def board(folder):
    guests = [
        {"learner": "hedge", "label": NAME, "eta": 0.01},
        {"learner": f"{folder}/trainer.py:Trainer", "label": "trainer"},
    ]
    return boards.leaderboard(folder / "suite.toml", guests)


def rows(board, track):
    return {row["learner"]: row for row in board.rows if row["track"] == track}


def test_a_learner_enters_only_the_tracks_whose_feedback_it_uses(board):
    informed = {"hedge", "mwu", "linear_mwu", "uniform", NAME}
    assert rows(board, "nonatomic_full").keys() == informed
    assert rows(board, "atomic_full").keys() == informed | {"trainer"}
    assert rows(board, "atomic_bandit").keys() == {"exp3", "uniform", "trainer"}


def test_a_learner_that_enters_no_track_is_refused(folder):
    with pytest.raises(ce.InputError, match="link_exp3 enters no track"):
        boards.leaderboard(folder / "suite.toml", ["link_exp3"])


def test_on_braess_not_learning_costs_less_but_ranks_lower(board):
    calm = {row["learner"]: row for row in board.tracks[0].scenario(0).rows}
    uniform, hedge = calm["uniform"], calm["hedge"]
    # Uniform play pays 14/9 with 4/3 on offer. The equilibrium costs 2, and the optimum 3/2.
    assert uniform["score"] == pytest.approx((14 / 9 - 4 / 3) / 2)
    assert uniform["cost_ratio"] == pytest.approx(14 / 9 / 1.5)
    assert uniform["cost_ratio"] < hedge["cost_ratio"]
    assert uniform["rank"] > hedge["rank"]
    assert uniform["reference"] and not hedge["reference"]


def test_two_spellings_of_one_rule_tie(board):
    hedge, mwu = (rows(board, "atomic_full")[name] for name in ("hedge", "mwu"))
    assert hedge["rank"] == mwu["rank"] and hedge["tied"]
    assert hedge["low"] < hedge["score"] == mwu["score"] < hedge["high"]


def test_a_learner_that_fails_one_scenario_is_not_ranked_on_the_other(board):
    failed = board.tracks[0].rows[-1]
    assert (failed["learner"], failed["rank"], failed["calm"]) == ("linear_mwu", None, None)
    assert failed["note"].startswith("failed on surge: ")


def test_a_trainer_is_trained_once_for_each_game_and_track(board, folder):
    assert sorted((folder / "trainings").read_text().splitlines()) == ["20 bandit", "20 full"]


@pytest.mark.parametrize("output", [text.to_csv, text.to_markdown, text.to_latex, report.to_html])
def test_every_output_states_the_training_budget(board, output):
    assert "12,345 agent-steps" in output(board).replace("{-}", "-")


def test_installed_trainers_enter_only_by_option_with_the_given_budget(folder, monkeypatch):
    (package := folder / "site" / "stand_in-1.dist-info").mkdir(parents=True)
    (package / "METADATA").write_text("Name: stand-in\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[congestion_env.learners]\nrl = stand_in:Trainer\n")
    (package.parent / "stand_in.py").write_text(TRAINER)
    monkeypatch.syspath_prepend(package.parent)
    every = installed_learners()
    monkeypatch.setattr(boards, "installed_learners", lambda: {n: every[n] for n in ("rl", "ucb")})
    assert {row["learner"] for row in boards.leaderboard(folder / "suite.toml").rows} == {"ucb"}
    entered = boards.leaderboard(folder / "suite.toml", rl_steps=77).rows
    budgets = {row["track"]: row["training_steps"] for row in entered if row["learner"] == "rl"}
    assert budgets == {"atomic_full": 77, "atomic_bandit": 77}


def test_a_name_is_no_formula_in_csv(board):
    table = list(csv.DictReader(io.StringIO(text.to_csv(board))))
    assert {row["learner"] for row in table if "script" in row["learner"]} == {f"'{NAME}"}
    assert float(table[0]["score"]) == board.rows[0]["score"]


def test_a_name_is_plain_text_in_markdown(board):
    page = MarkdownIt().enable(["table", "strikethrough"]).render(text.to_markdown(board))
    cells = re.findall(r"<td>([^<>]*) \(\d\)</td>", page)
    assert NAME in map(html.unescape, cells)


def test_a_name_is_plain_text_in_latex(board):
    line = next(each for each in text.to_latex(board).splitlines() if "onerror" in each)
    assert len(re.findall(r"(?<!\\)&", line)) == len(text.COLUMNS) - 1
    assert not re.search(r"\\input|(?<!\\)[%$#_^~<>|]", line)


def test_the_page_holds_a_name_as_data_and_loads_nothing(board):
    page = report.to_html(board)
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    assert NAME in data["tracks"][0]["drawn"]
    assert not re.search(r"<img|<link|<script src|url\(|@import", page)


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_in_a_browser_the_table_sorts_and_a_name_stays_text(board, tmp_path):
    probe = """<script>
    const column = (n) => [...document.querySelectorAll(`#standings td:nth-child(${n})`)];
    const sorted = (n) => {
      document.querySelectorAll("#standings button")[n - 1].click();
      return column(n).map((cell) => cell.textContent);
    };
    byId("view").selectedIndex = 2;
    byId("view").onchange();
    const seen = {up: sorted(7), down: sorted(7), about: byId("about").textContent,
      names: column(2).map((cell) => cell.firstChild.textContent.trim()),
      images: document.images.length, bands: document.querySelectorAll("polygon").length};
    document.body.textContent = "SEEN" + encodeURIComponent(JSON.stringify(seen)) + "SEEN";
    </script></body>"""
    (page := tmp_path / "page.html").write_text(
        report.to_html(board).replace("</body>", probe), "utf-8"
    )
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom"
    flags += " --disable-background-networking --disable-component-update"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    line = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'user'}", page.as_uri()]
    shown = subprocess.run(line, capture_output=True, text=True, check=True, timeout=120).stdout
    seen = json.loads(unquote(shown.split("SEEN")[1]))
    ratios = sorted(f"{row['cost_ratio']:.3f}" for row in board.tracks[0].scenario(1).rows[:-1])
    assert (seen["up"], seen["down"]) == ([*ratios, "-"], [*ratios[::-1], "-"])
    assert NAME in seen["names"] and "demand" in seen["about"]
    assert (seen["images"], seen["bands"]) == (0, 2 * 3)  # Hedge and the guest, in three charts


def test_a_different_report_replaces_an_earlier_one_only_when_asked(board, tmp_path):
    paths = report.write_report(board, tmp_path)
    assert report.write_report(board, tmp_path) == paths
    paths[0].write_text("earlier")
    with pytest.raises(ce.InputError, match="already exists"):
        report.write_report(board, tmp_path)
    assert paths[0].read_text() == "earlier"
    report.write_report(board, tmp_path, overwrite=True)
    assert paths[0].read_text("utf-8") == text.to_csv(board)


def test_the_experiment_rewrites_only_the_table_of_its_page(folder, tmp_path):
    (page := tmp_path / "page.md").write_text(
        f"A\n{experiment.BEGIN}\nstale\n{experiment.END}\nZ\n"
    )
    options = ["--suite", folder / "suite.toml", "--out", tmp_path, "--page", page]
    assert CliRunner().invoke(experiment.main, list(map(str, options))).exit_code == 0
    written = page.read_text("utf-8")
    assert written.startswith("A\n") and written.endswith("\nZ\n")
    assert "small-v3" in written and "stale" not in written


@pytest.mark.parametrize("name", ["quick", "standard"])
def test_a_shipped_suite_has_every_stress_in_every_track_offline(name, monkeypatch):
    monkeypatch.delenv("CONGESTION_DATA", raising=False)
    trials = boards.Contest(name, [], False, None).trials
    for track in ("nonatomic_full", "atomic_full", "atomic_bandit"):
        venues = {trial.venue for trial in trials if trial.track == track}
        given = [venue.conditions for venue in venues]
        stresses = {key for each in given for key in ("noise", "delay", "others") if each[key]}
        stresses |= {key for each in given for key in each["scenario"] or ()}
        assert stresses >= {"noise", "delay", "others", "demand", "capacity"}
        assert not all(map(is_stress, venues))
        seeds = [seed for venue in venues for seed in venue.seeds]
        assert len(set(seeds)) == len(seeds)


def test_cities_adds_public_networks_to_the_standard_suite():
    standard, cities = load_suite("standard").scenarios, load_suite("cities").scenarios
    assert cities[: len(standard)] == standard
    assert "SiouxFalls" in {each.game for each in cities}
