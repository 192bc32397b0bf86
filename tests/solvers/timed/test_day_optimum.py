import numpy as np
import pytest
from scipy.optimize import minimize

import congestion_env as ce
from congestion_env.games.day import roads_of
from congestion_env.queues.fluid import fluid_costs, fluid_of
from learners import Hedge

ROADS = [("s", "a", ce.BPR(1, 3)), ("a", "t", ce.BPR(1.3, 2)), ("a", "t", ce.BPR(2, 1))]
FORK = ce.network_game(ROADS, {("s", "t"): 12, ("a", "t"): 4}, day=ce.Day(0, 9, 3, arrive_by=8))


def test_the_bottlenecks_optimum_is_half_of_vickreys_equilibrium():
    solved = ce.solve(ce.load_game("bottleneck"))
    assert solved.optimum_cost == pytest.approx(0.4 * 3600)
    assert (solved.equilibrium_cost, solved.price_of_anarchy, solved.potential) == (None,) * 3
    assert (solved.benchmark, solved.smoothness_bound) == ("over time", None)


def test_slots_finer_than_the_programmes_steps_keep_its_bound_tight():
    game = ce.load_game("bottleneck", day=ce.Day(-2, 1, 1000, arrive_by=0))
    assert 1435 < ce.solve(game).bounds.optimum_at_least <= 1440.1


def test_a_queue_that_no_schedule_avoids_is_counted():
    game = ce.load_game("bottleneck", free_time=0.25, day=ce.Day(0, 1))
    assert ce.solve(game).optimum_cost == pytest.approx(3600 * (0.25 + 0.5), rel=0.005)


def test_a_search_over_departures_ends_between_the_bounds():
    routes, roads = ce.route_set(FORK), roads_of(FORK.network, FORK.costs, FORK.day)
    fluid = fluid_of(routes.roads, FORK.day, FORK.links)

    def social_cost(roots):
        flows = roots**2 * (FORK.demand / np.bincount(routes.pair, roots**2))[routes.pair]
        return fluid_costs(fluid, roads, flows)[1].social_cost[0]

    found, bounds = minimize(social_cost, np.ones(12), method="Powell").fun, ce.solve(FORK).bounds
    assert bounds.optimum_at_least <= found <= 1.02 * bounds.optimum_at_least
    assert bounds.optimum_at_most <= 1.02 * bounds.optimum_at_least


def test_only_small_players_are_given_the_populations_optimum():
    many, few = (ce.solve(ce.load_game("bottleneck", players=n)) for n in (3600, 4))
    assert many.benchmark == "non-atomic stand-in"
    assert many.optimum_cost == pytest.approx(1440, rel=0.005)
    # A player waits 0.5 behind another, and at best they arrive at -1.5, -1, -0.5 and 0.
    assert few.optimum_cost is None and 0 < few.bounds.optimum_at_least <= 900 * 1.5


def test_a_large_day_has_bounds_and_no_ratio():
    game = ce.load_game("grid", day=ce.Day(0, 12, 3, arrive_by=12, period=10), routes=2)
    summary = ce.simulate(game, Hedge(), 5).summary
    empty = game.demand @ game.network.shortest_costs(game.costs(np.zeros(game.links)))
    assert summary["cost_ratio"] is None and summary["benchmark"] == "over time"
    assert 1 < summary["cost_ratio_at_most"] <= summary["social_cost"] / empty


def test_each_phase_of_a_scenario_has_its_own_optimum():
    scenario = ce.Scenario(capacity={1: [2.0]})
    history = ce.simulate(ce.load_game("bottleneck"), Hedge(), 2, scenario=scenario).history
    assert (history["social_cost"] / history["round_cost_ratio"]).tolist() == pytest.approx(
        [1440, 720]
    )


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("equilibrium", ()),
        ("optimum", ()),
        ("anarchy_curve", ([1, 2],)),
        ("link_table", ([1, 2, 3],)),
        ("pair_table", ()),
        ("logit_equilibrium", (0.1,)),
        ("least_revenue_tolls", ()),
        ("braess_links", ()),
        ("atomic_optimum", ()),
        ("pure_equilibria", ()),
        ("pure_equilibrium", ()),
        ("pure_profile", ([0, 0],)),
        ("mixed_profile", ([1] * 6,)),
    ],
)
def test_the_static_game_never_stands_in(name, arguments):
    with pytest.raises(ce.InputError, match="for games without a day"):
        getattr(ce, name)(FORK.replace(players=2), *arguments)


@pytest.mark.parametrize(
    "settings", [{"free_time": 1e300}, {"capacity": 1e-300}, {"demand": 1e300}]
)
def test_a_link_that_could_hold_a_driver_for_ever_is_refused(settings):
    with pytest.raises(ce.InputError, match=r"link 0 .* past the limit of 1e\+15"):
        ce.solve(ce.load_game("bottleneck", **settings))


@pytest.mark.parametrize("huge", [{"early": 1e300}, {"late": 1e308}, {"tolls": {0: {0: 1e308}}}])
def test_penalties_and_tolls_that_would_overflow_are_refused(huge):
    with pytest.raises(ce.InputError, match=r"below 1e\+15"):
        ce.Day(0, 1, **huge)


def test_a_day_that_is_an_instant_beside_its_trips_has_only_the_bound_of_empty_roads():
    solved = ce.solve(ce.load_game("bottleneck", free_time=1, day=ce.Day(0, 1e-17)))
    assert solved.optimum_cost is None
    assert solved.bounds.optimum_at_least == 3600
