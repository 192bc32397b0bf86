"""Train a fleet of 40% among Hedge drivers on Sioux Falls, with `congestion train`.

Run it as ``python -m experiments.mixed_autonomy``. It takes some minutes, and needs the rl extra.
"""

import contextlib
import io
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import congestion_env as ce
from congestion_env.cli import main as congestion
from learners import Hedge

SEEDS = range(3)
TARGET = 20.25
SHARE, WARM_UP = 0.4, 2000
COMMAND = (
    f"train SiouxFalls --players 3606 --others hedge --steered {SHARE} --warm-up {WARM_UP} "
    "--reward difference --steps 4000000 --burn-in 100"
)
ALGORITHMS = ("mappo", "ppo:network=table")


def settled_cost(game: ce.Game, share: float, rounds: int = 20_000) -> float:
    """The mean cost where ``share`` of each pair minimises social cost and the rest their own.

    It is non-atomic, and owes nothing to the environments: the two groups take small exponential
    steps against marginal and own costs. Their rates suit Sioux Falls.
    """
    routes = ce.route_set(game)
    pair, first = routes.pair, routes.flat.first_route[:-1]
    demands, scores = np.outer([share, 1 - share], game.demand[pair]), np.zeros((2, pair.size))
    for _ in range(rounds):
        weights = np.exp(scores - np.maximum.reduceat(scores, first, axis=1)[:, pair])
        shares = weights / np.add.reduceat(weights, first, axis=1)[:, pair]
        loads = routes.link_loads((shares * demands).sum(axis=0))
        scores[0] -= 0.004 * routes.route_costs(game.costs.marginal(loads))
        scores[1] -= 0.012 * routes.route_costs(game.costs(loads))
    return float(game.costs.social_cost(loads) / game.total_demand)


def main() -> bool:
    """Print the mean costs. True if MAPPO's meet the target once play has settled."""
    game, met = ce.load_game("SiouxFalls", players=3606), True
    for share in (0, SHARE, 1):
        print(f"Equilibrium with a fleet of {share:.0%}: {settled_cost(game, share):.3f}")
    print(
        "| Algorithm | Seed | Before | After | Fleet | Others | Rounds 1-100 | 1-1000 | s | CPU |"
    )
    for algorithm, seed in ((each, seed) for each in ALGORITHMS for seed in SEEDS):
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
            wall, cpu = time.perf_counter(), time.process_time()
            words = [*COMMAND.split(), "--algorithm", algorithm, "--seed", str(seed)]
            congestion([*words, "--out", folder], standalone_mode=False)
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            summary = json.loads(Path(folder, "summary.json").read_text("utf-8"))
            policy = ce.load_learner(folder)
        roles = {"others": Hedge(), "steered": SHARE, "warm_up": WARM_UP, "seed": seed}
        costs = [summary["before"]["mean_cost"]]
        costs += [summary["after"][f"{group}_cost"] for group in ("mean", "steered", "others")]
        costs += [policy.before_and_after(game, n, **roles).mean_cost["after"] for n in (100, 1000)]
        shown = " | ".join(f"{each:.3f}" for each in costs)
        print(f"| {algorithm} | {seed} | {shown} | {wall:.0f} | {cpu:.0f} |", flush=True)
        met &= algorithm != "mappo" or costs[1] <= TARGET
    return met


if __name__ == "__main__":
    sys.exit(not main())
