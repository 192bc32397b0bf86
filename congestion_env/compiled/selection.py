"""Four sums at once, each choosing its own terms. numba would branch on every choice."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from congestion_env.compiled.pointers import intrinsic
from congestion_env.compiled.scans import repeated

_FOUR = ir.VectorType(ir.DoubleType(), 4)
_WORDS = ir.VectorType(ir.IntType(64), 4)


@intrinsic
def four_sums(typing_context: Any, arrays: Any, start: Any, stop: Any, bit: Any) -> Any:
    """With ``arrays`` (places, flags, yes, no), sum k adds a term for each step, unchecked.

    That is yes[places[step]] if flags[step] has ``bit`` + k set, and otherwise no[places[step]].
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places, flags, yes, no = (
            context.make_array(kind)(context, builder, value).data
            for kind, value in zip(arrays, cgutils.unpack_tuple(builder, values[0]), strict=True)
        )

        spread = partial(repeated, builder, size=4)

        def read(data: Any, index: Any) -> Any:
            return builder.load(builder.gep(data, [index]))

        sums = cgutils.alloca_once_value(builder, _FOUR(None))
        bits = builder.shl(_WORDS([1, 2, 4, 8]), spread(values[3]))
        with cgutils.for_range(builder, values[2], values[1]) as loop:
            place = builder.zext(read(places, loop.index), _WORDS.element)
            unset = builder.icmp_unsigned(
                "==", builder.and_(spread(read(flags, loop.index)), bits), _WORDS(None)
            )
            terms = builder.select(unset, spread(read(no, place)), spread(read(yes, place)))
            builder.store(builder.fadd(builder.load(sums), terms), sums)
        found = [builder.extract_element(builder.load(sums), _WORDS.element(k)) for k in range(4)]
        return context.make_tuple(builder, signature.return_type, found)

    return types.UniTuple(types.float64, 4)(arrays, types.intp, types.intp, types.intp), generate
