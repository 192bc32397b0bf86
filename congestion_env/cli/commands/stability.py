"""`congestion stability`."""

import math
from typing import Any

import click

from congestion_env.checks import InputError
from congestion_env.cli import arguments, display, streams
from congestion_env.formats.settings import value_of


@click.command("stability")
@arguments.game_argument
@arguments.learner_option
@click.option(
    "--vary",
    default="demand",
    show_default=True,
    metavar="NAME[=LOW:HIGH]",
    help="demand, or a rate such as eta; and the range to search.",
)
@arguments.delay_option
@arguments.tolls_option
@click.option("--tolerance", type=float, help="The relative accuracy to aim for.")
@arguments.start_option
@arguments.seed_option
@arguments.json_option
def command(game: str, learner: str, vary: str, as_json: bool, **options: Any) -> None:
    """Find the demand or learning rate at which GAME's equilibrium loses stability.

    \b
    Examples:
      congestion stability two_links:b=0.7 --learner hedge:eta=1 --vary demand
      congestion stability grid --learner hedge --vary eta --delay 2
    """
    from congestion_env.dynamics.stability import stability_limit

    name, _, ends = vary.partition("=")
    if ends and ends.count(":") != 1:
        raise InputError(f"--vary must be NAME or NAME=LOW:HIGH, not {vary!r}")
    within: Any = [value_of(end) for end in ends.split(":")] if ends else None
    with streams.prints_diverted():
        loaded, rule = arguments.game_from(game, None), arguments.learner_from(learner)
        with display.progress_bar(None, "values tried") as progress:
            limit = stability_limit(loaded, rule, name, within=within, progress=progress, **options)
    if as_json:
        click.echo(
            display.to_json({"vary": name, "limit": limit if math.isfinite(limit) else None})
        )
    elif math.isfinite(limit):
        click.echo(f"On {loaded.name}, {learner} is stable up to {name} = {limit:.7g}")
    else:
        click.echo(
            f"On {loaded.name}, {learner} has no limit: it is stable at every {name} in range"
        )
