"""The speed and memory targets that need no peer."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

import congestion_env as ce
from congestion_env.learning.plugins import installed_learners
from experiments.benchmark import queues
from experiments.benchmark.cases import MINIMAL
from experiments.benchmark.congested import MIXES
from experiments.benchmark.stepping import OBSERVED, batch_stepper, stepper
from experiments.benchmark.timing import Job, in_turns, seconds
from experiments.examples.momentum import Momentum
from experiments.examples.plain_momentum import PlainMomentum
from learners import EXP3, Hedge

_COMMAND = str(Path(sys.executable).with_name("congestion"))
# A child's peak memory starts at its parent's, so each command gets a small parent of its own.
_WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], capture_output=True, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3)
"""
_RESETS = """
import sys, numpy as np, congestion_env as ce
env = ce.batch_env("braess", 16, players=4200, steered=0.5, warm_up=10,
                   scenario=lambda rng: ce.Scenario(demand=rng.uniform(1, 2)))
for _ in range(int(sys.argv[1])):
    env.reset()
    env.step(np.zeros((16, 2100), int))
"""


class Figure(NamedTuple):
    """A measurement, and the most that it may be; or the least, if ``floor``."""

    name: str
    value: float
    limit: float
    floor: bool = False


def _wall(job: Job, repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def _process(*command: str, **environment: str) -> tuple[float, float]:
    """A command's wall time in seconds, and its peak memory in MB."""
    watched = [sys.executable, "-c", _WATCHER, *command]
    wall, memory = subprocess.check_output(watched, env=os.environ | environment, text=True).split()
    return float(wall), float(memory)


def _warm(line: str) -> tuple[float, float]:
    return min(_process(_COMMAND, *line.split()) for _ in range(2))


def _study(file: Path, jobs: int) -> float:
    with tempfile.TemporaryDirectory() as out:
        return _process(_COMMAND, "study", str(file), "--jobs", str(jobs), "--out", out)[0]


def engine() -> Iterator[Figure]:
    """`simulate`."""
    two = ce.load_game("two_links", b=0.7, demand=15)
    run = partial(ce.simulate, two, Hedge(1), 10**7, metrics=MINIMAL)
    yield Figure("One two-link run, M rounds/s", 10 / seconds(run), 10, floor=True)
    crowd = ce.load_game("braess", players=4200)
    city = ce.load_game("SiouxFalls", players=3606, routes=4)
    for name, *games in (
        ("Braess", crowd, ce.load_game("braess", weights=np.linspace(1, 2, 4200))),
        ("Sioux Falls", city, city.replace(players=3600)),
    ):
        equal, weighted = (
            seconds(partial(ce.simulate, game, Hedge(), 1000, metrics=MINIMAL)) for game in games
        )
        yield Figure(f"Weighted players over equal ones, {name}", weighted / equal, 3)
    for name, game, rounds in (
        ("two links", two, 10**6),
        ("4,200 players on Braess", crowd, 2000),
        ("Sioux Falls", ce.load_game("SiouxFalls"), 5000),
    ):
        default, minimal = (
            seconds(partial(ce.simulate, game, Hedge(), rounds, metrics=m)) for m in (None, MINIMAL)
        )
        yield Figure(
            f"Default metrics over regret and cost ratio alone, {name}", default / minimal, 3
        )
    city, rates = ce.load_game("SiouxFalls", routes=8), np.linspace(0.1, 0.9, 2048)
    jobs: dict[str, Callable[[Any, str], Any]] = {
        "4,200 players on Braess": lambda rule, _: ce.simulate(crowd, rule, 2000, metrics=MINIMAL),
        "Sioux Falls": lambda rule, _: ce.simulate(city, rule, 3000, metrics=MINIMAL),
        "a sweep of its own parameter": lambda rule, name: ce.sweep(two, rule, {name: rates}, 4096),
    }
    for name, job in jobs.items():
        own, built_in = (
            seconds(partial(job, *each), 9) for each in ((Momentum(), "beta"), (Hedge(), "eta"))
        )
        yield Figure(
            f"A plug-in rule, Hedge with momentum, over Hedge: {name}", own / built_in, 1.3
        )
    rules = {name: point.load() for name, point in installed_learners().items()}
    times = {
        name: seconds(partial(ce.simulate, crowd, rule(), 500, metrics=MINIMAL))
        for name, rule in rules.items()
        if not getattr(rule, "trains", False)
    }
    slowest = max(times, key=times.__getitem__)
    yield Figure(
        f"The slowest learner ({slowest}) over Hedge, 4,200 players",
        times[slowest] / times["hedge"],
        3,
    )


def environments() -> Iterator[Figure]:
    """PettingZoo."""
    bare, wrapped = (
        seconds(stepper(wrap(ce.parallel_env("braess", 10**9, players=4200)), 100))
        for wrap in (lambda env: env, ce.with_metrics)
    )
    yield Figure(
        "What the three wrappers add to a step of 4,200 agents, %", 100 * (wrapped / bare - 1), 25
    )
    yield Figure(
        "A step of two agents, µs",
        100 * seconds(stepper(ce.parallel_env("braess", 10**9, players=2), 10_000)),
        15,
    )


def batches() -> Iterator[Figure]:
    """`batch_env`, over episodes of 100 rounds with their reset and their figures."""
    for name, copies, players in (
        ("braess", 4096, 8),
        ("braess", 1024, 64),
        ("braess", 16, 4200),
        ("SiouxFalls", 128, 3606),
    ):
        game = ce.load_game(name, players=players, routes=4)
        on, off = (
            seconds(batch_stepper(game, copies, 100, observe=OBSERVED, metrics=m), 9)
            for m in (None, ())
        )
        yield Figure(
            f"`batch_env` with metrics over without, {copies:,} × {players:,} on {name}",
            on / off,
            2,
        )
    for name, others in (("all steered", None), ("among Hedge drivers", Hedge())):
        env = ce.batch_env("braess", 4096, players=8, others=others)
        yield Figure(f"A reset of 4,096 copies, {name}, ms", 1e3 * seconds(env.reset), 20)
    _process(sys.executable, "-c", _RESETS, "1")  # which compiles
    few, many = (_process(sys.executable, "-c", _RESETS, count)[1] for count in ("10", "1000"))
    yield Figure(
        "Memory after 1,000 resets under a sampler, less that after 10, MB", many - few, 10
    )


def classes() -> Iterator[Figure]:
    """Two classes over one in `simulate`, for the worst of their `MIXES`."""
    for name, players, rounds in (
        ("two_links", None, 1000),
        ("two_links", None, 1_000_000),
        ("braess", None, 100_000),
        ("braess", 10, 30_000),
        ("braess", 4200, 1000),
        ("SiouxFalls", None, 2000),
        ("SiouxFalls", 1056, 500),
        ("SiouxFalls", 3606, 500),
        ("SiouxFalls", 36_060, 100),
        ("Anaheim", None, 500),
        ("Winnipeg", None, 300),
    ):
        games = (ce.load_game(name, players=players, classes=c) for c in (None, *MIXES.values()))
        one, *two = in_turns([partial(ce.simulate, game, Hedge(), rounds) for game in games])
        size = f"{name}, " + (f"{players:,} players" if players else f"{rounds:,} rounds")
        yield Figure(f"Two classes over one in `simulate`, {size}", max(two) / one, 2.5)


def stability() -> Iterator[Figure]:
    """`stability_limit`, with kernels loaded and nothing remembered."""
    for learner in (Hedge(), PlainMomentum()):
        ce.stability_limit(ce.load_game("grid"), learner, "eta")
    for name, learner, vary, limit in (
        ("Chicago-Sketch", Hedge(), "eta", 30),
        ("SiouxFalls", PlainMomentum(), "eta", 10),
    ):
        took = _wall(partial(ce.stability_limit, ce.load_game(name), learner, vary), 1)
        yield Figure(
            f"`stability_limit` of {type(learner).__name__} in {vary} on {name}, s", took, limit
        )


def cities() -> Iterator[Figure]:
    """Large networks, with kernels loaded and nothing remembered."""
    ce.simulate(ce.load_game("grid", routes="implicit"), Hedge(), 1)
    for name, limit in (("Winnipeg", 2), ("Chicago-Sketch", 20)):
        yield Figure(
            f'`routes="auto"` on {name}, solves included, s',
            _wall(partial(ce.route_set, ce.load_game(name)), 1),
            limit,
        )
    yield Figure(
        "Berlin-Center to 1e-10, equilibrium and optimum, s",
        _wall(partial(ce.solve, ce.load_game("Berlin-Center")), 1),
        np.inf,
    )
    random = np.random.default_rng(0)
    streets = [
        (a, b, ce.Affine(*random.uniform(0.5, 1.5, 2))) for a, b in nx.grid_2d_graph(30, 30).edges
    ]
    grid = ce.network_game(streets, {((0, 0), (29, 29)): 1}, routes="implicit")
    yield Figure(
        "A 30 × 30 grid's equilibrium and optimum, s", _wall(partial(ce.solve, grid), 1), np.inf
    )
    yield Figure(
        "Implicit Hedge, 1,000 rounds on that grid, s",
        _wall(partial(ce.simulate, grid, Hedge()), 1),
        1,
    )
    for name, line, limit in (
        (
            "Implicit Hedge, 1,000 rounds on Chicago-Sketch",
            "run Chicago-Sketch:routes=implicit",
            30,
        ),
        (
            "360,600 players, 200 rounds on Sioux Falls",
            "run SiouxFalls --players 360600 --rounds 200",
            10,
        ),
    ):
        wall, memory = _warm(line)
        yield Figure(f"{name}, whole command, s", wall, limit)
        yield Figure("Its peak memory, MB", memory, 1000)


def days() -> Iterator[Figure]:
    """`simulate` with time of day, and its default metrics."""
    day = ce.Day(start=0, end=60, slots=12, arrive_by=45, early=0.5, late=2, period=60)
    city = ce.load_game("SiouxFalls", routes=4, day=day)
    for name, game, learner, rounds, limit in (
        ("36,060 EXP3 players on Sioux Falls", city.replace(players=36_060), EXP3(), 200, 10),
        ("Hedge populations on Sioux Falls", city, Hedge(), 200, np.inf),
        ("Hedge on the bottleneck", ce.load_game("bottleneck"), Hedge(), 100_000, np.inf),
    ):
        job = partial(ce.simulate, game, learner, rounds)
        yield Figure(f"{rounds:,} days of {name}, s", seconds(job), limit)


def workers() -> Iterator[Figure]:
    """Two cores."""
    game, vary = ce.load_game("two_links", b=0.7), {"demand": np.linspace(4, 54, 8192)}
    one, two = (
        _wall(partial(ce.sweep, game, Hedge(1), vary, 20_000, jobs=jobs)) for jobs in (1, 2)
    )
    yield Figure("A sweep with two jobs over one", one / two, 1.7, floor=True)
    study = Path(__file__).parents[1] / "studies" / "three_learners.toml"
    yield Figure(
        "The three-learner study, whole command, s", min(_study(study, 1) for _ in range(3)), 4
    )
    with tempfile.TemporaryDirectory() as folder:
        longer = Path(folder) / "longer.toml"
        longer.write_text(study.read_text().replace("seeds = 10", "seeds = 60"))
        yield Figure(
            "The same with 60 seeds, two jobs over one",
            _study(longer, 1) / _study(longer, 2),
            1.7,
            floor=True,
        )
    yield Figure("The quick leaderboard, whole command, s", _warm("leaderboard")[0], 30)
    with tempfile.TemporaryDirectory() as folder:
        diagram = (
            sys.executable,
            "-m",
            "experiments.reproduce",
            "--only",
            "period_diagram",
            "--out",
            folder,
        )
        yield Figure("A 1,000 × 1,000 period diagram, peak MB", _process(*diagram)[1], 1000)


def command_line() -> Iterator[Figure]:
    """Start-up and interruption."""
    yield Figure("`congestion --help`, s", _warm("--help")[0], 0.3)
    yield Figure("`congestion run two_links`, s", _warm("run two_links")[0], 1.5)
    with tempfile.TemporaryDirectory() as empty:
        yield Figure(
            "The same, compiling, s",
            _process(_COMMAND, "run", "two_links", NUMBA_CACHE_DIR=empty)[0],
            15,
        )
    waits = []
    for line in (
        "run two_links --rounds 10000000000",
        "run SiouxFalls --players 3606000 --rounds 100000",
        "sweep two_links --vary demand=1:9:2000 --rounds 100000000 --jobs 2",
        "solve Berlin-Center",
    ):
        with subprocess.Popen(
            [_COMMAND, *line.split()], stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL
        ) as child:
            time.sleep(4)
            child.send_signal(signal.SIGINT)
            waits.append(_wall(child.wait, 1))
    yield Figure("Ctrl-C, the longest wait of four commands, s", max(waits), 1)


def junctions() -> Iterator[Figure]:
    """`drive`, and the environments with a choice at every junction."""
    return (Figure(*row) for row in queues.figures())


def report(only: str) -> bool:
    """Print the figures of each group whose name contains ``only``. True if all are met."""
    print("| Figure | Measured | Target |\n|---|---|---|")
    met = True
    for group in (
        engine,
        environments,
        batches,
        junctions,
        classes,
        stability,
        cities,
        days,
        workers,
        command_line,
    ):
        for name, value, limit, floor in group() if only in group.__name__ else ():
            holds = value >= limit if floor else value <= limit
            target = f"{'≥' if floor else '≤'} {limit:g}" if np.isfinite(limit) else "none"
            print(f"| {name} | {value:.3g} | {target}{'' if holds else ', missed'} |", flush=True)
            met &= holds
    return met
