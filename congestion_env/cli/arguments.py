"""The arguments and options that commands share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from congestion_env import checks
from congestion_env.checks import InputError
from congestion_env.formats.settings import settings_in, split_settings, value_of
from congestion_env.output import claim

if TYPE_CHECKING:
    from congestion_env.games.game import Game

game_argument = click.argument("game")
players_option = click.option(
    "--players", type=int, help="Make the game atomic, with N players.", metavar="N"
)
learner_option = click.option(
    "--learner", default="hedge", show_default=True, metavar="LEARNER", help="The learning rule."
)
seed_option = click.option(
    "--seed", type=int, default=0, show_default=True, help="The source of all randomness."
)
start_option = click.option(
    "--start",
    type=value_of,
    metavar="X",
    help="uniform, random, or shares such as 0.2,0.8.",
)
tolls_option = click.option(
    "--tolls",
    type=value_of,
    metavar="X",
    help="marginal, a toll for each link, or some as in '{5: 8}'.",
)
delay_option = click.option("--delay", default=0, help="Rounds by which feedback is late.")
metric_option = click.option(
    "--metric",
    "metrics",
    multiple=True,
    callback=lambda _, __, names: _with_usual_metrics(names),
    metavar="NAME",
    help="One more to measure, such as swap_regret. May be repeated.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
out_option = click.option("--out", metavar="DIR", help="Write the results and a figure here.")
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace earlier results in --out."
)


def play_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that a command passes on to `simulate` under the same names."""
    options = [
        click.option(
            "--feedback", metavar="MODEL", help="By default, the richest that the learner accepts."
        ),
        click.option("--noise", default=0.0, help="The standard deviation of noise on feedback."),
        delay_option,
        click.option(
            "--scenario",
            callback=_scenario,
            metavar="KEY=VALUE,...",
            help="Such as 'demand={500: 2},tolls=marginal'.",
        ),
        click.option("--rounds", default=1000, show_default=True, help="Rounds to measure."),
        click.option("--burn-in", default=0, show_default=True, help="Rounds to play first."),
        seed_option,
        start_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _with_usual_metrics(names: tuple[str, ...]) -> tuple[str, ...] | None:
    if not names:
        return None
    from congestion_env.engine.metrics.meter import METRICS

    return *METRICS, *names


def _scenario(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    from congestion_env.games.scenario import Scenario

    return checks.call_with(Scenario, settings_in(text, "--scenario"), "scenario")


def output_paths(out: str | None, names: Iterable[str], overwrite: bool) -> list[Path]:
    """Where these files go under --out and --overwrite; nowhere without --out."""
    return [] if out is None else claim(out, names, overwrite, "--overwrite")


def game_from(text: str, players: int | None) -> "Game":
    """The game that GAME and --players describe."""
    from congestion_env.catalogue.loading import game_names, load_game
    from congestion_env.cli.display import announce_compiling

    announce_compiling()
    name, settings = split_settings(text, game_names)
    if players is not None and settings.setdefault("players", players) != players:
        raise InputError(f"--players is {players}, but the game says players={settings['players']}")
    return load_game(name, **settings)


def learner_from(text: str) -> Any:
    """The learner that LEARNER describes."""
    from congestion_env.learning.plugins import installed_learners, load_learner

    name, parameters = split_settings(text, installed_learners)
    return load_learner(name, **parameters)
