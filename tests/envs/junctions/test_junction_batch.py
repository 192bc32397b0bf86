import math

import numpy as np
import pytest

import congestion_env as ce
from congestion_env.queues.drive import roads_for
from experiments.baselines.point_queue import arrivals as plain_arrivals


def batch(game, copies=1, **options):
    return ce.batch_env(game, copies, junctions=True, **options)


def fork(players=4, **day):
    """After link 0, link 1 is quick but narrow, and links 2 and 3 are slow and wide."""
    links = [(0, 1, 1), (1, 3, ce.BPR(1, 0.5)), (1, 2, 2), (2, 3, 2)]
    return ce.network_game(links, {(0, 3): players}, players=players, day=ce.Day(0, 10, **day))


def stormy(rng):
    link = int(rng.integers(6))
    return ce.Scenario(
        capacity={2: {link: rng.choice([0, 0.2])}, 30: {}},
        tolls={3: {link: 1.0}},
        extra_costs={4: {0: 0.2}},
        demand={5: 2.0},
    )


@pytest.mark.parametrize("max_cycles", [1, 6, None])
def test_rewards_add_up_to_minus_the_cost_whether_or_not_one_arrives(town, play, max_cycles):
    env = batch(town(2, arrive_by=1), 8, scenario=stormy, max_cycles=max_cycles, reward_scale=4)
    total, (*_, terminated, truncated, info) = play(env)
    assert 4 * total == pytest.approx(-env.costs())
    assert (terminated != truncated).all()
    assert max_cycles is None or truncated.any()
    assert np.isfinite(info["metrics"]["mean_cost"]).all()


@pytest.mark.parametrize("departures", [np.zeros(9), np.arange(9) % 3 / 2])
def test_fewer_players_than_links_queue_as_the_plain_model_does(play, departures):
    links = [(n, n + 1, ce.BPR(n % 2, 1 + n % 3) if n % 4 else 0) for n in range(12)]
    pairs = {(0, 12): 3, (2, 9): 6, (4, 12): 3}
    game = ce.network_game(links, pairs, players=9, day=ce.Day(0, 1))
    env = batch(game, 7, departures=departures)
    play(env)
    routes = [range(*list(pairs)[pair]) for pair in game.agent_pairs]
    expected = plain_arrivals(*roads_for(game), routes, departures, game.agent_weights)
    assert env.arrivals.tolist() == [expected] * 7


def test_a_days_link_times_have_the_extra_costs_of_their_time(play):
    env = batch(fork(), tick=1, scenario=ce.Scenario(extra_costs={3: {2: 5.0}, 6: {}}))
    play(env, "free_flow")
    assert env.traffic().link_times([-1, 2.9, 3, 5.9, 6])[:, 2].tolist() == [2, 2, 7, 7, 2]


def test_truncation_charges_the_queues_that_are_still_to_come(town, play):
    whole, cut = (
        play(batch(town(4), 3, scenario=stormy, max_cycles=n), "free_flow") for n in (999, 2)
    )
    assert cut[1][3].any()
    assert cut[0] == pytest.approx(whole[0])


@pytest.mark.parametrize("policy", ["free_flow", "current_queues"])
def test_each_copy_equals_the_lone_day_with_its_seed(town, play, policy):
    many, lone = (batch(town(5), copies, scenario=stormy, tick=0.3) for copies in (5, 1))
    together = play(many, policy, seed=7)[0]
    for copy in range(5):
        assert play(lone, policy, seed=7 + copy)[0][0].tolist() == together[copy].tolist()
    assert len(set(together.sum(axis=1))) == 5


def test_only_the_reference_on_current_queues_goes_round_a_jam(play):
    env = batch(fork(), tick=0.5, departures=[0, 0, 0, 0.5])
    play(env, "free_flow")
    assert env.arrivals.tolist() == [[2, 4, 6, 8]]
    play(env, "current_queues")
    assert env.arrivals.tolist() == [[2, 4, 6, 5.5]]


def test_a_player_sees_free_times_waits_its_place_and_the_clock():
    links = [(0, 1, 1), (0, 2, 5), (1, 2, ce.BPR(1, 0.25))]
    game = ce.network_game(links, {(0, 2): 3}, players=3, day=ce.Day(0, 10))
    env = batch(game, tick=1, departures=[0, 0, 2.5])
    env.reset()
    for _ in range(2):
        seen = env.step([[0, 0, 0]])[0][0]
    # The second is out of link 2 at 6, which at time 2 is 3 more than its free time.
    assert env.time_scale == 2
    assert seen[2] == pytest.approx([1, 1, 0, 1.5, 1, 2.5, 0, 0, 1.25, 0, 2 / 3])
    assert seen[0].tolist() == [1] + [0] * 10
    assert [each.tolist() for each in env.asked()] == [[0], [2], [0]]


