"""The `congestion` command. Each subcommand imports what it needs, so that --help is instant."""

import importlib
import pkgutil
from typing import Any

import click

from congestion_env import __version__
from congestion_env.cli import commands, errors, streams


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # As from a shell variable that is not set. It would pass for an option left out.
        for word, following in zip(args, [*args[1:], None], strict=False):
            name, equals, value = word.partition("=")
            if name.startswith("--") and (value if equals else following) == "":
                raise click.UsageError(f"{name} is given an empty value", ctx)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        streams.outlive_readers()
        with errors.reported():
            return super().invoke(ctx)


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
