"""A trained policy that chooses the next link at every junction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints, Singles
from congestion_env.checks import InputError
from congestion_env.envs.junctions.batch import JunctionBatch
from congestion_env.envs.junctions.references import REFERENCES
from congestion_env.envs.junctions.sight import EXIT_FEATURES, OWN_FEATURES
from congestion_env.games.game import Game, checked_game
from learners.rl.network import Network, loading
from learners.rl.scoring import scored

INPUTS = ("open", "detour", "wait", "ahead", "excess", "least", "clock")
# A policy that is given advice has this input too: whether the exit is the one advised.
ADVISED = (*INPUTS, "advised")
ROLE = "driver at junctions"
# An evaluation plays days side by side, up to this many players at once.
_AT_ONCE = 100_000


def exit_inputs(observations: Singles, advice: Ints | None = None) -> Singles:
    """The `INPUTS` of each exit, [choice, exit, input], as asinh of times. Closed ones have 0s.

    An exit's total is its free time and waits. "detour" is its free time over the least, "excess"
    its total over the "least" total. With each choice's ``advice``, an exit, they are `ADVISED`.
    """
    own = observations[:, -len(OWN_FEATURES) :]
    shape = len(own), observations.shape[1] // len(EXIT_FEATURES), len(EXIT_FEATURES)
    exits = observations[:, : -len(OWN_FEATURES)].reshape(shape)
    allowed, free, wait, ahead = np.moveaxis(exits, 2, 0)
    total = free + wait + ahead
    quickest, least = (
        each.min(axis=1, keepdims=True, where=allowed > 0, initial=np.inf) for each in (free, total)
    )
    times = np.broadcast_arrays(free - quickest, wait, ahead, total - least, least, own[:, :1])
    advised = [] if advice is None else [np.arange(shape[1]) == advice[:, None]]
    inputs: Singles = np.stack([allowed, *np.arcsinh(times), *advised], axis=2) * allowed[..., None]
    return inputs


def advice_in(env: JunctionBatch, features: Sequence[str]) -> Ints | None:
    """The exits of the quickest ways on current queues, if these features have a use for them."""
    return env.reference("current_queues") if features == ADVISED else None


def sampled(chances: Floats, random: np.random.Generator) -> Ints:
    """An action for each row."""
    sums = chances.cumsum(axis=1)
    return np.asarray((sums <= random.random((len(sums), 1)) * sums[:, -1:]).sum(axis=1))


@dataclass(frozen=True, eq=False)
class JunctionPolicy:
    """The softmax of a score that one network gives each allowed exit. It plays any network."""

    algorithm: str
    network: Network

    def __post_init__(self) -> None:
        if self.network.inputs != len(self.features) or self.network.spread.shape != (1, 1):
            raise InputError("the network does not fit the exits' features")

    @property
    def features(self) -> tuple[str, ...]:
        """What it sees of an exit."""
        return ADVISED if self.network.inputs == len(ADVISED) else INPUTS

    @classmethod
    def load(cls, folder: str | Path) -> JunctionPolicy:
        """The policy that `save` wrote."""
        with loading(folder, ROLE) as (network, header):
            policy = cls(header["algorithm"], network)
            if header["features"] != list(policy.features):
                raise InputError(f"it sees {header['features']}, not {list(policy.features)}")
            return policy

    def save(self, folder: str | Path, overwrite: bool = False) -> list[Path]:
        """Write policy.json and weights.npz to ``folder``."""
        header = {"role": ROLE, "algorithm": self.algorithm, "features": self.features}
        return self.network.save(folder, header, overwrite)

    def act(self, observations: Any, random: np.random.Generator, advice: Any = None) -> Any:
        """Sampled actions for the observations of `batch_env`, or the dict of `junction_env`.

        ``advice`` is the environment's ``reference("current_queues")``, for a policy that sees it.
        """
        checks.instance("random", random, np.random.Generator, "a NumPy generator")
        if isinstance(observations, dict):
            if not observations:
                return {}
            advice = advice and [advice[name] for name in observations]
            actions = self.act(list(observations.values()), random, advice).tolist()
            return dict(zip(observations, actions, strict=True))
        try:
            seen = np.asarray(observations)
        except ValueError:  # rows of unequal length
            seen = np.empty(0)
        size = seen.shape[-1] if seen.ndim > 1 and seen.dtype.kind == "f" else 0
        if size % len(EXIT_FEATURES) != len(OWN_FEATURES) or size == len(OWN_FEATURES):
            raise InputError("expected a junction environment's observations, as plain arrays")
        asked = seen[..., len(EXIT_FEATURES) : -len(OWN_FEATURES) : len(EXIT_FEATURES)].any(axis=-1)
        if (advised := self.features == ADVISED) and np.shape(advice) != asked.shape:
            raise InputError('this policy needs advice=env.reference("current_queues")')
        inputs = exit_inputs(seen[asked], np.asarray(advice)[asked] if advised else None)
        actions = np.zeros(asked.shape, np.int64)
        actions[asked] = sampled(scored(self.network, inputs), random)
        return actions

    def costs(
        self, game: Game, days: int = 100, seed: int = 0, **options: Any
    ) -> dict[str, Floats]:
        """Each day's mean cost under this "policy" and each reference, on the same days.

        ``options`` are those of `junction_env`. Day i has the seed ``seed`` + i.
        """
        random = np.random.default_rng(checks.seed(seed))

        def act(env: JunctionBatch, seen: Singles) -> Any:
            return self.act(seen, random, advice_in(env, self.features))

        found = {"policy": _days(game, days, seed, options, act)}
        for name in REFERENCES:
            found[name] = _days(game, days, seed, options, lambda env, _, n=name: env.reference(n))  # type: ignore[misc]
        return found

    def __repr__(self) -> str:
        return f"JunctionPolicy({self.algorithm})"


def _days(
    game: Game, days: int, seed: int, options: Any, act: Callable[[JunctionBatch, Any], Ints]
) -> Floats:
    days = checks.count("days", days, most=10**7)
    at_once = min(days, max(1, _AT_ONCE // checked_game(game).agents))
    env, costs = JunctionBatch(game, at_once, **options), []
    for first in range(0, days, at_once):
        seen, info = env.reset(seed + first)
        while not env.ended:
            seen, *_, info = env.step(act(env, seen))
        costs.append(info["metrics"]["mean_cost"])
    return np.concatenate(costs)[:days]
