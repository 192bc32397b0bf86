"""The stable-baselines3 policy that scores each route. Importing this module loads torch."""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import DictRolloutBuffer
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
from torch import Tensor, nn

from learners.rl.conversion import weights_of
from learners.rl.network import Network
from learners.rl.scoring import OPEN

_HIDDEN = [32, 32]
_CLOSED = -1e9
Seen = dict[str, Tensor]


class _Unchanged(BaseFeaturesExtractor):
    def __init__(self, space: Any) -> None:
        super().__init__(space, 1)

    def forward(self, seen: Seen) -> Seen:
        return seen


class _Networks(nn.Module):
    """The actor gives each open route a logit. The critic corrects the last reward's value."""

    latent_dim_pi = latent_dim_vf = 1

    def __init__(self, space: Any, gamma: float) -> None:
        super().__init__()
        self.actor, self.critic = (
            nn.Sequential(*create_mlp(space[key].shape[-1], 1, _HIDDEN, nn.Tanh))
            for key in ("routes", "critic")
        )
        self._horizon = 1 / (1 - gamma)

    def forward(self, seen: Seen) -> tuple[Tensor, Tensor]:
        return self.forward_actor(seen), self.forward_critic(seen)

    def forward_actor(self, seen: Seen) -> Tensor:
        inputs = seen["routes"].flatten(0, 1)
        offered = inputs[:, OPEN].nonzero()[:, 0]
        scores = self.actor(inputs.index_select(0, offered))[:, 0]
        logits = torch.full((len(inputs),), _CLOSED).index_copy(0, offered, scores)
        return logits.view(seen["routes"].shape[:2])

    def forward_critic(self, seen: Seen) -> Tensor:
        known = seen["critic"]
        value: Tensor = self._horizon * (known[:, :1] + self.critic(known.asinh()))
        return value


class RouteActorCritic(ActorCriticPolicy):
    """The policy for a `Pool`."""

    def __init__(self, *spaces_and_schedule: Any, gamma: float, **options: Any) -> None:
        self._gamma = gamma
        options["features_extractor_class"] = _Unchanged
        super().__init__(*spaces_and_schedule, **options)

    def _build(self, lr_schedule: Any) -> None:
        self.mlp_extractor = networks = _Networks(self.observation_space, self._gamma)  # type: ignore[assignment]
        self.action_net = self.value_net = nn.Identity()  # type: ignore[assignment]
        for network in (networks.actor, networks.critic):
            network.apply(lambda layer: self.init_weights(layer, np.sqrt(2)))
            self.init_weights(network[-1], 0.01)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5)


class RoundBuffer(DictRolloutBuffer):
    """Standardises advantages round by round, or an episode's wild first rounds drown the rest."""

    def compute_returns_and_advantage(self, last_values: Tensor, dones: Any) -> None:
        super().compute_returns_and_advantage(last_values, dones)
        # Where every slot has the same reward, the mean is all that there is to learn from.
        for round in np.flatnonzero(np.ptp(self.rewards, axis=1)):
            own = self.advantages[round]
            own[:] = (own - own.mean()) / (own.std() + 1e-8)


def scorer_of(policy: Any) -> Network:
    """The actor of a `RouteActorCritic`, in NumPy."""
    layers = [weights_of(each)[None] for each in policy.mlp_extractor.actor[::2]]
    return Network(layers, "Tanh", "softmax", np.zeros((1, 1)))
