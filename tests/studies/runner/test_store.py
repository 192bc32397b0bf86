import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import congestion_env as ce
from congestion_env.learning import sources
from congestion_env.studies.runner import workers
from congestion_env.studies.runner.study import Study, execute, load_results

GAMES = [{"game": "braess", "players": 20}]
# It waits for ever at its fourth run, if told to.
STALLING = """
import os, time

class Stalling(Mine):
    runs = []

    def init(self, setting):
        self.runs.append(1)
        while len(self.runs) == 4 and "STALL" in os.environ:
            time.sleep(1)
        return super().init(setting)
"""


def study(folder=".", **changes):
    settings = {"games": GAMES, "learners": ["hedge", "exp3"], "seeds": 3, "rounds": 50}
    return Study(folder, **settings | changes)


def assert_same(one, other):
    assert set(one["status"]) == {"done"}
    assert_frame_equal(one.drop(columns="seconds"), other.drop(columns="seconds"), check_exact=True)


def stored(folder):
    return {path.name: path.read_bytes() for path in (folder / "runs").glob("*.json")}


def test_a_killed_study_resumes_to_the_results_of_an_uninterrupted_one(tmp_path, plug_in):
    plug_in(STALLING)
    file, out = tmp_path / "study.toml", tmp_path / "out"
    file.write_text(
        'seeds = 6\nrounds = 50\nlearners = ["my.py:Stalling", "exp3"]\n'
        '[[games]]\ngame = "braess"\nplayers = 20\n'
    )
    whole = Study.read(file).run()
    line = [sys.executable, "-c", "from congestion_env.cli import main; main()", "study", file]
    with subprocess.Popen([*line, "--out", out], env=os.environ | {"STALL": "1"}) as process:
        try:
            while len(stored(out)) < 3:
                assert process.poll() is None
                time.sleep(0.05)
        finally:
            process.kill()
    before = stored(out)
    assert load_results(out)["status"].value_counts().to_dict() == {"missing": 9, "done": 3}
    assert_same(Study.read(file).run(out), whole)
    assert before.items() < stored(out).items()


def test_the_table_the_folder_and_the_parquet_file_agree(tmp_path):
    table = study().run(tmp_path)
    assert_frame_equal(load_results(tmp_path), table)
    assert_frame_equal(pd.read_parquet(*tmp_path.glob("study-*.parquet")), table)
    record = json.loads(stored(tmp_path)[f"{table['key'][1]}.json"])
    assert (record["format"], record["version"], record["seed"]) == (1, ce.__version__, 1)
    assert (record["game"]["parameters"], record["conditions"]["rounds"]) == ({"players": 20}, 50)


def test_two_processes_give_the_results_of_one(tmp_path, plug_in):
    plug_in()
    games = [*GAMES, {"game": "grid", "rows": 2, "columns": 3, "players": 30, "others": ["ucb"]}]
    both = study(tmp_path, games=games, learners=["my.py:Mine", "exp3"], checkpoints=5)
    assert_same(both.run(jobs=2), both.run())


def test_two_threads_give_the_results_of_one():
    both = study(games=[{"game": "braess", "players": 4200, "scenario": {"demand": {20: 2}}}])
    assert all(map(workers._frees_the_lock, both.trials()))
    assert_same(both.run(jobs=2), both.run())


def test_a_dask_cluster_gives_the_same_results_without_seeing_the_plug_in_file(tmp_path, plug_in):
    pytest.importorskip("distributed")
    path = plug_in()
    both = study(tmp_path, learners=["my.py:Mine", "exp3"])
    trials, local = both.trials(), both.run()
    path.unlink()
    execute(both.name, trials, tmp_path / "out", 2, "local", None)
    assert_same(load_results(tmp_path / "out"), local)


def test_a_plug_in_that_ends_its_worker_stops_the_study_with_a_message(tmp_path, plug_in):
    plug_in("import os\nMine.init = lambda *_: os._exit(1)")
    with pytest.raises(ce.InputError, match="a worker died"):
        study(tmp_path, learners=["my.py:Mine"]).run(jobs=2)


@pytest.mark.parametrize(
    "damage", [lambda x: x[:100], lambda x: b"", lambda x: x.replace(b'"regret": ', b'"regret": -')]
)
def test_a_truncated_or_edited_result_is_set_aside_and_run_again(tmp_path, damage):
    first = study().run(tmp_path)
    path = tmp_path / "runs" / f"{first['key'][2]}.json"
    path.write_bytes(broken := damage(path.read_bytes()))
    assert load_results(tmp_path)["status"][2] == "missing"
    assert_same(study().run(tmp_path), first)
    assert path.with_suffix(".damaged").read_bytes() == broken


def test_a_folder_that_cannot_be_made_is_refused_before_any_run(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ce.InputError, match="cannot create the folder"):
        study().run(tmp_path / "file" / "out", progress=pytest.fail)


