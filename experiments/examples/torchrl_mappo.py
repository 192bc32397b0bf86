"""Train a fleet among human drivers with TorchRL's MAPPO, whose critic sees the global state.

Needs the ``torchrl`` extra. Run it as ``python -m experiments.examples.torchrl_mappo``.
"""

import torch
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.collectors import Collector
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import MAPPOLoss

import congestion_env as ce
from learners import Hedge

COPIES, ROUNDS, EPISODES = 32, 10, 30
SEEN, MASK, LOGITS, ACTION, REWARD, VALUE = (
    ("agents", key) for key in ("observation", "action_mask", "logits", "action", "reward", "value")
)


def main(seed: int = 0) -> None:
    """Print the mean cost of all drivers on Pigou's network, whose links cost their load and 1.

    Humans, 60% of drivers, all take the first link. The best that the fleet can do for everyone is
    to leave it to them, for a mean cost of 0.6² + 0.4 = 0.76.
    """
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    game = ce.load_game("pigou", players=20)
    humans = {"others": Hedge(eta=1.0), "warm_up": 200}
    env = ce.torchrl_env(game, COPIES, steered=0.4, reward="social", max_cycles=ROUNDS, **humans)
    env.set_seed(seed * COPIES)
    (_, agents, routes), specs = env.observation_spec[MASK].shape, env.observation_spec

    actor = ProbabilisticActor(
        TensorDictModule(MLP(specs[SEEN].shape[-1], routes, num_cells=[32]), [SEEN], [LOGITS]),
        in_keys={"logits": LOGITS, "mask": MASK},
        out_keys=[ACTION],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = TensorDictSequential(
        TensorDictModule(MLP(specs["state"].shape[-1], 1, num_cells=[32]), ["state"], ["worth"]),
        TensorDictModule(lambda v: torch.stack([v] * agents, dim=-2), ["worth"], [VALUE]),
    )
    loss = MAPPOLoss(actor, critic, entropy_coeff=0.0)
    loss.set_keys(action=ACTION, sample_log_prob=actor.log_prob_key, reward=REWARD, value=VALUE)
    loss.make_value_estimator(gamma=0.5, lmbda=0.9)
    optimiser = torch.optim.Adam(loss.parameters(), 0.01)

    frames = COPIES * ROUNDS  # so that a batch is one episode of every copy
    sizes = {"frames_per_batch": frames, "total_frames": frames * EPISODES}
    collector = Collector(env, actor, auto_register_policy_transforms=True, **sizes)
    costs = []
    for batch in collector:
        costs.append(batch["next", "metrics", "mean_cost"][:, -1].mean())
        with torch.no_grad():
            loss.value_estimator(batch)
        for _ in range(4):
            terms = loss(batch)
            optimiser.zero_grad()
            (terms["loss_objective"] + terms["loss_critic"]).backward()
            optimiser.step()
    collector.shutdown()
    print(f"mean cost {costs[0]:.3f} -> {costs[-1]:.3f}, theory 0.760")


if __name__ == "__main__":
    main()
