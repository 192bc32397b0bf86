import numpy as np
import pytest

import congestion_env as ce
from learners import EWA, UCB, AdaHedge, Hedge, RegretMatchingPlus, Uniform
from tests.engine.test_run import PlainHedge


@pytest.mark.parametrize("routes", ["all", "implicit"])
def test_a_share_that_is_climbing_back_unseen_is_not_called_converged(routes):
    # The first round costs the link 10,000 more than the other, which it wins back at 1 a round.
    game = ce.load_game("pigou", degree=4, demand=20, routes=routes)
    lull, later = (ce.simulate(game, Hedge(0.1), burn_in=wait).summary for wait in (0, 12_000))
    assert (lull["period"], lull["verdict"], later["verdict"]) == (1, "undecided", "converged")


def test_no_cell_of_a_sweep_is_converged_away_from_equilibrium():
    table = ce.sweep(ce.load_game("pigou", degree=4), Hedge(), {"demand": np.linspace(1, 20, 200)})
    assert table.loc[table["verdict"] == "converged", "nash_gap"].max() < 1e-6


def test_players_who_are_still_but_would_gain_by_moving_have_not_converged():
    summary = ce.simulate(ce.load_game("braess", players=100), UCB(), burn_in=2000).summary
    assert summary["nash_gap"] > 0.1
    assert summary["verdict"] == "undecided"


@pytest.mark.parametrize("learner", [EWA(1, 0.5), Uniform()], ids=repr)
def test_a_rule_may_converge_short_of_the_equilibrium(learner):
    assert ce.simulate(ce.load_game("two_links", b=0.7), learner).summary["verdict"] == "converged"


def test_a_few_sampled_rounds_get_no_verdict():
    table = ce.sweep(ce.load_game("two_links", players=2), Uniform(), {"seed": range(40)}, 4)
    assert set(table["verdict"]) == {"undecided"}


def shocked(**options):
    game, shock = ce.load_game("two_links"), ce.Scenario(demand={1000: 16})
    return ce.simulate(
        game, Hedge(), 2000, **{"burn_in": 2000, "scenario": shock, **options}
    ).summary


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"start": "uniform"},
        {"start": 0.3},
        {"delay": 1},
        {"scenario": ce.Scenario(demand=np.linspace(1, 16, 1000))},
    ],
    ids=str,
)
def test_play_leaves_an_equilibrium_that_a_change_has_made_unstable(options):
    # Far above the limit all take one link and then the other, which costs twice the optimum.
    summary = shocked(**options)
    assert summary["cost_ratio"] == pytest.approx(2, abs=0.05 if "delay" in options else 1e-3)
    assert summary["verdict"] not in ("converged", "unstable")


def test_a_change_of_capacity_or_tolls_unsettles_play_too():
    squeezed = ce.Scenario(capacity={1000: [1 / 16, 1 / 16]})
    assert shocked(scenario=squeezed)["cost_ratio"] == pytest.approx(2, abs=1e-3)


def test_the_price_of_anarchy_is_that_of_the_measured_rounds():
    # Pigou's network at demand d ≥ 1 costs d at equilibrium, and d - 1/4 at best.
    game, shock = ce.load_game("pigou"), ce.Scenario(demand={10: 2})
    found = [
        ce.simulate(game, Hedge(), 10, burn_in=wait, scenario=shock).summary["price_of_anarchy"]
        for wait in (0, 5, 10)
    ]
    assert found == [pytest.approx(4 / 3), None, pytest.approx(2 / 1.75)]


@pytest.mark.parametrize("learner", [Hedge(1), PlainHedge(1)], ids=["built-in", "plug-in"])
@pytest.mark.parametrize("demand", [8.1, 16, 100])
def test_play_that_starts_exactly_on_an_unstable_point_is_called_unstable(learner, demand):
    summary = ce.simulate(
        ce.load_game("two_links", demand=demand), learner, start="uniform"
    ).summary
    assert summary["verdict"] == "unstable"
    assert summary["lyapunov"] == pytest.approx(np.log(demand / 4 - 1), abs=1e-3)


@pytest.mark.parametrize("name", ["braess", "pigou", "grid"])
@pytest.mark.parametrize("rounds", [1000, 20_000])
def test_default_hedge_is_converging_or_has_converged(name, rounds):
    assert ce.simulate(ce.load_game(name), Hedge(), rounds).summary["verdict"].startswith("converg")


@pytest.mark.parametrize(
    "name", ["SiouxFalls", "Eastern-Massachusetts", "Anaheim", "Winnipeg", "Berlin-Friedrichshain"]
)
def test_default_hedge_is_converging_on_a_city(public, name):
    assert ce.simulate(public(name), Hedge()).summary["verdict"] == "converging"


@pytest.mark.parametrize("rule", [AdaHedge(), RegretMatchingPlus()], ids=repr)
@pytest.mark.parametrize("name", ["grid", "SiouxFalls", "Eastern-Massachusetts", "Anaheim"])
def test_one_early_jump_does_not_count_as_growth(request, name, rule):
    load = ce.load_game if name == "grid" else request.getfixturevalue("public")
    assert ce.simulate(load(name), rule).summary["lyapunov"] < 0.01  # the threshold of chaos


def test_a_city_that_swings_without_proof_of_chaos_is_oscillating(public):
    game = public("SiouxFalls")
    verdicts = [
        ce.simulate(game, Hedge(eta), burn_in=500).summary["verdict"]
        for eta in (0.15, 0.2, 0.3, 0.5, 1)
    ]
    assert "oscillating" in verdicts
    assert set(verdicts) <= {"oscillating", "periodic", "chaotic"}


def test_a_wave_that_neither_repeats_nor_dies_is_oscillating():
    # A round's delay turns the equilibrium into a spiral, which repels above a·b(1 - b) = 1.
    below, above = (ce.load_game("two_links", b=0.7, demand=a / 0.21) for a in (0.995, 1.05))
    verdicts = [ce.simulate(game, Hedge(1), delay=1).summary["verdict"] for game in (below, above)]
    assert verdicts == ["converging", "oscillating"]


def test_sampled_play_is_fluctuating():
    assert (
        ce.simulate(ce.load_game("two_links", players=100), Uniform()).summary["verdict"]
        == "fluctuating"
    )
