"""The cases of the matrix: each feature, through each way that users reach it."""

import functools
import math
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numba
import numpy as np
import pandas as pd
from click.testing import CliRunner

import congestion_env as ce
from congestion_env.cli import main
from congestion_env.engine.metrics.meter import METRICS
from congestion_env.engine.metrics.record import BY_ROUTE, FIGURES
from congestion_env.learning.plugins import installed_learners
from experiments.benchmark.stepping import batch_stepper
from experiments.benchmark.timing import Job
from experiments.examples.momentum import Momentum
from experiments.examples.my_learner import MyLearner
from learners import EXP3, Hedge, LinkEXP3

MINIMAL = ["regret", "cost_ratio"]
ROUNDS = 100


class Case(NamedTuple):
    """``make(size)`` gives a job that does ``work × size`` units."""

    name: str
    make: Callable[[int], Job]
    grows: str
    tiny: int
    usual: int
    unit: str
    work: float = 1


def _run(game: ce.Game, learner: Any, rounds: int = ROUNDS, **options: Any) -> Job:
    return partial(ce.simulate, game, learner, rounds, **{"metrics": MINIMAL, **options})


def _crowd(name: str, learner: Any, game: str = "braess", tiny: int = 2, **options: Any) -> Case:
    def make(players: int) -> Job:
        return _run(ce.load_game(game, players=players), learner, **options)

    return Case(name, make, "players", tiny, 10_000, "player-rounds", ROUNDS)


def _long(name: str, game: ce.Game, learner: Any, usual: int = 2000, **options: Any) -> Case:
    return Case(
        name, lambda rounds: _run(game, learner, rounds, **options), "rounds", 1, usual, "rounds"
    )


def learners() -> Iterator[Case]:
    """Each learner, and a plug-in."""
    for name, point in installed_learners().items():
        if not getattr(point.load(), "trains", False):
            yield _crowd(f"learner {name}", point.load()())
    yield _crowd("learner NumPy plug-in", MyLearner())
    yield _crowd("learner plug-in rule", Momentum())
    yield _crowd("learner mix", ce.Mix([Hedge(), EXP3(), MyLearner()]))
    yield _long("learner NumPy plug-in, two links", ce.load_game("two_links"), MyLearner())


def feedback() -> Iterator[Case]:
    """Each feedback model and each kind of scenario."""
    for model in ("observed", "expected"):
        yield _crowd(f"feedback {model}", Hedge(), feedback=model)
    yield _crowd("feedback semi_bandit, city", LinkEXP3(), "grid", 25)
    yield _crowd("feedback full, city", Hedge(), "grid", 25)
    yield _crowd("feedback with noise", Hedge(), noise=0.1)
    yield _crowd("feedback with delay", Hedge(), delay=5)
    city, pigou = ce.load_game("grid", seed=3), ce.load_game("pigou")
    yield _long("scenario tolls", city, Hedge(), scenario=ce.Scenario(tolls="marginal"))

    def changing(game: ce.Game, field: str, width: int, rounds: int) -> Job:
        values = 1 + np.random.default_rng(0).random((rounds, width)) / 4
        return _run(
            game,
            Hedge(),
            rounds,
            scenario=ce.Scenario(**{field: values.ravel() if width == 1 else values}),
        )

    yield Case(
        "scenario new demand each round",
        partial(changing, city, "demand", 1),
        "rounds",
        1,
        200,
        "rounds",
    )
    yield Case(
        "scenario adversary", partial(changing, pigou, "extra_costs", 2), "rounds", 1, 500, "rounds"
    )


