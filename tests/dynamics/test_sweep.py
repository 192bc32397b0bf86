import itertools
import json
import math

import numpy as np
import pandas as pd
import pytest

import congestion_env as ce
from experiments.examples.my_learner import MyLearner
from learners import EXP3, AdaWeight, EquilibriumPlay, Hedge, MirrorDescent
from tests.cli.test_commands import congestion
from tests.engine.test_run import PlainHedge
from tests.learning.test_plugins import EXAMPLE

FIGURES = [
    "regret",
    "cost_ratio",
    "price_of_anarchy",
    "nash_gap",
    "potential_gap",
    "flow_variance",
    "amplitude",
    "lyapunov",
]
GAME_KEYS = ("demand", "b", "degree", "players", "k")


@pytest.mark.parametrize(
    ("settings", "rule", "vary"),
    [
        ({"source": "two_links"}, Hedge, {"demand": [2, 9], "b": [0.3, 0.6], "eta": [0.5, 1]}),
        (
            {"source": "pigou"},
            Hedge,
            {"degree": [1, 2.5], "eta": [1], "start": ["random", 0.2], "seed": [0, 1]},
        ),
        ({"source": "braess"}, MyLearner, {"k": [1, 2], "eta": [0.5, 1], "demand": [1, 1.5]}),
        ({"source": "grid", "routes": 3}, AdaWeight, {"eta": [0.01, 0.1], "demand": [2000, 3000]}),
        (
            {"source": "braess"},
            MirrorDescent,
            {
                "eta": [0.3],
                "geometry": ["entropic", "euclidean"],
                "noise": [0, 0.1],
                "delay": [0, 2],
                "seed": [1, 2],
            },
        ),
        (
            {"source": "braess"},
            EXP3,
            {"players": [3, 40], "scale": [2], "seed": [0, 1], "demand": [1, 2]},
        ),
        ({"source": "pigou"}, EquilibriumPlay, {"demand": [0.5, 2, 3]}),
    ],
)
def test_each_cell_is_the_run_that_simulate_gives(settings, rule, vary):
    table = ce.sweep(ce.load_game(**settings), rule(), vary, 20, burn_in=3, samples=5, link=1)
    for (_, row), values in zip(table.iterrows(), itertools.product(*vary.values()), strict=True):
        cell = dict(zip(vary, values, strict=True))
        assert row[list(vary)].tolist() == list(values)
        game = ce.load_game(**settings, **{k: cell.pop(k) for k in GAME_KEYS if k in cell})
        options = {k: cell.pop(k) for k in ("seed", "start", "noise", "delay") if k in cell}
        run = ce.simulate(game, rule(**cell), 20, burn_in=3, **options)
        for key in FIGURES:
            expected = np.nan if run.summary[key] is None else run.summary[key]
            assert row[key] == pytest.approx(
                expected, abs=1e-4 if key == "lyapunov" else 1e-8, nan_ok=True
            ), key
        assert row["attractor"] == pytest.approx(run.link_loads[-5:, 1] / game.total_demand)
        assert row["mean_link_flows"] == pytest.approx(run.summary["mean_link_flows"])


@pytest.mark.parametrize(
    "learner", [Hedge(1), ce.load_learner(EXAMPLE, eta=1)], ids=["compiled", "file"]
)
def test_the_result_does_not_depend_on_the_workers(learner):
    vary = {"demand": np.linspace(4, 54, 1300)}
    one, two = (
        ce.sweep(ce.load_game("two_links", b=0.7), learner, vary, 200, jobs=jobs) for jobs in (1, 2)
    )
    pd.testing.assert_frame_equal(one, two, check_exact=True)


@pytest.mark.parametrize("learner", [Hedge(), MyLearner()])
def test_a_default_rate_is_kept_so_that_demand_can_unsettle_it(learner):
    for name, values in [("demand", [1, 100]), ("slopes", [[0.3, 0.7], [30, 70]])]:
        table = ce.sweep(
            ce.load_game("parallel_links", slopes=[0.3, 0.7]), learner, {name: values}, burn_in=500
        )
        assert table["amplitude"][0] < 1e-6 < 0.5 < table["amplitude"][1]


