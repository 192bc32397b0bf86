"""`congestion sweep`."""

import math
import re
from typing import Any

import click
import numpy as np
from click.core import ParameterSource

from congestion_env import checks
from congestion_env.checks import InputError
from congestion_env.cli import arguments, display, streams
from congestion_env.formats.settings import value_of

_ROWS_SHOWN = 25
_COLUMNS_SHOWN = ("verdict", "period", "lyapunov", "regret", "cost_ratio")


@click.command("sweep")
@arguments.game_argument
@arguments.learner_option
@click.option(
    "--vary",
    multiple=True,
    metavar="NAME=VALUES",
    help="LOW:HIGH:COUNT, or values with commas. May be repeated.",
)
@click.option(
    "--group",
    "groups",
    multiple=True,
    metavar="NAME=LEARNER",
    help="A group of a mix, in place of --learner. Give two or more; their shares start equal.",
)
@click.option(
    "--basins",
    type=click.IntRange(1),
    metavar="N",
    help="Vary the start over a grid with N along an edge, and draw the basins of attraction.",
)
@arguments.players_option
@arguments.play_options
@arguments.metric_option
@click.option("--samples", default=32, show_default=True, help="Points of each cell's attractor.")
@click.option("--link", type=int, help="The link whose load is sampled.")
@click.option("--jobs", default=1, show_default=True, help="Workers.")
@arguments.out_option
@arguments.overwrite_option
@arguments.json_option
def command(
    game: str,
    learner: str,
    vary: tuple[str, ...],
    groups: tuple[str, ...],
    basins: int | None,
    players: int | None,
    out: str | None,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Play GAME over a range of parameters, and draw where learning turns chaotic.

    With --out, one parameter gives a bifurcation diagram and two give a phase map. A toll,
    a class's parameter or a group's share gives a figure of costs.

    \b
    Examples:
      congestion sweep two_links:b=0.7 --learner hedge:eta=1 --vary demand=4:54:2000 --out route
      congestion sweep braess:demand=1.5 --vary eta=1,6,12 --vary seed=0:4:5
      congestion sweep braess --vary toll.4=0:1:21
      congestion sweep pigou --group av=hedge --group human=uniform --vary av.share=0:1:21
      congestion sweep two_links:b=0.61,demand=24.8 --learner hedge:eta=1 --basins 500 --out basins
    """
    from congestion_env.dynamics.sweep import sweep
    from congestion_env.engine.metrics.meter import METRICS
    from congestion_env.plots.basins import plot_basins
    from congestion_env.plots.sweep import plot_sweep, plotted_parameters

    values = dict(map(_axis, vary))
    if len(values) < len(vary):
        raise InputError("--vary names a parameter twice")
    if not values and basins is None:
        raise InputError("give --vary, or --basins")
    with streams.prints_diverted():
        loaded = arguments.game_from(game, players)
        rule = _mix(groups) if groups else arguments.learner_from(learner)
        if basins is not None:
            values["start"] = _starts(loaded, basins, values, options)
        files = ["sweep.csv", "sweep.parquet", "figure.png"]
        if out:
            plotted_parameters(values)
        paths = arguments.output_paths(out, files, overwrite)
        with display.progress_bar(math.prod(map(len, values.values())), "cells") as progress:
            table = sweep(loaded, rule, values, progress=progress, **options)
    table["period"] = table["period"].astype("Int64")
    if paths:
        table.drop(columns=["attractor", "mean_link_flows", "end"], errors="ignore").to_csv(
            paths[0], index=False
        )
        table.to_parquet(paths[1])
        (plot_sweep if basins is None else plot_basins)(table).savefig(paths[2], dpi=150)
    plain = table.astype(object).where(table.notna(), None)
    if as_json:
        click.echo(display.to_json(plain.to_dict("records")))
    else:
        shown = plain.iloc[
            np.unique(np.linspace(0, len(table) - 1, _ROWS_SHOWN).round().astype(int))
        ]
        names = [*values, *_COLUMNS_SHOWN]
        if table.attrs["shows"] == "cost":
            costs = [name for name in table.columns if name.endswith(".cost")]
            names = [*values, "verdict", "cost_ratio", "mean_cost", *costs]
        names += [name for name in options["metrics"] or () if name not in (*METRICS, *names)]
        title = f"{table.attrs['title']}: {len(shown)} of {len(table):,} cells"
        display.print_table(title, shown[names].itertuples(index=False), names)
    display.announce_written(paths)


def _mix(groups: tuple[str, ...]) -> Any:
    from congestion_env.learning.mix import Mix

    if click.get_current_context().get_parameter_source("learner") != ParameterSource.DEFAULT:
        raise InputError("give --learner or --group, not both")
    named = {name.strip(): text for name, _, text in (each.partition("=") for each in groups)}
    if len(named) < max(2, len(groups)) or not all([*named, *named.values()]):
        raise InputError("--group must be NAME=LEARNER, for two or more different names")
    return Mix({name: arguments.learner_from(text) for name, text in named.items()})


def _starts(game: Any, steps: int, varied: dict[str, Any], options: dict[str, Any]) -> list[Any]:
    """Those of --basins, if its figure can be drawn."""
    from congestion_env.plots.basins import start_grid
    from congestion_env.solvers.routes.route_set import route_set

    if "start" in varied or options["start"] is not None or not options["samples"]:
        raise InputError("--basins sets the start itself, and needs some --samples")
    routes = 0 if game.implicit else int(route_set(game).counts.max())
    if routes not in (2, 3) or len(varied) > (routes == 2):
        raise InputError("--basins is for two routes and at most one --vary, or three and none")
    starts = start_grid(routes, steps)
    return list((starts[:, 0] if routes == 2 else starts).tolist())


def _axis(text: str) -> tuple[str, list[Any]]:
    name, _, given = text.partition("=")
    if not given or given.count(":") not in (0, 2):
        raise InputError(f"--vary must be NAME=LOW:HIGH:COUNT or NAME=A,B,..., not {text!r}")
    if ":" not in given:
        # A comma inside brackets belongs to a list.
        return name.strip(), [value_of(each) for each in re.split(r",(?![^[]*])", given)]
    low, high, count = map(value_of, given.split(":"))
    ends = (
        checks.number("the low end of --vary", low),
        checks.number("the high end of --vary", high),
    )
    spaced = np.linspace(*ends, checks.count("the count of --vary", count, most=10**7))
    return name.strip(), (spaced if (spaced % 1).any() else spaced.astype(int)).tolist()
