import networkx as nx
import numpy as np
import pytest

import congestion_env as ce
from congestion_env.solvers.routes.route_set import routes_opening


def random_graph(seed):
    """A multigraph with ties, free links and closed zones, and each pair's routes by networkx."""
    random = np.random.default_rng(seed)
    ends = [(n, (n + 1) % 7) for n in range(7)] + random.integers(7, size=(14, 2)).tolist()
    links = [(tail, head, int(random.integers(4))) for tail, head in ends]
    graph = nx.MultiDiGraph([(tail, head, link, {}) for link, (tail, head, _) in enumerate(links)])
    routes = {}
    for pair in [(0, 3), (0, 5), (2, 3), (4, 0), (6, 1)]:
        paths = nx.all_simple_edge_paths(graph, *pair)
        open_paths = [path for path in paths if all(tail != 0 for tail, _, _ in path[1:])]
        if open_paths:
            routes[pair] = {tuple(link for _, _, link in path) for path in open_paths}
    return links, routes


@pytest.mark.parametrize("seed", range(20))
def test_all_and_shortest_routes_match_networkx(seed):
    links, expected = random_graph(seed)
    game = ce.network_game(links, dict.fromkeys(expected, 1), zones=[0], routes="all")
    every, shortest = ce.route_set(game), ce.route_set(game.replace(routes=6))

    def cost(route):
        return sum(links[link][2] for link in route)

    for pair, routes in enumerate(expected.values()):
        assert sorted(every[pair]) == sorted(routes)
        assert set(shortest[pair]) <= routes
        assert len(set(shortest[pair])) == len(shortest[pair])
        assert [cost(route) for route in shortest[pair]] == sorted(map(cost, routes))[:6]


def test_auto_routes_hold_the_networks_equilibrium_and_optimum():
    city = ce.load_game("grid", rows=6, columns=6)
    listed = ce.resource_game(city.costs.functions, list(ce.route_set(city)), city.demand)
    for solver in (ce.equilibrium, ce.optimum):
        assert solver(listed).total_cost == pytest.approx(solver(city).total_cost, rel=1e-8)


def test_all_routes_of_a_large_graph_are_refused():
    with pytest.raises(ce.InputError, match="limit of 100,000"):
        ce.route_set(ce.load_game("grid", rows=20, columns=20, routes="all"))


def test_a_variants_routes_come_once_after_the_listed_ones_and_open_in_its_round():
    game = ce.load_game(
        "parallel_links", slopes=[1] * 6, intercepts=[0, 1, 2, 10, 20, 90], routes="auto"
    )
    # At the optimum a link is used once the marginal cost passes its intercept.
    routes = routes_opening(
        game, [(0, game), (5, game.replace(demand=20)), (9, game.replace(demand=60))]
    )
    assert routes[0] == [(link,) for link in range(5)]
    assert routes.opens.tolist() == [0, 0, 0, 5, 9]


def test_equal_routes_come_in_the_order_of_their_links():
    game = ce.load_game("parallel_links", slopes=np.ones(500), routes=400)
    assert ce.route_set(game)[0] == [(link,) for link in range(400)]


def test_shortest_routes_across_a_grid_match_networkx():
    game = ce.load_game("grid", rows=7, columns=7, pairs=6, routes=40)
    network, costs = game.network, game.costs(np.zeros(game.links))
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(zip(network.tails, network.heads, costs, strict=True))
    for pair, routes in enumerate(ce.route_set(game)):
        ends = network.origins[pair], network.destinations[pair]
        paths = nx.shortest_simple_paths(graph, *ends, "weight")
        expected = [nx.path_weight(graph, next(paths), "weight") for _ in range(40)]
        assert [costs[list(route)].sum() for route in routes] == pytest.approx(expected)
