import pandas as pd
import pytest
from click.testing import CliRunner

from experiments import anarchy_and_players, cities
from experiments.reproduce import __main__ as reproduce


def test_an_experiment_prints_its_claims_and_draws_its_figure(tmp_path):
    result = CliRunner().invoke(reproduce.main, ["--only", "many_players", "--out", tmp_path])
    assert (result.exit_code, "1 passed, 0 failed" in result.stdout) == (0, True)
    assert (tmp_path / "many_players.png").exists()


def test_a_false_claim_fails_the_command(tmp_path, monkeypatch):
    def the_map(report):
        report.at_most("one is small", 0, 1)

    monkeypatch.setattr(reproduce, "EXPERIMENTS", [the_map])
    result = CliRunner().invoke(reproduce.main, ["--out", tmp_path])
    assert (result.exit_code, "FAIL" in result.stdout) == (1, True)


def test_the_table_of_cities_has_a_rate_without_a_unit_and_checks_it(tmp_path):
    words = [
        "--city",
        "two_links",
        "--starts",
        "2",
        "--rounds",
        "200",
        "--check",
        "--out",
        tmp_path,
    ]
    assert CliRunner().invoke(cities.main, words).exit_code == 0
    row = pd.read_csv(tmp_path / "cities.csv").iloc[0]
    # The limit is a = 8, a trip costs 1/4, and a = 16 has the known cost ratio.
    assert [row["limit"], row["cost_2x"]] == pytest.approx([2, 1.916813956124])
    assert row["amplitude_below"] < 1e-9 < 0.1 < row["amplitude_above"]


def test_the_experiment_on_players_tabulates_and_draws_one_plus_one_in_n(tmp_path):
    result = CliRunner().invoke(
        anarchy_and_players.main, ["--out", str(tmp_path)], catch_exceptions=False
    )
    rows = [line.split() for line in result.stdout.splitlines()]
    assert ["2", "1", "1.5", "1.5"] in rows and ["100", "1", "1.01", "1.01"] in rows
    assert (tmp_path / "anarchy_and_players.png").read_bytes().startswith(b"\x89PNG")
    assert CliRunner().invoke(anarchy_and_players.main, ["--out", str(tmp_path)]).exit_code == 2
