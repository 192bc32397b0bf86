"""Train on randomised 4 × 4 grids, and play two real networks with the policy unchanged.

Run it as ``python -m experiments.transfer``. It takes a few minutes, and needs the rl extra.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import congestion_env as ce
from learners import MAPPO, PPO

SEEDS = range(3)
TARGET = 0.02
CITIES = [
    {"game": name, **players}
    for name in ("SiouxFalls", "Eastern-Massachusetts")
    for players in ({"players": 3606}, {})
]
# The target is not for this one, which shows where the policies stop working.
LARGER = {"game": "grid", "rows": 6, "columns": 6, "players": 1000, "label": "6 × 6 grid"}


def demand(random: np.random.Generator) -> ce.Scenario:
    """Each episode's traffic is light or heavy."""
    return ce.Scenario(demand=random.uniform(0.5, 1.5))


def main() -> bool:
    """Print each policy's relative regret over 1,000 rounds. True if all are below the target."""
    grids = [
        ce.load_game("grid", rows=4, columns=4, pairs=40, players=400, seed=seed)
        for seed in range(8)
    ]
    with tempfile.TemporaryDirectory() as folder:
        learners = [{"learner": "hedge", "label": "hedge"}]
        for trainer in (kind(network="routes", seed=s) for kind in (PPO, MAPPO) for s in SEEDS):
            label, began = f"{trainer.algorithm}-{trainer.seed}", time.process_time()
            trainer.train(grids, scenario=demand).save(Path(folder, label))
            print(f"{label} trained in {time.process_time() - began:.0f} CPU seconds", flush=True)
            learners.append({"learner": str(Path(folder, label)), "label": label})
        study = ce.Study(games=[*CITIES, LARGER], learners=learners, metrics=["regret"])
        table = study.run(Path(folder, "runs"))
    regrets = table.pivot(index="learner", columns="game", values="relative_regret")
    print(regrets.round(4).to_string())
    return bool((regrets.drop(columns="6 × 6 grid") < TARGET).all(axis=None))


if __name__ == "__main__":
    sys.exit(not main())
