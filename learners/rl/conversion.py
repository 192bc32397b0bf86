"""A stable-baselines3 model as a `Network`, if that plays exactly as it does. It loads torch."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from stable_baselines3 import DQN
from stable_baselines3.common import vec_env
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn

from congestion_env.arrays import Floats
from congestion_env.checks import InputError
from congestion_env.envs.batch import BatchEnv
from congestion_env.envs.encoding import ObservationEncoder
from congestion_env.envs.slots import Slots
from learners.rl.network import Network

# Wrappers that pass observations and actions on as they are.
_TRANSPARENT = (
    Monitor,
    vec_env.VecCheckNan,
    vec_env.VecMonitor,
    wrappers.ClipReward,
    wrappers.NormalizeReward,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.TimeLimit,
    wrappers.TransformReward,
)


def drivers_seen_by(model: Any, env: Any) -> BatchEnv:
    """The drivers of ``env``, if ``model`` sees and steers them with nothing in between."""
    if not isinstance(model, BaseAlgorithm):
        raise InputError("give a stable-baselines3 model and its sb3_vec_env or gym_env")
    games, *others = _bare(env) + (_bare(model.env) if model.env else [])
    spaces = model.observation_space, model.action_space
    if spaces != (games.observation_space, Slots(games).action_space) or any(
        each.encoder != games.encoder for each in others
    ):
        raise InputError("the model was trained on other observations or actions than env has")
    if _was_normalised(model, games.encoder):
        raise InputError("a model trained under VecNormalize cannot be converted")
    if type(model).predict not in (BaseAlgorithm.predict, DQN.predict):
        raise InputError(
            f"{type(model).__name__} chooses actions in its own way, so it cannot be converted: "
            "only the plain MlpPolicy of PPO, A2C or DQN can"
        )
    return games


def network_of(models: Sequence[Any]) -> Network:
    """The networks of models that use "MlpPolicy": PPO, A2C or DQN."""
    first = models[0].policy
    greedy, gaussian = isinstance(first, DQNPolicy), hasattr(first, "log_std")
    layers, spreads = [], []
    for model in models:
        layers.append([weights_of(each) for each in _linear_layers(model.policy)])
        chance = np.full(layers[0][-1].shape[1], model.exploration_rate if greedy else 0.0)
        spreads.append(np.exp(model.policy.log_std.tolist()) if gaussian else chance)
    head = "greedy" if greedy else "gaussian" if gaussian else "softmax"
    stacked = [np.array(each) for each in zip(*layers, strict=True)]
    return Network(stacked, first.activation_fn.__name__, head, np.array(spreads))


def weights_of(linear: Any) -> Floats:
    """A linear layer as [input + 1, output], with the bias last."""
    return np.vstack([linear.weight.T.tolist(), linear.bias.tolist()])


def _was_normalised(model: Any, encoder: ObservationEncoder) -> bool:
    """A model that was loaded has lost its VecNormalize, but its last observations tell."""
    if not isinstance(model, DQN):
        return model._last_original_obs is not None
    # DQN keeps that one regardless. Centring puts some of the last action's entries below 0.
    seen = np.zeros((1, encoder.size)) if model._last_obs is None else np.asarray(model._last_obs)
    return bool((seen[:, : encoder.widths.get("action", 0)] < 0).any() or (abs(seen) > 1).any())


def _linear_layers(policy: Any) -> list[Any]:
    stack: list[Any] = []
    if type(policy) is DQNPolicy:
        stack = [policy.q_net.features_extractor, *policy.q_net.q_net]
    elif type(policy) is ActorCriticPolicy and not policy.use_sde:
        stack = [policy.pi_features_extractor, *policy.mlp_extractor.policy_net, policy.action_net]
    hidden = [nn.Linear, getattr(policy, "activation_fn", None)] * (len(stack) // 2 - 1)
    if [type(each) for each in stack] != [FlattenExtractor, *hidden, nn.Linear]:
        raise InputError("only the plain MlpPolicy of PPO, A2C or DQN can be converted")
    if policy.activation_fn not in (nn.Tanh, nn.ReLU):
        raise InputError(f"the activation must be Tanh or ReLU, not {policy.activation_fn}")
    return stack[1::2]


def _bare(env: Any) -> list[BatchEnv]:
    """The drivers under an environment's wrappers, for each of its copies."""
    if isinstance(env, gymnasium.Wrapper | vec_env.VecEnvWrapper):
        if type(env) not in _TRANSPARENT:
            raise InputError(
                f"{type(env).__name__} may change observations or actions, so a model under it "
                "cannot be converted"
            )
        return _bare(env.env if isinstance(env, gymnasium.Wrapper) else env.venv)
    if type(env) is vec_env.DummyVecEnv:
        return [games for each in env.envs for games in _bare(each)]
    if not isinstance(games := getattr(env, "games", None), BatchEnv):
        raise InputError(
            "give a stable-baselines3 model and its sb3_vec_env or gym_env, "
            f"not a {type(env).__name__}"
        )
    return [games]
