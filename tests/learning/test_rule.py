"""Rules that users write as formulas, or make by changing a built-in."""

import json
import math
import os
import pickle
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

import congestion_env as ce
from congestion_env.engine.metrics.tangent import Tangent
from congestion_env.rules import PerRoute, Rate, softmax, total
from learners import EXP3, MWU, Hedge, MirrorDescent
from tests.engine.test_implicit_routes import one_way_grid
from tests.engine.test_run import PlainHedge
from tests.learners.test_every_learner import DEFAULTS

TWO = ce.load_game("two_links", b=0.7, demand=4)
GRID = ce.load_game("grid", rows=3, columns=3)


class Momentum(ce.Rule):
    eta: Rate = None
    beta: float = 0.5
    plays = softmax
    additive = True

    class State(NamedTuple):
        score: PerRoute
        velocity: PerRoute

    def step(self, s, told):
        velocity = self.beta * s.velocity - self.eta * told.cost
        return self.State(s.score + velocity, velocity)


def subclass(base, **members):
    return type("Mine", (base,), members)


def in_numpy(rule):
    """The same rule, played through `init`, `strategy` and `update`."""
    kind = subclass(type(rule), update=lambda self, *given: ce.Rule.update(self, *given))
    return kind(**rule.parameters)


def loads(learner, game=TWO, rounds=30, **options):
    return ce.simulate(game, learner, rounds, metrics=[], **options).link_loads


def is_compiled(learner, game=TWO):
    (group,) = ce.simulate(game, learner, 1, metrics=[])._system.population.groups
    return not group.in_numpy


@pytest.mark.parametrize("rule", DEFAULTS, ids=repr)
def test_a_built_in_plays_the_same_through_the_numpy_contract(rule):
    game = GRID.replace(players=30 if rule.atomic_only else None)
    jam = ce.Scenario(capacity={12: dict.fromkeys(range(0, GRID.links, 3), 0.7)})
    tuned = rule.tuned(game)
    for options in ({}, {"delay": 2, "scenario": jam}):
        compiled = loads(tuned, game, start="random", **options)
        assert loads(in_numpy(tuned), game, start="random", **options) == pytest.approx(
            compiled, rel=1e-8, abs=1e-8
        )


def test_a_users_formula_is_compiled_and_has_an_exact_derivative():
    run = ce.simulate(TWO, Momentum(1.0, 0.25))
    assert is_compiled(Momentum()) and Tangent.possible(run._system)
    # z² - (1 + β - a·b(1 - b))·z + β = 0
    expected = np.abs(np.roots([1, 4 * 0.21 - 1.25, 0.25])).max()
    assert run.summary["lyapunov"] == pytest.approx(math.log(expected), abs=1e-4)
    assert "additivity" in ce.check_learner(Momentum())


def test_momentum_raises_hedges_limit_by_one_plus_beta():
    game = ce.load_game("braess", demand=1.5)
    assert ce.stability_limit(game, Momentum(1.0), "eta") == pytest.approx(6, rel=1e-4)


@pytest.mark.parametrize("base", [Hedge, MWU])
@pytest.mark.parametrize(
    "members",
    [
        {"step": lambda self, s, told: self.State(s.score - 0.2 * told.cost)},
        {"update": lambda self, state, feedback: state - 0.2 * feedback.costs},
    ],
    ids=["step", "update"],
)
def test_a_subclass_plays_as_it_says_and_inherits_no_promise(base, members):
    mine = subclass(base, **members)(0.9)
    assert loads(mine) == pytest.approx(loads(Hedge(0.2)), rel=1e-12)
    assert is_compiled(mine) == ("step" in members)
    assert mine.regret_bound(2, 100, 1) is None
    with pytest.raises(ce.InputError, match="does not say `additive = True`"):
        loads(mine, TWO.replace(routes="implicit"))


def test_a_subclass_that_changes_no_formula_is_its_base():
    assert loads(subclass(MWU)(0.3)) == pytest.approx(loads(MWU(0.3)), rel=1e-12)
    assert loads(subclass(Hedge, eta=0.25)()).tolist() == loads(Hedge(0.25)).tolist()


def test_a_subclass_with_another_formula_gets_that_formulas_exponent():

    mine = subclass(Hedge, step=lambda self, s, told: self.State(s.score - self.eta * told.cost**2))
    run = ce.simulate(ce.load_game("two_links", demand=4.5), mine(1.0), burn_in=1000)
    x = run.link_loads[-2:, 0] / 4.5
    # The costs are 2.25x and 2.25(1 - x), so their squares differ by 2.25²(2x - 1).
    stretch = np.log(np.abs(1 - 2 * 2.25**2 * x * (1 - x))).mean()
    assert (run.summary["period"], run.summary["lyapunov"]) == (2, pytest.approx(stretch, abs=1e-4))


class Additive(PlainHedge):
    additive = True

    def update(self, scores, feedback):
        return scores - self.eta * feedback.costs


