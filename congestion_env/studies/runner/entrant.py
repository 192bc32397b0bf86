"""A learner of a study, in a form that any worker can load."""

import copy
import functools
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from congestion_env.checks import InputError
from congestion_env.formats.text import blaming
from congestion_env.learning.plugins import installed_learners, load_learner
from congestion_env.studies.runner import fingerprints
from congestion_env.studies.runner.spec import LearnerEntry, Settings


@dataclass(frozen=True)
class Entrant:
    """A learner with its settings. Two are equal if they would play alike.

    Attributes:
        key: A hash of `identity`.
        identity: Its name, its parameters and a hash of its code.
        address: What `load_learner` takes.
        source: A plug-in file's contents, which travel with it.
        package: The package that an installed learner comes from.
    """

    key: str
    label: str = field(compare=False)
    identity: Settings = field(compare=False)
    address: str = field(compare=False)
    source: bytes | None = field(compare=False)
    package: str | None = field(compare=False)

    @property
    def example(self) -> Any:
        """An instance to read attributes from."""
        return _loaded(self)

    @property
    def trains(self) -> bool:
        """Whether it is trained on a game before it plays."""
        return bool(getattr(self.example, "trains", False))

    def defaulting(self, **parameters: Any) -> "Entrant":
        """This learner with these parameters too, unless it was given them."""
        given = parameters | self.identity["parameters"]
        return _entrant(self.address, self.label, given, Path())

    def new(self) -> Any:
        """An instance that no other run has touched."""
        return copy.deepcopy(_loaded(self))


def entrants(entry: LearnerEntry, folder: Path) -> list[Entrant]:
    """An entrant for each variant. A plug-in's path is taken from ``folder``."""
    with blaming(f"learner {entry.label or entry.learner}"):
        variants = entry.variants(entry.learner)
        return [_entrant(entry.learner, label, given, folder) for label, given in variants]


def _entrant(name: str, label: str, parameters: Settings, folder: Path) -> Entrant:
    file, _, member = name.rpartition(":")
    path = (folder / Path(file).expanduser()).absolute() if file.endswith(".py") else None
    address = f"{path}:{member}" if path else name
    try:
        learner = load_learner(address, **copy.deepcopy(parameters))
    except InputError:
        raise
    except Exception as error:  # from the learner's own constructor
        raise InputError(f"it cannot be made: {type(error).__name__}: {error}") from error
    source = path.read_bytes() if path else None
    package = None if path else installed_learners()[name].module.partition(".")[0]
    identity: Settings = {
        "name": f"{path.name}:{member}" if path else name,
        "parameters": parameters,
        "code": _code(source, package),
    }
    if getattr(learner, "trains", False):
        identity["training_steps"] = int(learner.steps)
        identity["libraries"] = fingerprints.versions("stable-baselines3", "torch")
    return Entrant(fingerprints.digest(identity), label, identity, address, source, package)


def _code(source: bytes | None, package: str | None) -> str:
    if package:
        return fingerprints.package_digest(package)
    return fingerprints.plugin_digest(source or b"")


@functools.lru_cache(maxsize=256)
def _loaded(entrant: Entrant) -> Any:
    parameters = copy.deepcopy(entrant.identity["parameters"])
    file, _, member = entrant.address.rpartition(":")
    path, source = Path(file), entrant.source
    if source is None or (path.is_file() and path.read_bytes() == source):
        learner = load_learner(entrant.address, **parameters)
    else:  # this is another machine, or the file was edited after the study began
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, path.name).write_bytes(source)
            learner = load_learner(f"{Path(folder, path.name)}:{member}", **parameters)
    if _code(source, entrant.package) != entrant.identity["code"]:
        raise InputError(f"the code that {entrant.label} imports differs on this worker")
    return learner
