"""The source files of a learner, and keeping the modules that run in step with them."""

import ast
import hashlib
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from congestion_env.checks import InputError

_LIBRARY_FOLDERS = [
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    *site.getsitepackages(),
    site.getusersitepackages(),
]
# The hash and `_spec` of each top-level module whose import `importing_afresh` saw to.
_known: dict[str, tuple[str, object]] = {}


class Code(NamedTuple):
    """What a learner's source depends on, at any depth."""

    modules: dict[str, str]  # a hash of each top-level module of the user's own
    libraries: set[str]  # the other top-level names that are imported
    texts: set[str]  # the strings written in it, some of which may name files
    folders: set[Path]  # where the modules lie


def code_of(source: bytes = b"", package: str | None = None) -> Code:
    """Follow the imports of a plug-in's ``source``, or of an installed ``package``."""
    code = Code({}, set(), set(), set())
    waiting = _read(source, code) | ({package} if package else set())
    while waiting := waiting - code.modules.keys() - code.libraries:
        name = waiting.pop()
        files = _files(name, own=name not in (package, "learners"))
        if name == "congestion_env" or not files:
            code.libraries.add(name)
            continue
        code.modules[name] = package_digest(name)
        for file in () if name in _OURS else files:
            code.folders.add(file.parent)
            waiting |= _read(file.read_bytes(), code)
    return code


def package_digest(name: str) -> str:
    """A hash of the source of a top-level module or package."""
    found = hashed(file.read_bytes() for file in _files(name))
    if _OURS.get(name, found) != found:
        raise InputError(f"the source of {name} has changed since it was imported; restart Python")
    return found


@contextmanager
def importing_afresh(hashes: Mapping[str, str]) -> Iterator[bool]:
    """Have these top-level modules imported again, unless they are known to have these hashes.

    Python keeps running what it once imported. The value says whether a known one has changed.
    """
    hashes = {name: found for name, found in hashes.items() if name not in _OURS}
    unknown = {name for name in hashes if _known.get(name, (None, None))[1] is None}
    now = {name: (found, _spec(name)) for name, found in hashes.items()}
    changed = any(
        old != now[name][0] or (spec is not None and spec is not now[name][1])
        for name, (old, spec) in _known.items()
        if name in now
    )
    _forget(unknown | _known.keys() if changed else unknown)  # one may hold parts of another
    yield changed
    _known.update({name: (found, _spec(name)) for name, found in hashes.items()})


def _spec(name: str) -> object:
    """An object that is new each time a module is imported or reloaded; None if it is not."""
    return getattr(sys.modules.get(name), "__spec__", None)


def _forget(names: set[str]) -> None:
    for name in names:
        _known.pop(name, None)
        for file in _files(name, own=True):
            # Cached bytecode misses an edit that keeps the size, within the same second.
            with suppress(OSError):
                Path(importlib.util.cache_from_source(str(file))).unlink()
    for name in [name for name in list(sys.modules) if name.partition(".")[0] in names]:
        del sys.modules[name]


def hashed(sources: Iterable[bytes]) -> str:
    """A hash of some source files."""
    # Line ends differ between checkouts of the same code.
    return hashlib.sha256(b"\0".join(sources).replace(b"\r\n", b"\n")).hexdigest()


def _read(source: bytes, code: Code) -> set[str]:
    """Add a source's strings to ``code``, and give the top-level names that it imports."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:  # so it was never imported
        return set()
    names = []
    for node in nodes:
        match node:
            case ast.Constant(str(text)):
                code.texts.add(text)
            case ast.Import(aliases):
                names += [each.name for each in aliases]
            case ast.ImportFrom(str(name), level=0):
                names.append(name)
            case ast.Call(called, [ast.Constant(str(name)), *_]):
                if ast.unparse(called).endswith(("import_module", "__import__")):
                    names.append(name)
    return {name.partition(".")[0] for name in names} - {"__main__", ""}


def _files(name: str, own: bool = False) -> list[Path]:
    """A top-level name's Python files. With ``own``, those of other people's libraries are none."""
    try:
        spec = importlib.util.find_spec(name)
    except ValueError:  # a module that was made in memory
        return []
    if spec is None:
        return []
    places = [Path(each) for each in spec.submodule_search_locations or [spec.origin or "built-in"]]
    places = [p for p in places if not (own and _is_library(p))]
    found = [file for p in places for file in (sorted(p.rglob("*.py")) if p.is_dir() else [p])]
    return [file for file in found if file.suffix == ".py" and file.is_file()]


def _is_library(path: Path) -> bool:
    """Another environment's packages may be on the path too."""
    return "site-packages" in path.parts or any(map(path.is_relative_to, _LIBRARY_FOLDERS))


def _as_they_are() -> dict[str, str]:
    return {n: hashed(map(Path.read_bytes, _files(n))) for n in ("congestion_env", "learners")}


# The project's packages cannot be imported again, so their source is noted as they load.
_OURS = _as_they_are()