@pytest.mark.parametrize("learner", [Momentum(0.02), Additive(0.05)], ids=["formula", "numpy"])
def test_a_plug_in_whose_scores_add_up_plays_implicit_routes(learner):
    listed, implicit = (
        ce.simulate(one_way_grid(4, 3, routes=routes), learner, 50, start="uniform")
        for routes in ("all", "implicit")
    )
    assert implicit.link_loads == pytest.approx(listed.link_loads, abs=1e-11)
    assert np.array_equal(listed.link_loads, loads(learner, listed.game, 50, start="uniform"))


def test_a_false_claim_to_add_up_is_refused():
    def shifting(self, scores, feedback):
        return scores - scores.max(axis=0) - self.eta * feedback.costs

    with pytest.raises(ce.InputError, match="over links it does not play as over routes"):
        loads(subclass(Additive, update=shifting)(0.1), TWO.replace(routes="implicit"))


@pytest.mark.parametrize("kind", [Hedge, lambda eta: in_numpy(Hedge(eta)), MirrorDescent])
def test_an_array_of_rates_is_a_mix_with_a_group_for_each(kind):
    game, rates = TWO.replace(populations=40), np.linspace(0.1, 2, 40)
    mix = ce.Mix([Hedge(rate) for rate in rates], by_agent=range(40))
    assert loads(kind(rates), game) == pytest.approx(loads(mix, game), rel=1e-12)


def test_an_array_may_have_an_entry_for_each_pair_or_for_each_agent_of_its_group():
    game, rates = GRID.replace(players=45), np.linspace(0.1, 0.3, GRID.pairs)
    assert np.array_equal(loads(Hedge(rates), game), loads(Hedge(rates[game.agent_pairs]), game))
    three = TWO.replace(populations=3)
    mix = ce.Mix([Hedge(0.2), Hedge([0.1, 0.3])], by_agent=[1, 0, 1])
    assert loads(mix, three) == pytest.approx(loads(Hedge([0.1, 0.2, 0.3]), three), rel=1e-12)


def test_a_rule_keeps_its_own_copy_of_an_array_and_never_changes():
    rates = np.ones(3)
    rule = Hedge(rates)
    rates[:] = 2
    assert rule == Hedge([1, 1, 1]) == pickle.loads(pickle.dumps(rule))
    with pytest.raises(AttributeError, match="never changes"):
        rule.eta = 2


def test_a_formula_that_cannot_be_compiled_runs_in_numpy_and_says_so():
    def step(self, s, told):
        return self.State(s.score - (0.2 if told.round >= 0 else 0) * told.cost)

    with pytest.warns(UserWarning, match="Mine runs in NumPy"):
        assert loads(subclass(Hedge, step=step)()) == pytest.approx(loads(Hedge(0.2)), rel=1e-12)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (
            lambda self, s, told: self.State(s.score + np.random.default_rng().random()),
            "another result each time",
        ),
        (
            lambda self, s, told: self.State(s.score - total(told.link_cost)),
            "only semi_bandit feedback",
        ),
        (
            lambda self, s, told: self.State(s.score * np.nan),
            "Mine.strategy gave weights in round 1",
        ),
    ],
)
def test_a_faulty_formula_is_named(step, message):
    with pytest.raises(ce.InputError, match=message):
        loads(subclass(Hedge, step=step)())


@pytest.mark.parametrize(
    ("rule", "bound"),
    [
        # ln n/(ηT) + ηM²/8, at the rate that is played.
        (Hedge(0.001, normalise=True), math.log(2) / (1e-5 * 1000) + 1e-5 * 100**2 / 8),
        (MWU(0.1), math.log(2) / (-math.log(0.9) * 1000) - math.log(0.9) * 100**2 / 8),
        (Hedge([0.001, 0.1]), math.log(2) / 100 + 0.1 * 100**2 / 8),
        (EXP3(), None),
        (MWU(), None),
    ],
    ids=repr,
)
def test_a_bound_is_for_the_rate_that_is_played_or_is_none_until_that_is_known(rule, bound):
    assert rule.regret_bound(2, 1000, 100) == pytest.approx(bound)


def test_a_normalised_bound_holds():
    game, rule = ce.load_game("parallel_links", costs=[0, 100]), Hedge(0.001, normalise=True)
    assert 37 < ce.simulate(game, rule).summary["regret"] < rule.regret_bound(2, 1000, 100)


DEBUGGED = """
import json, numba, congestion_env as ce, learners
seen = []
class Mine(learners.Hedge):
    def step(self, s, told):
        seen.append(float(told.cost[0, 0]))
        return super().step(s, told)
ce.simulate(ce.load_game("two_links"), Mine(1.0), 3, start=0.8, metrics=[])
print(json.dumps([seen, bool(numba.config.DISABLE_JIT)]))
"""


def test_without_the_jit_a_debugger_sees_real_numbers_in_every_step():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    seen, still_off = json.loads(
        subprocess.check_output([sys.executable, "-c", DEBUGGED], env=environment)
    )
    assert seen == pytest.approx(
        loads(Hedge(1.0), ce.load_game("two_links"), 3, start=0.8)[:, 0] / 2
    )
    assert still_off
