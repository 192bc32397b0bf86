import os
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import congestion_env as ce
from congestion_env.formats.graphs import to_networkx


def test_a_game_comes_back_from_networkx_with_its_links_in_order():
    links = [("b", "c", ce.Affine(1)), ("a", "b", 2), ("b", "c", 3), ("a", "z", 0), ("z", "c", 0)]
    places = {node: (i, -i) for i, node in enumerate("abcz")}
    game = ce.network_game(links, {("a", "c"): 5}, zones=["z"], positions=places, name="town")
    back = ce.load_game(to_networkx(game))
    assert ce.equilibrium(back).link_loads == pytest.approx([3, 5, 2, 0, 0])
    assert back.name == "town"
    assert np.array_equal(back.network.positions, game.network.positions)


def test_an_undirected_edge_is_two_links_and_nodes_keep_their_names():
    graph = nx.Graph()
    graph.add_edge((0, 0), "1", slope=1, intercept=2)
    graph.add_edge("1", "end", cost="load^2")
    demand = pd.DataFrame({"origin": [1, "end"], "destination": [(0, 0), 1], "demand": [1, 2]})
    assert ce.equilibrium(ce.load_game(graph, demand=demand)).total_cost == 1 * 3 + 2 * 4


@pytest.mark.parametrize(
    ("attributes", "demand", "cause"),
    [
        ({"weight": 1}, {(1, 2): 1}, "the edge from 1 to 2: a link needs"),
        ({"cost": float("inf")}, {(1, 2): 1}, "the edge from 1 to 2: .* finite"),
        ({"cost": float("nan")}, {(1, 2): 1}, "the edge from 1 to 2: a link needs"),
        ({"cost": 1}, {(2, 1): 1}, "no route"),
        ({"cost": 1}, {(1, 3): 1}, "node 3 has demand"),
        ({"cost": 1}, 5, "a graph needs demand"),
    ],
)
def test_a_broken_graph_is_refused_with_its_cause(attributes, demand, cause):
    with pytest.raises(ce.InputError, match=cause):
        ce.load_game(nx.DiGraph([(1, 2, attributes)]), demand=demand)


def test_sioux_falls_gives_one_answer_from_every_format(public, tmp_path):
    games = [public(name) for name in ("SiouxFalls", "SF", "Sioux_Falls")]
    data = Path(os.environ["CONGESTION_DATA"])
    links = pd.read_csv(data / "SiouxFalls/SiouxFalls_net.tntp", sep="\t", skiprows=8)
    demand = pd.read_csv(data / "../gmns/Sioux_Falls/demand.csv")
    links.to_csv(tmp_path / "links.csv", sep=";", decimal=",")
    demand.to_csv(tmp_path / "demand.csv")
    graph = nx.from_pandas_edgelist(links, "init_node", "term_node", True, nx.DiGraph)
    games += [ce.load_game(tmp_path), ce.load_game(to_networkx(games[0]))]
    games += [ce.load_game(source, demand=demand) for source in (links, graph)]
    for game in games:
        solution = ce.solve(game)
        assert solution.equilibrium_cost == pytest.approx(7_480_225.3449, rel=1e-8)
        assert solution.price_of_anarchy == pytest.approx(1.039749668, abs=1e-8)


def triangle(**middle):
    """From s to t by m for 2, or directly for 5."""
    graph = nx.DiGraph([("s", "m", {"cost": 1}), ("m", "t", {"cost": 1}), ("s", "t", {"cost": 5})])
    graph.add_node("m", **middle)
    graph.graph["demand"] = {("s", "t"): 1}
    return graph


def total_cost(source, **options):
    return ce.equilibrium(ce.load_game(source, **options)).total_cost


def test_a_zone_is_marked_by_any_kind_of_truth():
    assert {total_cost(triangle(zone=z)) for z in (True, np.True_, 1, 1.0, "True", "yes")} == {5}
    assert {total_cost(triangle(zone=z)) for z in (np.False_, 0, "False", None, np.nan)} == {2}
    with pytest.raises(ce.InputError, match=r"node m: zone must be .* ignore=\['zone'\]"):
        ce.load_game(triangle(zone=17))
    assert total_cost(triangle(zone=17), ignore="zone") == 2


def test_lanes_multiply_a_capacity_only_when_that_is_settled():
    graph = nx.DiGraph([(1, 2, {"free_flow_time": 10, "capacity": 50, "lanes": 2})])
    with pytest.raises(ce.InputError, match="capacity_per_lane="):
        ce.from_networkx(graph, {(1, 2): 100})
    game = ce.from_networkx(graph, {(1, 2): 100}, capacity_per_lane=True)
    assert total_cost(game) == pytest.approx(1150)


def test_oneway_says_which_links_an_edge_gives():
    assert total_cost(nx.DiGraph([(1, 2, {"cost": 3, "oneway": False})]), demand={(2, 1): 1}) == 3
    graph = nx.Graph(
        [(1, 2, {"cost": 1, "oneway": True}), (1, 3, {"cost": 2}), (3, 2, {"cost": 2})]
    )
    with pytest.raises(ce.InputError, match="does not say which way"):
        ce.load_game(graph, demand={(1, 2): 1})
    graph.edges[1, 2]["from"] = 2
    assert [total_cost(graph, demand={pair: 1}) for pair in ((1, 2), (2, 1))] == [4, 1]


def test_any_formula_comes_back_from_graphml(tmp_path):
    costs = ["1/3", "2*load^0.5+load/7", "exp(load/3)-0.5", "1,load<2 or load<1|load-1"]
    graph = nx.MultiDiGraph([((0, 0), "=t", {"cost": cost}) for cost in costs])
    graph.add_edge((0, 0), "=t", cost=ce.BPR(1 / 3, 7, 4e-71, 16.83))
    game = ce.from_networkx(graph, {((0, 0), "=t"): 5})
    nx.write_graphml(to_networkx(game), tmp_path / "town.graphml")
    back, loads = ce.load_game(tmp_path), np.outer([0, 1.5, 4], np.ones(5))
    assert np.array_equal(back.costs(loads), game.costs(loads))
    assert back.demand.tolist() == [5]


def test_anaheim_keeps_its_zones_and_its_cost_through_graphml(public, tmp_path):
    nx.write_graphml(to_networkx(public("Anaheim")), tmp_path / "anaheim.graphml")
    assert total_cost(tmp_path / "anaheim.graphml") == pytest.approx(1_419_914, abs=0.5)


def test_the_defaults_of_a_graphml_file_apply(tmp_path):
    graph = nx.DiGraph([(1, 2), (2, 3, {"cost": 1})], edge_default={"cost": 7})
    nx.write_graphml(graph, path := tmp_path / "town.graphml")
    assert total_cost(path, demand={(1, 3): 1}) == 8
    path.write_text(path.read_text()[:-30])
    with pytest.raises(ce.InputError, match="cannot be read as GraphML"):
        ce.load_game(path, demand={(1, 3): 1})


def test_a_graph_can_hold_the_games_own_objects():
    graph = to_networkx(ce.load_game("pigou"), objects=True)
    assert graph.graph["demand"] == {("s", "t"): 1}
    assert (graph.nodes["t"]["pos"], graph.edges["s", "t", 0]["cost"](0.5)) == ((1, 0), 0.5)
