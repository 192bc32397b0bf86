"""`congestion list`."""

import inspect
from typing import Any

import click

from congestion_env.cli import arguments, display, streams


@click.command("list")
@arguments.json_option
def command(as_json: bool) -> None:
    """Show the games, learners and suites that can be named.

    \b
    Examples:
      congestion list
      congestion list --json
    """
    from congestion_env.catalogue.built_in import BUILT_IN
    from congestion_env.catalogue.loading import local_networks
    from congestion_env.catalogue.public import public_networks
    from congestion_env.games.game import OPTIONS
    from congestion_env.learning.plugins import installed_class, installed_learners
    from congestion_env.studies.leaderboard import catalogue
    from congestion_env.studies.leaderboard.policies.spec import load_spec, track_names
    from congestion_env.studies.leaderboard.suite import load_suite, suite_names

    with streams.prints_diverted():
        games = [(name, *_about(make)) for name, make in BUILT_IN.items()]
        learners = [
            (name, *_about(installed_class(point))) for name, point in installed_learners().items()
        ]
    sections = {"games": games, "learners": learners}
    if as_json:
        names = {key: [row[0] for row in rows] for key, rows in sections.items()}
        every = {**BUILT_IN, **local_networks(), **public_networks()}
        click.echo(display.to_json(names | {"games": list(every), "suites": catalogue.names()}))
        return
    for title, rows in sections.items():
        display.print_table(title.capitalize(), rows, ("name", "parameters", ""))
    suites = [
        (s.name, s.version, len(s.scenarios), s.about) for s in map(load_suite, suite_names())
    ]
    display.print_table("Suites", suites, ("name", "version", "scenarios", ""))
    tracks = [
        (t.name, t.version, f"{t.steps:,} {t.unit}", t.about) for t in map(load_spec, track_names())
    ]
    display.print_table("Tracks of the suite policies", tracks, ("name", "version", "budget", ""))
    click.echo(f"Networks in CONGESTION_DATA: {', '.join(local_networks()) or 'none'}")
    click.echo(f"Public networks, downloaded once: {', '.join(public_networks())}")
    click.echo(f"Every game also takes: {', '.join(OPTIONS)}")


def _about(make: Any) -> tuple[str, str]:
    """A game's or learner's parameters, and the first line of its docstring."""
    names = [name for name in inspect.signature(make).parameters if name != "options"]
    return ", ".join(names), (inspect.getdoc(make) or "").partition("\n")[0]
