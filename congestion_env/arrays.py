"""Names for the array types that the package passes around, and helpers for them."""

import copy
import ctypes
import functools
import math
from collections.abc import Mapping, MutableSequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Keys = NDArray[np.uint64]
# Unsigned, so that a compiled loop does not test each index for wrap-around.
Indices = NDArray[np.uint32]
Records = NDArray[Any]

_UNSPLIT = 8192
_word_at, _HEAD = ctypes.c_ssize_t.from_address, object.__basicsize__


def read_only[Array: NDArray[Any]](array: Array) -> Array:
    """Lock ``array`` against writes and return it."""
    array.flags.writeable = False
    return array


def locked[T](value: T) -> T:
    """`read_only` for an array, or for those of a named tuple. Anything else is left alone."""
    if isinstance(value, np.ndarray):
        value.setflags(write=False)
    elif isinstance(value, tuple) and hasattr(value, "_fields"):
        for each in value:
            locked(each)
    return value


class Locked:
    """An object whose arrays are read-only, also in a copy or after pickling.

    Kernels index with them unchecked, and results are remembered. numba compiles a kernel again
    for a writable array, so what stands in for one of these should be `locked` too.
    """

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, locked(value))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._lock()

    def _lock(self) -> None:
        for value in vars(self).values():
            locked(value)


def snapshot(value: Any) -> Any:
    """``value`` with its lists, dicts and arrays copied at any depth. Other objects are shared."""
    if isinstance(value, float | int | str):
        return value
    if isinstance(value, Mapping):
        return {key: snapshot(each) for key, each in value.items()}
    if isinstance(value, list):
        return [snapshot(each) for each in value]
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(snapshot, value))
    is_data = hasattr(value, "__array__") or isinstance(value, MutableSequence)
    return copy.deepcopy(value) if is_data else value


def snapshot_fields(frozen: Any) -> None:
    """Make a frozen dataclass independent of the containers that it was given."""
    vars(frozen).update(snapshot(vars(frozen)))


def over(costs: Any, least: Any) -> Any:
    """``costs / least``; NaN where the least cost is 0 or unknown."""
    return costs / np.where(least > 0, least, np.nan)


def inner(one: Any, other: Any) -> Any:
    """`np.vecdot`, with the same bits in every process.

    BLAS splits a long sum among its threads, and worker processes have fewer of those.
    """
    size = np.shape(one)[-1]
    if size <= _UNSPLIT:
        return np.vecdot(one, other)
    parts = (slice(first, first + _UNSPLIT) for first in range(0, size, _UNSPLIT))
    return sum(np.vecdot(one[..., part], other[..., part]) for part in parts)


def offsets(sizes: Any) -> Ints:
    """Where each of consecutive stretches of ``sizes`` starts, and where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    starts[1:] = sizes
    return np.add.accumulate(starts, out=starts)


def records(**fields: Any) -> Records:
    """A table with one named column for each keyword, which kernels read as ``row.name``."""
    columns = {name: np.asarray(column) for name, column in fields.items()}
    kind = _record(*[(name, column.dtype) for name, column in columns.items()])
    table = np.empty(np.broadcast(*columns.values()).shape, kind)
    for name, column in columns.items():
        table[name] = column
    return table


@functools.cache
def _record(*fields: tuple[str, Any]) -> np.dtype[Any]:
    """One object for equal types, which are slow to compare."""
    return np.dtype(list(fields), align=True)


def address_of(array: NDArray[Any]) -> int:
    """Where an array's first entry is: the first field of its C struct, the quickest to read."""
    return _word_at(id(array) + _HEAD).value


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    """A copy, as `aligned_zeros` places it."""
    copied = aligned_zeros(array.shape, array.dtype)
    copied[:] = array
    return copied


def aligned_zeros(shape: Any, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Zeros that begin on a cache line, so that vector loads do not straddle two."""
    size = math.prod(shape) if isinstance(shape, tuple) else shape
    spare = np.zeros(size + 64, dtype)
    return np.ndarray(shape, dtype, spare, -address_of(spare) % 64)
