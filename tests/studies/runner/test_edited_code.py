"""A study runs a plug-in's files as they are, whatever this process has imported before."""

import importlib
import os
import sys

import pytest

import congestion_env as ce

FIXED = """
import numpy as np
{imports}

class Fixed:
    def __init__(self, file=None):
        self.file = file

    def init(self, setting):
        return setting.log_start

    def strategy(self, state):
        {inside}
        return np.array([[{share}], [1 - {share}]]) * np.ones_like(state)

    def update(self, state, feedback):
        return state
"""
WAYS = {
    "a name": ("from my_share import SHARE", "", "SHARE"),
    "through another module": ("from my_middle import SHARE", "", "SHARE"),
    "inside a method": ("", "import my_share", "my_share.SHARE"),
    "by a call": ("import importlib", "", "importlib.import_module('my_share').SHARE"),
    "data read once": ("SHARE = float(np.loadtxt('share.txt'))", "", "SHARE"),
    "data that a parameter names": ("", "", "float(np.loadtxt(self.file))"),
}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    (tmp_path / "my_middle.py").write_text("from my_share import SHARE")
    yield
    for name in ("my_share", "my_middle", "my_fixed"):
        sys.modules.pop(name, None)


def write(folder, share, way):
    imports, inside, read = WAYS[way]
    (folder / "my_fixed.py").write_text(FIXED.format(imports=imports, inside=inside, share=read))
    (folder / "share.txt").write_text(str(share))
    (folder / "my_share.py").write_text(f"SHARE = {share}")
    os.utime(folder / "my_share.py", (1e9, 1e9))  # as if edited within one second


def pigou_cost(share):
    return pytest.approx(share**2 + 1 - share)


def studied(way, **options):
    learner = {"learner": "my_fixed.py:Fixed"} | ({"file": "share.txt"} if "param" in way else {})
    study = ce.Study(games=["pigou"], learners=[learner], rounds=3, seeds=2)
    return study.run("results", **options)["social_cost"].mean()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("imported", [False, True])
def test_a_study_after_a_run_and_an_edit_plays_the_new_code(tmp_path, way, imported):
    write(tmp_path, 0.1, way)
    if imported:
        learner = importlib.import_module("my_fixed").Fixed("share.txt")
    else:
        learner = ce.load_learner("my_fixed.py:Fixed", file="share.txt")
    assert ce.simulate(ce.load_game("pigou"), learner, 3).summary["social_cost"] == pigou_cost(0.1)
    for share in (0.5, 0.2, 0.5):
        write(tmp_path, share, way)
        assert studied(way) == pigou_cost(share)
    assert len(list(tmp_path.glob("results/runs/*.json"))) == 4


def test_workers_that_are_used_again_play_the_new_code(tmp_path):
    from joblib.externals.loky import get_reusable_executor

    get_reusable_executor().shutdown()  # earlier workers have another folder and path
    for share in (0.1, 0.5):
        write(tmp_path, share, "through another module")
        assert studied("through another module", jobs=2) == pigou_cost(share)
    get_reusable_executor().shutdown()


def test_another_version_of_an_imported_library_changes_the_runs(tmp_path, plug_in, monkeypatch):
    plug_in("import networkx")
    study = ce.Study(games=["pigou"], learners=["my.py:Mine"])
    before = study.trials()[0].key
    (record := tmp_path / "networkx-99.dist-info").mkdir()
    (record / "METADATA").write_text("Name: networkx\nVersion: 99\n")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    importlib.invalidate_caches()
    assert study.trials()[0].key != before
