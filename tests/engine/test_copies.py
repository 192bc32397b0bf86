"""A copy in a batch is the lone run with its seed, bit for bit."""

import numpy as np
import pytest

import congestion_env as ce
from congestion_env.engine.metrics.meter import METRICS
from congestion_env.engine.metrics.plan import Plan
from congestion_env.engine.simulation import Simulation, system_for
from congestion_env.engine.timeline import Timeline
from learners import EXP3, AdaWeight, Hedge, LinkEXP3
from tests.engine.test_run import PlainHedge
from tests.learners.test_every_learner import DEFAULTS

GRID = ce.load_game("grid", rows=3, columns=3)
SHOCK = ce.Scenario(demand={9: 2.5}, capacity={20: {3: 0.2}}, tolls={30: {1: 2.0}})
SHARED = ce.resource_game(
    [ce.Affine(1), ce.Affine(2), ce.Affine(3)],
    [[[0], [1], [2]], [[2], [0], [1]]] * 5,
    demand=np.arange(1, 11) / 7,
)
CURVED = ce.load_game(
    "parallel_links", costs=[ce.BPR(1, 0.4, power=2.5), ce.Table([1, 2, 4, 5, 9]), 2], players=5
)


def assert_copies_are_lone_runs(game, learner, widths, **options):
    config, plan = ce.RunConfig(**options), Plan(5, 45)
    for width in widths:
        seeds = range(100, 100 + width)
        system = system_for(Timeline(game, config.scenario), config, learner, plan.end, *seeds)
        batch = Simulation(system, METRICS, plan)
        batch.finish()
        summaries, loads = (
            batch.meter.summaries(),
            system.loading.by_copy(system.loading.traffic.loads),
        )
        for copy in {0, width // 2, width - 1}:
            lone = ce.simulate(game, learner, 40, burn_in=5, seed=seeds[copy], **options)
            assert np.array_equal(loads[copy], lone.link_loads[-1])
            for name, value in summaries[copy].items():
                assert np.array_equal(value, lone.summary[name]), (name, width, copy)


@pytest.mark.parametrize("learner", DEFAULTS, ids=repr)
def test_for_every_learner(learner):
    for game in [GRID.replace(players=70)] + [GRID] * (not learner.atomic_only):
        assert_copies_are_lone_runs(game, learner, [3, 21])


@pytest.mark.parametrize(
    ("game", "learner", "options"),
    [
        (ce.load_game("two_links", b=0.7, demand=15), Hedge(1), {}),
        (ce.load_game("parallel_links", slopes=np.linspace(1, 2, 30), demand=90), Hedge(1), {}),
        (ce.load_game("braess", players=1100), Hedge(), {}),
        (ce.load_game("braess", weights=np.arange(1, 30) / 400), Hedge(), {"start": "random"}),
        (ce.load_game("braess", players=6), Hedge(3), {"feedback": "expected"}),
        (GRID.replace(players=70), Hedge(), {"feedback": "observed", "noise": 0.1, "delay": 2}),
        (GRID.replace(players=70), ce.Mix([LinkEXP3(), EXP3(), AdaWeight()]), {"scenario": SHOCK}),
        (GRID.replace(populations=90), Hedge(), {"scenario": SHOCK, "delay": 1}),
        (GRID.replace(routes="implicit"), Hedge(), {"scenario": SHOCK}),
        (GRID, PlainHedge(0.1), {"scenario": ce.Scenario(tolls="marginal")}),
        (SHARED, Hedge(), {}),
        (CURVED, Hedge(), {}),
    ],
)
def test_for_every_kind_of_game_at_any_width(game, learner, options):
    assert_copies_are_lone_runs(game, learner, [2, 7, 16, 45, 600], **options)


def test_a_reset_gives_the_run_of_a_new_simulation():
    config = ce.RunConfig(scenario=SHOCK, delay=2, noise=0.1)
    game, names = GRID.replace(players=30), ["regret", "amplitude", "cost_ratio"]
    simulation = Simulation(
        system_for(Timeline(game, SHOCK), config, Hedge(), 40, 1), names, Plan(0, 40)
    )
    simulation.run(35)
    simulation.reset(np.array([7], np.uint64), 40)
    simulation.finish()
    fresh = ce.simulate(game, Hedge(), 40, seed=7, **vars(config)).summary
    assert simulation.meter.summary().items() <= fresh.items()


def test_a_studys_seeds_are_lone_runs():
    study = ce.Study(
        games=[{"game": "braess", "players": 9}], learners=["exp3"], seeds=5, rounds=50
    )
    table, game = study.run(), ce.load_game("braess", players=9)
    assert table["regret"].tolist() == [
        ce.simulate(game, EXP3(), 50, seed=seed).summary["regret"] for seed in range(5)
    ]


def test_a_vector_environments_copies_are_lone_environments():
    options = {"game": GRID.replace(players=30), "scenario": SHOCK, "max_cycles": 35, "noise": 0.1}
    many, one = ce.gym_vector_env(num_envs=9, **options), ce.gym_env(**options)
    assert np.array_equal(many.reset(seed=3)[0][4], one.reset(seed=7)[0])
    for actions in np.random.default_rng(0).integers(3, size=(35, 9)):
        together, alone = many.step(actions), one.step(actions[4])
        assert np.array_equal(together[0][4], alone[0]) and together[1][4] == alone[1]
    assert {key: together[4]["metrics"][key][4] for key in alone[4]["metrics"]} == alone[4][
        "metrics"
    ]
