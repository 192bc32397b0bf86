import gc

import numba
import pytest
from numba.core import errors, event

from congestion_env.compiled.decorators import inline, kernel


def test_a_helper_is_compiled_once_whoever_calls_it():
    @inline
    def double(x):
        return 2 * x

    @inline
    def quadruple(x):
        return double(double(x))

    @numba.njit  # a `kernel` might be loaded from disk
    def sextuple(x):
        return double(x) + quadruple(x)

    with event.install_recorder("numba:run_pass") as passes:
        assert sextuple(7) == 42
    steps = [each.data["name"] for _, each in passes.buffer if each.is_start]
    assert sum("native_lowering" in step and ".double" in step for step in steps) == 1


@pytest.mark.parametrize("collecting", [False, True])
def test_compiling_leaves_garbage_collection_as_it_was_even_if_it_fails(collecting):
    (gc.enable if collecting else gc.disable)()
    try:
        with pytest.raises(errors.TypingError):
            kernel(lambda x: x.missing)(1)
        assert gc.isenabled() == collecting
    finally:
        gc.enable()
