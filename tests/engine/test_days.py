"""Play with time of day."""

import numpy as np
import pytest

import congestion_env as ce
from congestion_env.games.day import roads_of
from experiments.baselines.point_queue import arrivals as plain_arrivals
from learners import EXP3, EquilibriumPlay, Hedge, LinkEXP3, ShortestRoute, Uniform
from tests.engine.test_copies import assert_copies_are_lone_runs
from tests.engine.test_run import PlainHedge
from tests.queues.test_fluid import EQUILIBRIUM, HOURS, OPTIMUM

NECK = ce.load_game("bottleneck", day=HOURS)
DAY = ce.Day(0, 12, slots=3, arrive_by=12, period=20, tolls={2: {2: 0, 8: 3}})
CITY = ce.load_game("grid", rows=3, columns=3, pairs=5, day=DAY)
ROADS = [("s", "t", ce.BPR(1, 2)), ("s", "t", ce.BPR(2, 1))]
TWO = ce.network_game(ROADS, {("s", "t"): 40}, players=12, day=ce.Day(0, 8, 4, arrive_by=9))
SHOCK = ce.Scenario(demand={9: 2}, capacity={20: {3: 0.2}, 30: {1: 0}}, tolls={25: {1: 2.0}})


def one_round(game, learner=None, **options):
    return ce.simulate(game, learner or Hedge(), 1, **options)


def departures_of(run):
    return run.last_day().departures


def costs_of(game, choices, offsets, who=slice(None)):
    """What each player of one pair pays, by the plain definition."""
    day, listed = game.day, ce.route_set(game)[0]
    departures = (day.start + (choices % day.slots + offsets) * day.slot_length)[who]
    trips = [listed[each] for each in choices[who]], departures, game.agent_weights[who]
    return day.costs(departures, plain_arrivals(*roads_of(game.network, game.costs, day), *trips))


def test_vickreys_equilibrium_has_no_gap_or_regret_and_costs_twice_the_optimum():
    summary = one_round(NECK, start=EQUILIBRIUM).summary
    assert (summary["nash_gap"], summary["regret"]) == pytest.approx((0, 0), abs=1e-12)
    assert (summary["social_cost"], summary["cost_ratio"]) == pytest.approx((2880, 2))
    assert (summary["potential_gap"], summary["price_of_anarchy"]) == (None, None)


def test_the_optimum_is_an_equilibrium_only_under_the_toll_which_is_no_social_cost():
    tolled = ce.Day(-2, 1, 15, arrive_by=0, tolls={0: {-1.6: 0, 0: 0.8, 0.4: 0}})
    free, charged = (one_round(g, start=OPTIMUM).summary for g in (NECK, NECK.replace(day=tolled)))
    assert free["nash_gap"] == pytest.approx(1 - 0.05 / 0.4)  # just before 0 costs 0.05
    assert (charged["nash_gap"], charged["cost_ratio"]) == pytest.approx((0, 1), abs=1e-9)


def test_departures_that_swing_are_seen_though_the_links_load_never_moves():
    summary = ce.simulate(NECK, Hedge(5), 400).summary
    assert summary["mean_link_flows"] == pytest.approx([3600])
    assert summary["amplitude"] > 0.5 and summary["verdict"] not in ("converged", "converging")


def test_with_one_slot_the_default_rate_finds_the_split_that_levels_mean_queues():
    # In a unit of time, x drivers wait (x / 2 - 1) / 2 on average, and the others (40 - x - 1) / 2.
    run = ce.simulate(TWO.replace(players=None, day=ce.Day(0, 1)), Hedge(), 500)
    assert run.summary["verdict"] == "converged"
    assert run.link_loads[-1] == pytest.approx([28, 12])


