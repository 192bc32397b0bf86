"""Changing an argument afterwards changes nothing that was made from it."""

import numpy as np
import pandas as pd
import pytest

import congestion_env as ce
from learners import Hedge, ShortestRoute, Uniform


@pytest.mark.parametrize("kind", [np.array, list, pd.Series])
@pytest.mark.parametrize("nest", [lambda row: row, lambda row: {0: row}, lambda row: (row,)])
def test_scenarios_made_from_one_reused_toll_array_differ(kind, nest):
    tolls, scenarios = kind([0.0, 0.0]), []
    for toll in (0, 0.25, 0.5):
        tolls[0] = toll
        scenarios.append(ce.Scenario(tolls=nest(tolls)))
    game = ce.load_game("pigou")
    runs = [ce.simulate(game, Hedge(1.0), 10, burn_in=20_000, scenario=s) for s in scenarios]
    # A toll t leaves 1 - t on the rising link, at a social cost of (1 - t)² + t.
    ratios = [run.summary["cost_ratio"] for run in runs]
    assert ratios == pytest.approx([4 / 3, 13 / 12, 1], abs=1e-3)


def test_a_scenario_keeps_its_own_nested_dicts():
    works = {0: {0: 0.5}}
    scenario = ce.Scenario(capacity=works)
    works[0][0] = 0.1
    run = ce.simulate(ce.load_game("pigou"), Uniform(), 5, scenario=scenario)
    assert run.summary["social_cost"] == pytest.approx(1)


def test_a_mix_keeps_its_own_learners_shares_and_groups():
    members, shares, groups = (
        {"a": Uniform(), "b": ShortestRoute()},
        np.array([1.0, 3]),
        [0, 1, 1, 1],
    )
    mixes = ce.Mix(members, shares=shares), ce.Mix(members, by_agent=groups)
    shares[0], groups[1], members["c"] = 9, 0, Hedge()
    for mix in mixes:
        run = ce.simulate(ce.load_game("pigou", players=4), mix, 5)
        assert run.groups["agents"].to_dict() == {"a": 1, "b": 3}


def test_a_sweep_rebuilds_a_game_from_the_settings_that_it_was_made_with():
    slopes, weights = [1.0, 1.0], [1.0, 1.0]
    game = ce.load_game("parallel_links", slopes=slopes).replace(weights=weights)
    slopes[0], weights[0] = 5.0, 7.0
    table = ce.sweep(game, ShortestRoute(), {"intercepts": [[0, 9], [9, 0]]}, rounds=32)
    assert table["cost_ratio"].tolist() == pytest.approx([1, 1])
    assert (game.recipe["slopes"], game.recipe["weights"]) == ([1, 1], [1, 1])
