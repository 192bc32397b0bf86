import numpy as np
import pytest

import congestion_env as ce
from congestion_env.games.day import Roads, roads_of
from congestion_env.games.route_list import pack
from congestion_env.queues.fluid import fluid_costs, fluid_of
from experiments.baselines.point_queue import arrivals as plain_arrivals

HOURS = ce.Day(start=-2, end=1, slots=15, arrive_by=0, early=0.5, late=2)
NECK = Roads(np.zeros(1), np.array([1800.0]))
# Drivers in each fifth of an hour (Arnott, de Palma and Lindsey, 1990).
EQUILIBRIUM = np.r_[0, 0, [3600] * 4, [600] * 6, 0, 0, 0] / 5
OPTIMUM = np.r_[0, 0, [1800] * 10, 0, 0, 0] / 5


def load(routes, roads, day, flows):
    return fluid_costs(fluid_of(pack(routes), day, roads.free_time.size), roads, np.ravel(flows))


def test_at_vickreys_equilibrium_all_pay_the_same_and_no_slot_is_cheaper():
    costs, tally = load([[[0]]], NECK, HOURS, EQUILIBRIUM)
    assert costs[2:12] == pytest.approx(0.8, abs=1e-12)
    assert costs[[0, 1, 12, 13]] == pytest.approx([0.95, 0.85, 1.0, 1.4])
    assert tally.social_cost[0] == pytest.approx(0.8 * 3600)
    assert tally.time[0] == pytest.approx(1440 * 2 / 2)  # the queue's triangle, 1,440 high


def test_at_vickreys_optimum_nobody_queues_and_his_toll_makes_it_an_equilibrium():
    tolled = ce.Day(-2, 1, 15, arrive_by=0, tolls={0: {-1.6: 0, 0: 0.8, 0.4: 0}})
    costs, tally = load([[[0]]], NECK, tolled, OPTIMUM)
    assert (tally.social_cost[0], tally.time[0]) == pytest.approx((0.4 * 3600, 0), abs=1e-9)
    assert costs[2:12] == pytest.approx(0.8) and costs.min() > 0.8 - 1e-12
    assert tally.tolls[0] == pytest.approx(0.4 * 3600)


def test_a_queue_holds_back_every_route_through_it_in_order():
    # Link 0 lets out 1 of the 4 who come in each unit of time: first those for link 1, whom it
    # feeds at twice that link's capacity, and then those for link 2.
    roads = Roads(np.array([1.0, 2, 3]), np.array([1, 0.5, 10]))
    costs, _ = load([[[0, 1]], [[0, 2]]], roads, ce.Day(0, 2, 2), [[4, 0], [0, 4]])
    assert costs[[0, 3]] == pytest.approx([3 + 1.5 + 2, 4 + 3 + 1.5], rel=2e-3)


def test_without_its_bridge_the_braess_network_over_time_takes_55():
    times, capacities = [5.0, 5, 40, 40, 5, 5], [1, 0.5, 1, 1, 0.5, 2]
    roads, routes = Roads(np.array(times), np.array(capacities)), [[[0, 1, 3, 5], [0, 2, 4, 5]]]
    assert load(routes, roads, ce.Day(0, 100, 4), [12.5] * 8)[0] == pytest.approx(55)


def city(seed, instant):
    """A congested grid whose links feed each other in circles, some of them in no time."""
    random, day = np.random.default_rng(seed), ce.Day(0, 12, 4, arrive_by=12, period=20)
    game = ce.load_game("grid", rows=3, columns=3, pairs=12, routes=2, seed=seed, day=day)
    roads, routes = roads_of(game.network, game.costs, day), ce.route_set(game)
    roads.free_time[random.random(game.links) < instant] = 0
    flows = random.integers(0, 4, routes.pair.size) * 8.0
    return fluid_of(routes.roads, day, game.links), roads, routes, day, flows


@pytest.mark.parametrize(("seed", "instant"), [(0, 0), (1, 0.5), (2, 1)])
def test_players_approach_the_populations_loading_as_their_number_grows(seed, instant):
    fluid, roads, routes, day, flows = city(seed, instant)
    costs, used, errors = fluid_costs(fluid, roads, flows)[0], flows > 0, []
    every = [route for pair in range(len(routes)) for route in routes[pair]]
    for weight in (4, 1 / 16):
        counts = (flows / weight).astype(int)
        choice = np.repeat(np.arange(flows.size), counts)
        offsets = np.concatenate([(np.arange(n) + 0.5) / n for n in counts[used]])
        departures = day.edges[routes.slot[choice]] + offsets * day.slot_length
        arrivals = plain_arrivals(
            *roads, [every[c] for c in choice], departures, 0 * choice + weight
        )
        means = (
            np.bincount(choice, day.costs(departures, arrivals), flows.size)[used] / counts[used]
        )
        errors.append(np.abs(means - costs[used]).max() / costs[used].mean())
    assert errors[1] < min(0.004, errors[0] / 10)


@pytest.mark.parametrize("instant", [0, 0.5])
def test_costs_are_continuous_in_the_flows(instant):
    fluid, roads, _, _, flows = city(3, instant)
    other = flows[::-1]

    def largest_step(size):
        path = [
            fluid_costs(fluid, roads, flows + t * (other - flows))[0]
            for t in np.linspace(0, 1, size)
        ]
        return np.abs(np.diff(path, axis=0)).max()

    assert largest_step(401) < largest_step(41) / 5


def test_a_queue_that_outlasts_the_day_by_far_is_still_followed():
    roads = Roads(np.array([1.0, 1]), np.array([1e-6, 1]))
    assert load([[[0, 1]]], roads, ce.Day(0, 1), [1.0])[0] == pytest.approx(0.5e6 + 1.5)
