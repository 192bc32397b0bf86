"""Errors as a command shows them: one message, and no traceback but a plug-in's."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import click

from congestion_env.checks import ConvergenceError, InputError


class _BadInput(click.ClickException):
    exit_code = 2


@contextmanager
def reported() -> Iterator[None]:
    """Exit with status 2 on bad input, and with 1 if a solver does not converge."""
    try:
        yield
    except (InputError, OSError) as error:
        if isinstance(error, OSError) and _from_plugin(error):
            raise
        if error.__cause__ and _from_plugin(error.__cause__):  # its file failed to load
            traceback.print_exception(error.__cause__)
        raise _BadInput(str(error)) from None
    except ConvergenceError as error:
        raise click.ClickException(str(error)) from None


def _from_plugin(error: BaseException) -> bool:
    """Whether a user's learner raised ``error``, so that its traceback is of use to them."""
    from congestion_env.learning.plugins import FILE_MODULE

    frames = traceback.walk_tb(error.__traceback__)
    in_file = any(
        frame.f_globals.get("__name__", "").startswith(FILE_MODULE) for frame, _ in frames
    )
    return in_file or hasattr(error, "__notes__")  # the engine notes which learner's step it was
