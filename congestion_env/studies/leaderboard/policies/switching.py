"""A baseline for unseen networks: evolution of a policy for when to leave one's route.

It reads only ratios of costs, so it plays any game.
"""

import math
from typing import Any

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.learning.contract import Feedback, Learner, Setting
from congestion_env.studies.leaderboard.policies.evolution import OBSERVED, decoded, evolve

_WEIGHTS, _COPIES, _ROUNDS = 7, 8, 20
_TINY = 1e-300


def first_chances(weights: Floats, free: Floats) -> Floats:
    """Each route's in the first round, from its cost on empty roads.

    Here and below, the first axis of ``weights`` lists them, and the last of the rest is the route.
    """
    detour = 1 - free.min(axis=-1, keepdims=True) / free.clip(_TINY)
    return _shares(np.exp(-10 * weights[6] * detour) * np.isfinite(free))


def next_chances(
    weights: Floats, costs: Floats, taken: Floats, round: int, missed: Floats
) -> tuple[Floats, Floats]:
    """Each route's after a round, and the new sum of the savings ``missed``.

    A driver moves more readily for a larger saving, and less as rounds and missed savings add up.
    """
    paid = np.where(taken, costs, 0).sum(axis=-1, keepdims=True).clip(_TINY)
    saved = (1 - costs / paid).clip(0)
    best, factors = saved.max(axis=-1, keepdims=True), np.exp(weights)
    missed = missed + best
    caution = (1 + factors[2] / math.e * missed) * (1 + factors[3] / math.e**3 * (round + 1))
    move = factors[0] / math.e * best ** factors[1] ** 0.3 / caution
    move = np.minimum(move, factors[4] / (factors[4] + math.e))
    extra = best - saved
    excess = extra / (extra + (1 - best) / 10).clip(_TINY)
    return taken * (1 - move) + move * _shares(saved * np.exp(-2 * factors[5] * excess)), missed


def _shares(amounts: Floats) -> Floats:
    return np.asarray(amounts / amounts.sum(axis=-1, keepdims=True).clip(_TINY))


class Switching(Learner):
    """Its state is each route's chance, and then the savings missed."""

    feedback = ("full",)
    atomic_only = True

    def __init__(self, weights: Floats) -> None:
        self.weights = weights

    def init(self, setting: Setting) -> Floats:
        free = setting.by_route(setting.route_set.free_costs(setting.game))
        return np.vstack([first_chances(self.weights, free.T).T, np.zeros(setting.agents)])

    def strategy(self, state: Floats) -> Floats:
        return state[:-1]

    def update(self, state: Floats, feedback: Feedback) -> Floats:
        taken = np.eye(len(state) - 1)[feedback.route]
        parts = next_chances(self.weights, feedback.costs.T, taken, feedback.round, state[-1:].T)
        return np.hstack(parts).T


def train(task: Any) -> Switching:
    """Evolve the weights on each game in turn, for the least regret."""
    options = {"copies": _COPIES, "max_cycles": _ROUNDS, "observe": OBSERVED}
    envs = [task.env(game, **options, metrics=["regret"]) for game in range(task.games)]
    return Switching(evolve(task, envs, _regrets, _WEIGHTS, spreads=(0.5, 0.2), averaged=8))


def _regrets(env: Any, weights: Floats, random: np.random.Generator) -> Floats:
    is_open = env.action_masks()
    free = (env.incidence[env.pairs] * env.game.costs(np.zeros(env.game.links))).sum(axis=2)
    chances = first_chances(weights, np.where(is_open, free, np.inf))
    missed = np.zeros((env.copies, env.agents, 1))
    while not env.ended:
        with np.errstate(divide="ignore"):
            draws = np.log(chances) + random.gumbel(size=free.shape)
        seen, *_, info = env.step(draws.argmax(axis=2))
        taken, costs = decoded(seen)
        costs = np.where(is_open, costs, np.inf)
        chances, missed = next_chances(weights, costs, taken, env.round - 1, missed)
    return np.asarray(info["metrics"]["regret"])
