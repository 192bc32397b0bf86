import json
import math

import networkx as nx
import numpy as np
import pytest
from click.testing import CliRunner

import congestion_env as ce
from congestion_env.cli import main
from congestion_env.solvers.routes.acyclic import subgraphs
from learners import EWA, Hedge, MirrorDescent, OptimisticHedge, RegretMatching


def one_way_grid(side, pairs=1, **options):
    random = np.random.default_rng(0)
    streets = nx.grid_2d_graph(side, side).edges
    links = [(a, b, ce.BPR(random.uniform(1, 2), random.uniform(2, 4))) for a, b in streets]
    last = side - 1
    demand = {((0, 0), (last, last)): 9, ((1, 0), (last, 2)): 3, ((0, 0), (2, 3)): 2}
    return ce.network_game(links, dict(list(demand.items())[:pairs]), **options)


@pytest.mark.parametrize(
    "learner",
    [Hedge(0.05), EWA(0.05, 0.1), OptimisticHedge(0.02), MirrorDescent(0.1, schedule="sqrt")],
    ids=repr,
)
@pytest.mark.parametrize("scenario", [None, ce.Scenario(demand={20: 0.8}, tolls={9: {3: 1}})])
def test_implicit_play_equals_play_over_all_listed_routes(learner, scenario):
    listed, implicit = (
        ce.simulate(
            one_way_grid(5, 3, routes=routes), learner, 100, start="uniform", scenario=scenario
        )
        for routes in ("all", "implicit")
    )
    assert len(ce.route_set(listed.game)[0]) == 70
    assert implicit.link_loads == pytest.approx(listed.link_loads, abs=1e-12)
    for key in ("regret", "cost_ratio", "nash_gap", "flow_variance"):
        assert implicit.summary[key] == pytest.approx(listed.summary[key], abs=1e-11)


def test_uniform_play_over_3e16_routes_loads_links_as_counting_says():
    loads = ce.simulate(
        one_way_grid(30, routes="implicit"), Hedge(1), 1, start="uniform", metrics=[]
    ).link_loads[0]
    through = [
        math.comb(i + j, i) * math.comb(58 - k - m, 29 - k)
        for (i, j), (k, m) in nx.grid_2d_graph(30, 30).edges
    ]
    assert loads == pytest.approx(9 * np.array(through) / math.comb(58, 29), rel=1e-12)


def test_huge_scores_neither_overflow_nor_lose_flow():
    game = one_way_grid(5, routes="implicit")
    loads = ce.simulate(game, Hedge(1e4), 500, metrics=[]).link_loads
    assert loads[:, game.network.tails == 0].sum(axis=1) == pytest.approx(9)


@pytest.mark.parametrize("seed", range(10))
def test_each_subgraph_holds_the_equilibrium_and_avoids_zones(seed):
    random = np.random.default_rng(seed)
    ring = [(n, (n + step) % 9) for n in range(9) for step in (1, 8)]
    ends = ring + random.integers(9, size=(9, 2)).tolist()
    links = [(a, b, ce.Affine(*random.choice([0, 1, 2], 2))) for a, b in ends]
    game = ce.network_game(
        links, {(0, 4): 2, (0, 6): 1, (3, 0): 2, (5, 1): 1}, zones=[0], routes="implicit"
    )
    graphs = subgraphs(game)
    assert (graphs.tail < graphs.head).all()
    run = ce.simulate(game, Hedge(0.03), 1, burn_in=30_000)
    assert run.summary["nash_gap"] < 1e-4
    assert run.link_loads[0, game.network.heads == 0].sum() == pytest.approx(2)


@pytest.mark.parametrize("name", ["SiouxFalls", "Anaheim"])
def test_the_default_rate_reaches_a_public_networks_equilibrium(public, name):
    summary = ce.simulate(public(name, routes="implicit"), Hedge(), 100, burn_in=5000).summary
    assert summary["nash_gap"] < 1e-3
    assert summary["cost_ratio"] == pytest.approx(summary["price_of_anarchy"], abs=2e-3)


def test_sweeps_limits_and_the_command_line_take_implicit_routes():
    game = ce.load_game("two_links", b=0.7, routes="implicit")
    table = ce.sweep(game, Hedge(1), {"demand": [12, 15]}, 20_000, burn_in=1000)
    assert table["cost_ratio"][0] == pytest.approx(1.266504533983)
    assert table["lyapunov"][1] == pytest.approx(0.266, abs=0.01)
    assert ce.stability_limit(game, Hedge(1)) == pytest.approx(2 / 0.21, rel=1e-6)
    result = CliRunner().invoke(main, ["run", "braess:routes=implicit", "--json"])
    assert json.loads(result.stdout)["nash_gap"] < 1e-4


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda game: game.replace(players=5), "non-atomic"),
        (lambda game: ce.simulate(game, RegretMatching()), "add up over links"),
        (lambda game: ce.simulate(game, Hedge(), start=[1, 0, 0]), "uniform or random"),
        (lambda game: ce.simulate(game, Hedge()).strategies, "by link"),
        (ce.parallel_env, "lists no routes"),
    ],
)
def test_what_needs_listed_routes_is_refused(use, cause):
    with pytest.raises(ce.InputError, match=cause):
        use(ce.load_game("braess", routes="implicit"))
