"""What becomes of a study when its workers die, and of its workers when it does."""

import signal
import subprocess
import sys
import time

import pytest

import congestion_env as ce
from congestion_env.studies.runner import cluster

GAMES = [{"game": "braess", "players": 20}]
CRASHING = "import os\nMine.init = lambda *_: os._exit(1)"
# Each worker leaves a file, and then waits for longer than the test does.
STALLING = """
import os, pathlib, time

def stall(*_):
    pathlib.Path(f"worker-{os.getpid()}").touch()
    time.sleep(200)

Mine.init = stall
"""
# A background job inherits a SIGINT that is ignored.
COMMAND = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
from congestion_env.cli import main
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_workers_end_with_their_study_and_print_no_traceback(tmp_path, plug_in, name):
    plug_in(STALLING)
    (tmp_path / "study.toml").write_text(
        'games = ["pigou"]\nlearners = [{ learner = "my.py:Mine", vary.eta = '
        f"{list(range(1, 13))} }}]"
    )
    line = [sys.executable, "-c", COMMAND, "study", "study.toml", "--jobs", "2"]
    with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as study:
        try:
            while len(list(tmp_path.glob("worker-*"))) < 2:
                assert study.poll() is None
                time.sleep(0.05)
            study.send_signal(getattr(signal, name))
            # The workers share this pipe, so it ends only when they all have.
            said = study.communicate(timeout=30)[1]
        finally:
            study.kill()
    assert "Traceback" not in said


def test_a_plug_in_that_ends_its_dask_worker_stops_the_study_with_a_message(tmp_path, plug_in):
    pytest.importorskip("distributed")
    plug_in(CRASHING)
    with pytest.raises(ce.InputError, match="a worker died"):
        ce.Study(tmp_path, games=GAMES, learners=["my.py:Mine"]).run(cluster="local")


def test_a_cluster_that_stays_without_workers_stops_the_study_with_a_message(monkeypatch):
    dask = pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "PATIENCE", 0.1)
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        dask.LocalCluster(n_workers=0, dashboard_address=None, scheduler_kwargs=quiet) as empty,
        dask.Client(empty, set_as_default=False) as client,
        pytest.raises(ce.InputError, match="has had no worker"),
    ):
        ce.Study(games=GAMES, learners=["hedge"]).run(cluster=client)
