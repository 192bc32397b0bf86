"""The `congestion` command. Each subcommand imports what it needs, so that --help is instant."""

import importlib
import pkgutil
import traceback
from typing import Any

import click

from congestion_env import __version__
from congestion_env.checks import ConvergenceError, InputError
from congestion_env.cli import commands, streams


class _BadInput(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        streams.outlive_readers()
        try:
            return super().invoke(ctx)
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


def _subcommands() -> list[click.Command]:
    modules = pkgutil.iter_modules(commands.__path__, f"{commands.__name__}.")
    return [importlib.import_module(module.name).command for module in modules]


@click.group(cls=_Commands, commands=_subcommands())
@click.version_option(__version__, prog_name="congestion")
def main() -> None:
    """Learning in congestion games.

    GAME is a name, name:key=value,... or a path. LEARNER is a name, name:key=value,... or
    file.py:Class.

    \b
    Examples:
      congestion run two_links:b=0.7,demand=15 --learner hedge:eta=1
      congestion solve braess
      congestion list
    """