def costs() -> Iterator[Case]:
    """Each cost family, and awkward shapes of game."""
    families: dict[str, Callable[[float], Any]] = {
        "affine": lambda c: ce.Affine(c, 1),
        "BPR": lambda c: ce.BPR(1, c),
        "fractional BPR": lambda c: ce.BPR(1, c, 0.15, 4.7),
        "table": lambda c: ce.Table([c, 3 * c]),
        "compiled function": lambda c: _COMPILED,
        "Python function": lambda c: math.exp,
    }

    def parallel(cost: Callable[[float], Any], links: int) -> Job:
        return _run(
            ce.load_game("parallel_links", costs=[cost(1 + k % 7) for k in range(links)]),
            Hedge(0.1),
            1000,
        )

    for name, cost in families.items():
        usual = 10 if "Python" in name else 1000
        yield Case(
            f"cost {name}", partial(parallel, cost), "parallel links", 2, usual, "link-rounds", 1000
        )

    def weighted(players: int) -> Job:
        return _run(ce.load_game("braess", weights=np.linspace(1, 2, players), demand=1), Hedge())

    def unequal(pairs: int) -> Job:
        menus = [
            [{link} for link in range(1 + (200 if pair == 0 else pair % 5))]
            for pair in range(pairs)
        ]
        return _run(
            ce.resource_game([ce.Affine(1 + k % 3) for k in range(201)], menus), Hedge(), 1000
        )

    def wide(players: int) -> Job:
        return _run(
            ce.load_game("parallel_links", slopes=np.linspace(1, 2, 1000), players=players),
            Hedge(),
            10,
        )

    def million(players: int) -> Job:
        return _run(ce.load_game("braess", players=players), Hedge(), 50)

    yield Case("shape weighted players", weighted, "players", 2, 10_000, "player-rounds", ROUNDS)
    yield Case("shape unequal route counts", unequal, "pairs", 2, 1000, "pair-rounds", 1000)
    yield Case("shape players on 1,000 links", wide, "players", 2, 1000, "player-rounds", 10)
    yield Case("shape a million players", million, "players", 2, 100_000, "player-rounds", 50)
    yield _long("shape two players", ce.load_game("braess", players=2), Hedge(), 100_000)
    chaotic = ce.load_game("two_links", b=0.7, demand=15)
    yield _long("shape one two-link run", chaotic, Hedge(1), 1_000_000)
    yield _long(
        "shape one two-link run, default metrics", chaotic, Hedge(1), 1_000_000, metrics=None
    )
    yield _long(
        "shape implicit routes",
        ce.load_game("grid", rows=9, columns=9, routes="implicit"),
        Hedge(),
        200,
    )


_COMPILED = ce.Custom(numba.njit(lambda x: 1 + x * x))


def metrics() -> Iterator[Case]:
    """Each metric alone, all together, and each record, on a city."""
    city = ce.load_game("grid", rows=8, columns=8, pairs=500, seed=2)
    asked = "swap_regret", "dynamic_regret", "average_nash_gap"
    for chosen in ([], *([name] for name in (*METRICS, *asked)), None):
        name = "default" if chosen is None else "".join(chosen) or "none"
        yield _long(f"metric {name}", city, Hedge(), metrics=chosen)
    for name in (*BY_ROUTE, *FIGURES):
        yield _long(f"record {name}", city, Hedge(), 20_000, history=200, record=name)


def environments() -> Iterator[Case]:
    """PettingZoo, bare, under each wrapper, and driven by a learner."""

    def stepping(wrap: Callable[[Any], Any], kind: str, agents: int) -> Job:
        env = wrap(ce.parallel_env(ce.load_game("braess", **{kind: agents}), 10**9))
        env.reset(seed=0)
        actions = ce.Policy(env, Hedge()).act()
        return lambda: [env.step(actions) and None for _ in range(20)]

    def driven(learner: Any, players: int) -> Job:
        return partial(ce.play, ce.parallel_env("braess", 20, players=players), learner)

    wrappers: list[Any] = [
        ce.RegretWrapper,
        ce.PriceOfAnarchyWrapper,
        ce.InstabilityWrapper,
        ce.with_metrics,
    ]
    jobs: dict[str, Callable[[int], Job]] = {
        kind: partial(stepping, lambda env: env, kind) for kind in ("players", "populations")
    }
    jobs |= {wrap.__name__: partial(stepping, wrap, "players") for wrap in wrappers}
    jobs |= {
        "play with Hedge": partial(driven, Hedge()),
        "play with a plug-in": partial(driven, MyLearner()),
    }
    for name, make in jobs.items():
        yield Case(f"PettingZoo {name}", make, "agents", 2, 4200, "agent-steps", 20)


