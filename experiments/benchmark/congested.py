"""Congested solves and stability limits beside another checkout of the library, and two classes."""

import functools
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

import congestion_env as ce
from experiments.benchmark.timing import Job, in_turns


class _Case(NamedTuple):
    game: str
    factor: float  # on its demand
    solver: str
    target: float | None  # the least speed-up over 0.1.0; None where that does not finish


_GRID = "grid:rows={0},columns={0}"
_CASES = (
    _Case("Winnipeg", 3, "equilibrium", 4),
    _Case("Winnipeg", 3, "optimum", 4),
    _Case(_GRID.format(20), 1, "equilibrium", 5),
    _Case(_GRID.format(30), 1, "equilibrium", 5),
    _Case(_GRID.format(20), 10, "equilibrium", None),
    _Case("braess:k=1000", 1, "equilibrium", None),
    _Case("Winnipeg", 1, "stability_limit in eta", 8),
    _Case("Anaheim", 1, "stability_limit in demand", 8),
)
# Run from a checkout, this prints the least CPU time of some solves. The first may compile.
_TIMER = """
import ast, sys, time, congestion_env as ce
from learners import Hedge
name, _, settings = sys.argv[1].partition(":")
options = {k: ast.literal_eval(v) for k, v in (s.split("=") for s in settings.split(",") if s)}
game, (solver, _, vary) = ce.load_game(name, **options), sys.argv[3].partition(" in ")
solve, more, times = getattr(ce, solver), (Hedge(), vary) * bool(vary), []
solve(ce.load_game("grid", **({} if vary else {"rows": 14, "columns": 14})), *more)
while len(times) < 2 or sum(times) < 3:
    fresh = game.replace(demand=game.total_demand * float(sys.argv[2]))  # nothing is remembered
    start = time.process_time()
    solve(fresh, *more)
    times.append(time.process_time() - start)
print(min(times))
"""
_NETWORKS: dict[str, dict[str, int]] = {
    "braess": {},
    "nine_node": {},
    "SiouxFalls": {},
    "Eastern-Massachusetts": {},
    "Anaheim": {},
    "Winnipeg": {},
    "Chicago-Sketch": {},
    "grid": {"rows": 20, "columns": 20},
}
MIXES = {
    "trucks": {"car": ce.Drivers(0.8), "truck": ce.Drivers(0.2, size=2, value_of_time=4)},
    **{
        name: {"first": ce.Drivers(share, aim=first), "second": ce.Drivers(1 - share, aim=second)}
        for name, share, first, second in (
            ("fleet", 0.5, "selfish", "fleet"),
            ("social", 0.5, "selfish", "social"),
            ("equal fleets", 0.5, "fleet", "fleet"),
            ("unequal fleets", 0.55, "fleet", "fleet"),
            ("fleet and social", 0.5, "fleet", "social"),
        )
    },
}
_MOST = 2.5


def report(against: str | None, only: str) -> bool:
    """Print a row for each game whose name contains ``only``. True if all targets are met."""
    print("| Game | Demand | Solver | Seconds | Other, seconds | Ratio | Target |")
    print("|---" * 7 + "|")
    met = True
    for case in (each for each in _CASES if only in each.game):
        ours, beside = _seconds(Path(__file__).parents[2], case), "| |"
        if against and case.target:
            other = _seconds(Path(against), case)
            met &= other / ours >= case.target
            beside = f"{other:.3g} | {other / ours:.1f}× | {case.target}×"
        print(
            f"| {case.game} | {case.factor}× | {case.solver} | {ours:.3g} | {beside} |", flush=True
        )
    print(f"\n| Game | One class, ms | {' | '.join(MIXES)} | Target |\n" + "|---" * 9 + "|")
    for name in (each for each in _NETWORKS if only in each):
        game = ce.load_game(name, **_NETWORKS[name])
        mixed = (_solving(game, classes) for classes in MIXES.values())
        one, *two = in_turns([functools.partial(ce.equilibrium, game), *mixed])
        ratios = [each / one for each in two]
        met &= max(ratios) <= _MOST
        shown = " | ".join(f"{ratio:.2f}×" for ratio in ratios)
        print(f"| {name} | {1e3 * one:.3g} | {shown} | at most {_MOST}× |", flush=True)
    return met


def _seconds(checkout: Path, case: _Case) -> float:
    command = [sys.executable, "-c", _TIMER, *map(str, case[:3])]
    return float(subprocess.check_output(command, cwd=checkout))


def _solving(game: ce.Game, classes: dict[str, ce.Drivers]) -> Job:
    """A solve of the same load. Selfish classes pay tolls, or they would be solved as one."""
    size = sum(each.share * each.size for each in classes.values())
    mixed = game.replace(classes=classes, demand=game.total_demand / size)
    tolls = (np.arange(game.links) % 5 == 0) * game.costs(np.zeros(game.links)).mean()
    return functools.partial(ce.equilibrium, mixed, tolls=tolls if mixed.traits.selfish else None)
