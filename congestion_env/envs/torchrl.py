"""The TorchRL environment. Importing this module loads torch."""

from typing import Any

import numpy as np
import torch
from tensordict import TensorDict
from torchrl.data import Bounded, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase

from congestion_env import checks
from congestion_env.arrays import Bools
from congestion_env.checks import InputError
from congestion_env.envs.batch import BatchEnv
from congestion_env.envs.roster import names_of
from congestion_env.envs.views import View

GROUP = "agents"


class TorchRLEnv(View, EnvBase):  # type: ignore[misc]
    """A `BatchEnv` as tensors, with ``batch_size`` [copy] and one group, "agents", [copy, agent].

    Actions:
        ("agents", "action"): a route, or in a non-atomic game R weights in [0, 1].

    Observations:
        ("agents", "observation"), ("agents", "action_mask") and the global "state".
        ("metrics", name) is an episode's figure after its last round, and NaN until then.

    Rewards:
        ("agents", "reward").

    End:
        "truncated" and "done" in all copies at once, at the root and in the group. Nothing is ever
        "terminated", so values are bootstrapped.

    Attributes:
        games: The `BatchEnv` beneath.
    """

    games: BatchEnv

    def __init__(self, games: BatchEnv, device: Any = "cpu") -> None:
        if games.dict_observations:
            raise InputError("TorchRL always gets the mask by itself: leave out dict_observations")
        try:
            torch.empty(0, device=device)
        except (RuntimeError, AssertionError, TypeError, ValueError) as error:
            raise InputError(
                f"torch cannot use the device {device!r:.60}: {error!s:.200}"
            ) from None
        super().__init__(device=device, batch_size=[games.copies])
        self.games, self.game, self.render_mode = games, games.game, games.render_mode
        self._coming_seed: int | None = None
        copies, agents = (games.copies,), (games.copies, games.agents)
        self.group_map = {GROUP: names_of(games.steered)}

        def grouped(own: dict[str, Any], **shared: Any) -> Any:
            return Composite({GROUP: Composite(own, shape=agents), **shared}, shape=copies)

        def flags(*shape: int) -> dict[str, Any]:
            return {key: _bools(*shape, 1) for key in _ending(False)}

        metrics = {
            name: Unbounded(_columns(values).shape, dtype=torch.float64)
            for name, values in games.figures().items()
        }
        self.observation_spec = grouped(
            {
                "observation": Bounded(-1, 1, (*agents, games.encoder.size), dtype=torch.float32),
                "action_mask": _bools(*agents, games.routes),
            },
            state=Unbounded(games.state().shape, dtype=torch.float32),
            **({"metrics": Composite(metrics, shape=copies)} if metrics else {}),
        )
        weights = Bounded(0, 1, (*agents, games.routes), dtype=torch.float32)
        action = Categorical(games.routes, agents) if games.game.atomic else weights
        self.action_spec = grouped({"action": action})
        self.reward_spec = grouped({"reward": Unbounded((*agents, 1), dtype=torch.float32)})
        self.done_spec = grouped(flags(*agents), **flags(*copies))
        self._metric_shapes = {name: tuple(spec.shape) for name, spec in metrics.items()}

    def action_masks(self) -> Bools:
        """Which routes each agent can take in the coming round, [copy, agent, route]."""
        return self.games.action_masks()

    def render(self, copy: int = 0) -> Any:
        """A copy's last round, as the ``render_mode`` says."""
        return self.games.render(copy)

    def _set_seed(self, seed: int | None) -> None:
        """In the next episode, copy i takes the seed plus i."""
        self._coming_seed = None if seed is None else checks.seed(seed)

    def _reset(self, tensordict: Any = None, seed: Any = None, options: Any = None) -> Any:
        for key in () if tensordict is None else ("_reset", (GROUP, "_reset")):
            if (chosen := tensordict.get(key, None)) is not None and not chosen.all():
                raise InputError("the copies start together, so _reset cannot pick some of them")
        observations, _ = self.games.reset(self._coming_seed if seed is None else seed, options)
        self._coming_seed = None
        return self._told({"observation": observations}, {})

    def _step(self, tensordict: Any) -> Any:
        if (chosen := tensordict.get("_step", None)) is not None and not chosen.all():
            raise InputError("the copies move together, so _step cannot pick some of them")
        if (actions := tensordict.get((GROUP, "action"), None)) is None:
            raise InputError(f"the actions must be under the key {(GROUP, 'action')}")
        observations, rewards, _, _, info = self.games.step(actions.numpy(force=True))
        own = {"observation": observations, "reward": rewards.astype(np.float32)[..., None]}
        return self._told(own, info.get("metrics", {}))

    def _told(self, own: dict[str, Any], figures: dict[str, Any]) -> Any:
        """The agents' ``own`` arrays, with all else that follows a reset or a round."""
        games, ending = self.games, _ending(self.games.ended).items()
        copies, agents = (games.copies,), (games.copies, games.agents)
        own |= {key: np.full((*agents, 1), value) for key, value in ending}
        told: dict[str, Any] = {key: np.full((*copies, 1), value) for key, value in ending}
        told[GROUP] = TensorDict(own | {"action_mask": games.action_masks()}, agents)
        if self._metric_shapes:
            told["metrics"] = {
                name: _columns(figures[name]) if name in figures else np.full(shape, np.nan)
                for name, shape in self._metric_shapes.items()
            }
        return TensorDict(told | {"state": games.state()}, copies, device=self.device)


def _ending(ended: bool) -> dict[str, bool]:
    return {"done": ended, "terminated": False, "truncated": ended}


def _bools(*shape: int) -> Any:
    return Categorical(2, shape, dtype=torch.bool)


def _columns(values: Any) -> Any:
    """A metric as [copy, entry]."""
    return np.array(values, np.float64).reshape(len(values), -1)
