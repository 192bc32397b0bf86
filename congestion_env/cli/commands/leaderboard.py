"""`congestion leaderboard`."""

import shutil
from typing import TYPE_CHECKING

import click

from congestion_env.checks import InputError
from congestion_env.cli import arguments, display, streams, studies

if TYPE_CHECKING:
    from congestion_env.studies.leaderboard.board import Leaderboard


@click.command("leaderboard")
@click.option(
    "--suite", default="quick", show_default=True, help="quick, standard, cities or a .toml file."
)
@click.option(
    "--learner", "learners", multiple=True, metavar="LEARNER", help="One more learner; repeatable."
)
@studies.rl_options
@studies.worker_options
@click.option("--out", metavar="DIR", help="Store the runs, tables and an HTML report here.")
@arguments.overwrite_option
@arguments.json_option
def command(
    suite: str,
    learners: tuple[str, ...],
    rl: bool,
    rl_steps: int | None,
    jobs: int,
    cluster: str | None,
    out: str | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Rank the installed learners, and yours, by their regret on a suite of scenarios.

    \b
    Examples:
      congestion leaderboard --learner my.py:Mine --out board
      congestion leaderboard --suite standard --jobs 2 --json
    """
    from congestion_env.studies.leaderboard.board import Contest
    from congestion_env.studies.leaderboard.report import write_report

    display.announce_compiling()
    with streams.prints_diverted():
        contest = Contest(suite, [_entry(each) for each in learners], rl, rl_steps)
        with display.progress_bar(len(contest.trials), "runs") as progress:
            board = contest.run(out, jobs, cluster, progress)
    try:
        paths = write_report(board, out, overwrite) if out else []
    finally:  # the standings are shown even if an earlier report is in the way
        if as_json:
            click.echo(display.to_json(board.rows))
        else:
            _print(board)
        studies.report(board.outcome)
    if paths:
        click.echo(f"Wrote {', '.join(map(str, paths))}", err=True)


def _entry(text: str) -> dict[str, object]:
    """LEARNER as a study would give it. It is shown as typed, unless it sets a label."""
    name, parameters = arguments.split_settings(text)
    if "learner" in parameters:
        raise InputError(f"{name} cannot be given a parameter named learner")
    return {"learner": name, "label": text, **parameters}


def _print(board: "Leaderboard") -> None:
    from congestion_env.studies.leaderboard.text import COLUMNS, LEGEND, footnoted

    click.echo(board.caption)
    for standings in board.tracks:
        cells, notes = footnoted(standings.rows)
        lines = [[column.title for column in COLUMNS], *cells]
        # Padded by hand, since a table that is folded to fit would split its numbers.
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        click.secho(f"\n{standings.track.title}", bold=True)
        for line in lines:
            parts = zip(line, widths, COLUMNS, strict=True)
            click.echo(
                "  ".join(x.ljust(n) if c.key == "learner" else x.rjust(n) for x, n, c in parts)
            )
        for note in notes:
            click.echo(note)
    click.echo(f"\n{click.wrap_text(LEGEND, shutil.get_terminal_size().columns)}")