def test_observations_that_are_held_never_change(town):
    env, other = batch(town(0), 2), batch(town(0), 2)
    held, every = {0: env.reset(0)[0][1]}, [other.reset(0)[0]]
    for step in range(1, 20):
        actions = env.reference("free_flow")
        every.append(other.step(actions)[0])
        seen = env.step(actions)[0][1]
        assert (seen == every[step][1]).all()
        held |= {} if step % 3 else {step: seen}
    assert all((seen == every[step][1]).all() for step, seen in held.items())
    assert not seen.flags.writeable


def test_one_who_is_cut_off_waits_until_the_road_reopens(play):
    closure = ce.Scenario(capacity={3: {3: 0}, 8: {}})
    env = batch(fork(1), tick=1, departures=[0], scenario=closure)
    env.reset()
    while not env.ended:
        env.step([[1]])
    assert env.arrivals.tolist() == [[10]]


def test_one_who_is_cut_off_for_good_pays_for_the_whole_day_and_more():
    env = batch(fork(1), tick=1, departures=[0], max_cycles=20)
    env.reset(options={"scenario": ce.Scenario(capacity={3: {3: 0}})})
    while not env.ended:
        *_, truncated, _ = env.step([[1]])
    assert truncated.all()
    assert env.costs().tolist() == [[22]]


def test_a_scenarios_rounds_are_ticks(play):
    scenario = ce.Scenario(
        capacity={1: {1: 0.5}}, tolls={0: {0: 7}, 1: {}}, extra_costs={9: {1: 3}}, demand={1: 2}
    )
    env = batch(fork(3), tick=1, departures=[0, 1, 9.5], scenario=scenario)
    play(env, "free_flow")
    assert env.arrivals.tolist() == [[2, 10, 18]]
    assert env.costs().tolist() == [[2 + 7, 9, 8.5]]


def test_circling_on_links_that_take_no_time_does_not_stop_the_clock():
    game = ce.network_game(
        [(0, 1, 0), (1, 0, 0), (0, 2, 1)], {(0, 2): 1}, players=1, day=ce.Day(0, 1)
    )
    env = batch(game, tick=1, max_cycles=2, departures=[0])
    env.reset()
    for _ in range(2 * 64):
        env.step([[0]])
    assert env.ended
    assert env.costs().tolist() == [[3]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"tick": bad}, "tick") for bad in (0, -1, math.nan, 1e-30, "a")),
        ({"max_cycles": 0}, "max_cycles"),
        ({"copies": 0}, "copies"),
        ({"warm_up": ""}, "warm_up"),
        ({"departures": [0, 1]}, "shape"),
        ({"departures": [0, 0, 0, 11]}, "within the day"),
        ({"scenario": ce.Scenario(tolls="marginal")}, "marginal"),
        ({"scenario": ce.Scenario(capacity={4: {0: 0}})}, "closes every route"),
        ({"scenario": 3}, "scenario"),
        ({"tik": 1}, "Did you mean 'tick'"),
        ({"day": None}, "time of day"),
        ({"players": None}, "players"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(ce.InputError, match=message):
        batch(fork(), **options)


@pytest.mark.parametrize("start", [0, -7.3, 1e9])
def test_each_player_is_terminated_in_the_tick_of_its_arrival_however_far_off(start):
    road = [("a", "b", ce.BPR(10, capacity=1))]
    game = ce.network_game(road, {("a", "b"): 40}, players=40, day=ce.Day(start, start + 1))
    env = batch(game, tick=0.125, departures=[start + 0.0625] * 40)
    env.reset()
    ticks = np.ones(40)
    while not env.ended:
        ticks += ~env.step(np.zeros((1, 40), int))[2][0]
    assert ticks.tolist() == [8 * (10 + player) + 1 for player in range(40)]


def test_those_asked_are_listed_in_order_even_when_some_are_asked_again(town):
    env = batch(town(0), 5, tick=0.7)
    env.reset(0)
    clocks = []
    while not env.ended:
        copies, agents, _ = env.asked()
        expected = np.nonzero(env.action_masks().sum(axis=2) > 1)
        assert [copies.tolist(), agents.tolist()] == [each.tolist() for each in expected]
        env.step(env.reference("current_queues"))
        clocks.append(env.clock)
    assert np.ptp(clocks, axis=1).any()


def test_wrong_actions_are_refused():
    env = batch(fork())
    env.reset()
    for bad in ([[0, 0, 0, -1]], [[0, 0, 2, 0]], [[0.0] * 4], [0] * 4):
        with pytest.raises(ce.InputError, match="action"):
            env.step(bad)


@pytest.mark.parametrize("tick", [None, 0.7])
def test_wandering_at_random_gives_the_arrivals_of_plain_python(town, play, tick):
    for seed in range(20):
        game = town(seed)
        env = batch(game, 2, tick=tick, max_cycles=8)
        play(env, seed=seed)
        log = env._log.passages[0, : env._log.used[0]]
        walks = [log["link"][log["player"] == player] for player in range(game.agents)]
        expected = plain_arrivals(*roads_for(game), walks, env.departures[0], game.agent_weights)
        assert env.arrivals[0].tolist() == expected
        assert ce.drive(game, walks, env.departures[0]).arrivals.tolist() == expected
