"""Traced formulas as machine code, and their calls on the blocks of arrays."""

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from llvmlite import binding as llvm
from numba.core.compiler_lock import global_compiler_lock
from numpy.typing import NDArray

from congestion_env.arrays import Ints, address_of, aligned_zeros
from congestion_env.compiled.cache import remembered
from congestion_env.compiled.codegen import HEADER, LANES, Assembly
from congestion_env.compiled.expressions import LINK, ROUTE, Expr
from congestion_env.compiled.program import Call, Refusal

# An array, and the position in it at which each block's part starts.
Place = tuple[NDArray[Any], Ints | int]
# Up to this many routes, loops over them are written out if every block has as many.
_UNROLLED = 4


def formula_call(
    outputs: Mapping[Hashable, Expr],
    faults: Sequence[Expr],
    sizes: Mapping[str, Ints],
    place_of: Callable[[Any], Place],
    refuse: Refusal | None = None,
) -> Call:
    """The call that stores ``outputs``, and fails with the number of a fault that holds.

    Args:
        sizes: Each block's number of "columns", and its size along each axis.
        place_of: Where the array with a name is.
    """
    routes, columns = int(sizes[ROUTE].max()), int(sizes["columns"].max())
    fixed = {"columns": 1} if columns == 1 else {}
    fixed |= {ROUTE: routes} if sizes[ROUTE].min() == routes <= _UNROLLED else {}
    address, assembly = _compiled(tuple(outputs.items()), tuple(faults), tuple(fixed.items()))
    rows = assembly.scratch_rows * (routes + int(sizes[LINK].max()))
    places = [(aligned_zeros(rows * max(LANES)), 0), *map(place_of, assembly.arrays)]
    table = np.empty((sizes[ROUTE].size, len(HEADER) + len(assembly.arrays)), np.int64)
    columns_of_table: list[Any] = [sizes[key] for key in HEADER[:-1]]
    columns_of_table += [address_of(array) + starts * array.itemsize for array, starts in places]
    for column, values in zip(table.T, columns_of_table, strict=True):
        column[:] = values
    return Call(address, address_of(table), (table, places), refuse)


_ENGINES: list[Any] = []  # they own the machine code


@functools.cache
def _compiled(outputs: Any, faults: Any, sizes: Any) -> tuple[int, Assembly]:
    assembly = Assembly("formula", dict(outputs), faults, dict(sizes))
    processor = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    code = remembered(_object_code, assembly.text, " ".join(dict(sizes)), *processor)
    with global_compiler_lock:
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine(*processor))
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        _ENGINES.append(engine)
        return int(engine.get_function_address("formula")), assembly


def _object_code(text: str, fixed: str, processor: str, features: str) -> bytes:
    """The machine code of an `Assembly` in which these sizes are ``fixed``."""
    with global_compiler_lock:
        machine, module = _machine(processor, features), llvm.parse_assembly(text)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        # A lone agent fills no vector, so LLVM may run one along its routes.
        tuning.loop_vectorization, tuning.slp_vectorization = "columns" in fixed, False
        tuning.loop_unrolling = ROUTE in fixed
        passes = llvm.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)
        return bytes(machine.emit_object(module))


def _machine(processor: str, features: str) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_default_triple().create_target_machine(processor, features, jit=True)
