"""Capacity 0 closes a link."""

import numpy as np
import pytest

import congestion_env as ce
from experiments.examples.my_learner import MyLearner
from learners import EXP3, FictitiousPlay, Hedge, MirrorDescent, RegretMatching, ShortestRoute

BRIDGE = 4
CLOSED = ce.Scenario(capacity={100: {BRIDGE: 0}})


@pytest.mark.parametrize(
    "learner",
    [Hedge(1.0), MirrorDescent(geometry="euclidean"), MyLearner(1.0)],
    ids=lambda each: type(each).__name__,
)
def test_closing_braesss_bridge_brings_the_optimum(learner):
    run = ce.simulate(ce.load_game("braess"), learner, 500, burn_in=1500, scenario=CLOSED)
    assert run.summary["social_cost"] == pytest.approx(1.5)
    assert run.summary["price_of_anarchy"] == pytest.approx(1)
    assert run.summary["nash_gap"] == pytest.approx(0, abs=1e-6)  # the bridge is no response
    assert run.summary["regret"] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    "learner",
    [Hedge(), RegretMatching(), FictitiousPlay(), ShortestRoute(), EXP3(), MyLearner()],
    ids=lambda each: type(each).__name__,
)
def test_nobody_uses_a_link_while_it_is_closed(learner):
    game, scenario = (
        ce.load_game("braess", players=50),
        ce.Scenario(capacity={20: {BRIDGE: 0}, 40: {}}),
    )
    loads = ce.simulate(game, learner, 200, scenario=scenario, history="all").link_loads
    assert np.array_equal(loads[:20], ce.simulate(game, learner, 20, history="all").link_loads)
    assert not loads[20:40, BRIDGE].any()
    assert loads[40:, BRIDGE].any()
    assert loads[:, 0] + loads[:, 1] == pytest.approx(1)


def test_the_benchmarks_are_those_of_the_network_without_the_link():
    city = ce.load_game("grid", rows=3, columns=3, demand=3e4)
    busiest, network = int(ce.equilibrium(city).link_loads.argmax()), city.network
    links = zip(network.tails.tolist(), network.heads.tolist(), city.costs.functions, strict=True)
    pairs = zip(network.origins.tolist(), network.destinations.tolist(), strict=True)
    rest = [link for number, link in enumerate(links) if number != busiest]
    without = ce.solve(ce.network_game(rest, dict(zip(pairs, city.demand, strict=True))))
    scenario = ce.Scenario(capacity={5: {busiest: 0}})
    summary = ce.simulate(city, Hedge(), 100, burn_in=20_000, scenario=scenario).summary
    assert summary["price_of_anarchy"] == pytest.approx(without.price_of_anarchy)
    assert summary["social_cost"] / summary["cost_ratio"] == pytest.approx(without.optimum_cost)
    assert summary["nash_gap"] < 0.01


def test_an_atomic_optimum_avoids_a_closed_link():
    game = ce.load_game("parallel_links", slopes=[1, 1, 1], weights=[1] * 6)
    run = ce.simulate(game, Hedge(0.1), 10, burn_in=3000, scenario=ce.Scenario(capacity=[0, 1, 1]))
    assert (run.summary["social_cost"], run.summary["cost_ratio"]) == pytest.approx((18, 1))


@pytest.mark.parametrize(
    ("routes", "links"), [(1, {BRIDGE: 0}), ("all", {0: 0, 1: 0}), ("auto", {0: 0, 1: 0})]
)
def test_a_closure_that_leaves_no_route_is_refused(routes, links):
    game = ce.load_game("braess", routes=routes)
    with pytest.raises(ce.InputError, match=r"in round 7 leaves the pair .* no route.*routes="):
        ce.simulate(game, Hedge(), 10, scenario=ce.Scenario(capacity={7: links}))


def test_the_shortest_route_is_the_shortest_that_is_open():
    game = ce.load_game("parallel_links", slopes=[1] * 4, intercepts=[0, 0.3, 0.4, 3])
    run = ce.simulate(game, ShortestRoute(), 3, scenario=ce.Scenario(capacity={1: {0: 0}, 2: {}}))
    assert run.link_loads.argmax(axis=1).tolist() == [0, 1, 0]
    assert run.link_loads.max(axis=1).tolist() == [1, 1, 1]


def test_a_link_whose_cost_counts_players_can_be_closed():
    game = ce.resource_game([ce.Table([1, 2]), ce.Table([3, 7])], [[{0}, {1}]], players=2)
    summary = ce.simulate(game, Hedge(), 5, scenario=ce.Scenario(capacity=[0, 1])).summary
    assert (summary["social_cost"], summary["cost_ratio"]) == pytest.approx(
        (7 * game.total_demand, 1)
    )


def test_implicit_routes_cannot_be_closed():
    with pytest.raises(ce.InputError, match="implicit"):
        ce.simulate(ce.load_game("braess", routes="implicit"), Hedge(), scenario=CLOSED)
