"""How the compiled loop calls a learner that runs in NumPy."""

import ctypes
import math
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from congestion_env.arrays import Bools, Floats, Ints
from congestion_env.checks import InputError
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import step_kernel
from congestion_env.compiled.pointers import call_c
from congestion_env.compiled.program import Call, Failure, kernel_call
from congestion_env.learning.contract import Feedback
from congestion_env.learning.primitives import among
from congestion_env.learning.rule import Rule

_OF_ROUND = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


def python_call(function: Callable[[int], None]) -> Call:
    """The call of a Python function of the round. What it raises stops the run."""
    succeeded = np.zeros(1, np.int64)
    errors: list[BaseException] = []

    def guarded(round: int) -> int:
        try:
            function(round)
            succeeded[0] = 1
        except BaseException as error:  # it cannot cross C
            errors[:] = [error]
        return 0

    def refuse(_: Failure) -> NoReturn:
        # Only Ctrl-C can strike outside the guard.
        raise errors.pop() if errors else KeyboardInterrupt

    callback = _OF_ROUND(guarded)
    # Unlike `ctypes.cast`, this leaves no cycle of references to keep the whole run alive.
    address = ctypes.c_void_p.from_address(ctypes.addressof(callback)).value
    call = kernel_call(_call_python, (address, succeeded), refuse)
    return call._replace(owner=(call.owner, callback))


@step_kernel
def _call_python(bundle: Bundle[tuple[int, Ints]], round: int, _: int) -> int:
    address, succeeded = bundle.contents
    succeeded[0] = 0
    call_c(address, (round,))
    return int(1 - succeeded[0])


class NumPyBatch:
    """A batch's learner, with views of its block.

    Args:
        learner: Gives the learner, which a reset replaces.
        delay: How many rounds late feedback is.
        told: Views of the feedback, whose round is yet to be filled in.
        offered: Which routes are open, if some are closed at times.
    """

    def __init__(
        self,
        learner: Callable[[], Any],
        state: Floats,
        weights: Floats,
        delay: int,
        told: Feedback,
        offered: Bools | None,
    ) -> None:
        self._learner, self._state, self._weights = learner, state, weights
        self._delay, self._told, self._offered = delay, told, offered

    def choose(self, round: int) -> None:
        """Write the learner's weights."""
        if self._delay and isinstance(rule := self._learner(), Rule):
            # Its update knew only an older round.
            rule.supply(self._state, self._told.keys, round)
        self._write(self._weights, "strategy", round)

    def learn(self, round: int) -> None:
        """Replace its state, once feedback has begun to arrive."""
        if round >= self._delay:
            told = Feedback(round - self._delay, *self._told[1:])
            self._write(self._state, "update", round, told)

    def _write(self, target: Floats, method: str, round: int, *given: Feedback) -> None:
        learner = self._learner()
        try:
            if self._offered is None:
                result = getattr(learner, method)(self._state, *given)
            else:
                with among(self._offered):
                    result = getattr(learner, method)(self._state, *given)
        except Exception as error:
            error.add_note(f"Raised by {type(learner).__name__}.{method} in round {round}.")
            raise
        if getattr(result, "shape", None) != target.shape:
            found = f"shape {result.shape}" if hasattr(result, "shape") else type(result).__name__
            raise InputError(
                f"{type(learner).__name__}.{method} returned {found} in round {round}, not an "
                f"array of shape {target.shape}"
            )
        target[...] = result
        if target.size and math.isnan(target.max()):
            raise InputError(f"{type(learner).__name__}.{method} returned NaN in round {round}")
