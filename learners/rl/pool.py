"""Several games as one stable-baselines3 environment, for a network that scores routes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvStepReturn

from congestion_env.arrays import Floats, Singles
from congestion_env.envs.batch import BatchEnv
from congestion_env.envs.figures import each_copy
from congestion_env.envs.observation import free_costs
from congestion_env.envs.sb3 import SlotEnv
from learners.rl.scoring import by_route, scorer_inputs


class Pool(SlotEnv):
    """A slot for each steered agent of each copy of each game. All episodes are equally long.

    An observation has "routes", the scorer's inputs as [route, input], and "critic", which only
    training sees. That starts with the agent's last reward. If ``centralised``, it ends with the
    `global_state`.
    """

    def __init__(self, games: Sequence[BatchEnv], centralised: bool, bootstrap: bool) -> None:
        self._all, self._centralised, self._bootstrap = games, centralised, bootstrap
        self._edges = np.cumsum([0, *(each.copies * each.agents for each in games)]).tolist()
        self._trips = np.concatenate([np.tile(_trips(each), each.copies) for each in games])
        self.render_mode, self._seeds = None, [None] * len(self._trips)
        shapes = {key: each.shape[1:] for key, each in self._begin().items()}
        seen = spaces.Dict({key: spaces.Box(-np.inf, np.inf, each) for key, each in shapes.items()})
        VecEnv.__init__(self, len(self._trips), seen, spaces.Discrete(shapes["routes"][0]))

    def reset(self) -> Any:
        observations = self._begin()
        self._reset_seeds()
        return observations

    def step_wait(self) -> VecEnvStepReturn:
        actions = np.split(self._actions, self._edges[1:-1])
        steps = [
            games.step(own.reshape(games.copies, -1))
            for games, own in zip(self._all, actions, strict=True)
        ]
        rewards = np.concatenate([step[1].ravel() for step in steps], dtype=np.float32)
        seen = self._shown([step[0] for step in steps], rewards)
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        if ended := self._all[0].ended:
            infos = [self._last_info(seen, slot) for slot in range(self.num_envs)]
            for games, first, step in zip(self._all, self._edges, steps, strict=False):
                for copy, own in enumerate(each_copy(step[4]["metrics"], games.copies)):
                    infos[first + copy * games.agents]["metrics"] = own
        return self.reset() if ended else seen, rewards, np.full(self.num_envs, ended), infos

    def _last_info(self, seen: dict[str, Singles], slot: int) -> dict[str, Any]:
        """The library values each last observation on its own, so it gets them only if needed."""
        if not self._bootstrap:
            return {}
        last = {key: each[slot] for key, each in seen.items()}
        return {"terminal_observation": last, "TimeLimit.truncated": True}

    def _begin(self) -> dict[str, Singles]:
        seeds = (self._seeds[first] for first in self._edges)
        first = [games.reset(seed)[0] for games, seed in zip(self._all, seeds, strict=False)]
        return self._shown(first, np.zeros(len(self._trips)))

    def _shown(self, observations: Sequence[Singles], rewards: Any) -> dict[str, Singles]:
        first = self._all[0].encoder
        parts = [by_route(each.reshape(-1, each.shape[-1]), first.window) for each in observations]
        shape = len(rewards), max(each.shape[1] for each in parts), parts[0].shape[2]
        features = np.zeros(shape, np.float32)
        for start, part in zip(self._edges, parts, strict=False):
            features[start : start + len(part), : part.shape[1]] = part
        inputs = scorer_inputs(features)
        mean = np.einsum("srf->sf", inputs) / np.einsum("sr->s", inputs[..., 0])[:, None]
        critic = [rewards[:, None], self._trips[:, None], mean]
        if self._centralised:
            states = [global_state(each).repeat(each.agents, axis=0) for each in self._all]
            critic.append(np.concatenate(states))
        return {"routes": inputs, "critic": np.hstack(critic, dtype=np.float32)}


def global_state(games: BatchEnv) -> Floats:
    """The whole network in as many numbers whatever its size, [copy, entry].

    They are each link feature's mean, its mean weighted by load and its largest value, and the
    share of the episode that has been played.
    """
    links = games.link_features()
    shares = links[..., 1:2]
    weighted = (links * shares).sum(axis=1) / np.maximum(shares.sum(axis=1), 1e-9)
    played = np.full((games.copies, 1), games.round / games.max_cycles)
    return np.hstack([links.mean(axis=1), weighted, links.max(axis=1), played])


def _trips(games: BatchEnv) -> Floats:
    """Each agent's least cost on the empty network, in units of reward."""
    routes = games.timeline.routes
    free = free_costs(routes, games.game)
    least = free.min(axis=0, where=np.arange(len(free))[:, None] < routes.counts, initial=np.inf)
    return np.asarray(least[games.pairs] / games.reward_scale)
