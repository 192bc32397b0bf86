"""Commands as a shell runs them, with pipes that close and plug-ins that print."""

import json
import os
import subprocess
import sys

import pytest

NOISY = """
import atexit, os
print("loading")
atexit.register(print, "leaving")

class Noisy:
    def __init__(self, eta=1.0):
        self.eta = eta

    def init(self, setting):
        print("starting")
        return setting.log_start

    def strategy(self, scores):
        import numpy
        return numpy.exp(scores - scores.max(axis=0))

    def update(self, scores, feedback):
        return scores - self.eta * feedback.costs
"""
BELOW_PYTHON = 'os.write(1, b"below Python")\n'
FILES = {
    "study.toml": 'seeds = 2\nrounds = 5\ngames = ["pigou"]\nlearners = ["my.py:Noisy"]',
    "suite.toml": 'name = "tiny"\nversion = 1\nabout = ""\nseeds = 3\nrounds = 5\ncheckpoints = 2\n'
    '[[scenarios]]\nlabel = "pigou"\ngame = "pigou"\nplayers = 4',
}
PLAY = "pigou --learner my.py:Noisy"
BOARD = "leaderboard --suite suite.toml --track nonatomic_full --learner my.py:Noisy"


def congestion(folder, line, plug_in=NOISY, **streams):
    for name, text in {"my.py": plug_in, **FILES}.items():
        (folder / name).write_text(text)
    program = [sys.executable, "-c", "from congestion_env.cli import main; main()"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    return subprocess.run([*program, *line.split()], cwd=folder, text=True, check=False, **options)


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize(
    ("line", "last_file"),
    [
        (f"run {PLAY}", "figure.png"),
        (f"sweep {PLAY} --vary eta=1,2 --rounds 40", "figure.png"),
        ("study study.toml", "study-*.parquet"),
        (BOARD, "leaderboard.html"),
    ],
)
def test_files_are_written_though_nobody_reads(tmp_path, closed_pipe, line, last_file):
    done = congestion(tmp_path, f"{line} --out out", stdout=closed_pipe, stderr=closed_pipe)
    assert done.returncode == 0
    assert len(list((tmp_path / "out").glob(last_file))) == 1


@pytest.mark.parametrize("line", ["solve braess", "solve braess --json", "list"])
def test_a_closed_pipe_is_no_error(tmp_path, closed_pipe, line):
    done = congestion(tmp_path, line, stdout=closed_pipe)
    assert done.returncode == 0
    assert "pipe" not in done.stderr.lower()


@pytest.mark.parametrize(
    "line",
    [
        f"run {PLAY}",
        f"stability {PLAY} --vary demand=2:3",
        f"sweep {PLAY} --players 4 --vary eta=1,2 --rounds 40 --jobs 2",
        "study study.toml --check",
        "study study.toml --jobs 2",
        BOARD,
        "train pigou --planner my.py:Noisy --steps 1 --rounds 5",
    ],
)
def test_what_a_plug_in_prints_goes_to_standard_error(tmp_path, line):
    if line.startswith("train"):
        pytest.importorskip("stable_baselines3")
    done = congestion(tmp_path, f"{line} --json", NOISY + BELOW_PYTHON)
    assert json.loads(done.stdout), done.stderr
    said = ["loading", "below Python", "leaving"] + ["starting"] * ("--check" not in line)
    assert [word for word in said if word not in done.stderr] == []
