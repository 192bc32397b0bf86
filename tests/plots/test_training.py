import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import congestion_env as ce
from congestion_env.cli import main
from learners import Uniform

VALUES = np.random.default_rng(0).normal(size=(4, 6))  # [seed, episode]
TIDY = pd.DataFrame(
    [{"seed": s, "step": 10 * e, "regret": v} for (s, e), v in np.ndenumerate(VALUES)]
)
FORMS = {
    "array": VALUES,
    "lists": VALUES.tolist(),
    "series": [pd.Series(row) for row in VALUES],
    "tables": [pd.DataFrame({"regret": row}) for row in VALUES],
    "shuffled table": TIDY.sample(frac=1, random_state=0),
    "table without a counter": TIDY.drop(columns="step"),
    "metrics": [[{"regret": v, "benchmark": "atomic"} for v in row] for row in VALUES],
    "infos of copies": [[{"metrics": {"regret": [v - 1, v + 1]}} for v in row] for row in VALUES],
}


def interval(values, confidence=0.95):
    return stats.ttest_1samp(values, 0).confidence_interval(confidence)


@pytest.mark.parametrize("curves", FORMS.values(), ids=FORMS)
def test_every_form_gives_scipys_interval(curves):
    table = ce.training_table(curves, "regret", confidence=0.9)
    expected = [VALUES.mean(axis=0), *interval(VALUES, 0.9), [4] * 6]
    np.testing.assert_allclose(table[["mean", "low", "high", "seeds"]].T, expected)


def test_seeds_are_smoothed_before_the_interval():
    smoothed = np.hstack([VALUES[:, :1], (VALUES[:, 1:] + VALUES[:, :-1]) / 2])
    table = ce.training_table(VALUES, smooth=2)
    np.testing.assert_allclose(table[["low", "high"]].T, interval(smoothed))


def test_only_points_that_every_seed_has_are_kept():
    table = ce.training_table({"a": [[1, None, 3, 9], [3, 5, 5]], "b": [7, 8]})
    rows = table[["method", "x", "mean", "seeds"]].to_numpy().tolist()
    assert rows == [["a", 0, 2, 2], ["a", 2, 4, 2], ["b", 0, 7, 1], ["b", 1, 8, 1]]
    assert table["low"].isna().tolist() == [False, False, True, True]


def test_infos_count_as_episodes_and_a_vectors_filler_is_no_value():
    ends = [{"period": np.array([2, last]), "_period": np.array([2, last]) > 0} for last in (0, 4)]
    infos = [info for figures in ends for info in ({}, {"metrics": figures})]
    assert ce.training_table(infos, "period")[["x", "mean"]].to_numpy().tolist() == [[1, 3]]


def test_the_picture_shows_the_table_and_labels_as_they_are():
    names = ["_ours", r"$\nonsense$"]
    both = pd.concat(
        [TIDY.assign(method=name, regret=TIDY.regret + (name == "_ours")) for name in names]
    )
    figure = ce.plot_training(both, "regret", levels={"$x_{$": -1})
    figure.savefig(io.BytesIO())
    (axes,) = figure.axes
    labels = [text.get_text() for text in axes.get_legend().get_texts()]
    assert labels == [*(f"{name} (4 seeds)" for name in names), "$x_{$"]
    np.testing.assert_allclose(axes.lines[0].get_data(), [range(0, 60, 10), VALUES.mean(0) + 1])
    band = np.unique(axes.collections[1].get_paths()[0].vertices[:, 1])
    np.testing.assert_allclose(band, np.sort(np.ravel(interval(VALUES))))
    assert axes.get_xlabel() == "step"


def test_wrappers_logs_and_their_tensorboard_folders_agree(tmp_path):
    folders, logs = [tmp_path / "0", tmp_path / "1"], []
    for seed, folder in enumerate(folders):
        env = ce.with_metrics(ce.parallel_env("braess", 5, players=3), tensorboard=folder)
        for episode in range(3):
            ce.play(env, Uniform(), seed=10 * seed + episode)
        env.close()
        logs.append(env.log)
    expected = np.mean([log.episodes["cost_ratio"] for log in logs], axis=0)
    for curves, x in ((logs, [0, 1, 2]), (folders, [5, 10, 15])):
        table = ce.training_table(curves, "cost_ratio")
        np.testing.assert_allclose(table[["x", "mean"]].T, [x, expected], rtol=1e-6)
    with pytest.raises(ce.InputError, match="holds 2 logs"):
        ce.training_table(tmp_path, "regret")
    with pytest.raises(ce.InputError, match="episode and step"):
        ce.training_table({"a": logs, "b": folders}, "regret")
    with pytest.raises(ce.InputError, match="several values at episode 0"):
        ce.training_table(logs[0].steps, "regret")


def test_the_folder_of_congestion_train_is_a_curve(tmp_path):
    words = "train pigou --players 20 --steps 4000 --rounds 5 --out"
    assert CliRunner().invoke(main, [*words.split(), str(tmp_path)]).exit_code == 0
    table = ce.training_table(str(tmp_path), "cost_ratio")
    assert table.attrs["x"] == "step" and table["x"].iloc[-1] >= 3000
    assert table["mean"].between(1, 4 / 3).all()  # the optimum, and everyone on one link


@pytest.mark.parametrize(
    ("curves", "options", "cause"),
    [
        ([], {}, "no curves"),
        (None, {}, "list of numbers"),
        ([[1, np.inf]], {}, "infinite"),
        (np.ones((2, 2, 2)), {}, r"shape \(2, 2\)"),
        ([pd.Series([1], [0]), pd.Series([1], [1])], {}, "no point in common"),
        (TIDY, {}, "name the metric"),
        (TIDY, {"metric": "regrte"}, "Did you mean 'regret'"),
        (TIDY, {"metric": "regret", "x": "time"}, "unknown column"),
        ("nowhere", {"metric": "regret"}, "not a folder"),
        (VALUES, {"confidence": 95}, "confidence"),
        (VALUES, {"levels": {"best": "low"}}, "the level best"),
    ],
)
def test_bad_curves_are_refused(curves, options, cause):
    with pytest.raises(ce.InputError, match=cause):
        ce.plot_training(curves, **options)
