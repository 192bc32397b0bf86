import numpy as np
import pytest

import congestion_env as ce
from learners import EWA, UCB, Hedge, Uniform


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
