"""Standard output and error, kept safe from closed pipes and from what learners print."""

import atexit
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

_OUTPUT, _ERROR = 1, 2


class _Forgiving(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def outlive_readers() -> None:
    """Let the command finish its work when a reader such as `head` has gone."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream and stream is getattr(sys, f"__{name}__") and not stream.isatty():
            stream.flush()
            file = io.BufferedWriter(_Forgiving(stream.fileno(), "w", closefd=False))
            stream = io.TextIOWrapper(file, stream.encoding, line_buffering=True)
            setattr(sys, name, stream)
        if isinstance(stream, io.TextIOWrapper):  # a terminal may lack a label's letters
            stream.reconfigure(errors="backslashreplace")


@contextmanager
def prints_diverted() -> Iterator[None]:
    """Send all that is printed to standard error, also by workers that are started meanwhile."""
    if not (sys.__stdout__ and sys.__stderr__):  # the shell closed one of them
        with redirect_stdout(sys.stderr):
            yield
        return
    sys.__stdout__.flush()
    output = os.dup(_OUTPUT)
    os.dup2(_ERROR, _OUTPUT)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.__stdout__.flush()
        os.dup2(output, _OUTPUT)
        os.close(output)
        # The last to be registered runs first, and so before any that a plug-in left.
        atexit.register(os.dup2, _ERROR, _OUTPUT)
