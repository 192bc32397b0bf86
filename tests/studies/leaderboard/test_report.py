"""What the page is made from. How it behaves is tested in tests/browser."""

import dataclasses
import json
import re

import numpy as np
import pytest

import congestion_env as ce
from congestion_env.studies.leaderboard.page_data import curve_data, page_data
from congestion_env.studies.leaderboard.placings import placing
from congestion_env.studies.leaderboard.report import to_html
from congestion_env.studies.leaderboard.results import Case, Heading, Result
from congestion_env.studies.leaderboard.table import Table
from congestion_env.studies.leaderboard.text import markdown_of

NAME = "</script><img src=x>"
HEADING = Heading("t", "T", "cold", "", "", (Case("a"), Case("b")), "hedge", rounds=(1,))


def result(name, *scores, **more):
    """These scores by scenario, on two seeds. Its cost ratio is 1 + its score."""
    ratios = 1 + np.array([np.mean(scores), *scores])[:, None]
    figures = {"score": np.repeat(np.array(scores)[None, :, None], 2, axis=2)}
    return Result(name, figures, {"cost_ratio": np.array([ratios, 0 * ratios])}, **more)


def test_a_leader_is_compared_with_the_next_ranked_learner():
    rows = [result("mine", 1, 1), result("uniform", 2, 2, mark="reference"), result("hedge", 3, 5)]
    found = placing(Table(HEADING, rows), "mine")
    assert found.rank == "1 of 2"
    assert found.leader == found.rival == ("hedge", "better", "-3", "-3 to -3")


def test_a_failure_is_explained_and_compared_with_nobody():
    table = Table(HEADING, [result("mine", 1, 1), Result("hedge", mark="failed", note="why")])
    assert (placing(table, "mine").leader, placing(table, "mine").rival) == (None, None)
    assert (placing(table, "hedge").rank, placing(table, "hedge").remark) == ("failed", "why")


def test_curves_follow_their_learners_when_a_scenario_reorders_the_rows():
    tables = [Table(HEADING, [result("steady", 2, 2), result("hedge", 1, 9)])]
    drawn = [
        {row["learner"]: each["cost_ratio"][0] for row, each in zip(v["rows"], c, strict=True)}
        for v, c in zip(page_data(tables)["tracks"][0]["views"], curve_data(tables)[0], strict=True)
    ]
    assert drawn == [{"steady": [2], "hedge": [each]} for each in (5, 1, 9)]


def test_a_scenarios_view_shows_the_difference_from_the_reference_in_that_scenario():
    rows = [result("mine", 1, 5), result("hedge", 2, 2, mark="reference")]
    [track] = page_data([Table(dataclasses.replace(HEADING, kind="policy"), rows)])["tracks"]
    mine = [row for view in track["views"] for row in view["rows"] if row["learner"] == "mine"]
    shown = [cell for row in mine for cell in row["cells"] if "±" in cell]
    assert shown == ["+1 ± 0, worse", "-1 ± 0, better", "+3 ± 0, worse"]


def test_no_two_learners_share_a_pen_and_those_drawn_at_first_differ_in_colour():
    data = page_data([Table(HEADING, [result(f"rule {i}", i, i, own=i == 8) for i in range(30)])])
    pens, drawn = dict(data["pens"]), data["tracks"][0]["drawn"]
    assert len(set(pens.values())) == 30
    assert "rule 8" in drawn and len({pens[name][0] for name in drawn}) == len(drawn) == 5


def test_the_page_holds_a_name_as_text_and_loads_nothing(suite):
    guest = {"learner": "hedge", "label": NAME, "eta": 0.01}
    page = to_html(ce.leaderboard(suite, [guest], tracks=["nonatomic_full", "atomic_bandit"]))
    source = re.search(r'type="application/json">(.*?)</script>', page)[1]
    data = json.loads(source, parse_constant=pytest.fail)  # browsers refuse Infinity and NaN
    assert NAME in data["tracks"][0]["drawn"]
    assert "Your entry: &lt;/script&gt;" in page and ">absent<" in page
    assert not re.search(r"<img|<link|<script src|url\(|@import", page)


def test_a_definition_stands_with_its_table_unless_every_table_has_it():
    tables = [
        Table(dataclasses.replace(HEADING, title=name, score=f"In {name}."), [result("x", 1, 1)])
        for name in ("hours", "miles")
    ]
    _, hours, miles, common = markdown_of("", tables).split("### ")
    assert ("In hours." in hours, "In miles." in hours) == (True, False)
    assert ("In hours." in miles, "In miles." in miles) == (False, True)
    assert ["IQM is" in each for each in (hours, miles, common)] == [False, False, True]