def trainers() -> Iterator[Case]:
    """Gymnasium, and the vector environments."""

    def single(make: Callable[[int], Any], size: int) -> Job:
        env = make(size)
        env.reset(seed=0)
        action = env.action_space.sample()
        return lambda: [env.step(action) and None for _ in range(ROUNDS)]

    def slots(players: int) -> Job:
        env = ce.sb3_vec_env("braess", players=players, max_cycles=10**9)
        env.reset()
        actions = np.arange(players) % 3
        return lambda: [env.step(actions) and None for _ in range(ROUNDS)]

    endless: dict[str, Any] = {"max_cycles": 10**9}
    among = partial(single, lambda n: ce.gym_env("braess", Hedge(), players=n, **endless))
    planner = partial(single, lambda n: ce.planner_env("braess", Hedge(), players=n, **endless))
    copies = partial(
        single, lambda n: ce.gym_vector_env("braess", Hedge(), players=10, num_envs=n, **endless)
    )
    yield Case("Gymnasium driver", among, "players", 2, 4200, "player-rounds", ROUNDS)
    yield Case("Gymnasium planner", planner, "players", 2, 4200, "player-rounds", ROUNDS)
    yield Case("Gymnasium vector", copies, "copies", 1, 16, "steps", ROUNDS)
    yield Case("stable-baselines3 VecEnv", slots, "agents", 2, 4200, "agent-steps", ROUNDS)


def batches() -> Iterator[Case]:
    """`batch_env` under each option, over episodes of 20 rounds."""
    city = ce.load_game("grid", players=500)

    def shock(random: np.random.Generator) -> ce.Scenario:
        closing = {int(random.integers(20)): {4: 0}}
        return ce.Scenario(demand=random.uniform(0.5, 2), capacity=closing)

    variants: dict[str, tuple[ce.Game, dict[str, Any]]] = {
        "default": (city, {}),
        "team reward": (city, {"reward": "team"}),
        "difference reward": (city, {"reward": "difference"}),
        "noise and delay": (city, {"noise": 0.1, "delay": 2}),
        "window of 4": (city, {"window": 4}),
        "40% steered": (city, {"steered": 0.4, "warm_up": 100}),
        "populations": (city.replace(populations=20), {}),
        "sampled demand and closures": (ce.load_game("braess", players=500), {"scenario": shock}),
    }
    for name, (game, options) in variants.items():
        make = partial(batch_stepper, game, steps=20, **options)
        yield Case(f"batch_env {name}", make, "copies", 1, 30, "agent-steps", 20 * 500)


@functools.cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def _ring(kind: str, links: int) -> Job:
    """Reading a one-way ring with a trip over each link."""
    arcs, folder = [(k + 1, (k + 1) % links + 1) for k in range(links)], Path(_folder().name)
    table = pd.DataFrame(arcs, columns=["tail", "head"]).assign(free_time=1.5, capacity=900.0)
    demand = pd.DataFrame(
        [(1, k) for k in range(2, links + 1)], columns=["origin", "destination"]
    ).assign(demand=2.5)
    if kind == "TNTP":
        (folder / "ring_net.tntp").write_text(
            "".join(f"{a} {b} 900 1 1.5 0.15 4 ;\n" for a, b in arcs)
        )
        (folder / "ring_trips.tntp").write_text(
            "Origin 1\n" + "".join(f"{k} : 2.5;\n" for k in range(2, links + 1))
        )
        return partial(ce.load_game, folder / "ring_net.tntp")
    if kind == ".net":
        lines = ["function F (f) t+0.02*f", *(f"node {a}" for a, _ in arcs)]
        lines += [f"dedge {a}-{b} {a} {b} F 1.5" for a, b in arcs] + [
            f"od 1|{k} 1 {k} 2.5" for k in range(2, links + 1)
        ]
        (folder / "ring.net").write_text("\n".join(lines))
        return partial(ce.load_game, folder / "ring.net")
    if kind == "CSV":
        table.to_csv(folder / "links.csv", index=False)
        demand.to_csv(folder / "demand.csv", index=False)
        return partial(ce.load_game, folder / "links.csv", demand=folder / "demand.csv")
    if kind == "networkx":
        graph = nx.from_pandas_edgelist(table, "tail", "head", True, nx.DiGraph)
        return partial(ce.load_game, graph, demand=demand)
    return partial(ce.load_game, table, demand=demand)


