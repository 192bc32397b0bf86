import math

import pytest

import congestion_env as ce
from learners import (
    EWA,
    FTPL,
    FTRL,
    MWU,
    AdaHedge,
    BestResponse,
    FictitiousPlay,
    Hedge,
    LinearMWU,
    MirrorDescent,
    OptimisticHedge,
)
from tests.engine.test_run import PlainHedge

TWO = ce.load_game("two_links", b=0.7)
THREE = ce.load_game("parallel_links", slopes=[0.2, 0.5, 1.0])
SQUARES = ce.load_game("parallel_links", costs=[ce.Polynomial([0, 0, c]) for c in (1, 2)])


@pytest.mark.parametrize(
    ("game", "learner", "vary", "limit"),
    [
        (TWO, Hedge(1), "demand", 2 / 0.21),
        (TWO, Hedge(100), "demand", 0.02 / 0.21),
        (TWO, PlainHedge(1.0), "eta", 2 / 0.21),
        (TWO.replace(demand=5), MWU(0.1), "epsilon", 1 - math.exp(-0.4 / 0.21)),
        (TWO, MWU(0.5), "epsilon", 1 - math.exp(-2 / 0.21)),
        (TWO, MWU(0.1), "eta", 2 / 0.21),
        (THREE, Hedge(1), "demand", 16),
        (THREE.replace(demand=8), Hedge(), "eta", 2),
        (SQUARES, Hedge(), "eta", 1.5 + math.sqrt(2)),
        (ce.load_game("pigou"), Hedge(3), "demand", 3),
        (ce.load_game("pigou", demand=5), Hedge(), "eta", 2.5),
        (TWO, EWA(1, memory_loss=0.5), "demand", 6.614558545),
        (TWO, OptimisticHedge(1), "demand", 2 / 0.63),
        (TWO, MirrorDescent(1, "euclidean"), "demand", 4),
        (ce.load_game("two_links"), ce.Mix([Hedge(1), Hedge(3)]), "demand", 4),
    ],
)
def test_the_limit_is_the_one_that_theory_gives(game, learner, vary, limit):
    assert ce.stability_limit(game, learner, vary) == pytest.approx(limit, rel=1e-7)


def test_marginal_tolls_halve_the_limit():
    limit = ce.stability_limit(TWO, Hedge(1), scenario=ce.Scenario(tolls="marginal"))
    assert limit == pytest.approx(1 / 0.21, rel=1e-7)


def test_where_there_is_no_limit_in_range_it_is_infinite():
    assert ce.stability_limit(ce.load_game("pigou"), Hedge(1.9)) == math.inf
    assert ce.stability_limit(ce.load_game("braess"), Hedge(), "eta") == math.inf
    assert ce.stability_limit(TWO, Hedge(1), within=(1, 9)) == math.inf
    assert ce.stability_limit(TWO, LinearMWU(0.5), "epsilon") == math.inf


def test_sioux_falls_settles_just_below_its_limit_and_oscillates_just_above(public):
    game = public("SiouxFalls", routes=16)
    limit = ce.stability_limit(game, Hedge(), "eta")
    assert limit == pytest.approx(0.098, abs=0.001)
    rates = [factor * limit for factor in (0.95, 1.05, 2, 4)]
    # The two higher rates are chaotic, so their mean costs need a long run.
    table = ce.sweep(
        game, Hedge(), {"eta": rates}, 20_000, burn_in=20_000, metrics=["amplitude", "cost_ratio"]
    )
    assert table["amplitude"][0] < 1e-4 < 3e-3 < table["amplitude"][1]
    millions = table["cost_ratio"] * 7.194256
    assert millions[[0, 2, 3]].tolist() == pytest.approx([7.47, 8.11, 8.79], abs=0.03)


def test_ow_has_its_known_limit(public):
    assert ce.stability_limit(public("OW", routes=8), Hedge(), "eta") == pytest.approx(
        0.1230513, abs=1e-6
    )


@pytest.mark.parametrize(
    ("game", "learner", "options", "cause"),
    [
        (TWO.replace(players=4), Hedge(1), {}, "non-atomic"),
        (TWO, MirrorDescent(1.0, schedule="horizon"), {}, "depends on the horizon"),
        (TWO, AdaHedge(), {}, "step adapts"),
        (TWO, FTPL(), {}, "random numbers"),
        (TWO, FTRL(), {}, "changes from round to round"),
        (TWO, Hedge(1), {"vary": "b"}, "demand or a rate"),
        (TWO, Hedge(1), {"vary": "etta"}, "Did you mean 'eta'"),
        (TWO, Hedge(1), {"within": (20, 30)}, "unstable even at demand = 20"),
    ],
)
def test_what_has_no_limit_to_find_is_refused(game, learner, options, cause):
    with pytest.raises(ce.InputError, match=cause):
        ce.stability_limit(game, learner, **options)


@pytest.mark.parametrize("learner", [BestResponse(), FictitiousPlay()], ids=repr)
def test_a_rule_that_never_rests_is_not_called_stable(learner):
    with pytest.raises(ce.ConvergenceError, match="does not come to rest"):
        ce.stability_limit(TWO, learner)