def test_the_route_set_covers_the_range_of_demand():
    game = ce.load_game("grid", rows=4, columns=4)
    table = ce.sweep(
        game, Hedge(0.002), {"demand": [game.total_demand, 3 * game.total_demand]}, burn_in=100_000
    )
    assert table["cost_ratio"].tolist() == pytest.approx(
        table["price_of_anarchy"].tolist(), abs=2e-3
    )


def test_a_mix_can_vary_one_group_and_reports_each():
    game, mix = (
        ce.load_game("two_links", b=0.7, demand=9),
        ce.Mix({"slow": Hedge(0.1), "fast": Hedge(1)}),
    )
    table = ce.sweep(game, mix, {"fast.eta": [1, 2]}, 30)
    run = ce.simulate(game, ce.Mix({"slow": Hedge(0.1), "fast": Hedge(2)}), 30)
    assert table.loc[1, ["slow.regret", "fast.regret"]].tolist() == pytest.approx(
        run.groups["regret"].tolist()
    )


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        ({}, "vary must be"),
        ({"demand": 3}, "a list of values"),
        ({"demand": []}, "no values"),
        ({"demand": [1, -1]}, "demand must be"),
        ({"demnd": [1]}, "Did you mean 'demand'"),
        ({"eta": [1, np.nan]}, "eta must be"),
        ({"demand": range(1, 1001), "eta": range(1, 1001), "seed": range(1000)}, "over the limit"),
    ],
)
def test_a_bad_sweep_is_refused_with_its_cause(vary, cause):
    with pytest.raises(ce.InputError, match=cause):
        ce.sweep(ce.load_game("two_links"), Hedge(1), vary)


@pytest.mark.parametrize("more", ["", "--vary b=0.5,0.7", "--vary seed=0:1:2"])
def test_the_command_gives_rows_tables_and_a_figure(tmp_path, more):
    line = f"sweep two_links --learner hedge:eta=1 --vary demand=4:10:2 --burn-in 999 {more}"
    rows = json.loads(congestion(f"{line} --json --out {tmp_path}").stdout)
    assert (rows[0]["demand"], rows[0]["period"], rows[-1]["verdict"]) == (4, 1, "periodic")
    assert pd.read_csv(tmp_path / "sweep.csv")["regret"].tolist() == pytest.approx(
        [row["regret"] for row in rows]
    )
    assert (
        pd.read_parquet(tmp_path / "sweep.parquet")["attractor"][0].tolist() == rows[0]["attractor"]
    )
    assert (tmp_path / "figure.png").stat().st_size > 10_000
    assert "periodic" in congestion(line).stdout


def test_the_stability_command_gives_the_limit_or_says_that_there_is_none():
    line = "stability {} --learner hedge:eta=1 --vary demand"
    assert json.loads(congestion(line.format("two_links") + " --json").stdout)[
        "limit"
    ] == pytest.approx(8)
    assert json.loads(congestion(line.format("pigou") + " --json").stdout)["limit"] is None
    assert "no limit" in congestion(line.format("pigou")).stdout


@pytest.mark.parametrize(
    ("settings", "name", "values"),
    [
        (
            {"source": "parallel_links", "slopes": [1, 1, 1], "routes": 2},
            "intercepts",
            [[0, 0, 5], [5, 0, 0]],
        ),
        ({"source": "grid", "routes": 2}, "rows", [3, 4]),
        ({"source": "christodoulou_koutsoupias"}, "n", [3, 5]),
    ],
)
def test_a_games_own_parameter_gives_the_game_that_load_game_does(settings, name, values):
    table = ce.sweep(ce.load_game(**settings), Hedge(0.01), {name: values}, 20)
    runs = [ce.simulate(ce.load_game(**settings, **{name: v}), Hedge(0.01), 20) for v in values]
    assert table["cost_ratio"].tolist() == pytest.approx(
        [run.summary["cost_ratio"] for run in runs]
    )


