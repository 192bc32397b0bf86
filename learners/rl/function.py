"""Any function from observations to probabilities, or any torch module, as a learner."""

import copy
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats
from congestion_env.checks import InputError
from congestion_env.envs.batch import BatchEnv
from congestion_env.learning.contract import Feedback, Setting
from learners.rl.observing import Observing, check_game, features_alone, feedback_needed

# Probabilities in half precision sum to 1 no more closely.
_ROUNDING = 0.01


class FunctionPolicy(Observing):
    """A function or torch module that gives each agent's chances of its routes, as a learner.

    Args:
        function: From float32 observations, [agent, entry], to probabilities, [agent, route]. A
            torch module is copied, is given tensors, and runs in evaluation mode.
        env: The environment whose observations it takes. Without one it plays any game, and takes
            the `ROUTE_FEATURES` under full feedback, [agent, route, feature].
        memory: For a recurrent function, one agent's first hidden state, or the size of one that
            starts at 0. It is then called as ``probabilities, hidden = function(seen, hidden)``,
            with ``hidden`` as [agent, ...].
        logits: Whether it gives logits instead of probabilities.

    Examples:
        >>> import congestion_env as ce
        >>> cheapest = FunctionPolicy(lambda features: -1000 * features[..., 5], logits=True)
        >>> ce.simulate(ce.load_game("pigou", demand=0.5), cheapest, 2).strategies.round(3)
        array([[1., 0.]])
    """

    def __init__(
        self,
        function: Callable[..., Any],
        env: Any = None,
        *,
        memory: Any = None,
        logits: bool = False,
    ) -> None:
        checks.instance("function", function, Callable, "a function or a torch module")
        self._name = getattr(function, "__name__", type(function).__name__)
        torch = sys.modules.get("torch")
        self._function = (
            _OnArrays(function) if torch and isinstance(function, torch.nn.Module) else function
        )
        self._logits, self._first = checks.flag("logits", logits), _first_memory(memory)
        self._routes: list[int] | None = None
        if env is None:
            return
        games = _drivers_of(env)
        self.encoder, self._routes = games.encoder, games.timeline.routes.counts.tolist()
        model, atomic = str(games.config.run.feedback), games.game.atomic
        self.feedback, self.atomic_only = feedback_needed(self.encoder, model, atomic), atomic  # type: ignore[misc]

    def init(self, setting: Setting) -> Floats:
        if self._routes is None:
            self.encoder = features_alone(setting.routes)
        else:
            check_game(self, setting, self.atomic_only, self._routes)
        self._atomic = setting.game.atomic
        hidden = np.zeros(0) if self._first is None else self._first.ravel()
        return np.vstack([super().init(setting), hidden[:, None].repeat(setting.agents, axis=1)])

    def strategy(self, state: Floats) -> Floats:
        shape = state.shape[1], self.encoder.most
        chances = self._checked("outputs", self._call(state)[0], shape)
        if self._logits:
            chances = np.exp(chances - chances.max(axis=1, keepdims=True))
            chances /= chances.sum(axis=1, keepdims=True)
        if not (chances >= 0).all() or (abs(chances.sum(axis=1) - 1) > _ROUNDING).any():
            raise InputError(
                f"{self} must give probabilities that sum to 1 for each agent, or be made with "
                "logits=True and give finite ones"
            )
        if self._atomic:
            return self.wrapped(chances)
        weights = np.minimum(1, chances.T[: self._own_routes])
        return np.where(weights.any(axis=0), weights, 1.0)

    def update(self, state: Floats, feedback: Feedback) -> Floats:
        if self._first is None:
            return super().update(state, feedback)
        shape = state.shape[1], *self._first.shape
        hidden = self._checked("a hidden state", self._call(state)[1], shape)
        return np.vstack([super().update(state, feedback), hidden.reshape(len(hidden), -1).T])

    def _call(self, state: Floats) -> tuple[Any, Any]:
        seen = self.seen(state)
        seen = self.encoder.route_features(seen) if self._routes is None else seen
        if self._first is None:
            return self._function(seen), None
        hidden = self.own_rows(state).T.astype(np.float32, "C").reshape(-1, *self._first.shape)
        given = self._function(seen, hidden)
        if not isinstance(given, tuple | list) or len(given) != 2:
            raise InputError(f"{self} has a memory, so it must return (outputs, hidden state)")
        return given[0], given[1]

    def _checked(self, what: str, given: Any, shape: tuple[int, ...]) -> Floats:
        if (found := getattr(given, "shape", type(given).__name__)) != shape:
            raise InputError(f"{self} must give {what} of shape {shape}, not {found}")
        return np.array(given.tolist() if hasattr(given, "detach") else given, np.float64)

    def __repr__(self) -> str:
        return f"FunctionPolicy({self._name})"


class _OnArrays:
    """A torch module as it is now, as a function of NumPy arrays."""

    def __init__(self, module: Any) -> None:
        self._module = copy.deepcopy(module).cpu().float().eval()

    def __call__(self, *arrays: Any) -> Any:
        import torch

        with torch.no_grad():
            given = self._module(*map(torch.from_numpy, arrays))
        several = isinstance(given, tuple | list)
        parts = [
            each.numpy() if torch.is_tensor(each) else each
            for each in (given if several else [given])
        ]
        return tuple(parts) if several else parts[0]


def _first_memory(memory: Any) -> Floats | None:
    if memory is None:
        return None
    memory = memory.tolist() if hasattr(memory, "detach") else memory
    if not np.iterable(memory):
        return np.zeros(checks.count("memory", memory))
    first = checks.floats("memory", memory)
    if not first.size or not np.isfinite(first).all():
        raise InputError("memory must be a size, or a first hidden state of finite numbers")
    return first.copy()


def _drivers_of(env: Any) -> BatchEnv:
    """The `BatchEnv` that ``env`` is a view of. A wrapper could change what is seen."""
    own = getattr(env, "__dict__", {})
    games = own.get("games", env)
    if not isinstance(games, BatchEnv) or games.dict_observations or not own.get("scaled", True):
        raise InputError(
            "env must be a batch_env, sb3_vec_env, gym_env, gym_vector_env or a parallel_env with "
            f"observe, without wrappers or dict_observations, not {env!r:.60}"
        )
    return games
