"""Train a team with TorchRL's QMIX to leave the bridge of Braess's network alone.

Needs the ``torchrl`` extra. Run it as ``python -m experiments.examples.torchrl_qmix``.
"""

import torch
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.data import LazyTensorStorage, ReplayBuffer
from torchrl.envs import ExplorationType, set_exploration_type
from torchrl.modules import EGreedyModule, MultiAgentMLP, QMixer, QValueModule
from torchrl.objectives import QMixerLoss, SoftUpdate

import congestion_env as ce

PLAYERS, COPIES, ROUNDS, EPISODES = 4, 32, 10, 40
SEEN, MASK, ACTION = (("agents", key) for key in ("observation", "action_mask", "action"))
VALUES, CHOSEN = ("agents", "action_value"), ("agents", "chosen_action_value")


def main(seed: int = 0) -> None:
    """Print the mean cost under uniform play, which is 5/3, and under the greedy policy.

    Selfish drivers may pay 2. The optimum of 1.5 needs two drivers on each outer route, so each
    driver has a network of its own.
    """
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    env = ce.torchrl_env("braess", COPIES, players=PLAYERS, reward="team", max_cycles=ROUNDS)
    env.set_seed(seed * COPIES)
    size, state = env.observation_spec[SEEN].shape[-1], env.observation_spec["state"].shape[1:]

    own = MultiAgentMLP(size, 3, PLAYERS, centralized=False, share_params=False, num_cells=[32])
    greedy = TensorDictSequential(
        TensorDictModule(own, [SEEN], [VALUES]),
        QValueModule("categorical", VALUES, MASK, out_keys=[ACTION, VALUES, CHOSEN]),
    )
    explorer = EGreedyModule(
        env.full_action_spec_unbatched,
        eps_end=0.05,
        annealing_num_steps=EPISODES * 3 // 4,
        action_key=ACTION,
        action_mask_key=MASK,
    )
    mixer = TensorDictModule(
        QMixer(state, 16, PLAYERS, "cpu"), [CHOSEN, "state"], ["chosen_action_value"]
    )
    loss = QMixerLoss(greedy, mixer, action_space="categorical")
    loss.make_value_estimator(gamma=0.5)
    targets, optimiser = SoftUpdate(loss, tau=0.05), torch.optim.Adam(loss.parameters(), 0.005)
    memory = ReplayBuffer(storage=LazyTensorStorage(5 * COPIES * ROUNDS), batch_size=256)

    costs = []
    for _ in range(EPISODES):
        with torch.no_grad(), set_exploration_type(ExplorationType.RANDOM):
            batch = env.rollout(ROUNDS, TensorDictSequential(greedy, explorer))
        costs.append(batch["next", "metrics", "mean_cost"][:, -1].mean())
        # The team's reward is the same for all, and QMIX wants it once.
        batch["next", "reward"] = batch["next", "agents", "reward"][..., 0, :]
        memory.extend(batch.flatten())
        explorer.step()
        for _ in range(15):
            optimiser.zero_grad()
            loss(memory.sample())["loss"].backward()
            optimiser.step()
            targets.step()
    with torch.no_grad():
        last = env.rollout(ROUNDS, greedy)["next", "metrics", "mean_cost"][:, -1].mean()
    print(f"mean cost {costs[0]:.3f} -> {last:.3f}, theory 1.500")


if __name__ == "__main__":
    main()
