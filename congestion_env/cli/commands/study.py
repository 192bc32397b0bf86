"""`congestion study`."""

from pathlib import Path
from statistics import fmean
from typing import Any

import click

from congestion_env.cli import arguments, display, streams, studies

_SHOWN = ("regret", "cost_ratio", "nash_gap")


@click.command("study")
@click.argument("file")
@click.option("--out", metavar="DIR", help="Store the runs here.  [default: results]")
@studies.worker_options
@click.option("--check", is_flag=True, help="Only check the file, and list its runs.")
@arguments.json_option
def command(
    file: str, out: str | None, jobs: int, cluster: str | None, check: bool, as_json: bool
) -> None:
    """Run the games × learners × parameters × seeds of a TOML FILE.

    Each run is stored as it ends, so the same command resumes a study that was stopped. The exit
    status is 1 if any run failed.

    \b
    Examples:
      congestion study rates.toml --jobs 4
      congestion study rates.toml --cluster tcp://scheduler:8786 --out results/rates
    """
    from congestion_env.formats.text import blaming
    from congestion_env.studies.runner import store, study, tables

    display.announce_compiling()
    loaded, folder = study.Study.read(file), out or "results"
    with blaming(Path(file)), streams.prints_diverted():
        trials = loaded.trials()
    if check:
        runs = [trial.labels for trial in trials]
        click.echo(display.to_json(runs) if as_json else f"{file} is valid: {len(runs)} runs")
        return
    with streams.prints_diverted(), display.progress_bar(len(trials), "runs") as progress:
        outcome = study.execute(loaded.name, trials, folder, jobs, cluster, progress)
    rows = tables.run_rows(outcome.manifest, outcome.records)
    if as_json:
        click.echo(display.to_json(rows))
    else:
        _print_means(loaded.name, rows)
    failed = [row for row in rows if row["error"]]
    for (game, learner), error in {(r["game"], r["learner"]): r["error"] for r in failed}.items():
        click.echo(f"Failed: {learner} on {game}: {error}", err=True)
    studies.report(outcome)
    display.announce_written([store.Store(folder).table_path(outcome.manifest)])
    if failed:
        raise click.exceptions.Exit(1)


def _print_means(name: str, rows: list[dict[str, Any]]) -> None:
    cells: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for row in rows:
        cells.setdefault((row["game"], row["learner"]), []).append(row)
    shown, lines = [key for key in _SHOWN if key in rows[0]], []
    for labels, runs in cells.items():
        # A mean of the seeds that survived would flatter the learner.
        columns = [[run[key] for run in runs] for key in shown]
        means = [None if None in each else f"{fmean(each):.4g}" for each in columns]
        lines.append((*labels, f"{sum(not run['error'] for run in runs)}/{len(runs)}", *means))
    display.print_table(f"{name}: means over seeds", lines, ("game", "learner", "done", *shown))