def test_a_read_only_folder_is_refused_before_any_run(tmp_path, monkeypatch):
    tmp_path.chmod(0o555)
    if os.access(tmp_path, os.W_OK):  # permissions do not bind an administrator
        monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(ce.InputError, match="cannot write to the folder"):
        study().run(tmp_path, progress=pytest.fail)


@pytest.mark.parametrize("error", ["ValueError", "SystemExit"])
def test_a_plug_in_that_raises_fails_only_its_own_runs(tmp_path, plug_in, error):
    plug_in(f"class Bad(Mine):\n    def update(self, *_): raise {error}('oh\\nno')")
    study(tmp_path, learners=["my.py:Bad", "hedge"]).run(tmp_path)
    table = load_results(tmp_path)
    assert table["status"].tolist() == ["failed"] * 3 + ["done"] * 3
    assert table["error"][0].startswith(f"{error}: oh no")
    assert table["regret"].isna().tolist() == [True] * 3 + [False] * 3


def test_two_studies_can_write_to_one_folder_at_once(tmp_path):
    studies = [study(name="a", seeds=20), study(name="b", seeds=20, learners=["hedge", "ucb"])]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda each: each.run(tmp_path), studies))
    for each in studies:
        assert_same(load_results(tmp_path, each.name), each.run())
    assert len(list((tmp_path / "runs").iterdir())) == 60
    with pytest.raises(ce.InputError, match="several studies"):
        load_results(tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        {"rounds": 51},
        {"burn_in": 1},
        {"noise": 0.1},
        {"delay": 1},
        {"feedback": "observed"},
        {"start": "random"},
        {"scenario": {"demand": 2}},
        {"others": ["uniform"]},
        {"games": [{"game": "braess", "players": 21}]},
        {"learners": [{"learner": "hedge", "label": "hedge", "eta": 3}]},
    ],
    ids=lambda change: next(iter(change)),
)
def test_changed_settings_are_run_afresh_and_the_old_results_stay(tmp_path, change):
    first = study(learners=["hedge"]).run(tmp_path)
    (old,) = tmp_path.glob("*.parquet")
    changed = study(**{"learners": ["hedge"]} | change)
    assert_same(changed.run(tmp_path), changed.run())
    assert not load_results(tmp_path)["regret"].equals(first["regret"])
    assert_frame_equal(load_results(tmp_path, old.stem), first)


def test_more_seeds_and_new_labels_reuse_the_stored_runs(tmp_path):
    study().run(tmp_path)
    made = []
    study(seeds=4, games=[GAMES[0] | {"label": "B"}]).run(tmp_path, progress=made.append)
    assert made == [7, 8]


def test_an_edited_plug_in_is_run_afresh(tmp_path, plug_in):
    plug_in()
    mine = study(tmp_path, learners=["my.py:Mine"])
    first = mine.run(tmp_path)
    plug_in("Mine.update = lambda self, scores, feedback: scores")
    assert (mine.run(tmp_path)["regret"] > first["regret"]).all()


def test_an_edited_network_file_is_run_afresh(tmp_path):
    on_file, costs = study(tmp_path, games=["a.net"], learners=["uniform"]), []
    for slope in (1, 3):
        (tmp_path / "a.net").write_text(
            f"function F (f) k*f\nnode a\nnode b\ndedge e a b F {slope}\nod p a b 2\n"
        )
        costs.append(on_file.run(tmp_path)["social_cost"][0])
    assert costs == [4, 12]


def test_an_edited_module_that_a_plug_in_imports_changes_its_runs(tmp_path, plug_in, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_helper.py").write_text("def later():\n    import my_rates")
    (tmp_path / "my_rates.py").write_text("ETA = 1")
    plug_in("import my_helper")
    mine = study(tmp_path, learners=["my.py:Mine"])
    key = mine.trials()[0].key
    (tmp_path / "my_rates.py").write_text("ETA = 2")
    assert mine.trials()[0].key != key


@pytest.mark.parametrize(
    "file", ["learners/rl/network.py", "congestion_env/engine/loadings/flows.py"]
)
def test_an_edit_to_the_package_changes_every_key(file, monkeypatch):
    keys, read = {trial.key for trial in study().trials()}, sources.Path.read_bytes
    monkeypatch.setattr(sources.Path, "read_bytes", lambda p: read(p) + b"#" * p.match(file))
    with pytest.raises(ce.InputError, match="has changed since it was imported"):
        study().trials()
    monkeypatch.setattr(sources, "_OURS", sources._as_they_are())  # as in a new process
    assert keys.isdisjoint(trial.key for trial in study().trials())


def test_a_worker_with_other_code_is_refused():
    trial = study().trials()[0]._replace(engine="another")
    with pytest.raises(ce.InputError, match="another version"):
        list(workers.records([trial], 1, None))
