"""Wardrop's conditions on random multigraphs, checked with networkx's shortest routes."""

import math

import networkx as nx
import numpy as np
import pytest

import congestion_env as ce
from congestion_env.games.cost_table import POWER, Term
from congestion_env.games.costs import PowerSum
from congestion_env.games.route_list import unpack

# Each family's highest power, which bounds its price of anarchy.
DEGREES = {"affine": 1, "concave": 1, "quartic": 4, "steep": 16.83, "custom": 2, "mixed": 16.83}
UNITS = [(1, 1), (1e-9, 1e12), (1e12, 1e-9), (1e-30, 1e-30), (1e30, 1e30)]
UNDERFLOW = 1e-300


def random_cost(random, family, load_unit, cost_unit):
    """A cost with small whole coefficients, so that ties and free links are common."""
    family = random.choice(list(DEGREES)[:-1]) if family == "mixed" else family
    level, rise = (cost_unit * random.choice([0, 0, 1, 2, 3], 2)).tolist()
    if family == "custom":
        return lambda x: level + rise * (x / load_unit) ** 2
    power = random.choice([0.2, 0.5]) if family == "concave" else DEGREES[family]
    return PowerSum([Term(POWER, level), Term(POWER, rise, 3 * load_unit, power)])


def random_network(seed, family):
    random = np.random.default_rng(seed)
    nodes, (load_unit, cost_unit) = int(random.integers(3, 12)), UNITS[seed % len(UNITS)]
    ends = [(n, (n + 1) % nodes) for n in range(nodes)]
    ends += random.integers(nodes, size=(random.integers(4 * nodes), 2)).tolist()
    links = [(*pair, random_cost(random, family, load_unit, cost_unit)) for pair in ends]
    zones = random.choice(nodes, random.integers(3)).tolist()
    demand = {}
    for origin, goal in [(0, 1), *random.integers(nodes, size=(8, 2)).tolist()]:
        if origin != goal and goal in distances(links, zones, np.ones(len(links)), origin):
            demand[origin, goal] = load_unit * random.choice([0.01, 0.5, 1, 2])
    return links, demand, zones


def distances(links, zones, costs, origin):
    graph = nx.MultiDiGraph()
    graph.add_node(origin)
    for (tail, head, _), cost in zip(links, costs, strict=True):
        if tail == origin or tail not in zones:
            graph.add_edge(tail, head, weight=cost)
    return nx.single_source_dijkstra_path_length(graph, origin)


def check_wardrop(links, demand, zones, flow, costs):
    """The routes are paths that carry the demand, make the loads, and cost the least."""
    loads, flows, least = np.zeros(len(links)), iter(flow.route_flows), 0
    for ((origin, goal), volume), routes in zip(demand.items(), unpack(flow.routes), strict=True):
        carried = [next(flows) for _ in routes]
        assert min(carried) > 0
        assert math.fsum(carried) == pytest.approx(volume, rel=1e-12, abs=0)
        for route, amount in zip(routes, carried, strict=True):
            stops = [origin] + [links[link][1] for link in route]
            assert [links[link][0] for link in route] + [goal] == stops
            assert len(set(stops)) == len(stops)
            assert not set(stops[1:-1]) & set(zones)
            loads[list(route)] += amount
        least += volume * distances(links, zones, costs, origin)[goal]
    np.testing.assert_allclose(flow.link_loads, loads, rtol=1e-12)
    assert loads @ costs - least <= 1.01e-10 * (loads @ costs) + UNDERFLOW


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("family", DEGREES)
def test_random_networks_meet_wardrops_conditions_whatever_their_labels(family, seed):
    links, demand, zones = random_network(seed, family)
    game = ce.network_game(links, demand, zones=zones)
    selfish, best = ce.equilibrium(game), ce.optimum(game)
    check_wardrop(links, demand, zones, selfish, game.costs(selfish.link_loads))
    check_wardrop(links, demand, zones, best, game.costs.marginal(best.link_loads))

    degree = DEGREES[family]
    bound = 1 / (1 - degree * (degree + 1) ** (-(degree + 1) / degree))
    assert best.total_cost <= selfish.total_cost * (1 + 1e-8) + UNDERFLOW
    assert selfish.total_cost <= best.total_cost * bound * (1 + 1e-8) + UNDERFLOW

    shuffled = [links[link] for link in np.random.default_rng(seed).permutation(len(links))]
    twin = ce.network_game(shuffled, dict(reversed(demand.items())), zones=zones)
    # The gap bounds the error of what is minimised; that of other figures goes with its root.
    again = ce.equilibrium(twin)
    assert again.potential == pytest.approx(
        selfish.potential, abs=2e-10 * selfish.total_cost + UNDERFLOW
    )
    assert again.total_cost == pytest.approx(selfish.total_cost, rel=1e-4, abs=UNDERFLOW)
    assert ce.optimum(twin).total_cost == pytest.approx(best.total_cost, rel=1e-8, abs=UNDERFLOW)
