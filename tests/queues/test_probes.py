import numpy as np
import pytest

import congestion_env as ce
from congestion_env.games.day import Roads
from congestion_env.games.route_list import pack
from congestion_env.queues.choices import new_tally
from congestion_env.queues.crowd import new_crowd
from congestion_env.queues.probes import new_probes, price_day
from experiments.baselines.point_queue import arrivals as plain_arrivals

DAY = ce.Day(start=0, end=8, slots=4, arrive_by=9)
BRIDGED = [[0, 2], [0, 4, 3], [1, 3]]


class Played:
    """A random day on one pair's routes, with its probes' costs."""

    def __init__(self, routes, players, seed, equal=False, spread=1):
        random, links = np.random.default_rng(seed), max(map(max, routes)) + 1
        capacity = random.uniform(0.3, 1.5, links) / 8
        self.routes, self.roads = routes, Roads(random.integers(0, 3, links) * 1.0, capacity)
        self.crowd = crowd = new_crowd(pack([routes]), DAY, links, np.zeros(players, int), 1)
        self.chosen = crowd.chosen[0] = random.integers(0, 4 * len(routes), players)
        self.offsets = crowd.offsets[0] = spread * random.random(players)
        weights = np.ones(players) if equal else random.uniform(0.1, 2, players)
        self.weights = crowd.weights[0] = weights / players
        self.costs, self.tally = np.empty((players, 4 * len(routes))), new_tally(links, 4)
        probes = new_probes(crowd, links)
        price_day(crowd, probes, self.roads, np.zeros(links), self.tally, self.costs)

    def replayed(self, chosen, who=slice(None)):
        departures = (2 * (chosen % 4 + self.offsets))[who]
        routes = [self.routes[each // 4] for each in chosen[who]]
        arrivals = plain_arrivals(*self.roads, routes, departures, self.weights[who])
        return DAY.costs(departures, arrivals)

    def deviations(self):
        players = np.arange(len(self.costs))
        return np.array(
            [
                [self.replayed(np.where(players == p, c, self.chosen))[p] for c in range(len(row))]
                for p, row in enumerate(self.costs)
            ]
        )


@pytest.mark.parametrize("equal", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_on_parallel_links_a_probe_is_a_true_deviation(seed, equal):
    day = Played([[0], [1]], 3 + 9 * seed, seed, equal)
    assert day.costs == pytest.approx(day.deviations(), abs=1e-9)


def test_a_probe_finds_its_place_among_players_who_leave_almost_together():
    day = Played([[0], [1]], 70, 0, spread=1e-6)
    assert day.costs == pytest.approx(day.deviations(), abs=1e-9)


def test_on_a_network_probes_miss_true_deviations_by_less_as_players_shrink():
    def error(players):
        days = [Played(BRIDGED, players, seed, equal=True) for seed in range(3)]
        return np.mean(
            [np.abs(day.costs - day.deviations()).mean() / day.costs.mean() for day in days]
        )

    few, many = error(10), error(60)
    assert 0 < many < min(few / 3, 0.005)


@pytest.mark.parametrize("seed", range(4))
def test_a_probe_meets_the_others_at_their_real_entry_times(seed):
    day = Played(BRIDGED, 25, seed)
    first, entered, _, passing = day.crowd.passages
    for player, choice in np.ndindex(day.costs.shape):
        time = departure = 2 * (choice % 4 + day.offsets[player])
        for link in BRIDGED[choice // 4]:
            rows = np.arange(first[link], first[link + 1])
            rows = rows[(passing[rows] != player) & (entered[rows] < time + 1e-9)]
            times, weights = [*entered[rows], time], day.weights[[*passing[rows], player]]
            time = plain_arrivals(*day.roads, [[link]] * len(times), times, weights)[-1]
        assert day.costs[player, choice] == pytest.approx(DAY.costs(departure, time), abs=1e-9)
