"""The decorators behind every function that numba compiles."""

import functools
from collections.abc import Callable
from typing import Any, cast

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import overload, register_jitable

from congestion_env.compiled.cache import enable_cache
from congestion_env.compiled.pipelines import HelperCompiler, KernelCompiler

# Under NUMBA_DISABLE_JIT=1, rules run in NumPy. Kernels have no Python form, and stay compiled.
DEBUGGING = bool(numba.config.DISABLE_JIT)
# Fused multiply-add is the only liberty taken with floating point.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
_INLINED = _OPTIONS | {
    "forceinline": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": HelperCompiler,
}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that allocates nothing, and so needs no reference counting."""
    return _compile(function)


def inner_kernel[F: Callable[..., Any]](function: F) -> F:
    """A `kernel` that only others call. It compiles sooner, having no entry from Python."""
    return _compile(function, no_cpython_wrapper=True)


def allocating_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that may create arrays."""
    return _compile(function, _nrt=True)


def gil_kernel[F: Callable[..., Any]](function: F) -> F:
    """A `kernel` that keeps the interpreter's lock, because it touches Python objects."""
    return _compile(function, nogil=False)


def step_kernel[F: Callable[..., Any]](function: F) -> F:
    """A `kernel` of (bundle, round, block) for a `Program`. Python cannot call it.

    It returns nothing, or else an int that is 0 unless it failed.
    """
    return _compile(function, no_cfunc_wrapper=False, no_cpython_wrapper=True)


def inline[F: Callable[..., Any]](function: F) -> F:
    """Compile a helper into each kernel that calls it. From Python it stays plain Python."""
    return cast(F, register_jitable(**_INLINED)(function))


def inline_view[F: Callable[..., Any]](function: F) -> F:
    """`inline` for a helper that returns a `view`, which numba allows only with its runtime on."""
    return cast(F, register_jitable(_nrt=True, **_INLINED)(function))


def compiled_as[F: Callable[..., Any]](form: Callable[..., Any]) -> Callable[[F], F]:
    """Have kernels inline ``form`` where they call the decorated function."""

    def register(function: F) -> F:
        overload(function, jit_options=_INLINED, strict=False)(lambda *_: form)
        return function

    return register


def _compile[F: Callable[..., Any]](function: F, **changes: Any) -> F:
    options = _OPTIONS | {"nogil": True, "_nrt": False, "no_cfunc_wrapper": True} | changes
    compiled = _with_jit(numba.njit(pipeline_class=KernelCompiler, **options))(function)
    compiled.compile = _with_jit(compiled.compile)
    enable_cache(compiled)
    return cast(F, compiled)


def _with_jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """``function``, with numba switched on for as long as it runs."""
    if not DEBUGGING:
        return function

    @functools.wraps(function)
    def switched_on(*arguments: Any) -> Any:
        config: Any = numba.config
        with global_compiler_lock:
            before, config.DISABLE_JIT = config.DISABLE_JIT, False
            try:
                return function(*arguments)
            finally:
                config.DISABLE_JIT = before

    return switched_on
