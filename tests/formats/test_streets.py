"""Street graphs with the attributes that OSMnx gives them, and synthetic demand."""

import networkx as nx
import numpy as np
import pytest

import congestion_env as ce

STREET = {"osmid": 7, "highway": "residential", "oneway": True, "length": np.float64(1000)}


def street(**tags):
    graph = nx.MultiDiGraph([(11, 12, STREET | tags)], crs="epsg:4326")
    graph.add_nodes_from([(11, {"x": 7.0, "y": 50.0}), (12, {"x": 7.1, "y": 50.0})])
    return graph


def saved(graph, folder):
    """As OSMnx saves a graph: with every attribute as text."""
    for *_, data in (*graph.edges(data=True), *graph.nodes(data=True)):
        data.update({key: str(value) for key, value in data.items() if value is not None})
    nx.write_graphml(graph, folder / "town.graphml")
    return folder / "town.graphml"


@pytest.mark.parametrize(
    ("tags", "options", "speed", "capacity"),
    [
        ({}, {}, 30, 800),
        ({"maxspeed": "50", "lanes": "3"}, {}, 50, 2400),
        ({"maxspeed": "30 mph", "lanes": "4", "oneway": False}, {}, 48.28032, 1600),
        ({"maxspeed": ["40", "60", "signals"], "lanes": ["3", "2"]}, {}, 50, 1600),
        ({"maxspeed": "40;60", "lanes": "1", "oneway": False}, {}, 50, 800),
        ({"maxspeed": "none", "lanes": float("nan"), "highway": "motorway"}, {}, 110, 4000),
        ({"highway": ["primary", "tertiary"]}, {}, 40, 1000),
        ({"maxspeed": "50", "speed_kph": 20.0}, {}, 20, 800),
        ({"speed_kph": 20.0, "travel_time": 60.0}, {}, 60, 800),
        ({"length": 1}, {"length_unit": "km"}, 30, 800),
        ({"maxspeed (mph)": 30}, {}, 48.28032, 800),
        ({"capacity": 123}, {}, 30, 123),
        ({}, {"default_speed": 15, "default_lanes": 2, "default_capacity": 500}, 15, 1000),
        ({}, {"default_speed": {"residential": 24, "primary": 70}}, 24, 800),
    ],
)
def test_a_street_costs_what_its_tags_say(tmp_path, tags, options, speed, capacity):
    for source in (street(**tags), saved(street(**tags), tmp_path)):
        game = ce.load_game(source, demand={(11, 12): capacity}, **options)
        assert ce.link_table(game)["cost"].tolist() == pytest.approx([1.15 * 60 / speed])
        assert game.network.positions.tolist() == [[7.0, 50.0], [7.1, 50.0]]


def test_what_was_assumed_is_stated():
    notes = " ".join(ce.load_game(street(lanes="1"), demand={(11, 12): 1}).notes)
    assert "speed (km/h) on 1 of 1 streets: residential 30. default_speed sets it" in notes
    assert "default_capacity" in notes
    assert "default_lanes" not in notes


@pytest.mark.parametrize("tags", [{"highway": ["footway", "service"]}, {"access": "private"}])
def test_cars_keep_off_streets_that_are_closed_to_them(tags):
    graph = street()
    graph.add_edge(11, 12, **STREET | {"length": 1.0} | tags)
    assert ce.load_game(graph, demand={(11, 12): 1}).costs([0]).tolist() == [2]


def test_a_time_of_the_users_own_is_never_replaced_by_a_guess():
    with pytest.raises(ce.InputError, match="free_speed may give the streets' times"):
        ce.load_game(street(free_speed=70), demand={(11, 12): 1})
    graph = street(free_flow_time=2, capacity=9)
    graph.add_edge(12, 11, **STREET)
    with pytest.raises(ce.InputError, match="from 12 to 11: a link needs"):
        ce.load_game(graph, demand={(11, 12): 1})


def test_kilometres_are_not_taken_for_metres():
    with pytest.raises(ce.InputError, match="length_unit='km'"):
        ce.load_game(street(length=0.4), demand={(11, 12): 1})


def test_a_way_that_was_removed_from_a_street_stays_closed():
    assert ce.load_game(street(oneway=False), demand={(11, 12): 1}).links == 1


def town():
    graph = nx.grid_2d_graph(6, 6)
    nx.set_edge_attributes(graph, "residential", "highway")
    nx.set_edge_attributes(graph, 500, "length")
    return graph


def test_gravity_demand_is_seeded_and_labelled(tmp_path):
    first, again, other = (
        ce.load_game(town(), demand="gravity", trips=900, centres=5, seed=seed)
        for seed in (1, 1, 2)
    )
    assert (first.pairs, first.total_demand) == (20, pytest.approx(900))
    assert np.array_equal(first.demand, again.demand)
    assert not np.array_equal(first.demand, other.demand)
    nx.write_graphml(ce.to_networkx(first), tmp_path / "town.graphml")
    for game in (first, ce.load_game(tmp_path)):
        assert "synthetic" in game.name
        assert any("synthetic" in note for note in game.notes)


def test_gravity_demand_is_a_product_of_masses_that_falls_with_cost():
    pairs = ce.pair_table(ce.load_game(town(), demand="gravity", trips=100, centres=6))
    minutes = [
        abs(a - c) + abs(b - d) for (a, b), (c, d) in pairs[["origin", "destination"]].values
    ]
    pairs["masses"] = np.log(pairs["demand"]) + np.divide(minutes, np.mean(minutes))
    centres = set(pairs["origin"])
    ends = [
        [centre in pair for centre in centres]
        for pair in pairs[["origin", "destination"]].values.tolist()
    ]
    residual = np.linalg.lstsq(np.array(ends, float), pairs["masses"])[1]
    assert residual == pytest.approx([0], abs=1e-20)


def test_gravity_demand_runs_between_the_zones_if_there_are_any():
    game = ce.load_game(town(), demand="gravity", trips=1, zones=[(0, 0), (5, 5)])
    assert game.network.named_pairs() == [((0, 0), (5, 5)), ((5, 5), (0, 0))]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "demand='gravity' for synthetic trips"),
        ({"demand": "gravity"}, "needs trips="),
        ({"demand": "gravity", "trips": 1, "centres": 37}, "needs 37 centres, but has 36"),
        ({"demand": "gravity", "trips": 1, "centres": 10**9}, "over the limit of 1,000"),
        ({"demand": {((0, 0), (0, 1)): 1}, "seed": 1}, "go with demand='gravity'"),
        ({"demand": "gravity", "trips": 1, "default_speed": {"lane": 5}}, "class of street"),
        ({"demand": "gravity", "trip": 1}, "Did you mean 'trips'"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(options, cause):
    with pytest.raises(ce.InputError, match=cause):
        ce.load_game(town(), **options)
