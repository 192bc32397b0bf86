from click.testing import CliRunner

from experiments.anarchy_and_players import main


def test_the_experiment_tabulates_and_draws_one_plus_one_in_n(tmp_path):
    result = CliRunner().invoke(main, ["--out", str(tmp_path)], catch_exceptions=False)
    rows = [line.split() for line in result.stdout.splitlines()]
    assert ["2", "1", "1.5", "1.5"] in rows and ["100", "1", "1.01", "1.01"] in rows
    assert (tmp_path / "anarchy_and_players.png").read_bytes().startswith(b"\x89PNG")
    assert CliRunner().invoke(main, ["--out", str(tmp_path)]).exit_code == 2
