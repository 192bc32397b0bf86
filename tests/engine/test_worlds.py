"""Mixed populations and changing conditions."""

import copy

import numpy as np
import pytest

import congestion_env as ce
from experiments.examples.my_learner import MyLearner
from learners import EXP3, Hedge, ShortestRoute, Uniform


def test_a_mix_of_one_rule_with_itself_plays_as_that_rule():
    game = ce.load_game("grid", players=300)
    alone = ce.simulate(game, Hedge(0.1), 40)
    for split in (
        {"shares": [1, 2]},
        {"by_pair": np.arange(25) % 2},
        {"by_agent": ["a", "b", "b"] * 100},
    ):
        mixed = ce.simulate(game, ce.Mix({"a": Hedge(0.1), "b": Hedge(0.1)}, **split), 40)
        assert np.array_equal(mixed.link_loads, alone.link_loads)
        regret = np.average(mixed.groups["regret"], weights=mixed.groups["demand"])
        assert regret == pytest.approx(alone.summary["regret"])


def test_shares_hold_overall_even_with_few_players_in_each_pair():
    game, mix = (
        ce.load_game("grid", players=60),
        ce.Mix([Hedge(), EXP3(), MyLearner()], shares=[0.1, 0.3, 0.6]),
    )
    run = ce.simulate(game, mix, 3)
    assert (run.groups["demand"] / game.total_demand).tolist() == pytest.approx(
        [0.1, 0.3, 0.6], abs=0.03
    )
    assert run.summary["feedback"] == "full, bandit"


def test_a_mix_plays_the_same_through_the_environment():
    mix = ce.Mix({"fast": Hedge(9.0), "fixed": ShortestRoute()}, shares=[0.8, 0.2])
    game = ce.load_game("braess", demand=1.5)
    with pytest.raises(ce.InputError, match=r"mix.split\(game\)"):
        ce.Policy(ce.parallel_env(game), mix)
    env = ce.with_metrics(ce.parallel_env(mix.split(game), 200))
    ce.play(env, mix)
    assert ce.Policy(env, mix).groups == {"driver_0": "fast", "driver_1": "fixed"}
    assert env.log.agents["cost"].tolist() == pytest.approx(
        ce.simulate(game, mix, 200).groups["cost"].tolist()
    )


SCENARIO = ce.Scenario(
    demand={1: 3.0, 3: 2.0}, capacity={2: {0: 0.5}}, extra_costs={3: [0, 1]}, tolls={1: [4, 0]}
)


@pytest.mark.parametrize("power", [1, 2.5])
def test_metrics_follow_the_conditions_in_force_and_weight_rounds_by_demand(power):
    game = ce.load_game("parallel_links", costs=[ce.BPR(1, 1, 1, power), 2])
    run = ce.simulate(game, Uniform(), 4, scenario=SCENARIO)
    demand, capacity = np.array([1, 3, 3, 2]), np.array([1, 1, 0.5, 0.5])
    real = np.array([1 + (demand / 2 / capacity) ** power, [2, 2, 2, 3]])
    paid = real + np.array([[0, 4, 4, 4], [0, 0, 0, 0]])
    best = capacity * ((real[1] - 1) / (power + 1)) ** (1 / power)
    optimum = best * (1 + (best / capacity) ** power) + (demand - best) * real[1]
    social = demand * real.mean(axis=0)
    assert run.history["round_cost_ratio"].tolist() == pytest.approx(social / optimum)
    assert run.history["cost_ratio"].tolist() == pytest.approx(social.cumsum() / optimum.cumsum())
    assert run.summary["cost_ratio"] == pytest.approx(social.sum() / optimum.sum())
    regret = np.average(paid.mean(axis=0) - paid, weights=demand, axis=1).max()
    assert (run.summary["regret"], run.agent_regrets[0]) == pytest.approx((regret, regret))
    assert run.summary["nash_gap"] == pytest.approx(1 - paid[:, 3].min() / paid[:, 3].mean())
    assert run.summary["mean_link_flows"] == pytest.approx([demand.mean() / 2] * 2)
    assert (run.summary["flow_variance"], run.summary["potential_gap"]) == (0, None)
    late = ce.simulate(game, Uniform(), 2, burn_in=2, scenario=SCENARIO).summary
    assert late["cost_ratio"] == pytest.approx(social[2:].sum() / optimum[2:].sum())