def test_default_rates_follow_the_unit_of_time():
    minutes = ce.Day(-120, 60, 15, arrive_by=0, period=60)
    slow, fast = (ce.simulate(game, Hedge(), 20) for game in (NECK, NECK.replace(day=minutes)))
    assert fast.strategies == pytest.approx(slow.strategies, rel=0.02)
    assert fast.summary["social_cost"] == pytest.approx(60 * slow.summary["social_cost"], rel=0.01)


def test_a_scenario_scales_demand_and_capacity_and_adds_delay_but_tolls_cost_society_nothing():
    scenario = ce.Scenario(
        demand={1: 2}, capacity={2: [0.5]}, extra_costs={3: [0.25]}, tolls={4: [1.0]}
    )
    game = ce.load_game("bottleneck", day=ce.Day(0, 1))
    costs = ce.simulate(game, Hedge(), 5, scenario=scenario).history["social_cost"]
    # N drivers who leave within an hour wait (N / capacity - 1) / 2 on average.
    assert costs.tolist() == pytest.approx([1800, 10800, 25200, 27000, 27000])


def test_a_runs_last_day_is_that_of_its_last_conditions():
    game, late = ce.load_game("bottleneck", day=ce.Day(0, 1)), ce.Scenario(extra_costs={1: [0.25]})
    day = ce.simulate(game, Hedge(), 2, scenario=late).last_day()
    assert day.weights @ day.costs == pytest.approx(3600 * 0.75, rel=1e-3)
    assert day.link_times(-1) == pytest.approx([0.25])


def test_a_runs_last_day_charges_the_scenarios_tolls_with_the_days():
    game = ce.load_game("bottleneck", day=ce.Day(0, 1, tolls={0: {0: 2}}))
    day = ce.simulate(game, Hedge(), 1, scenario=ce.Scenario(tolls=[5])).last_day()
    assert day.tolls == pytest.approx(7)


@pytest.mark.parametrize(("capacity", "factor"), [(1e-60, 1), (1800, 1e-60)])
def test_queues_that_would_take_too_many_steps_to_clear_are_refused(capacity, factor):
    game = ce.load_game("bottleneck", capacity=capacity, day=ce.Day(0, 1, 10_000))
    many = ce.network_game([(n, n + 1, game.costs[0]) for n in range(9)], {(0, 9): 1}, day=game.day)
    with pytest.raises(ce.InputError, match="Check that capacities"):
        ce.simulate(many, Hedge(1), 2, scenario=ce.Scenario(capacity={1: [factor] * 9}))


def test_players_pay_what_drive_gives_and_keep_their_offsets_for_an_episode():
    game = CITY.replace(players=60)
    first, later = (ce.simulate(game, Uniform(), rounds, seed=3) for rounds in (1, 2))
    assert departures_of(first) % 4 == pytest.approx(departures_of(later) % 4)
    assert not np.allclose(departures_of(first), departures_of(later))
    assert not np.allclose(departures_of(first) % 4, departures_of(one_round(game)) % 4)
    env = ce.batch_env(game, reward_scale=1)
    env.reset(seed=3)
    choices, routes = np.arange(60) % 9, ce.route_set(game)
    rewards = env.step(choices[None])[1][0]
    taken = [routes[pair][choice] for pair, choice in zip(game.agent_pairs, choices, strict=True)]
    day = ce.drive(game, taken, 4 * (choices % 3) + departures_of(first) % 4)
    assert day.tolls.any() and -rewards == pytest.approx(day.costs)


def test_on_parallel_links_regret_and_the_nash_gap_are_those_of_true_deviations():
    run = one_round(TWO, seed=1)
    offsets, loading = departures_of(run) % 2 / 2, run._system.loading
    choices, players = loading.layout.unpack_row(loading.agents.route)[0], np.arange(12)
    paid = costs_of(TWO, choices, offsets)
    best = [
        min(costs_of(TWO, np.where(players == p, other, choices), offsets)[p] for other in range(8))
        for p in players
    ]
    assert run.agent_regrets == pytest.approx(paid - best)
    assert run.summary["nash_gap"] == pytest.approx(1 - sum(best) / paid.sum())


