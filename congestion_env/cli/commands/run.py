"""`congestion run`."""

from pathlib import Path
from typing import Any

import click
import numpy as np

from congestion_env.checks import InputError
from congestion_env.cli import arguments, display, streams
from congestion_env.formats.settings import value_of

_FILES = ("summary.json", "history.csv", "figure.png")


@click.command("run")
@arguments.game_argument
@arguments.learner_option
@arguments.players_option
@arguments.play_options
@arguments.metric_option
@click.option(
    "--history",
    default="2000",
    show_default=True,
    type=value_of,
    metavar="N",
    help="Rounds to keep, or all.",
)
@click.option(
    "--record",
    multiple=True,
    metavar="NAME",
    help="Write strategies, route_costs, nash_gap or the like of those rounds to --out. "
    "May be repeated.",
)
@arguments.out_option
@click.option(
    "--plot",
    "plots",
    multiple=True,
    type=click.Choice(["regret", "simplex"]),
    help="Write this figure to --out too. May be repeated.",
)
@click.option(
    "--animate",
    type=click.Choice(["gif", "mp4"], case_sensitive=False),
    help="Write an animation of the traffic to --out too.",
)
@arguments.overwrite_option
@arguments.json_option
def command(
    game: str,
    learner: str,
    players: int | None,
    out: str | None,
    record: tuple[str, ...],
    plots: tuple[str, ...],
    animate: str | None,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Let a learner play GAME, and measure the play.

    \b
    Examples:
      congestion run two_links:b=0.7,demand=15 --learner hedge:eta=1 --out chaos
      congestion run braess --players 4200 --rounds 2000
      congestion run braess --rounds 40 --out film --animate gif
      congestion run braess --record swap_regret --plot regret --plot simplex --out inside
    """
    from congestion_env.engine.run import simulate
    from congestion_env.engine.timeline import Timeline
    from congestion_env.plots import simplex, video

    with streams.prints_diverted():
        loaded, rule = arguments.game_from(game, players), arguments.learner_from(learner)
        for name, given in (("animate", animate), ("record", record), ("plot", plots)):
            if given and not out:
                raise InputError(f"--{name} needs --out, the folder to write to")
        films = [f"animation.{animate}"] if animate else []
        for name in films:
            video.writer_for(name)  # a missing ffmpeg is reported before the run
        if plots and loaded.implicit:
            raise InputError("--plot needs listed routes, not routes='implicit'")
        if "simplex" in plots:  # and so is a game that has none
            simplex.default_pair(loaded, Timeline(loaded, options["scenario"]).routes.counts)
        files = [*_FILES, *["recorded.npz"] * bool(record), *(f"{p}.png" for p in plots), *films]
        paths = arguments.output_paths(out, list(dict.fromkeys(files)), overwrite)
        kept = [*record, *["strategies"] * ("simplex" in plots)]
        with display.progress_bar(options["rounds"] + options["burn_in"], "rounds") as progress:
            result = simulate(loaded, rule, record=kept, progress=progress, **options)
        for path in paths:
            _write(result, path, overwrite)
    summary = dict(result.summary)
    if as_json:
        click.echo(display.to_json(summary))
    else:
        title, notes = f"{summary.pop('learner')} on {loaded}", summary.pop("notes")
        del summary["game"], summary["players"]
        classes = summary.pop("classes", {})
        display.print_figures(title, summary, notes)
        if classes:
            rows = [(name, *own.values()) for name, own in classes.items()]
            display.print_table("By class", rows, ["class", *next(iter(classes.values()))])
    display.announce_written(paths)


def _write(run: Any, path: Path, overwrite: bool) -> None:
    """Write what a file of this name holds."""
    from congestion_env.plots.animation import animate
    from congestion_env.plots.regret import plot_regret
    from congestion_env.plots.run import plot_run
    from congestion_env.plots.simplex import plot_simplex

    figures: Any = {"figure": plot_run, "regret": plot_regret, "simplex": plot_simplex}
    match path.stem:
        case "summary":
            display.write_json(path, run.summary)
        case "history":
            run.history.to_csv(path, index=False)
        case "recorded":
            np.savez(path, round=run.history["round"].to_numpy(), **run.recorded)
        case "animation":
            animate(run, path, overwrite=overwrite)
        case name:
            figures[name](run).savefig(path, dpi=120)