@pytest.mark.parametrize("players", [None, 50])
def test_a_constant_scenario_is_the_game_that_it_describes(players):
    game = ce.load_game("grid", routes=3, players=players)
    shocked = ce.simulate(game, Hedge(0.05), 30, scenario=ce.Scenario(demand=1.5)).summary
    built = ce.simulate(game.replace(demand=1.5 * game.total_demand), Hedge(0.05), 30).summary
    for key in (
        "regret",
        "cost_ratio",
        "price_of_anarchy",
        "nash_gap",
        "potential_gap",
        "flow_variance",
    ):
        assert shocked[key] == (built[key] and pytest.approx(built[key], rel=1e-8))


def test_a_shock_can_hit_one_pair_and_the_route_set_covers_it():
    game = ce.load_game("grid")
    run = ce.simulate(
        game, Hedge(0.002), 1000, burn_in=100_000, scenario=ce.Scenario(demand={10: {3: 8.0}})
    )
    factors = np.where(np.arange(game.pairs) == 3, 8, 1)
    expected = ce.solve(game.replace(demand=game.demand * factors)).price_of_anarchy
    assert run.summary["cost_ratio"] == pytest.approx(expected, rel=1e-3)
    assert run.summary["nash_gap"] < 1e-4


def test_agents_and_groups_are_weighted_by_their_demand_after_the_burn_in():
    game = ce.resource_game([0, 1, 0, 3], [[{0}, {1}], [{2}, {3}]], demand=[1, 1])
    scenario = ce.Scenario(demand={0: [9, 1], 3: [1, 2], 7: [3, 2]})
    mix = ce.Mix([Uniform(), Uniform()], by_pair=[0, 1])
    run = ce.simulate(game, mix, 4, burn_in=5, scenario=scenario)
    # Half of each pair takes its dear link, and the other link is free.
    assert run.agent_regrets == pytest.approx([0.5, 1.5])
    assert run.groups["cost"].tolist() == pytest.approx([0.5, 1.5])
    assert run.groups["demand"].tolist() == pytest.approx([2, 2])


def test_the_default_rate_is_kept_through_a_shock():
    game = ce.load_game("two_links", b=0.7)
    calm, shocked = (
        ce.simulate(game, Hedge(), burn_in=500, scenario=s).summary
        for s in (None, ce.Scenario(demand={9: 2.6}))
    )
    assert calm["eta"] == shocked["eta"]
    assert (calm["verdict"], shocked["verdict"]) == ("converged", "periodic")


def test_a_copied_environment_keeps_the_conditions_in_force():
    env = ce.parallel_env("pigou", scenario=SCENARIO)
    env.reset()
    for _ in range(5):
        rewards = env.step({"driver_0": [1, 1]})[1]
    assert copy.deepcopy(env).step({"driver_0": [1, 1]})[1] == rewards == {"driver_0": -(6 + 2) / 2}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"demand": {5: 0}}, "demand must be"),
        ({"demand": {-1: 2}}, "a round of demand"),
        ({"tolls": {0: 1.0}}, "name both rounds and links"),
        ({"tolls": [1, 2, 3]}, "must have 2 numbers"),
        ({"tolls": "marginl"}, "Did you mean 'marginal'"),
        ({"capacity": {3: {2: 0.5}}}, "over the limit of 1"),
        ({"extra_costs": [[1, np.nan]]}, "extra_costs must be"),
    ],
)
def test_a_bad_scenario_is_refused_with_its_cause(fields, cause):
    with pytest.raises(ce.InputError, match=cause):
        ce.simulate(ce.load_game("pigou"), Hedge(), scenario=ce.Scenario(**fields))


@pytest.mark.parametrize(
    "game",
    [
        ce.load_game("braess"),
        ce.load_game("grid", rows=3, columns=3),
        ce.load_game("christodoulou_koutsoupias", players=None),
    ],
    ids=repr,
)
def test_an_adversarys_rounds_are_each_measured_against_their_own_optimum(game):
    extra = np.random.default_rng(0).random((70, game.links))
    history = ce.simulate(game, Uniform(), 70, scenario=ce.Scenario(extra_costs=extra)).history
    for round in (0, 41, 69):
        alone = ce.simulate(
            game, Uniform(), 1, scenario=ce.Scenario(extra_costs=extra[round].tolist())
        ).summary
        least = alone["social_cost"] / alone["cost_ratio"]
        assert history["social_cost"][round] / history["round_cost_ratio"][round] == pytest.approx(
            least
        )


@pytest.mark.parametrize("tolls", [{0: 0.5}, "marginal"])
def test_the_tolls_of_a_solvers_variant_are_never_silently_dropped(tolls):
    tolled = ce.load_game("pigou").tolled(tolls)
    assert ce.solve(tolled).equilibrium_cost == pytest.approx(0.75)
    for use in (lambda: ce.simulate(tolled, Hedge()), lambda: tolled.replace(populations=2)):
        with pytest.raises(ce.InputError, match="only for the solvers"):
            use()
