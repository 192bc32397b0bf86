import pickle

import numpy as np
import pytest

import congestion_env as ce
from congestion_env.games.route_list import unpack
from experiments.baselines.point_queue import arrivals as plain_arrivals

DAY = ce.Day(0, 10)


def random_town(seed, **day):
    """A ring with chords. Some links take no time, and some never queue."""
    rng = np.random.default_rng(seed)
    ends = [(n, (n + 1) % 6) for n in range(6)] + [rng.choice(6, 2, False) for _ in range(8)]
    free, capacity = rng.integers(0, 4, 14) / 10, rng.choice([20, 60, np.inf], 14)
    costs = [ce.BPR(f, c) if c < np.inf else f for f, c in zip(free, capacity, strict=True)]
    links = [(int(a), int(b), cost) for (a, b), cost in zip(ends, costs, strict=True)]
    pairs = {(0, 3): 1, (1, 5): 1, (4, 2): 1}
    weights = rng.choice([0.5, 1.0], (3, 40)).tolist()
    game = ce.network_game(links, pairs, weights=weights, routes="all")
    listed = unpack(ce.route_set(game).flat)
    routes = [listed[pair][rng.integers(len(listed[pair]))] for pair in game.agent_pairs]
    game = game.replace(day=ce.Day(0, 1, period=2, **day))
    return game, routes, rng.integers(10, size=120) * 0.1, (free, capacity / 2)


@pytest.mark.parametrize("form", [lambda r: r, lambda r: (*r, 0)[:-1], list, np.array])
def test_arrivals_equal_plain_python_with_ties_and_zero_free_times(form):
    for seed in range(10):
        game, routes, departures, roads = random_town(seed)
        expected = plain_arrivals(*roads, routes, departures, game.agent_weights)
        assert ce.drive(game, map(form, routes), departures).arrivals.tolist() == expected


def test_everyone_under_way_is_on_some_link():
    day, times = ce.drive(*random_town(0)[:3]), np.linspace(-1, 9, 200)
    assert day.loads(times).sum(axis=1) == pytest.approx(day.departed(times) - day.arrived(times))
    assert (day.queues(times) <= day.loads(times) + 1e-9).all()
    assert day.arrived(day.arrivals.max()) == day.game.total_demand
    assert (pickle.loads(pickle.dumps(day)).queues(times) == day.queues(times)).all()


def test_a_cost_adds_lateness_and_the_toll_at_entry():
    day = ce.Day(0, 10, arrive_by=6, early=0.5, late=2, tolls={1: {0: 0, 10: 5}})
    game = ce.network_game([(0, 1, 2), (1, 2, 1)], {(0, 2): 2}, players=2, day=day)
    driven = ce.drive(game, [(0, 1)] * 2, [0, 4])
    assert driven.tolls.tolist() == [1, 3]
    assert driven.costs.tolist() == [3 + 0.5 * 3 + 1, 3 + 2 * 1 + 3]


def vickrey(drivers, times):
    """The day on which these numbers of drivers have left by these times."""
    day = ce.Day(-2, 1, arrive_by=0, early=0.5, late=2)
    game = ce.network_game([(0, 1, ce.BPR(0, 1800))], {(0, 1): 3600}, players=3600, day=day)
    return ce.drive(game, [(0,)] * 3600, np.interp(np.arange(3600), drivers, times))


def test_at_vickreys_equilibrium_each_pays_the_same_and_the_queue_peaks_at_1440():
    day = vickrey([0, 2880, 3600], [-1.6, -0.8, 0.4])
    assert day.costs == pytest.approx(0.8, abs=1e-9)
    assert day.queues(np.linspace(-2, 1, 301)).max() == pytest.approx(1440, abs=1)
    assert day.link_times(-0.8) == pytest.approx(0.8, abs=1e-3)


def test_at_vickreys_optimum_nobody_queues_and_the_mean_cost_is_halved():
    day = vickrey([0, 3600], [-1.6, 0.4])
    assert day.travel_times.max() < 1e-9
    assert day.costs.mean() == pytest.approx(0.4, abs=1e-6)