def test_a_cell_does_not_depend_on_the_others_through_its_routes(public):
    game, rule = public("SiouxFalls"), Hedge(0.012)
    table = ce.sweep(game, rule, {"demand": [360_600, 685_140]}, 300)
    lone = ce.simulate(game.replace(demand=685_140), rule, 300).summary
    assert table.loc[1, "cost_ratio"] == lone["cost_ratio"]


@pytest.mark.parametrize(
    ("game", "options"),
    [
        (ce.load_game("two_links", b=0.7), {}),
        (ce.load_game("braess", populations=[1, 2]), {"scenario": ce.Scenario(demand={9: 1.5})}),
        (ce.load_game("braess", players=9), {}),
        (ce.load_game("grid", rows=3, columns=3), {}),
        (ce.load_game("grid", rows=3, columns=3, routes=2), {}),
        (ce.load_game("grid", rows=3, columns=3, routes="implicit"), {}),
    ],
    ids=repr,
)
def test_a_cell_is_the_lone_run_at_the_rate_that_it_reports(game, options):
    totals = game.total_demand * np.array([0.3, 1, 2.1, 7.7])
    table = ce.sweep(game, Hedge(), {"demand": totals, "seed": [0, 1]}, 200, **options)
    assert table["eta"].nunique() == 1
    for cell in table.itertuples():
        lone = ce.simulate(
            game.replace(demand=cell.demand), Hedge(cell.eta), 200, seed=cell.seed, **options
        ).summary
        assert np.array_equal(cell.mean_link_flows, lone["mean_link_flows"])
        assert (cell.regret, cell.verdict) == (lone["regret"], lone["verdict"])
        assert cell.cost_ratio == pytest.approx(lone["cost_ratio"], rel=1e-8)


@pytest.mark.parametrize(
    "game",
    [
        ce.load_game("grid", rows=3, columns=3),
        ce.load_game("christodoulou_koutsoupias", n=4, routes="auto"),
    ],
    ids=repr,
)
def test_a_route_set_can_be_kept_throughout(game):
    routes = ce.route_set(game)
    kept = game.replace(routes=routes).replace(demand=9 * game.total_demand)
    assert list(ce.route_set(kept)) == list(routes)


class Stepped(PlainHedge):
    """Its rate is used in ways that an array of rates may or may not survive."""

    calls = 0

    def __init__(self, eta, use):
        self.eta, self.use = eta, use

    def update(self, scores, feedback):
        Stepped.calls += 1
        return scores - self.use(self.eta) * feedback.costs


@pytest.mark.parametrize(
    ("use", "together"),
    [
        (lambda eta: eta or 1, True),
        (math.sqrt, False),
        (np.mean, False),
        (lambda eta: 1 if eta > 0.5 else eta, False),
    ],
)
def test_a_numpy_plug_ins_cells_are_played_together_only_if_that_changes_nothing(use, together):
    game, rates, Stepped.calls = ce.load_game("two_links", b=0.7), np.linspace(0.1, 0.9, 20), 0
    table = ce.sweep(game, Stepped(1.0, use), {"eta": rates}, 50, metrics=["regret"])
    assert (Stepped.calls < 200) == together
    lone = [ce.simulate(game, Stepped(rate, use), 50).summary["regret"] for rate in rates]
    assert table["regret"].tolist() == pytest.approx(lone, rel=1e-12)


def test_a_cell_on_many_parallel_links_equals_its_lone_run_bit_for_bit():
    game = ce.load_game("parallel_links", slopes=np.linspace(0.2, 1, 20), demand=300)
    table = ce.sweep(game, Hedge(), {"eta": [0.1, 1.0, 2.0]}, 200)
    for cell in table.to_dict("records"):
        summary = ce.simulate(game, Hedge(cell["eta"]), 200).summary
        names = ("regret", "lyapunov", "flow_variance")
        assert [cell[name] for name in names] == [summary[name] for name in names]
