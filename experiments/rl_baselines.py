"""Train the RL baselines, and print what theory expects beside what they reach.

Run it as ``python -m experiments.rl_baselines``. It takes some minutes, and needs the rl extra.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import congestion_env as ce
from learners import A2C, DQN, MAPPO, PPO, Uniform

SEEDS = range(3)


class Row(NamedTuple):
    """A figure for each seed, and the range in which all should lie."""

    name: str
    measured: list[float]
    low: float
    high: float


def drivers() -> Iterator[Row]:
    """Self-play, against the equilibria."""
    braess = ce.load_game("braess", players=100)
    links = ce.load_game("two_links", b=0.7, players=100)
    for kind in (PPO, MAPPO, A2C, DQN):
        gaps = [ce.simulate(braess, kind(seed=s), seed=s).summary["nash_gap"] for s in SEEDS]
        yield Row(f"Braess, {kind.__name__}: nash_gap", gaps, 0, 0.05)
        shares = [_share(links, kind(seed=s), s) for s in SEEDS]
        yield Row(f"Two links, {kind.__name__}: first link's share", shares, 0.68, 0.72)
    shares = [_share(links, Uniform(), s) for s in SEEDS]
    yield Row("Two links, uniform play: first link's share", shares, 0.49, 0.51)
    for k, shared in ((1, True), (2, True), (4, True), (9, True), (2, False)):
        pigou, exact = ce.load_game("pigou", populations=k), k / (k + 1)
        shares = [_share(pigou, PPO(seed=s, shared=shared), s) for s in SEEDS]
        name = f"Pigou, k = {k}, {'shared' if shared else 'independent'} PPO: share"
        yield Row(name, shares, exact - 0.03, exact + 0.03)


def grid() -> Iterator[Row]:
    """Self-play among many pairs. Uniform play's relative regret is about 4."""
    game = ce.load_game("grid", rows=4, columns=4, players=200)
    cost = ce.equilibrium(game).total_cost / game.total_demand
    trainers = [PPO(), A2C(), DQN(), PPO(network="table"), MAPPO(feedback="bandit"), MAPPO()]
    for trainer in trainers:
        runs = [ce.simulate(game, replace(trainer, seed=s), seed=s) for s in SEEDS]
        regrets = [run.summary["regret"] / cost for run in runs]
        yield Row(f"Grid, {trainer}: relative regret", regrets, 0, 0.1)


def _share(game: ce.Game, learner: ce.Learner, seed: int) -> float:
    return float(ce.simulate(game, learner, seed=seed).summary["mean_link_flows"][0])


def main() -> bool:
    """Print a table. True if every figure is in its range."""
    print("| Figure | Expected | Measured, by seed | Met |\n|---|---|---|---|")
    met = True
    for rows in (drivers(), grid()):
        for name, measured, low, high in rows:
            inside = bool(low <= np.min(measured) and np.max(measured) <= high)
            shown = ", ".join(f"{each:.3f}" for each in measured)
            print(f"| {name} | {low:.3g} to {high:.3g} | {shown} | {inside} |", flush=True)
            met &= inside
    return met


if __name__ == "__main__":
    sys.exit(not main())
