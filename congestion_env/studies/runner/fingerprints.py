"""Hashes of all that a result depends on, so that none is reused once any of it changes."""

import functools
import hashlib
import json
import os
import sys
from collections.abc import Iterable
from importlib.metadata import distributions, packages_distributions
from pathlib import Path
from typing import Any

from congestion_env.learning import sources

_COMPUTED_WITH = ("numpy", "numba", "scipy")
_distributions = functools.cache(packages_distributions)


def digest(value: Any) -> str:
    """A hash of JSON data, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def versions(*libraries: str) -> dict[str, str]:
    """The version of each of these libraries that is installed."""
    first = {name: next(iter(distributions(name=name)), None) for name in libraries}
    return {name: found.version for name, found in first.items() if found}


def engine_digest() -> str:
    """A hash of this package's source, and of the versions of what it computes with."""
    return digest([sources.package_digest("congestion_env"), versions(*_COMPUTED_WITH)])


def library_versions(names: Iterable[str]) -> dict[str, str]:
    """The versions of the libraries with these top-level names, but for those of the engine."""
    others = set(names) - {*_COMPUTED_WITH, "congestion_env", *sys.stdlib_module_names}
    return versions(*(each for name in others for each in _distributions().get(name, ())))


def data_digests(texts: Iterable[str], folders: Iterable[Path]) -> dict[str, list[str]]:
    """A hash of each file that one of ``texts`` names, from any of ``folders``."""
    found: dict[str, list[str]] = {}
    for folder in folders:
        for text in texts:
            if os.path.isfile(path := folder / text):
                with path.open("rb") as file:
                    hashed = hashlib.file_digest(file, "sha256").hexdigest()[:24]
                found[text] = sorted({*found.get(text, ()), hashed})
    return found