def test_a_pure_profiles_exploitability_is_its_nash_gap():
    start = np.eye(8)[np.arange(12) % 8]
    summary = one_round(TWO, start=start, metrics=["exploitability", "nash_gap"]).summary
    assert summary["exploitability"] == pytest.approx(summary["nash_gap"])


def test_a_players_difference_reward_replays_the_day_without_it():
    env, choices = ce.batch_env(TWO, reward="difference", reward_scale=1), np.arange(12) % 8
    env.reset(seed=1)
    offsets = departures_of(one_round(TWO, seed=1)) % 2 / 2
    without = [costs_of(TWO, choices, offsets, np.arange(12) != p).sum() for p in range(12)]
    expected = np.array(without) - costs_of(TWO, choices, offsets).sum()
    assert env.step(choices[None])[1][0] == pytest.approx(expected)


def test_so_does_a_populations():
    game = ce.load_game("bottleneck", demand=7200, populations=2, day=ce.Day(0, 1))
    env = ce.batch_env(game, reward="difference", reward_scale=1)
    env.reset()
    assert env.step(np.ones((1, 2, 1)))[1] == pytest.approx(-(10800 - 1800) / 3600)


def test_the_difference_reward_is_refused_past_its_limit():
    with pytest.raises(ce.InputError, match=r"difference reward.*4,000,000"):
        ce.batch_env(NECK.replace(players=2001), reward="difference")


class Listener(PlainHedge):
    feedback = ("semi_bandit", "observed")
    heard = []  # noqa: RUF012

    def update(self, state, feedback):
        self.heard.append([np.copy(each) for each in feedback])
        return state


def test_semi_bandit_feedback_adds_up_to_what_was_paid_over_the_choice_taken():
    one_round(CITY.replace(players=40), Listener(1), feedback="semi_bandit")
    told = ce.Feedback(*Listener.heard[-1])
    own = told.incidence[told.route, :, np.arange(told.route.size)].T
    assert (told.link_costs * own).sum(axis=0) == pytest.approx(told.paid)
    assert ((told.link_costs > 0) == own).all()


def test_observed_feedback_gives_the_roads_as_they_were():
    run = one_round(TWO.replace(day=ce.Day(0, 8, 4)), Listener(1), feedback="observed")
    told, times = ce.Feedback(*Listener.heard[-1]), departures_of(run) % 2 + np.c_[0:8:2]
    seen = run.last_day().link_times(times).transpose(2, 0, 1).reshape(8, 12)
    assert told.costs == pytest.approx(seen)


def test_the_shortest_route_leaves_so_as_to_arrive_on_time():
    assert one_round(TWO, ShortestRoute()).strategies[0].tolist() == [0, 0, 0, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("game", "learner", "options"),
    [
        (NECK, Hedge(3), {}),
        (CITY.replace(populations=2), Hedge(), {"scenario": SHOCK, "delay": 1}),
        (CITY.replace(players=90), ce.Mix([Hedge(), EXP3(), LinkEXP3()]), {"scenario": SHOCK}),
        (CITY.replace(players=90), Hedge(), {"feedback": "observed", "noise": 0.1, "delay": 2}),
    ],
)
def test_a_copy_is_the_lone_run(game, learner, options):
    assert_copies_are_lone_runs(game, learner, [3, 21], **options)


def test_what_has_no_meaning_in_a_day_is_refused_by_name():
    refused = {
        "expected feedback": lambda: one_round(TWO, feedback="expected"),
        "marginal tolls": lambda: one_round(NECK, scenario=ce.Scenario(tolls="marginal")),
        "equilibrium_play": lambda: one_round(NECK, EquilibriumPlay()),
        "implicit": lambda: NECK.replace(routes="implicit"),
    }
    for name, call in refused.items():
        with pytest.raises(ce.InputError, match=name):
            call()
