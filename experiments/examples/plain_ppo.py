"""PPO in one file, in the manner of CleanRL: one policy for every agent of every copy.

Needs only torch. Run it as ``python -m experiments.examples.plain_ppo``.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.distributions import Categorical

import congestion_env as ce


@dataclass(frozen=True)
class Settings:
    """All that a run depends on. Each update learns from one episode of every copy."""

    reward: str = "selfish"
    seed: int = 0
    players: int = 50
    copies: int = 8
    rounds: int = 10
    episodes: int = 40
    epochs: int = 4
    minibatches: int = 2
    learning_rate: float = 0.005
    gamma: float = 0.5
    gae_lambda: float = 0.9
    clip: float = 0.2


def network(inputs: int, outputs: int) -> nn.Module:
    """Its last layer starts at 0, so that the first policy is uniform."""
    last = nn.Linear(32, outputs)
    for parameter in last.parameters():
        nn.init.zeros_(parameter)
    return nn.Sequential(nn.Linear(inputs, 32), nn.Tanh(), last)


def advantages(rewards: Tensor, values: Tensor, settings: Settings) -> Tensor:
    """GAE over [round, ...]. A time limit is no true end, so ``values`` has one round more."""
    gains = rewards + settings.gamma * values[1:] - values[:-1]
    for round in reversed(range(len(gains) - 1)):
        gains[round] += settings.gamma * settings.gae_lambda * gains[round + 1]
    return gains


def train(settings: Settings) -> list[float]:
    """Each episode's mean cost on Pigou's network, whose links cost load⁴ and 1."""
    torch.manual_seed(settings.seed)
    game = ce.load_game("pigou", degree=4, players=settings.players)
    env = ce.batch_env(game, settings.copies, reward=settings.reward, max_cycles=settings.rounds)
    # Copy i takes the seed plus i, and later episodes follow on from this one.
    size = env.reset(seed=settings.seed * settings.copies)[0].shape[-1]
    actor, critic = network(size, env.routes), network(size, 1)
    optimiser = torch.optim.Adam([*actor.parameters(), *critic.parameters()])

    def policy(observations: Tensor, masks: Tensor) -> Any:
        return Categorical(logits=actor(observations).masked_fill(~masks, -torch.inf))

    costs = []
    for episode in range(settings.episodes):
        with torch.no_grad():
            steps, seen = [], torch.from_numpy(env.reset()[0])  # [copy, agent, entry]
            for _ in range(settings.rounds):
                mask = torch.from_numpy(env.action_masks())
                action = policy(seen, mask).sample()
                following, reward, _, _, info = env.step(action.numpy())
                steps.append((seen, mask, action, torch.from_numpy(reward).float()))
                seen = torch.from_numpy(following)
            observations, masks, actions, rewards = map(torch.stack, zip(*steps, strict=True))
            values = critic(torch.cat([observations, seen[None]])).squeeze(-1)
            gains = advantages(rewards, values, settings)
            returns, gains = gains + values[:-1], (gains - gains.mean()) / (gains.std() + 1e-8)
            before = policy(observations, masks).log_prob(actions)
        costs.append(float(info["metrics"]["mean_cost"].mean()))

        optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - episode / settings.episodes)
        rows = [t.flatten(0, 2) for t in (observations, masks, actions, before, gains, returns)]
        for _ in range(settings.epochs):
            for chosen in torch.randperm(actions.numel()).chunk(settings.minibatches):
                seen, mask, action, old, gain, target = (each[chosen] for each in rows)
                ratio = (policy(seen, mask).log_prob(action) - old).exp()
                clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
                error = critic(seen).squeeze(-1) - target
                loss = (error**2 / 2 - torch.minimum(ratio * gain, clipped * gain)).mean()
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
    return costs


def main(seed: int = 0) -> None:
    """Selfish rewards lead to an equilibrium, and difference rewards to the optimum."""
    torch.set_num_threads(1)
    # With a share x on the first link, the mean cost is x⁵ + 1 - x. The optimum has 5x⁴ = 1.
    for reward, share in (("selfish", 1.0), ("difference", 5**-0.25)):
        costs, theory = train(Settings(reward, seed)), share**5 + 1 - share
        print(f"{reward:<11}mean cost {costs[0]:.3f} -> {costs[-1]:.3f}, theory {theory:.3f}")


if __name__ == "__main__":
    main()
