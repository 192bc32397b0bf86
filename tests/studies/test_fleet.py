"""The comparison of a game before and after some of its drivers are steered."""

import pytest

import congestion_env as ce
from congestion_env.learning.mix import Mix
from congestion_env.studies.fleet import before_and_after
from learners import Hedge


@pytest.mark.parametrize("warm_up", [0, 3])
def test_before_a_share_is_steered_everyone_follows_the_mix_in_its_own_shares(warm_up):
    game, mix = ce.load_game("braess"), Mix([Hedge(0.1), Hedge(2.0)], [0.3, 0.7])
    both = before_and_after(game, Hedge(), 20, others=mix, steered=0.4, warm_up=warm_up)
    alone = ce.simulate(game, mix, 20, burn_in=warm_up, metrics=["cost_ratio"])
    before = both["before"]
    assert before["cost_ratio"] == pytest.approx(alone.summary["cost_ratio"], rel=1e-9)
    assert before["steered_cost"] == pytest.approx(before["mean_cost"], rel=1e-9)
    assert before["others_cost"] == pytest.approx(before["mean_cost"], rel=1e-9)
    assert before.keys() == both["after"].keys()
