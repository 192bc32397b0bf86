import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import congestion_env as ce
from congestion_env.studies.runner.measure import settled_after
from congestion_env.studies.runner.study import Study, load_results

GAME = {"game": "braess", "players": 20}


def only_row(game, learner, **settings):
    return Study(games=[game], learners=[learner], **settings).run().iloc[0]


def test_a_run_gives_the_figures_of_simulate_whatever_its_checkpoints():
    shared = {"rounds": 200, "burn_in": 30, "noise": 0.1, "delay": 2}
    scenario = {"demand": {100: 2}}
    row = only_row(GAME, "exp3", seeds=[7], scenario=scenario, checkpoints=9, **shared)
    game, learner = ce.load_game("braess", players=20), ce.load_learner("exp3")
    run = ce.simulate(game, learner, seed=7, scenario=ce.Scenario(**scenario), **shared)
    for name in ("regret", "cost_ratio", "nash_gap", "flow_variance", "amplitude"):
        assert row[name] == run.summary[name]


def test_implicit_routes_give_the_figures_of_all_routes():
    games = [{"game": "braess", "vary": {"routes": ["all", "implicit"]}}]
    learners = [{"learner": "hedge", "eta": 0.5}]
    table = Study(games=games, learners=learners, start="uniform", checkpoints=4).run()
    assert table["relative_regret"][1] == pytest.approx(table["relative_regret"][0])


def test_every_combination_has_a_row_with_its_settings():
    games = [{"game": "two_links", "b": 0.7, "vary": {"demand": np.array([4, 12])}}]
    learners = [{"learner": "hedge", "vary": {"eta": [0.5, 1.0]}}]
    table = Study(games=games, learners=learners, seeds=2, burn_in=1000).run()
    ratios = table.groupby(["game_demand", "learner_eta"])["cost_ratio"].mean()
    assert len(table) == 8
    assert ratios.tolist() == pytest.approx([1, 1, 1, 1.266504533983])
    assert set(table["learner"]) == {"hedge:eta=0.5", "hedge:eta=1.0"}


def test_regret_is_scaled_by_the_equilibrium_cost_of_each_rounds_demand():
    # At demand d, a unit pays 0.21·d at equilibrium. Uniform play pays 0.25·d; the best is 0.15·d.
    game = {"game": "two_links", "b": 0.7, "scenario": {"demand": {60: 3}}}
    row = only_row(game, "uniform", rounds=100)
    assert row["equilibrium_cost"] == pytest.approx(0.21 * (60 + 40 * 9) / (60 + 40 * 3))
    assert row["relative_regret"] == pytest.approx(0.10 / 0.21)


def test_among_others_the_learner_is_judged_by_its_own_regret():
    # The others put 1.5 on Pigou's first link, and the learner 0.25: it costs 1.75 against 1.
    game = {"game": "pigou", "demand": 2, "others": ["shortest_route"], "share": 0.25}
    row = only_row(game, "uniform", rounds=5)
    assert row["own_regret"] == pytest.approx(0.75 / 2)
    assert row["regret"] == pytest.approx(0.25 * 0.75 / 2 + 0.75 * 0.75)


def test_the_nash_gap_curve_and_settling_follow_the_two_link_map(tmp_path):
    y, gaps = 0.0, []
    for _ in range(60):
        x = 1 / (1 + np.exp(-y))
        gaps.append(1 - min(0.3 * x, 0.7 * (1 - x)) / (0.3 * x**2 + 0.7 * (1 - x) ** 2))
        y -= x - 0.7
    game, learner = {"game": "two_links", "b": 0.7}, {"learner": "hedge", "eta": 1}
    study = Study(games=[game], learners=[learner], rounds=60, checkpoints=60, start="uniform")
    assert study.run(tmp_path)["settled_after"][0] == 1 + np.argmax(np.array(gaps) < 0.01)
    assert load_results(tmp_path, curves=True)["nash_gap"].tolist() == pytest.approx(
        gaps, abs=1e-12
    )