def analysis() -> Iterator[Case]:
    """Readers, solvers, sweeps and the command line."""
    for kind in ("TNTP", ".net", "CSV", "DataFrames", "networkx"):
        yield Case(f"reader {kind}", partial(_ring, kind), "links", 3, 2000, "links")

    def on_city(function: Callable[[ce.Game], Any], pairs: int) -> Job:
        game = ce.load_game("grid", rows=10, columns=10, pairs=pairs, seed=5)
        # A game with a new demand has nothing remembered.
        return lambda: function(game.replace(demand=game.total_demand * 1.01))

    solvers: dict[str, Callable[[ce.Game], Any]] = {
        "equilibrium": ce.equilibrium,
        "optimum": ce.optimum,
        "auto routes": ce.route_set,
        "pure equilibrium": lambda game: ce.pure_equilibrium(game.replace(players=5 * game.pairs)),
        "stability limit": lambda game: ce.stability_limit(game, Hedge(), "eta"),
    }
    for name, function in solvers.items():
        yield Case(f"solver {name}", partial(on_city, function), "pairs", 2, 100, "pairs")

    def swept(game: ce.Game, learner: Any, name: str, low: float, high: float, cells: int) -> Job:
        return partial(ce.sweep, game, learner, {name: np.linspace(low, high, cells)})

    two, city = ce.load_game("two_links", b=0.7, demand=15), ce.load_game("grid")
    mix = ce.Mix({"av": Hedge(1), "car": Hedge(0.1)})
    classes = two.replace(classes={"av": ce.Drivers(0.5, aim="social"), "car": ce.Drivers(0.5)})
    for name, usual, make in [
        ("demand", 1000, partial(swept, two, Hedge(1), "demand", 4, 54)),
        ("eta", 1000, partial(swept, two, Hedge(1), "eta", 0.1, 3)),
        ("a game's parameter", 200, partial(swept, two, Hedge(1), "b", 0.1, 0.9)),
        ("a toll", 1000, partial(swept, two, Hedge(1), "toll.0", 0, 2)),
        ("a mix's share", 1000, partial(swept, two, mix, "av.share", 0, 1)),
        ("a class's share", 200, partial(swept, classes, Hedge(1), "av.share", 0, 1)),
        ("NumPy plug-in", 1000, partial(swept, two, MyLearner(1), "demand", 4, 54)),
        ("a plug-in rule's own parameter", 1000, partial(swept, two, Momentum(1), "beta", 0, 0.9)),
        ("a NumPy plug-in's own parameter", 1000, partial(swept, two, MyLearner(1), "eta", 0.1, 3)),
        ("city", 100, partial(swept, city, Hedge(), "eta", 0.01, 1)),
        ("atomic", 20, partial(swept, two.replace(players=100), Hedge(1), "demand", 4, 54)),
    ]:
        yield Case(f"sweep {name}", make, "cells", 2, usual, "cell-rounds", 1000)
    yield Case(
        "TwoLinkMap period",
        lambda n: ce.TwoLinkMap(np.linspace(4, 54, n), 0.7).period,
        "cells",
        1,
        10_000,
        "cells",
    )

    def study(seeds: int) -> Job:
        plan = ce.Study(
            name="timed",
            games=[{"game": "braess", "players": 100}],
            learners=["hedge"],
            seeds=seeds,
        )
        return lambda: plan.run(tempfile.mkdtemp(dir=_folder().name))

    yield Case("study of 100 players, stored", study, "seeds", 1, 20, "runs")

    def command(rounds: int) -> Job:
        return partial(
            CliRunner().invoke, main, f"run grid --rounds {rounds}", catch_exceptions=False
        )

    yield Case("command line run, after imports", command, "rounds", 1, 10_000, "rounds")


def cases() -> Iterator[Case]:
    """All of them."""
    for group in (learners, feedback, costs, metrics, environments, trainers, batches, analysis):
        yield from group()
