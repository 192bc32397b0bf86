"""Keeping Python's cycle collector out of work that makes many objects at once."""

import functools
import gc
from collections.abc import Callable


def uncollected[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """``function``, during which no collection starts.

    Every few thousand new containers start one, and every so often that walks the whole heap.
    """

    @functools.wraps(function)
    def paused(*given: P.args, **options: P.kwargs) -> R:
        collecting = gc.isenabled()
        gc.disable()
        try:
            return function(*given, **options)
        finally:
            if collecting:
                gc.enable()

    return paused
