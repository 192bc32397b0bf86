"""Scalar functions written so that loops over them vectorise, which libm's do not.

They have no branches, so kernels and traced formulas share them.
"""

import math
from typing import Any

import numpy as np

from congestion_env.compiled.decorators import compiled_as, inline
from congestion_env.compiled.pointers import bit_cast

# ln 2 in two parts. The first has trailing zero bits, so its multiples are exact.
_LN2_HIGH = float.fromhex("0x1.62e42feep-1")
_LN2_LOW = 1.9082149292705877e-10
_LOG2_E = 1 / math.log(2)
# Adding this rounds a float to an integer, which it leaves in the low bits as an exponent.
ROUNDER = 1.5 * 2.0**52 + 1023
_ROUNDER_BITS = int(np.float64(ROUNDER).view(np.int64))
# exp is 0 below this, early enough that products of its results avoid slow subnormals.
_UNDERFLOW = -650.0
# Chebyshev's interpolant of (e^r - 1 - r)/r² on |r| ≤ ln 2 / 2, constant term first.
_C = (
    0.5000000000000001,
    0.16666666666666669,
    0.04166666666662413,
    0.008333333333330062,
    0.0013888888917213717,
    0.00019841269863053618,
    2.4801521295954376e-05,
    2.7557268459997064e-06,
    2.7620088445409746e-07,
    2.510038549551032e-08,
)
# The bits of √½, where `log` cuts one binade from the next.
_ROOT_HALF = 0x3FE6A09E667F3BCD
_SMALLEST_NORMAL = 2.0**-1022
# With s = f/(2 + f), ln(1 + f) = 2s + s³·(2/3 + 2s²/5 + ...).
_L = tuple(2 / odd for odd in range(3, 23, 2))


@compiled_as(lambda condition, yes, no: yes if condition else no)
def select(condition: Any, yes: Any, no: Any) -> Any:
    """``yes`` where the condition holds, and ``no`` elsewhere."""
    return np.where(condition, yes, no)


@compiled_as(lambda value: bit_cast(value))
def reinterpret(value: Any) -> Any:
    """The bits of a float64 as an int64, or those of an integer as a float64."""
    return value.view(np.int64 if value.dtype == np.float64 else np.float64)


@compiled_as(lambda value: np.uint64(value))
def unsigned(value: Any) -> Any:
    """An int64 as a uint64."""
    return value.view(np.uint64)


@inline
def exp(x: Any) -> Any:
    """e^x for x below 709, within 1 ulp: 2^k · e^r with |r| ≤ ln 2 / 2."""
    shifted = x * _LOG2_E + ROUNDER
    k = shifted - ROUNDER
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    s = r * r
    even = _C[0] + s * (_C[2] + s * (_C[4] + s * (_C[6] + s * _C[8])))
    odd = _C[1] + s * (_C[3] + s * (_C[5] + s * (_C[7] + s * _C[9])))
    power = reinterpret(reinterpret(shifted) << 52)
    result = (r + s * (even + r * odd)) * power + power
    return select(x < _UNDERFLOW, 0.0, result)


@inline
def log(x: Any) -> Any:
    """ln x, within 1 ulp: k·ln 2 + ln(1 + f) with √½ ≤ 1 + f < √2."""
    tiny = x < _SMALLEST_NORMAL
    bits = reinterpret(select(tiny, x * 2.0**54, x))
    exponent = (bits - _ROOT_HALF) >> 52
    f = reinterpret(bits - (exponent << 52)) - 1.0
    k = reinterpret(_ROUNDER_BITS + exponent) - select(tiny, ROUNDER + 54, ROUNDER)
    s = f / (2.0 + f)
    z = s * s
    w = z * z
    even = _L[0] + w * (_L[2] + w * (_L[4] + w * (_L[6] + w * _L[8])))
    odd = _L[1] + w * (_L[3] + w * (_L[5] + w * (_L[7] + w * _L[9])))
    half_square = 0.5 * f * f
    rest = s * (half_square + z * (even + z * odd)) + k * _LN2_LOW
    result = k * _LN2_HIGH + (f - (half_square - rest))
    special = select(x == 0, -math.inf, select(x > 0, x, math.nan))
    return select((x > 0) & (x < math.inf), result, special)


@inline
def larger(a: float, b: float) -> float:
    """max(a, b) in one instruction."""
    return a if a > b else b


@inline
def smaller(a: float, b: float) -> float:
    """min(a, b) in one instruction."""
    return a if a < b else b
