"""Comparisons and choices that take no branch. Those that read arrays are unchecked."""

from typing import Any

from llvmlite import ir
from numba import types

from congestion_env.compiled.pointers import intrinsic

FLOATS_AT_ONCE, BYTES_AT_ONCE = 4, 32
_WORD = ir.IntType(64)


@intrinsic
def count_below(typing_context: Any, floats: Any, start: Any, bound: Any) -> Any:
    """How many of the FLOATS_AT_ONCE from ``start`` come before the first not below ``bound``."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        both = _vectors(context, builder, floats, values, FLOATS_AT_ONCE)
        below = _as_bits(builder, builder.fcmp_ordered("<", *both))
        return builder.cttz(builder.not_(below), ir.IntType(1)(1))

    return types.uint64(floats, types.uint64, types.float64), generate


@intrinsic
def matches(typing_context: Any, array: Any, start: Any, value: Any) -> Any:
    """A bit for each of the BYTES_AT_ONCE from the flat ``start``: whether it is ``value``."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        both = _vectors(context, builder, array, values, BYTES_AT_ONCE)
        return _as_bits(builder, builder.icmp_unsigned("==", *both))

    return types.int64(array, types.intp, types.uint8), generate


@intrinsic
def pick(typing_context: Any, condition: Any, yes: Any, no: Any) -> Any:
    """One of two 64-bit numbers, by a mask. LLVM would turn any plainer form into a branch."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask = builder.sext(values[0], _WORD)
        hidden = builder.asm(ir.FunctionType(_WORD, [_WORD]), "", "=r,0", [mask], False)
        one, other = (builder.bitcast(each, _WORD) for each in values[1:])
        picked = builder.xor(other, builder.and_(builder.xor(one, other), hidden))
        return builder.bitcast(picked, values[1].type)

    return yes(types.boolean, yes, yes), generate


def repeated(builder: Any, value: Any, size: int) -> Any:
    """Generate a vector that holds ``value`` so many times."""
    lane = ir.IntType(32)
    one = builder.insert_element(ir.VectorType(value.type, size)(ir.Undefined), value, lane(0))
    return builder.shuffle_vector(one, one, ir.VectorType(lane, size)(None))


def _vectors(context: Any, builder: Any, kind: Any, values: Any, size: int) -> tuple[Any, Any]:
    """``size`` entries of an array from a place, and a value as many times."""
    array, start, value = values
    vector = ir.VectorType(value.type, size)
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    entries = builder.load(builder.bitcast(first, vector.as_pointer()), align=1)
    return entries, repeated(builder, value, size)


def _as_bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), _WORD)
