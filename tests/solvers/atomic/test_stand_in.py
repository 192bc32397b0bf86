"""Games too large to enumerate get figures that are exact, accurate, or None with bounds."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import congestion_env as ce
from congestion_env.cli import main
from congestion_env.solvers.atomic import enumeration
from learners import Hedge

FORTY = {"slopes": [1.0] * 40, "players": 12}
APART = np.eye(40)[:12]  # a link each, which is the optimum and the only equilibrium


def forty_links():
    return ce.load_game("parallel_links", **FORTY)


def heavy_players():
    """Each can have a link alone, at a social cost of Σw² = 650. The non-atomic one is 78²/40."""
    return ce.load_game("parallel_links", slopes=[1.0] * 40, weights=range(1, 13))


def stay(game, **options):
    return ce.simulate(game, Hedge(eta=1e-9), start=APART, **options)


def test_twelve_players_on_forty_links_are_optimal_on_a_link_each():
    solution = ce.solve(forty_links())
    assert (solution.optimum_cost, solution.equilibrium_cost) == pytest.approx([1 / 12] * 2)
    assert (solution.benchmark, solution.potential) == ("atomic, not enumerated", None)
    summary = stay(forty_links(), rounds=10).summary
    assert (summary["cost_ratio"], summary["price_of_anarchy"]) == pytest.approx((1, 1))
    assert "cost_ratio_at_least" not in summary


@pytest.mark.parametrize("n", [14, 15, 16, 100])
def test_the_rings_price_of_anarchy_is_five_halves_at_any_size(n):
    solution = ce.solve(ce.load_game("christodoulou_koutsoupias", n=n))
    assert (solution.optimum_cost, solution.equilibrium_cost) == (2 * n, 5 * n)
    assert solution.price_of_anarchy == 2.5


def test_a_ring_whose_costs_are_mostly_fixed_does_not_pass_for_small_players():
    n = 20
    ring = [[(i, n + i), ((i + 1) % n, n + (i - 1) % n, n + (i + 1) % n)] for i in range(n)]
    ring = [[(*strategy, 2 * n) for strategy in group] for group in ring]
    solution = ce.solve(ce.resource_game([ce.Affine(1)] * (2 * n) + [50], ring, players=n))
    assert solution.price_of_anarchy is None
    assert solution.bounds.anarchy_at_least == pytest.approx(55 / 52)


@pytest.mark.parametrize(
    "scenario",
    [
        {"demand": 2},
        {"demand": {5: 3}},
        {"demand": np.linspace(1, 2, 40)},
        {"capacity": {t: np.full(40, 1 + t / 10) for t in range(40)}},
        {"extra_costs": {t: {39: 1.0 + t} for t in range(40)}},
    ],
)
def test_the_optimum_is_exact_in_every_phase_of_a_scenario(scenario):
    run = stay(forty_links(), rounds=40, scenario=ce.Scenario(**scenario))
    assert run.summary["cost_ratio"] == pytest.approx(1)
    assert run.history["round_cost_ratio"].tolist() == pytest.approx([1] * 40)


def test_one_coarse_phase_among_many_fine_ones_is_found():
    # The first link's cost is set in each round. When it is 1/2, all belong on it, since a player
    # alone on another pays 1. Non-atomic traffic would put a quarter of a unit on each of those.
    game = ce.load_game("parallel_links", slopes=[0] + [1] * 40, demand=1000, players=1000)
    levels = {t: {0: 0.5 if t == 77 else 1000.0 + t} for t in range(200)}
    scenario = ce.Scenario(extra_costs=levels)
    run = ce.simulate(game, Hedge(1e-9), 200, start=np.eye(41)[0], scenario=scenario)
    assert run.history["round_cost_ratio"][77] == pytest.approx(1, abs=1e-9)


def test_small_players_keep_a_cost_ratio_through_thousands_of_phases():
    # All on the bridge of Braess's network pay 2d² at a demand d ≤ 1; the optimum is 2d - 1/2.
    demands = np.linspace(0.6, 1, 2500)
    game, scenario = ce.load_game("braess", players=4200), ce.Scenario(demand=demands)
    bridge = [float(len(route) == 3) for route in ce.route_set(game)[0]]
    run = ce.simulate(game, Hedge(1e-9), 2500, start=bridge, scenario=scenario)
    exact = (2 * demands**2).sum() / (2 * demands - 0.5).sum()
    assert run.summary["cost_ratio"] == pytest.approx(exact, rel=1e-6)
    assert run.summary["benchmark"] == "non-atomic stand-in"


@pytest.mark.parametrize("demand", [None, {3: 2}, np.linspace(1, 2, 40)])
def test_a_run_whose_optimum_is_unknown_carries_bounds_instead(demand):
    summary = stay(heavy_players(), rounds=40, scenario=ce.Scenario(demand=demand)).summary
    assert (summary["cost_ratio"], summary["price_of_anarchy"]) == (None, None)
    assert summary["cost_ratio_at_least"] == pytest.approx(1)
    assert summary["cost_ratio_at_most"] == pytest.approx(650 / (78**2 / 40))
    # A game that changes in the measured rounds has no price of anarchy to bound.
    limits = [summary.get(f"anarchy_at_{end}") for end in ("least", "most")]
    assert limits == (pytest.approx([1, (3 + 5**0.5) / 2]) if demand is None else [None, None])


def test_sweeps_studies_wrappers_and_commands_share_the_exact_optimum():
    table = ce.sweep(forty_links(), Hedge(1e-9), {"demand": [1, 2]}, start=APART, rounds=40)
    assert table["cost_ratio"].tolist() == pytest.approx([1, 1])

    entry = {"game": "parallel_links", **FORTY, "start": APART}
    row = ce.Study(games=[entry], learners=[{"learner": "hedge", "eta": 1e-9}], rounds=9).run()
    assert (row["cost_ratio"][0], row["equilibrium_cost"][0]) == pytest.approx((1, 1 / 12))

    env = ce.with_metrics(ce.parallel_env(forty_links(), max_cycles=1))
    env.reset(seed=0)
    env.step({agent: link for link, agent in enumerate(env.agents)})
    assert env.log.summary["cost_ratio"] == pytest.approx(1)

    words = ["solve", f"parallel_links:slopes={FORTY['slopes']}", "--players", "12", "--json"]
    assert json.loads(CliRunner().invoke(main, words).stdout)["optimum_cost"] == pytest.approx(
        1 / 12
    )


def test_sweeps_studies_and_wrappers_give_no_ratio_to_an_unknown_optimum():
    assert (
        ce.sweep(heavy_players(), Hedge(), {"seed": [0, 1]}, rounds=40)["cost_ratio"].isna().all()
    )
    entry = {"game": "parallel_links", "slopes": [1.0] * 40, "weights": range(1, 13)}
    row = ce.Study(games=[entry], learners=["uniform"], rounds=9).run().iloc[0]
    assert row["cost_ratio"] is None
    assert row["cost_ratio_at_least"] == pytest.approx(row["social_cost"] / 650)
    assert row["equilibrium_cost"] == pytest.approx(650 / 78)

    env = ce.with_metrics(ce.parallel_env(heavy_players(), max_cycles=1))
    env.reset(seed=0)
    env.step(dict.fromkeys(env.agents, 0))
    assert env.log.steps["round_cost_ratio"].isna().all()
    assert env.log.summary["cost_ratio_at_least"] == pytest.approx(78**2 / 650)


def sampled_game(seed):
    """One of four families, with as many players as can still be enumerated."""
    random = np.random.default_rng(seed)

    def costs(count):
        degree = random.choice([1, 2, 4])
        terms = random.integers(0, 3, (count, degree + 1)) + np.eye(degree + 1)[-1]
        return [ce.Polynomial(each) for each in terms]

    players = int(random.integers(3, 200))
    if seed % 4 == 0:
        return ce.load_game("parallel_links", costs=costs(3), demand=3, players=players)
    if seed % 4 == 1:
        links = zip("ssvvw", "vwwtt", costs(5), strict=True)
        return ce.network_game(links, {("s", "t"): 2}, players=players)
    if seed % 4 == 2:
        links = zip("aabbv", "vtvtt", costs(5), strict=True)
        return ce.network_game(links, {("a", "t"): 1, ("b", "t"): 1}, players=2 * players)
    groups = [[random.choice(5, 2, replace=False) for _ in range(2)] for _ in range(2)]
    return ce.resource_game(costs(5), groups, demand=[1, 1.7], players=2 * players)


@pytest.mark.parametrize("seed", range(40))
def test_what_is_given_without_enumeration_agrees_with_enumeration(seed, monkeypatch):
    truth = ce.solve(sampled_game(seed))
    monkeypatch.setattr(enumeration, "MAX_ENTRIES", 0)
    found = ce.solve(sampled_game(seed))
    assert truth.benchmark == "atomic" != found.benchmark
    exact = found.benchmark != "non-atomic stand-in"
    if seed % 4 < 3:
        assert found.optimum_cost == pytest.approx(truth.optimum_cost, rel=1e-10)
    assert found.optimum_cost in (None, pytest.approx(truth.optimum_cost, 1e-9 if exact else 2e-3))
    worst = pytest.approx(truth.equilibrium_cost, 1e-9 if exact else 1e-2)
    assert found.equilibrium_cost in (None, worst)
    low, high, least, most = found.bounds
    assert low * (1 - 1e-9) <= truth.optimum_cost <= high * (1 + 1e-9)
    assert least * (1 - 1e-9) <= (truth.price_of_anarchy or least) <= most * (1 + 1e-9)


def test_ties_on_parallel_links_are_broken_for_the_worst():
    # Pigou's network with a demand of 1: all may take the rising link, or all but one.
    game = ce.load_game("parallel_links", costs=[ce.Affine(1), 1, 1, 1, 1], players=100)
    assert ce.solve(game).price_of_anarchy == pytest.approx(4 / 3, rel=1e-12)


def test_equal_resources_are_solved_as_parallel_links_are():
    game = ce.resource_game([ce.Affine(1)] * 40, [[{r} for r in range(40)]], players=12)
    assert ce.atomic_optimum(game).total_cost == pytest.approx(1 / 12)


def test_sioux_falls_with_players_of_a_hundred_cars_keeps_its_figures(public):
    summary = ce.simulate(public("SiouxFalls", players=3606), Hedge(), 5).summary
    assert summary["cost_ratio"] == pytest.approx(summary["social_cost"] / 7_194_256.0529)
    assert summary["price_of_anarchy"] == pytest.approx(1.039749668)


@pytest.mark.parametrize("gap", [0.9, 0.5, 0.1, 0.01])
@pytest.mark.parametrize("seed", range(5))
def test_a_loose_gap_gives_no_impossible_price_of_anarchy(gap, seed):
    for demand in (200, 2000, 20_000):
        solution = ce.solve(ce.load_game("grid", seed=seed, demand=demand), gap)
        assert 1 <= solution.price_of_anarchy <= 2.1505018
        assert solution.gap <= gap


def test_rounding_gives_no_price_of_anarchy_below_one():
    # Where all costs are one power of the load, the equilibrium is optimal.
    game, demands = ce.load_game("parallel_links"), np.linspace(0.1, 30, 200)
    curve = ce.anarchy_curve(game, demands)["price_of_anarchy"]
    swept = ce.sweep(game, Hedge(), {"demand": demands}, rounds=32)["price_of_anarchy"]
    solved = [ce.solve(game.replace(demand=each)).price_of_anarchy for each in demands]
    assert all(1 <= each < 1 + 1e-9 for each in (*curve, *swept, *solved))


def test_only_an_enumerated_game_is_said_to_have_no_pure_equilibrium(restless):
    assert ce.solve(restless).notes == ["The game has no pure equilibrium."]
    (note,) = ce.solve(heavy_players()).notes
    assert "too large to enumerate" in note
