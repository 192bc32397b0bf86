"""A disk cache of compiled kernels that cannot go stale, and that is safe to damage."""

import contextlib
import functools
import hashlib
import pickle
import re
import uuid
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, serialize

_ROOT = Path(__file__).parents[2]
_PACKAGE = __name__.partition(".")[0]
_IMPORT = re.compile(r"^ *(?:from (\.*)([\w.]*) )?import (\([^)]*\)|.*)", re.MULTILINE)


def enable_cache(compiled: Any) -> None:
    """Keep a kernel's machine code on disk, if any cache folder is writable."""
    with contextlib.suppress(RuntimeError):
        cache = caching.FunctionCache(compiled.py_func)
        cache._cache_file = _Files(Path(cache.cache_path), compiled.py_func)
        compiled._cache = cache


def remembered(make: Callable[..., bytes], *key: str) -> bytes:
    """``make(*key)``, kept on disk beside the kernels."""
    try:
        files = _Files(Path(caching.FunctionCache(make).cache_path), make)
    except RuntimeError:
        return make(*key)
    if (found := files.load(named := (key, llvmlite.__version__, None))) is None:
        files.save(named, found := make(*key))
    return bytes(found)


class _Files:
    """A file for each signature, so that processes which compile at once share no index.

    numba watches only a kernel's own file. These are named after all the source that it imports.
    """

    def __init__(self, folder: Path, function: Any) -> None:
        self._folder, self._module = folder, function.__module__
        self._name = f"{self._module.rpartition('.')[2]}.{function.__name__}"

    def load(self, key: Any) -> Any:
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        return pickle.loads(stored[4:]) if stored and stored[:4] == _checksum(stored[4:]) else None

    def save(self, key: Any, compiled: Any) -> None:
        path, data = self._path(key), serialize.dumps(compiled)
        unfinished = path.with_suffix(f".{uuid.uuid4().hex}")
        with contextlib.suppress(OSError):
            unfinished.write_bytes(_checksum(data) + data)
            unfinished.replace(path)
        with contextlib.suppress(OSError):
            unfinished.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        signature, machine, code = key
        what = signature, machine, code, numba.__version__, self._module, fingerprint(self._module)
        digest = hashlib.sha256(repr(what).encode()).hexdigest()[:24]
        return self._folder / f"{self._name}-{digest}.nbc"


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)


@functools.cache
def fingerprint(module: str) -> str:
    """A hash of the module's source and of all our source that it imports, at any depth."""
    reached, waiting = set(), [module]
    while waiting:
        name = waiting.pop()
        if name not in reached:
            reached.add(name)
            waiting += _imports(name)
    return hashlib.sha256("".join(map(_source, sorted(reached))).encode()).hexdigest()


@functools.cache
def _imports(module: str) -> list[str]:
    """The modules of ours that a module's import statements name."""
    named, home = [], _file(module).parent.relative_to(_ROOT).parts
    for dots, package, names in _IMPORT.findall(_source(module)):
        if dots:
            package = ".".join([*home[: len(home) + 1 - len(dots)], package]).rstrip(".")
        if (package or names).startswith(_PACKAGE):
            for name in re.findall(r"[\w.]+", re.sub(r"\bas \w+", "", names)):
                inside = f"{package}.{name}".lstrip(".")
                named.append(inside if not package or _source(inside) else package)
    return named


def _file(module: str) -> Path:
    path = _ROOT.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@functools.cache
def _source(module: str) -> str:
    file = _file(module)
    return file.read_text(encoding="utf-8") if file.exists() else ""
