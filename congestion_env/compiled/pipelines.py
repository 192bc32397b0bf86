"""numba's compiler, without the work that it would throw away."""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from congestion_env.garbage import uncollected


class KernelCompiler(Compiler):  # type: ignore[misc]
    """Holds off garbage collection, which would scan the compiler's live objects many times."""

    compile_extra = uncollected(Compiler.compile_extra)


_HELPERS: dict[Any, Any] = {}


class HelperCompiler(Compiler):  # type: ignore[misc]
    """Compiles a helper once for its own options, not once for those of each caller."""

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        if (key := (function, tuple(state.args), state.flags)) not in _HELPERS:
            state.library = _Inlined(state.targetctx.codegen(), function.__qualname__)
            _HELPERS[key] = super().compile_extra(function)
        return _HELPERS[key]._replace(metadata={})  # each dispatcher writes its own timings there


class _Inlined(JITCodeLibrary):  # type: ignore[misc]
    """Code that is only ever copied into its callers, and so needs no machine code of its own."""

    codegen = SimpleNamespace(set_env=lambda *_: None)  # it has no memory to write one to

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0
