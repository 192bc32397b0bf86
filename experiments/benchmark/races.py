"""All the races, as a table. A ratio counts at its worst size."""

import sys

import numpy as np

from experiments.benchmark import queues, ratios, rl_races, solver_races
from experiments.benchmark.timing import rate

# What makes a job's races, its unit of work, the peer, and the least ratio that we want.
RACES = (
    (ratios.two_link_map, "iterations", "JAX", 7),
    (ratios.sweep, "cell-rounds", "JAX", 2.2),
    (ratios.braess, "player-rounds", "JAX", 2.2),
    (ratios.sioux_falls, "rounds", "JAX", 4.5),
    (solver_races.equilibrium, "solves", "pytraf", 25),
    (rl_races.pettingzoo_step, "agent-steps", "momaland", 12),
    (rl_races.sb3_step, "agent-steps", "SuperSuit", 30),
    (rl_races.batch_on_braess, "agent-steps", "JAX", 2),
    (rl_races.batch_on_a_city, "agent-steps", "JAX", 3),
    (queues.drive, "trips", "plain Python", 30),
)


def report(only: str, seed: int) -> bool:
    """Print a row for each job whose name contains ``only``. True if all meet their targets."""
    print(
        "| Job | Peer | Ratio | Target | Worst at | Ours there, per second |\n" + "|---" * 6 + "|"
    )
    met = True
    for races, unit, peer, target in (each for each in RACES if only in each[0].__name__):
        results = []
        for race in races(np.random.default_rng(seed)):
            ours, theirs = race.times()
            results.append((theirs / ours, race.size, f"{rate(race.work / ours)} {unit}"))
            print("{:.2f}× {}: {}".format(*results[-1]), file=sys.stderr)
        (worst, size, speed), best = min(results), max(results)[0]
        met &= worst >= target
        span = f"{worst:.1f}×" + f" to {best:.1f}×" * (len(results) > 1)
        print(
            f"| {(races.__doc__ or '').rstrip('.')} | {peer} | {span} "
            f"| {target}×{', missed' * (worst < target)} | {size} | {speed} |",
            flush=True,
        )
    return met
