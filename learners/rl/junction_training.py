"""PPO on the choices of whole days. Importing this module loads torch.

Most steps ask a player nothing, so a transition runs from one of its choices to its next, and
stable-baselines3 is handed those in place of the environment's steps.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import DictRolloutBuffer

from congestion_env.arrays import Floats, Ints, Singles
from congestion_env.checks import InputError
from congestion_env.envs.junctions.batch import JunctionBatch
from learners.rl.actor_critic import RouteActorCritic, scorer_of
from learners.rl.junction_policy import INPUTS, advice_in, exit_inputs, sampled
from learners.rl.network import Network
from learners.rl.recipe import Recipe
from learners.rl.scoring import scored
from learners.rl.training import logger_in, undisturbed

# About how many players' trips make a rollout, and the most of their choices that it keeps.
TRIPS, _KEPT = 2048, 8192
_LAMBDA = 0.9
_LEAST = INPUTS.index("least")


class _Choices(NamedTuple):
    """All are [choice, ...], in the order in which they were made."""

    trips: Ints  # copy × agents + agent
    inputs: Singles
    actions: Ints
    earned: Floats  # the trip's rewards until then


def fit_junctions(recipe: Recipe, env: JunctionBatch, features: Sequence[str]) -> Network:
    """Train one scorer of exits for all the steered players. ``recipe.steps`` counts choices."""
    random, done = np.random.default_rng(recipe.seed), 0
    # Spread out, so that an evaluation's seeds are fresh.
    seed: int | None = int(random.integers(2**32, 2**62))
    with undisturbed(), closing(logger_in(recipe.tensorboard)) as logger:
        model = _model(recipe, env.exits.shape[1], len(features))
        model.set_logger(logger)
        while done < recipe.steps:
            day = _play(env, seed, scorer_of(model.policy), features, random, recipe.left)
            if day is None:
                if not done:
                    raise InputError(f"a budget of {recipe.steps:,} choices is less than a rollout")
                break
            choices, returns = day
            if not choices.trips.size:
                raise InputError("nobody had a choice in a whole day, so there is nothing to learn")
            model.rollout_buffer = _rollout(model, choices, returns, random)
            model.batch_size = -(-model.rollout_buffer.buffer_size // 8)
            model._current_progress_remaining = 1 - done / recipe.steps
            model.train()
            seed, done = None, done + model.rollout_buffer.buffer_size
            done = recipe.steps - recipe.left() if recipe.left else done
            for name, values in env.figures().items():
                logger.record(f"congestion/{name}", values.mean())
            logger.dump(done)
            if recipe.progress:
                recipe.progress(min(done, recipe.steps))
    return scorer_of(model.policy)


def _model(recipe: Recipe, exits: int, inputs: int) -> Any:
    model: Any = sb3.PPO(
        RouteActorCritic,
        None,  # type: ignore[arg-type]
        learning_rate=lambda left: recipe.learning_rate * left,
        n_epochs=4,
        seed=recipe.seed % 2**32,
        device="cpu",
        policy_kwargs={"gamma": 0.0},  # the critic corrects a guess at the whole return
        _init_setup_model=False,
    )
    shapes = {"routes": (exits, inputs), "critic": (inputs,)}
    model.observation_space = spaces.Dict(
        {k: spaces.Box(-np.inf, np.inf, v) for k, v in shapes.items()}
    )
    model.action_space, model.n_envs = spaces.Discrete(exits), 1
    model._setup_model()
    return model


def _play(
    env: JunctionBatch,
    seed: int | None,
    scorer: Network,
    features: Sequence[str],
    random: np.random.Generator,
    left: Callable[[], int] | None,
) -> tuple[_Choices, Floats] | None:
    """A day in every copy: the choices of about `TRIPS` trips, and every trip's return.

    None if it needs more choices than are ``left``.
    """
    (seen, _), earned, made = env.reset(seed), np.zeros(env.copies * env.agents), []
    followed = random.random(earned.size) * earned.size < TRIPS
    unit = env.reward_scale / env.time_scale
    while not env.ended:
        copies, agents, _ = env.asked()
        if left and copies.size > left():
            return None
        advice, actions = advice_in(env, features), np.zeros(seen.shape[:2], np.int64)
        inputs = exit_inputs(
            seen[copies, agents], None if advice is None else advice[copies, agents]
        )
        actions[copies, agents] = chosen = sampled(scored(scorer, inputs), random)
        trips = copies * env.agents + agents
        kept = followed[trips]
        made.append((trips[kept], inputs[kept], chosen[kept], earned[trips[kept]]))
        seen, rewards, *_ = env.step(actions)
        earned += unit * rewards.ravel()
    return _Choices(*map(np.concatenate, zip(*made, strict=True))), earned


def _rollout(model: Any, choices: _Choices, returns: Floats, random: np.random.Generator) -> Any:
    """The library's buffer, with advantages estimated along each trip."""
    inputs = choices.inputs
    known = inputs.sum(axis=1) / inputs[..., :1].sum(axis=1)
    known[:, 0] = -np.sinh(known[:, _LEAST])
    seen = {"routes": inputs, "critic": known}
    with torch.no_grad():
        tensors = {key: torch.as_tensor(each) for key, each in seen.items()}
        found = model.policy.evaluate_actions(tensors, torch.as_tensor(choices.actions))
    values, log_chances = (each.numpy().ravel() for each in found[:2])
    advantages = _advantages(choices.trips, choices.earned + values, returns)
    kept = random.permutation(values.size)[:_KEPT]
    buffer = DictRolloutBuffer(kept.size, model.observation_space, model.action_space, "cpu")
    for key, each in seen.items():
        buffer.observations[key][:, 0] = each[kept]
    buffer.actions[:, 0, 0], buffer.log_probs[:, 0] = choices.actions[kept], log_chances[kept]
    buffer.values[:, 0], buffer.advantages[:, 0] = values[kept], advantages[kept]
    buffer.returns[:], buffer.full = buffer.values + buffer.advantages, True
    return buffer


def _advantages(trips: Ints, expected: Floats, returns: Floats) -> Floats:
    """Σ λᵏ × (the k-th later change in what the trip's return is ``expected`` to be)."""
    advantages, targets = np.empty(trips.size), returns.tolist()
    for index, trip, own in zip(
        range(trips.size - 1, -1, -1), trips[::-1].tolist(), expected[::-1].tolist(), strict=True
    ):
        advantages[index] = change = targets[trip] - own
        targets[trip] = own + _LAMBDA * change
    return advantages
