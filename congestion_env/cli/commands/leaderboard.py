"""`congestion leaderboard`."""

import itertools
import shutil
import sys
from typing import TYPE_CHECKING, Any

import click

from congestion_env.checks import InputError
from congestion_env.cli import arguments, display, streams, studies

if TYPE_CHECKING:
    from congestion_env.studies.leaderboard.board import Leaderboard, Runner

# Up to the worst scenario, which even a narrow terminal shows.
_FEWEST_COLUMNS = 5


@click.command("leaderboard")
@click.option(
    "--suite",
    default="quick",
    show_default=True,
    help="quick, standard, cities, policies or a .toml file.",
)
@click.option(
    "--learner", "learners", multiple=True, metavar="LEARNER", help="One more learner; repeatable."
)
@studies.track_options
@studies.worker_options
@click.option("--out", metavar="DIR", help="Store the runs, tables and an HTML report here.")
@click.option(
    "--verify",
    metavar="FILE",
    help="Instead, play a submitted results.json again. This runs the code that it names.",
)
@arguments.overwrite_option
@arguments.json_option
def command(
    suite: str,
    learners: tuple[str, ...],
    jobs: int,
    cluster: str | None,
    out: str | None,
    verify: str | None,
    overwrite: bool,
    as_json: bool,
    **choices: Any,
) -> None:
    """Rank the installed learners, and yours, on a suite of scenarios.

    \b
    Examples:
      congestion leaderboard --learner my.py:Mine --out board
      congestion leaderboard --suite standard --tuned --json
      congestion leaderboard --suite policies --track planner --learner my.py:train
      congestion leaderboard --verify board/results.json
    """
    from congestion_env.studies.leaderboard.board import Contest, Runner
    from congestion_env.studies.leaderboard.report import write_report

    runner = Runner(out, jobs, cluster, display.progress_bar)
    display.announce_compiling()
    if verify is not None:
        if learners or out or suite != "quick" or any(choices.values()):
            raise InputError("--verify takes all from its file: give it only workers and --json")
        _verify(verify, runner, as_json)
        return
    with streams.prints_diverted():
        board = Contest(suite, list(learners), **choices).run(runner)
    try:
        paths = write_report(board, out, overwrite) if out else []
    finally:  # the standings are shown even if an earlier report is in the way
        if as_json:
            click.echo(display.to_json(board.rows))
        else:
            _print(board)
        studies.report_board(board)
    if paths:
        click.echo(f"Wrote {', '.join(map(str, paths))}", err=True)


def _verify(path: str, runner: "Runner", as_json: bool) -> None:
    from congestion_env.studies.leaderboard.verify import verify

    with streams.prints_diverted():
        verdicts = verify(path, runner)
    if as_json:
        click.echo(display.to_json(verdicts))
    else:
        for each in verdicts:
            verdict = each["discrepancy"] and f"NOT as claimed: {each['discrepancy']}"
            shown = f"score {display.shown(each['score'])}" + f" ({each['mark']})" * bool(
                each["mark"]
            )
            click.echo(f"{each['track']}, {each['learner']}: {shown}, {verdict or 'reproduced'}")
    if any(each["discrepancy"] for each in verdicts):
        raise click.exceptions.Exit(1)


def _print(board: "Leaderboard") -> None:
    from congestion_env.studies.leaderboard.text import WORDY, footnoted, introduction, legends

    click.echo(board.caption)
    width = shutil.get_terminal_size().columns
    own, common = legends(board.tracks)
    for table, legend in zip(board.tracks, own, strict=True):
        cells, notes = footnoted(table)
        lines = [[column.title for column in table.columns], *cells]
        # Padded by hand, since a table that is folded to fit would split its numbers.
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        fitting = sum(end <= width + 2 for end in itertools.accumulate(n + 2 for n in widths))
        kept = max(_FEWEST_COLUMNS, fitting) if sys.stdout.isatty() else len(widths)
        click.secho(f"\n{table.heading.title}", bold=True)
        click.echo(click.wrap_text(introduction(table), width))
        for line in lines:
            parts = zip(line[:kept], widths, table.columns, strict=False)
            padded = (x.ljust(n) if c.key in WORDY else x.rjust(n) for x, n, c in parts)
            click.echo("  ".join(padded).rstrip())
        if kept < len(widths):
            notes.append(f"Too wide to show, but in --out and --json: {', '.join(lines[0][kept:])}")
        for note in notes:
            click.echo(note)
        if legend:
            click.echo(click.wrap_text(legend, width))
    click.echo(f"\n{click.wrap_text(common, width)}")
