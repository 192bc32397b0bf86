"""Small networks as other tools write them. DTALite 0.8.1, Path4GMNS or a sum gave each cost."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import congestion_env as ce
from congestion_env.cli import main

CASES = Path(__file__).with_name("cases")
TWO_MINUTES = 10 * 2 * (1 + 0.15 * 0.01**4)  # 10 trips of 2 minutes, at 1% of capacity
COSTS = {
    "gmns_through_zones": 1000,
    "gmns_period_hours": 34_500,
    "gmns_second_mode": 68_000,
    "gmns_metres:length_unit=m": 1000.015,
    "gmns_bus_only": 1000.015,
    "gmns_zone_file": TWO_MINUTES,
    "gmns_blank_directed": TWO_MINUTES,
    "gmns_orphan_zone:drop_lost_trips=true": 1000 * 2 * 1.15,
    "gmns_blank_capacity:default_capacity=1000": TWO_MINUTES,
    "tntp_header_order": 575,
    "tntp_capacity_per_lane": 23_000,
    "tntp_capacity_per_lane:capacity_per_lane=false": 68_000,
    "tntp_trips_suffix": 575,
    "table_direction": 10,
    "table_direction:ignore=[direction]": 1,
    "table_headings": 5,
    "net_piecewise": 6,
}
REFUSALS = {
    "gmns_metres": "no unit of length is stated.* 10,000 minutes.* length_unit=",
    "gmns_orphan_zone": "line 3: zone 9 .* loses 1 of 1001 trips.* drop_lost_trips=True",
    "gmns_blank_capacity": "line 2: capacity is blank; default_capacity=",
    "tntp_swapped": "x_net.tntp holds trips",
}


@pytest.mark.parametrize("case", COSTS)
def test_a_case_has_its_known_cost_on_the_command_line(case):
    result = CliRunner().invoke(main, ["solve", f"{CASES}/{case}", "--json"])
    assert json.loads(result.stdout)["equilibrium_cost"] == pytest.approx(COSTS[case], rel=1e-12)


@pytest.mark.parametrize("case", REFUSALS)
def test_a_case_that_leaves_something_open_is_refused_by_name(case):
    with pytest.raises(ce.InputError, match=REFUSALS[case]):
        ce.load_game(CASES / case)


def test_every_case_is_checked():
    checked = {case.partition(":")[0] for case in (*COSTS, *REFUSALS)}
    assert checked == {folder.name for folder in CASES.iterdir()}


def test_a_study_file_takes_the_options_of_a_reader(tmp_path):
    shutil.copytree(CASES / "gmns_metres", tmp_path / "town")
    (tmp_path / "study.toml").write_text(
        """
        rounds = 5
        metrics = ["mean_link_flows"]
        learners = ["uniform"]
        games = [
            {game = "town", length_unit = "m", ignore = ["lanes"]},
            {game = "town", length_unit = "m", demand = "gravity", trips = 2000, seed = 3},
        ]
        """
    )
    line = ["study", str(tmp_path / "study.toml"), "--out", str(tmp_path / "out")]
    assert CliRunner().invoke(main, line, catch_exceptions=False).exit_code == 0
    runs = ce.load_results(tmp_path / "out")
    assert runs["status"].tolist() == ["done", "done"]
    assert runs["game_length_unit"].tolist() == ["m", "m"]
    assert runs["game_trips"].tolist()[1] == 2000
