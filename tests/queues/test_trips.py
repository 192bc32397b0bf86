import numpy as np
import pytest

from congestion_env.games.day import Roads
from congestion_env.games.route_list import pack
from congestion_env.queues.lines import new_queues
from congestion_env.queues.sorting import sort_times
from congestion_env.queues.trips import Trips, chain_of, load_day, new_passages
from experiments.baselines.point_queue import arrivals as plain_arrivals


def random_day(seed):
    """Times in tenths give exact ties, and ties that only rounding makes or breaks."""
    rng = np.random.default_rng(seed)
    links, players = rng.integers(1, 20), rng.integers(1, 300)
    free_time = rng.integers(0, 4, links) / 10 if seed % 3 else rng.random(links)
    capacity = rng.choice([1, 10, 40, np.inf, np.inf, 1e18], links)
    routes = [rng.integers(links, size=rng.integers(1, 7)).tolist() for _ in range(players)]
    departures = rng.integers(-5, 5, players) * 0.1 if seed % 4 else rng.normal(size=players)
    weights = rng.choice([0.5, 1.0, 2.0], players)
    return free_time, capacity, routes, departures, weights


def loaded(free_time, capacity, routes, departures, weights):
    links, arrivals = len(free_time), np.empty(len(routes))
    trips = Trips(*chain_of(*pack([routes])[1:]), departures, weights)
    passages = new_passages(links, sum(map(len, routes)))
    queues = new_queues(links, len(routes) + 3)
    for _ in range(2):  # nothing of one day is left for the next
        load_day(queues, Roads(free_time, capacity), trips, arrivals, passages)
    return arrivals, passages


def test_arrivals_equal_those_of_a_plain_event_heap_to_the_bit():
    for seed in range(300):
        day = random_day(seed)
        assert loaded(*day)[0].tolist() == plain_arrivals(*day), seed


def test_the_record_follows_each_player_from_departure_to_arrival():
    *_, routes, departures, _ = day = random_day(12)
    arrivals, (first, entered, left, player) = loaded(*day)
    link = np.repeat(np.arange(first.size - 1), np.diff(first))
    for times in (entered, left):
        assert (np.diff(times)[np.diff(link) == 0] >= 0).all()
    for number, route in enumerate(routes):
        own = np.flatnonzero(player == number)
        own = own[np.argsort(entered[own])]
        assert link[own].tolist() == route
        assert [*entered[own], arrivals[number]] == [departures[number], *left[own]]


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=5000),
        lambda rng: rng.integers(3, size=5000) * 1.0,
        lambda rng: np.r_[rng.integers(900, size=5000) * 1e-9, 1e9],
        lambda rng: rng.integers(2, size=50) * 5e-324,
        lambda rng: np.zeros(1),
    ],
)
def test_departures_are_sorted_stably_however_they_cluster(draw):
    times = draw(np.random.default_rng(0))
    work = np.empty(3 * times.size + 1, np.int64)
    sort_times(times, work)
    assert (work[: times.size] == np.argsort(times, kind="stable")).all()
