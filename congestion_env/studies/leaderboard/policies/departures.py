"""A baseline for rush hour: evolution of a policy that looks at each slot and its neighbours.

Selfish commuters leave earlier day by day to get ahead of the queue, which makes it dearer for all.
A policy that knows which slots lie beside its last one can learn to drift the other way.
"""

from typing import Any

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.learning.contract import Feedback, Learner, Setting
from congestion_env.studies.leaderboard.policies.evolution import OBSERVED, decoded, evolve

_WEIGHTS, _COPIES, _ROUNDS, _UNMEASURED = 8, 8, 80, 20
_MEMORIES = 3


def remembered(memory: Floats, taken: Floats, costs: Floats) -> Floats:
    """The last costs, a slow mean of the costs, and the last choice, [3, ..., slot]."""
    return np.array([costs, memory[1] + 0.1 * (costs - memory[1]), taken])


def logits(memory: Floats, weights: Floats) -> Floats:
    """Each slot's score. The factors make a change of 1 in any weight matter about as much."""
    costs, slow, taken = memory
    time = np.linspace(-1, 1, memory.shape[-1])
    dear = 4.5 * weights[0] * costs + (10 + 3 * weights[1]) * slow
    dear += 1.5 * weights[2] * _beside(slow, -1)
    moves = weights[3] * _beside(taken, -1) + weights[4] * _beside(taken, 1)
    liked = weights[5] * taken + weights[6] * time + weights[7] * time**3
    return np.asarray(4 * moves + 3 * liked - dear)


def _beside(values: Floats, step: int) -> Floats:
    """For each slot, the value ``step`` slots later. The two ends are their own neighbours."""
    return values.take(np.arange(values.shape[-1]) + step, axis=-1, mode="clip")


class Departures(Learner):
    """Plays the softmax of `logits`, with costs in units of the game's `cost_scale`."""

    feedback = ("full",)
    atomic_only = True

    def __init__(self, weights: Floats) -> None:
        self.weights = weights

    def init(self, setting: Setting) -> Floats:
        self._unit, self._slots = setting.cost_scale, setting.routes
        return np.zeros((_MEMORIES * setting.routes, setting.agents))

    def strategy(self, state: Floats) -> Floats:
        scores = logits(self._memory(state), self.weights).T
        return np.asarray(np.exp(scores - scores.max(axis=0)))

    def update(self, state: Floats, feedback: Feedback) -> Floats:
        taken, costs = np.eye(self._slots)[feedback.route], feedback.costs.T / self._unit
        return remembered(self._memory(state), taken, costs).swapaxes(1, 2).reshape(state.shape)

    def _memory(self, state: Floats) -> Floats:
        return state.reshape(_MEMORIES, self._slots, -1).swapaxes(1, 2)


def train(task: Any) -> Departures:
    """Evolve the weights for the least mean cost of the steered drivers."""
    env = task.env(copies=_COPIES, max_cycles=_ROUNDS, observe=OBSERVED, metrics=())
    weights = evolve(task, [env], _costs, _WEIGHTS, spreads=(0.8, 0.5), averaged=6, rate=0.6)
    return Departures(weights)


def _costs(env: Any, weights: Floats, random: np.random.Generator) -> Floats:
    memory, total = np.zeros((_MEMORIES, env.copies, env.agents, env.routes)), 0.0
    while not env.ended:
        draws = random.gumbel(size=(env.agents, env.routes))
        seen, rewards, *_ = env.step((logits(memory, weights) + draws).argmax(axis=2))
        memory = remembered(memory, *decoded(seen))
        total -= rewards.mean(axis=1) * (env.round > _UNMEASURED)
    return np.asarray(total)
