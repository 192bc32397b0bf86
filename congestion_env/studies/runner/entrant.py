"""A learner of a study, in a form that any worker can load."""

import copy
import functools
import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from congestion_env.checks import InputError
from congestion_env.formats.text import blaming
from congestion_env.learning import sources
from congestion_env.learning.plugins import (
    installed_learners,
    load_learner,
    module_name,
    saved_files,
    saved_header,
    saved_path,
)
from congestion_env.studies.runner import fingerprints
from congestion_env.studies.runner.spec import LearnerEntry, Settings


@dataclass(frozen=True)
class Entrant:
    """A learner with its settings. Two are equal if they would play alike.

    Attributes:
        key: A hash of `identity`.
        identity: Its name, its parameters, and hashes of its code and of the files that these name.
        address: What `load_learner` takes.
        source: A plug-in file's contents, which travel with it.
        package: The package that an installed learner comes from.
        saved: A saved policy's files by name, which travel with it too.
    """

    key: str
    label: str = field(compare=False)
    identity: Settings = field(compare=False)
    address: str = field(compare=False)
    source: bytes | None = field(compare=False)
    package: str | None = field(compare=False)
    saved: dict[str, bytes] = field(compare=False, repr=False)

    @property
    def example(self) -> Any:
        """An instance to read attributes from."""
        return _loaded(self)

    @property
    def trains(self) -> bool:
        """Whether it is trained on a game before it plays."""
        return bool(getattr(self.example, "trains", False))

    def new(self) -> Any:
        """An instance that no other run has touched."""
        return copy.deepcopy(_loaded(self))


def entrants(entry: LearnerEntry, folder: Path) -> list[Entrant]:
    """An entrant for each variant. Paths are taken from ``folder``."""
    with blaming(f"learner {entry.label or entry.learner}"):
        variants = entry.variants(entry.learner)
        return [_entrant(entry.learner, label, given, folder) for label, given in variants]


def _entrant(name: str, label: str, parameters: Settings, folder: Path) -> Entrant:
    file, _, member = name.rpartition(":")
    path = (folder / Path(file).expanduser()).absolute() if file.endswith(".py") else None
    address = f"{path}:{member}" if path else name
    source = path.read_bytes() if path and path.is_file() else None
    policy = None if path else saved_path(name, folder)
    saved, installed = {}, name
    if policy:
        address, saved = str(policy.absolute()), saved_files(policy)
        installed = str(saved_header(policy)[1].get("algorithm"))
    point = installed_learners().get(installed)
    package = point.module.partition(".")[0] if point else None
    try:
        with _as_on_disk(path, source, package):
            learner = load_learner(address, **copy.deepcopy(parameters))
    except InputError:
        raise
    except Exception as error:  # from the learner's own constructor
        raise InputError(f"it cannot be made: {type(error).__name__}: {error}") from error
    # Read after loading, since a plug-in may extend the path that its imports are found on.
    code = sources.code_of(source or b"", package)
    identity: Settings = {
        "name": f"{path.name}:{member}" if path else installed,
        "parameters": parameters,
        "code": _code_digest(source, code),
    }
    if data := _data(path, code, *_texts(parameters)):
        identity["data"] = data
    if saved:
        identity["saved"] = {key: hashlib.sha256(each).hexdigest() for key, each in saved.items()}
    if getattr(learner, "trains", False):
        identity["training_steps"] = int(learner.steps)
        identity["libraries"] = fingerprints.versions("stable-baselines3", "torch")
    return Entrant(fingerprints.digest(identity), label, identity, address, source, package, saved)


def _code_digest(source: bytes | None, code: sources.Code) -> str:
    libraries = fingerprints.library_versions(code.libraries)
    return fingerprints.digest([sources.hashed([source or b""]), code.modules, libraries])


def _data(path: Path | None, code: sources.Code, *texts: str) -> Settings:
    """Hashes of the files that the code or ``texts`` name."""
    folders = {Path(), *code.folders, *([path.parent] if path else [])}
    return fingerprints.data_digests({*code.texts, *texts}, folders)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


@contextmanager
def _as_on_disk(path: Path | None, source: bytes | None, package: str | None) -> Iterator[None]:
    """Have the learner loaded from its files as they are now."""
    code = sources.code_of(source or b"", package)
    # A module may read its data as it is imported.
    whole = fingerprints.digest([code.modules, _data(path, code)])
    own = module_name(path, source) if path and source is not None else f"all of {package}"
    with sources.importing_afresh({**code.modules, own: whole}) as changed:
        if changed:
            _loaded.cache_clear()
        yield


@functools.lru_cache(maxsize=256)
def _loaded(entrant: Entrant) -> Any:
    parameters = copy.deepcopy(entrant.identity["parameters"])
    file, _, member = entrant.address.rpartition(":")
    path, source = Path(file), entrant.source
    with ExitStack() as stack:
        stack.enter_context(_as_on_disk(None if source is None else path, source, entrant.package))
        if source is not None and not (path.is_file() and path.read_bytes() == source):
            # This is another machine, or the file was edited after the study began.
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), path.name)
            path.write_bytes(source)
        address = entrant.address if source is None else f"{path}:{member}"
        if entrant.saved:  # as they were when the study began, on any machine
            address = stack.enter_context(tempfile.TemporaryDirectory())
            for name, contents in entrant.saved.items():
                Path(address, name).write_bytes(contents)
        learner = load_learner(address, **parameters)
    code = sources.code_of(source or b"", entrant.package)
    if _code_digest(source, code) != entrant.identity["code"]:
        raise InputError(f"the code that {entrant.label} imports differs on this worker")
    return learner