def test_a_gap_must_stay_low_to_count_as_settled():
    assert settled_after([1, 10, 50, 100], [0.0, 0.5, 0.0, 0.0]) == 50
    assert settled_after([1, 10, 50, 100], [0.0, 0.0, 0.5, 0.0]) is None
    assert settled_after([1, 10, 50, 100], [0.0, 0.0, 0.0, 0.5]) is None


def test_mixed_and_nested_settings_survive_parquet(tmp_path):
    games = [
        {"game": "braess", "vary": {"routes": [2, "all"]}},
        {"game": "parallel_links", "slopes": [1, 2.5], "metrics": ["mean_link_flows", "period"]},
    ]
    Study(games=games, learners=["hedge"], seeds=[0, 2**53], rounds=5).run(tmp_path)
    table = pd.read_parquet(*tmp_path.glob("*.parquet"))
    assert set(table["game_routes"].dropna()) == {"2", "all"}
    assert table["game_slopes"].iloc[-1].tolist() == [1, 2.5]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"seed": 3}, "unknown key 'seed'. Did you mean 'seeds'"),
        ({"games": []}, "games: list should have at least 1"),
        ({"games": [{"name": "braess"}]}, "games, entry 1, game: field required"),
        ({"games": ["braess", {"game": "pigou", "player": 3}]}, "Did you mean 'players'"),
        ({"games": [{"game": "pigou", "round": 3}]}, "Did you mean 'rounds'"),
        ({"games": [{"game": "pigou", "scenario": {"demnd": 2}}]}, "Did you mean 'demand'"),
        ({"games": ["braess", "braess"]}, "listed twice"),
        ({"games": [ce.load_game("braess")]}, "by name or path"),
        ({"learners": [{"learner": "hedge", "vary": {"eat": [1]}}]}, "Did you mean 'eta'"),
        ({"learners": [{"learner": "hedge", "vary": {"eta": [1, -1]}}]}, "eta must be"),
        ({"learners": [{"learner": "hedge", "vary": {"eta": 1}}]}, "eta: input should be"),
        ({"learners": [{"learner": "hedge", "eta": 1, "vary": {"eta": [2]}}]}, "set and varied"),
        ({"learners": [{"learner": "hedge", "label": "a\nb"}]}, "line break"),
        ({"learners": ["hedge", "exp3"]}, "exp3 on braess: EXP3 learns from"),
        ({"learners": ["none.py:Mine"]}, "there is no file"),
        ({"learners": [{"learner": "hedge", "eta": float("inf")}]}, "eta must be finite"),
        ({"seeds": [1, 1]}, "none twice"),
        ({"seeds": 10**9}, "over the limit"),
        ({"rounds": 0}, "rounds must be"),
        ({"noise": float("nan")}, "noise must be"),
        ({"start": [0.5, 0.5]}, "start"),
        ({"metrics": ["regrets"]}, "Did you mean 'regret'"),
        ({"others": ["hedge"], "share": 1}, "share must be"),
    ],
)
def test_a_faulty_study_is_refused_by_its_cause_before_anything_is_written(
    settings, cause, tmp_path
):
    with pytest.raises(ce.InputError, match=re.escape(cause)):
        Study(**{"games": ["braess"], "learners": ["hedge"]} | settings).run(tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = 'games = ["braess"]\nlearners = [{ learner = "hedge", label = "Hédge" }]\n'
    (tmp_path / "a.toml").write_text(text, "utf-8-sig", newline="\r\n")
    (trial,) = Study.read(tmp_path / "a.toml").trials()
    assert trial.labels == {"game": "braess", "learner": "Hédge", "seed": 0}


def test_the_three_learner_study_has_sixty_runs(public):
    trials = Study.read(
        Path(__file__).parents[3] / "experiments/studies/three_learners.toml"
    ).trials()
    assert len({trial.key for trial in trials}) == 60
    assert {trial.venue.timeline.game.players for trial in trials} == {4200, 3606}
