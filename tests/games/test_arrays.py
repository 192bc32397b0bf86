"""Large networks are built and checked in arrays, with the results of the plain way."""

import pickle

import networkx as nx
import numpy as np
import pytest

import congestion_env as ce
from congestion_env.games import network as networks
from congestion_env.games.curves import affine_curves, bpr_curves, joined
from congestion_env.games.link_costs import LinkCosts


def test_costs_in_arrays_have_the_bits_of_costs_as_objects():
    random = np.random.default_rng(0)
    time, capacity, b, fixed = random.uniform(0.1, 900, (4, 500))
    power = random.choice([0, 1, 2, 3, 4, 2.5, 16.83], 500)
    curves = joined([bpr_curves(time, capacity, b, power, fixed), affine_curves(b, fixed)])
    arrays = LinkCosts.of_curves(curves, np.arange(1000))
    objects = LinkCosts(
        [
            *map(ce.BPR, time, capacity, b, power, fixed, strict=True),
            *map(ce.Affine, b, fixed, strict=True),
        ]
    )
    loads = random.uniform(0, 1000, 1000)
    formula = time * (1 + b * (loads[:500] / capacity) ** power) + fixed
    assert arrays(loads)[:500] == pytest.approx(formula, rel=1e-13)
    for other in (objects, pickle.loads(pickle.dumps(arrays))):
        assert np.array_equal(arrays(loads), other(loads))
        assert np.array_equal(arrays.marginal(loads), other.marginal(loads))
    integrals = time * loads[:500] * (1 + b * (loads[:500] / capacity) ** power / (power + 1))
    areas = integrals + fixed * loads[:500] + b * loads[500:] ** 2 / 2 + fixed * loads[500:]
    assert arrays.potential(loads) == pytest.approx(areas.sum(), rel=1e-12)


def test_a_bpr_cost_shows_the_numbers_that_it_was_given():
    curves = bpr_curves(np.array([3.0]), np.array([50.0]), 0.83, 5.5, 0.1)
    for cost in (ce.BPR(3, 50, 0.83, 5.5, 0.1), *curves.functions()):
        shown = cost.free_time, cost.capacity, cost.b, cost.power, cost.fixed
        assert shown == (3, 50, 0.83, 5.5, 0.1)


@pytest.mark.parametrize("seed", range(20))
def test_components_find_the_pairs_that_a_search_would(monkeypatch, seed):
    monkeypatch.setattr(networks, "_FEW_STEPS", 0)
    arcs, zones = np.random.default_rng(seed).integers(15, size=(30, 2)).tolist(), [0, 1, 2]
    pairs = [(a, b) for a in range(15) for b in range(15) if a != b]

    def joins(origin, destination):
        graph = nx.DiGraph([(a, b) for a, b in arcs if a == origin or a not in zones])
        graph.add_nodes_from(range(15))
        return nx.has_path(graph, origin, destination)

    stranded = networks.Network(range(15), arcs, pairs, zones).stranded_pairs
    assert stranded.tolist() == [i for i, pair in enumerate(pairs) if not joins(*pair)]
