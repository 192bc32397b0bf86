import json
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from congestion_env.cli import display
from tests.cli.test_commands import congestion


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_train_learns_braess_and_saves_a_policy_that_run_plays():
    line = "train braess --players 100 --algorithm ppo --steps 40000 --seed 1 --out saved --json"
    trained = json.loads(congestion(line).stdout)
    assert trained["nash_gap"] < 0.05
    played = congestion("run braess --players 100 --learner saved --seed 1 --json")
    assert json.loads(played.stdout).items() <= trained.items()
    regrets = EventAccumulator("saved/tensorboard").Reload().Scalars("congestion/regret")
    assert regrets[-1].value < regrets[0].value / 4
    assert "already exists" in congestion(line).stderr


def test_an_interrupted_training_can_be_run_again_and_leaves_one_log(monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    line = "train pigou --players 4 --steps 1 --rounds 5 --out saved"
    with monkeypatch.context() as patch:
        patch.setattr(display, "progress_bar", lambda *_: nullcontext(interrupt))
        assert congestion(line).exit_code == 1
    (first,) = Path("saved/tensorboard").glob("events.*")
    assert congestion(line).exit_code == 0
    (second,) = Path("saved/tensorboard").iterdir()
    assert second != first


def test_train_keeps_a_log_that_something_else_wrote():
    Path("saved/tensorboard").mkdir(parents=True)
    assert "already exists" in congestion("train pigou --out saved").stderr


def test_train_shows_what_a_fleet_changes():
    line = "train pigou --players 100 --algorithm mappo --others hedge --steered 0.4 --warm-up 300"
    shown = congestion(f"{line} --reward difference --steps 60000 --rounds 100 --out fleet").stdout
    summary = json.loads(Path("fleet/summary.json").read_text())
    costs = [summary[when]["mean_cost"] for when in ("before", "after")]
    assert costs == pytest.approx([1, 1 - 0.4 + 0.4**2], abs=0.02)
    assert f"{summary['after']['others_cost']:.8g}" in shown


def test_without_out_each_training_gets_a_new_folder(tmp_path):
    for _ in range(2):
        assert "cost_ratio" in congestion("train pigou --planner hedge --steps 1 --rounds 5").stdout
    saved = sorted(path.parent.name for path in tmp_path.glob("results/*/weights.npz"))
    assert saved == ["pigou-ppo-1", "pigou-ppo-2"]


def test_without_the_extra_train_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    result = congestion("train braess")
    assert (result.exit_code, "congestion-env[rl]" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train braess --algorithm hedge", "needs no training"),
        ("train braess --algorithm dqn", "give the game players"),
        ("train braess --algorithm a2c --planner hedge", "use ppo"),
        ("train braess --algorithm ppo:steps=5 --steps 6", "steps=5"),
        ("train braess --steps 1000000000 --rounds 0", "rounds must be"),
        ("train braess --planner hedge --reward team", "for drivers"),
        ("train braess --warm-up 5", "every agent here is steered"),
        ("train braess --steered 0.5 --reward diference", "Did you mean 'difference'"),
        ("train braess --steered 0.5 --algorithm ppo:shared=false", "only a shared policy"),
        ("train braess --steered 1.0 --steps 1000000000", "every agent is steered"),
        ("run braess --learner no/such", "not a saved policy"),
    ],
)
def test_bad_input_exits_with_its_cause(line, cause):
    result = congestion(line)
    assert (result.exit_code, cause in result.stderr) == (2, True)
