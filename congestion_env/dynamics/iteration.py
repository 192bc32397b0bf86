"""The two-link map in log-odds, y ← y - a·(x - b), compiled and vectorised over parameters.

A round is one long chain of operations that each wait for the last. So a tile of maps has two
halves, and one begins its round while the other finishes.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Floats, aligned
from congestion_env.compiled.decorators import inline, kernel
from congestion_env.compiled.maths import ROUNDER, larger, reinterpret, smaller
from congestion_env.compiled.pointers import view

# A tile is [half, field, map]. Unless maps are few its shape is constant, which unrolls its loops.
_HALF = 32
# In it, x = 1/(1 + 2^z) = top/bottom, and Π|derivative| = growth·2^doublings.
_A, _STEP, _B, _Z, _TOP, _BOTTOM, _GROWTH, _DOUBLINGS, _SQUARES = range(_FIELDS := 9)
# The kernel returns to Python after this many rounds, for Ctrl-C.
_SLICE = 2**16
_LN2 = math.log(2)
# On |r| ≤ 1/2, 2^r = (even + odd)/(even - odd) to 4e-18: an interpolant at Chebyshev's points.
_EVEN = 4368.211481512065, 233.18420261756
_ODD = 1513.9067362498347, 20.202065112551868, 0.023093349188131034


class Moved(NamedTuple):
    """What some rounds did to each map."""

    y: Floats  # after the last
    logs: Floats  # Σ ln|derivative|
    squares: Floats  # Σ (x - b)², if asked for
    shares: Floats  # x in each round, [round, map], if asked for


def iterate(
    a: Any, b: Any, y: Any, rounds: int, burn_in: int = 0, squares: bool = False, keep: bool = False
) -> Moved:
    """Play the maps that start at ``y``, and measure the ``rounds`` after a burn-in."""
    a, b, y = np.broadcast_arrays(a, b, np.ravel(y))
    size, few = y.size, y.size // 2 + 1 if y.size < _HALF // 4 else None
    width = few or _HALF
    count = -(-size // (2 * width))
    fields = np.zeros((_FIELDS, count * 2 * width))
    fields[[_A, _STEP, _B, _Z], :size] = a, a / _LN2, b, -y / _LN2
    # With its last bit set, a·x·(1 - x) is never exactly 1, not even at a critical point.
    fields[_A].view(np.int64)[:size] |= 1
    halves = aligned(fields.reshape(_FIELDS, 2 * count, width).swapaxes(0, 1))
    shares = np.empty((rounds * keep, size))
    for length, kept in ((burn_in, shares[:0]), (rounds, shares)):
        halves[:, _GROWTH], halves[:, _DOUBLINGS:] = 1.0, 0.0
        for done in range(0, length, _SLICE):
            _iterate(halves, few, min(_SLICE, length - done), squares, kept[done:])
    z, growth, doublings, summed = (
        halves[:, field].ravel()[:size] for field in (_Z, _GROWTH, _DOUBLINGS, _SQUARES)
    )
    return Moved(-z * _LN2, np.log(growth) + doublings * _LN2, summed, shares)


@kernel
def _iterate(halves: Floats, few: int | None, rounds: int, squares: bool, shares: Floats) -> None:
    width = _HALF if few is None else few
    for first in range(0, len(halves) * width, 2 * width):
        tile = view(halves, first * _FIELDS, (2, _FIELDS, width))
        for each in range(width):
            _begin(tile[0], each)
        for round in range(rounds):
            for each in range(width):
                _begin(tile[1], each)
                _finish(tile[0], each)
            if squares or len(shares):
                _note(tile, shares, round, first)
            for each in range(width):
                _begin(tile[0], each)
                _finish(tile[1], each)
            if round % 16 == 15 or round == rounds - 1:
                for each in range(width):
                    _carry(tile[0], each)
                    _carry(tile[1], each)


@inline
def _note(tile: Floats, shares: Floats, round: int, first: int) -> None:
    """Add up the round's squares, and keep its shares if they have a place."""
    width = tile.shape[2]
    for each in range(width):
        tile[0, _SQUARES, each] += (_share(tile[0], each) - tile[0, _B, each]) ** 2
        tile[1, _SQUARES, each] += (_share(tile[1], each) - tile[1, _B, each]) ** 2
    for each in range(min(2 * width, shares.shape[1] - first) if len(shares) else 0):
        shares[round, first + each] = _share(tile[each // width], each % width)


@inline
def _begin(half: Floats, each: int) -> None:
    """Write x as a fraction, so that the exponential and the share take one division."""
    z = smaller(larger(half[_Z, each], -64.0), 1024.0)  # x is 1, or 0, beyond these
    shifted = z + ROUNDER
    r, power = z - (shifted - ROUNDER), reinterpret(reinterpret(shifted) << 52)
    s = r * r
    even, odd = _EVEN[0] + s * (_EVEN[1] + s), r * (_ODD[0] + s * (_ODD[1] + s * _ODD[2]))
    half[_TOP, each] = even - odd
    half[_BOTTOM, each] = even - odd + (even + odd) * power


@inline
def _share(half: Floats, each: int) -> float:
    return float(half[_TOP, each] / half[_BOTTOM, each])


@inline
def _finish(half: Floats, each: int) -> None:
    x = _share(half, each)
    half[_Z, each] += half[_STEP, each] * (x - half[_B, each])
    half[_GROWTH, each] *= 1 - half[_A, each] * (x - x * x)


@inline
def _carry(half: Floats, each: int) -> None:
    """Move the growth's powers of two into their own count, before it can overflow."""
    bits = reinterpret(larger(abs(half[_GROWTH, each]), 1e-256))
    doublings = (bits >> 52) - 1023
    half[_GROWTH, each] = reinterpret(bits - (doublings << 52))
    half[_DOUBLINGS, each] += np.int32(doublings)
