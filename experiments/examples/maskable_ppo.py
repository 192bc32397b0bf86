"""Train one policy for all drivers with MaskablePPO, where pairs have unequal numbers of routes.

Needs ``pip install sb3-contrib``. Run it as ``python -m experiments.examples.maskable_ppo``.
"""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO

import congestion_env as ce

PLAYERS, ROUNDS, STEPS = 200, 20, 120_000
# Each pair has a demand of 1. At Wardrop's equilibrium the routes in use cost the same.
COSTS = {
    "west": [ce.Affine(1), ce.Affine(3)],
    "east": [ce.Affine(1), ce.Affine(2), ce.Affine(2), ce.Affine(0, 2)],
}
EQUILIBRIUM = [0.75, 0.25, 0.5, 0.25, 0.25, 0.0]


def report(label: str, model: Any, game: ce.Game) -> None:
    """Print the mean link loads under the sampled policy, and how often it broke a mask."""
    env = ce.sb3_vec_env(game, max_cycles=100, metrics=["mean_link_flows"])
    env.seed(1)
    observations, broken = env.reset(), 0
    for _ in range(100):
        masks = env.action_masks()
        actions, _ = model.predict(observations, action_masks=masks, deterministic=False)
        broken += int((~masks[np.arange(PLAYERS), actions]).sum())
        observations, _, _, infos = env.step(actions)
    loads = infos[0]["metrics"]["mean_link_flows"].round(3).tolist()
    print(f"{label:<7}link loads {loads}, masked routes taken {broken}")


def main(seed: int = 0) -> None:
    """Print the link loads before and after training, and those of the equilibrium."""
    torch.set_num_threads(1)
    links = [(origin, "town", cost) for origin, costs in COSTS.items() for cost in costs]
    demand = {(origin, "town"): 1 for origin in COSTS}
    game = ce.network_game(links, demand, players=PLAYERS, routes="all")
    # The mask tells the pairs apart. With gamma = 0, drivers care for the coming round alone.
    model = MaskablePPO(
        "MlpPolicy",
        ce.sb3_vec_env(game, max_cycles=ROUNDS),
        learning_rate=lambda left: 0.002 * max(left, 0),
        n_steps=ROUNDS,
        batch_size=1000,
        n_epochs=4,
        gamma=0,
        seed=seed,
    )
    report("before", model, game)
    model.learn(STEPS)
    report("after", model, game)
    print(f"theory link loads {EQUILIBRIUM}")


if __name__ == "__main__":
    main()