BRAESS = [
    ("s", 0, 5, 1),
    (0, 1, 5, 1 / 2),
    (0, 2, 40, 1),
    (1, 2, 5, 1 / 3),
    (1, 3, 40, 1),
    (2, 3, 5, 1 / 2),
    (3, "t", 5, 2),
]


def nash_flow(links, weight=0.02):
    """Small players in turn reach each node as early as they can. The links are in order."""
    departures, last_exit, routes = np.arange(0, 150, weight), [-np.inf] * len(links), []
    for departure in departures:
        best = {"s": (departure, ())}
        for link, (tail, head, free, capacity) in enumerate(links):
            time, steps = best[tail]
            out = max(time + free, last_exit[link] + weight / capacity)
            best[head] = min(best.get(head, (np.inf,)), (out, (*steps, (link, out))))
        for link, out in best["t"][1]:
            last_exit[link] = out
        routes.append(tuple(link for link, _ in best["t"][1]))
    roads = [(tail, head, ce.BPR(*rest)) for tail, head, *rest in links]
    game = ce.network_game(roads, {("s", "t"): 150}, players=departures.size, day=ce.Day(0, 150))
    return ce.drive(game, routes, departures)


def test_braess_over_time_has_the_known_nash_flow():
    day = nash_flow(BRAESS)
    travelled = np.interp([0, 15, 26.25, 82.5, 110, 149], day.departures, day.travel_times)
    assert travelled == pytest.approx([25, 55, 66.25, 85, 85, 85], abs=0.15)


def test_without_its_shortcut_everyone_travels_for_55():
    assert nash_flow(BRAESS[:3] + BRAESS[4:]).travel_times == pytest.approx(55, abs=0.05)


ROADS = [(0, 1, 1), (1, 2, 1), (0, 3, 1), (3, 2, 1)]
TOWN = ce.network_game(ROADS, {(0, 2): 2}, zones=[3], players=2, day=DAY)


@pytest.mark.parametrize(
    ("routes", "departures", "message"),
    [
        ([(0, 1)], [0, 0], "1 routes for 2 players"),
        (None, [0, 0], "must list a tuple"),
        ([0, 1], [0, 0], "must be a tuple of links"),
        ([(0, 1), ()], [0, 0], "player 1 does not join"),
        ([(0,), (0, 1)], [0, 0], "player 0 does not join"),
        ([(0, 1), (0, 3)], [0, 0], "does not join"),
        ([(0, 1), (2, 3)], [0, 0], "closed zone"),
        *(([(0, 1), (0, odd)], [0, 0], "not a link") for odd in (-1, 4, 1.0, "1", 10**30, None)),
        *(([(0, 1)] * 2, odd, "departures") for odd in ([0], 0, "ab", [0, np.nan], [0, np.inf])),
    ],
)
def test_wrong_trips_are_refused(routes, departures, message):
    with pytest.raises(ce.InputError, match=message):
        ce.drive(TOWN, routes, departures)


def test_long_routes_drive_alike_in_any_kind_of_sequence():
    road = [(node, node + 1, ce.BPR(1, 0.5)) for node in range(50)]
    game = ce.network_game(road, {(0, 50): 4}, players=4, day=ce.Day(0, 1))
    links = range(50)
    for routes in (
        [list(links) for _ in range(4)],
        [list(links), tuple(links), list(links), tuple(links)],
        [tuple(links), links, np.array(links), iter(links)],
        np.tile(links, (4, 1)),
    ):
        assert ce.drive(game, routes, [0] * 4).arrivals.tolist() == [50, 52, 54, 56]


@pytest.mark.parametrize("missing", ["day", "players"])
def test_a_game_needs_players_and_a_day(missing):
    with pytest.raises(ce.InputError, match=missing):
        ce.drive(TOWN.replace(**{missing: None}), [(0, 1)] * 2, [0, 0])
