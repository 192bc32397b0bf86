"""Bundles, addresses, and the lifetimes behind them."""

import copy
import gc
import weakref
from typing import NamedTuple

import numpy as np
import pytest

from congestion_env.arrays import address_of, aligned_zeros
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import kernel, step_kernel
from congestion_env.compiled.program import Failure, Program, kernel_call
from congestion_env.engine.callback import python_call


class Parts(NamedTuple):
    table: np.ndarray
    nothing: None
    numbers: tuple


@kernel
def read(bundle):
    table, nothing, (whole, fraction) = bundle.contents
    return table[1, 2], table.shape, nothing is None, whole, fraction


@step_kernel
def note(bundle, round, block):
    log, mark = bundle.contents
    log[0] += 1
    log[log[0]] = 100 * round + 10 * block + mark


@step_kernel
def fail_in(bundle, round, block):
    return 7 if round == bundle.contents else 0


def refuse(failure):
    raise LookupError(failure)


def test_a_bundle_delivers_arrays_and_numbers_as_they_are():
    table = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert read(Bundle(Parts(table, None, (-(2**62), 0.75)))) == (5, (2, 3), True, -(2**62), 0.75)
    assert read(Bundle(Parts(table, None, (0.5, 3))))[3:] == (0.5, 3)


@pytest.mark.parametrize(
    "value", [np.zeros((4, 4))[:, 0], "text", [1], True, np.float32(1), 1j], ids=repr
)
def test_a_bundle_refuses_what_it_could_not_deliver(value):
    with pytest.raises(TypeError, match="cannot hold"):
        Bundle((value,))


def test_an_arrays_address_is_numpys():
    array = aligned_zeros(100)
    assert [address_of(each) for each in (array, array[3:])] == [
        array.ctypes.data + n for n in (0, 24)
    ]
    assert array.ctypes.data % 64 == 0


def test_a_program_makes_its_calls_in_order_in_each_round():
    log = np.zeros(7, np.int64)
    calls = [kernel_call(note, (log, mark)) for mark in (1, 2)]
    Program(calls, np.array([1, 0, 1]), np.array([0, 0, 3])).run(4, 6)
    assert log[1:].tolist() == [402, 401, 432, 502, 501, 532]


def test_a_failure_stops_a_program_at_once_and_says_where():
    log = np.zeros(9, np.int64)
    calls = [kernel_call(fail_in, 2, refuse), kernel_call(note, (log, 0))]
    with pytest.raises(LookupError) as caught:
        Program(calls, np.array([0, 1]), np.array([5, 0])).run(0, 4)
    assert (caught.value.args[0], log[0]) == (Failure(round=2, block=5, status=7), 2)


def test_a_program_keeps_what_it_points_to_alive_and_no_longer():
    class Counter:
        def __call__(self, round):
            rounds.append(round)

    log, counter, rounds = np.zeros(9, np.int64), Counter(), []
    watched = weakref.ref(log), weakref.ref(counter)
    inner = Program(
        [kernel_call(note, (log, 1)), python_call(counter)], np.arange(2), np.zeros(2, int)
    )
    program = Program([inner.as_call()], np.zeros(1, int), np.zeros(1, int))
    del log, counter, inner
    gc.collect()
    program.run(0, 2)
    assert (watched[0]()[:3].tolist(), rounds) == ([2, 1, 101], [0, 1])
    gc.disable()
    try:
        del program
        assert [each() for each in watched] == [None, None]
    finally:
        gc.enable()


def test_a_program_cannot_be_copied_with_its_addresses():
    with pytest.raises(TypeError, match="addresses"):
        copy.deepcopy(Program([kernel_call(fail_in, 2)], np.zeros(1, int), np.zeros(1, int)))
