"""A trained network in NumPy, and the files that it is saved in."""

import itertools
import json
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints
from congestion_env.checks import InputError
from congestion_env.learning.plugins import SAVED, saved_header
from congestion_env.output import claim

# The format's versions. A file has the earliest that can hold it; the second scores routes.
PLAIN, SCORING = 1, 2
FILES = (SAVED, "weights.npz")
_ACTIVATIONS: dict[str, Any] = {"Tanh": np.tanh, "ReLU": lambda x: np.maximum(x, 0)}


@dataclass(frozen=True, eq=False)
class Network:
    """Perceptrons of one shape: one for a shared policy, or one for each agent.

    Attributes:
        layers: Each is [policy, input + 1, output], with the bias last.
        head: The outputs are logits for "softmax", values for "greedy", or means for "gaussian".
        spread: [policy, output]: the standard deviation, or the chance that "greedy" explores.
    """

    layers: Sequence[Floats]
    activation: str
    head: str
    spread: Floats

    def __post_init__(self) -> None:
        checks.one_of("activation", self.activation, _ACTIVATIONS)
        checks.one_of("head", self.head, ("softmax", "greedy", "gaussian"))
        shapes = [layer.shape for layer in self.layers]
        joined = all(b[:2] == (a[0], a[2] + 1) for a, b in itertools.pairwise(shapes))
        if not joined or self.spread.shape != shapes[-1][::2]:
            raise InputError("the network's layers do not fit together")
        if not all(np.isfinite(each).all() for each in (*self.layers, self.spread)):
            raise InputError("the network has weights that are not finite")

    @property
    def inputs(self) -> int:
        """The size of an observation."""
        return int(self.layers[0].shape[1]) - 1

    def outputs(self, observations: Any, policies: Ints) -> Floats:
        """The last layer, [agent, output], when agent i follows ``policies[i]``."""
        outputs = np.empty((policies.size, self.spread.shape[1]))
        for policy in range(len(self.spread)):
            x = observations[policies == policy]
            for depth, layer in enumerate(self.layers):
                x = _ACTIVATIONS[self.activation](x) if depth else x
                x = x @ layer[policy, :-1] + layer[policy, -1]
            outputs[policies == policy] = x
        return outputs

    def chances(self, observations: Any, policies: Ints) -> Floats:
        """The chance of each discrete action, [agent, action]."""
        outputs, exploring = self.outputs(observations, policies), self.spread[policies]
        if self.head == "softmax":
            from scipy.special import softmax

            return np.asarray(softmax(outputs, axis=1))
        best = np.arange(outputs.shape[1]) == outputs.argmax(axis=1)[:, None]
        return np.asarray((1 - exploring) * best + exploring / outputs.shape[1])

    def sample(self, observations: Any, policies: Ints, uniform: Floats) -> Floats:
        """Continuous actions in [-1, 1], [agent, entry], from as many ``uniform`` draws."""
        from scipy.special import ndtri

        noise = self.spread[policies] * ndtri(np.maximum(uniform, 2.0**-53))
        return np.asarray(np.clip(self.outputs(observations, policies) + noise, -1, 1))

    def save(self, folder: str | Path, header: dict[str, Any], overwrite: bool) -> list[Path]:
        """Write the weights as plain arrays, and all else as JSON."""
        paths = claim(folder, FILES, overwrite)
        np.savez(paths[1], *self.layers, spread=self.spread)
        header = {"version": PLAIN, **header, "activation": self.activation, "head": self.head}
        paths[0].write_text(json.dumps(header, indent=2) + "\n", encoding="utf-8")
        return paths


@contextmanager
def loading(path: str | Path, role: str) -> Iterator[tuple[Network, dict[str, Any]]]:
    """A saved network and its header. Whatever is amiss in them becomes an `InputError`."""
    folder, header = saved_header(path)
    try:
        if header["version"] not in (PLAIN, SCORING):
            raise InputError(f"its format is version {header['version']}, not 1 or 2")
        if header["role"] != role:
            raise InputError(f"it holds a {header['role']}, not a {role}")
        with (folder / FILES[1]).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            layers, spread = [arrays[f"arr_{n}"] for n in range(len(arrays) - 1)], arrays["spread"]
        yield Network(layers, header["activation"], header["head"], spread), header
    except (OSError, EOFError, ValueError, TypeError, LookupError, zipfile.BadZipFile) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"the policy in {folder} cannot be loaded: {cause}") from None
