import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import congestion_env

CALLER = """
from {}.callee import constant
from congestion_env.compiled.decorators import kernel

@kernel
def answer():
    return constant()
"""
CALLEE = """
from congestion_env.compiled.decorators import inline

@inline
def constant():
    return {}
"""
PROBE = "from congestion_env.caller import answer; print(answer(), len(answer.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    source = Path(congestion_env.__file__).parent
    return shutil.copytree(
        source, tmp_path / "congestion_env", ignore=shutil.ignore_patterns("__pycache__")
    )


def answer_and_hits(package, constant, where="congestion_env"):
    (package / "caller.py").write_text(CALLER.format(where))
    (package / "callee.py").write_text(CALLEE.format(constant))
    environment = {**os.environ, "PYTHONPATH": str(package.parent)}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-B", "-c", PROBE]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).split()


@pytest.mark.parametrize("where", ["congestion_env", ""], ids=["absolute", "relative"])
def test_a_cached_kernel_is_reused_until_a_file_that_it_calls_into_changes(package, where):
    assert answer_and_hits(package, 1, where) == ["1", "0"]
    assert answer_and_hits(package, 1, where) == ["1", "1"]
    assert answer_and_hits(package, 2, where) == ["2", "0"]


def test_a_cache_that_is_damaged_or_cannot_be_written_means_compiling_again(package):
    answer_and_hits(package, 1)
    (stored,) = package.glob("__pycache__/caller.*.nbc")
    whole = stored.read_bytes()
    for damaged in (b"", whole[:100], whole[:-200] + b"!" + whole[-199:]):
        stored.write_bytes(damaged)
        assert answer_and_hits(package, 1) == ["1", "0"]
    assert answer_and_hits(package, 1) == ["1", "1"]
    stored.unlink()
    stored.mkdir()
    assert answer_and_hits(package, 1) == ["1", "0"]
    assert list(stored.parent.iterdir()) == [stored]
