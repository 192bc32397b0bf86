"""Publish the baselines: their results in the package, and their tables in docs/standings.

python -m experiments.leaderboard --suite standard --tuned --rerun
"""

from pathlib import Path
from typing import Any

import click

from congestion_env import __version__, checks
from congestion_env.checks import InputError
from congestion_env.cli import display, studies
from congestion_env.studies.leaderboard.board import Contest, Runner
from congestion_env.studies.leaderboard.catalogue import contents_of, names
from congestion_env.studies.leaderboard.published import StaleError, publish, published
from congestion_env.studies.leaderboard.table import Table
from congestion_env.studies.leaderboard.text import markdown_of

PAGES = Path(__file__).parents[1] / "docs" / "standings"


def page_of(suite: str) -> str:
    """The tables of all that is published for a suite."""
    title, size, tracks = contents_of(suite)
    tables = [Table(t.heading, rows) for t in tracks.values() if (rows := published(suite, t))]
    caption = f"congestion-env {__version__}: {size}. Times are from a two-core x86-64 machine."
    return (
        f"# Standings on {title}\n\n"
        f"`python -m experiments.leaderboard --suite {suite}` writes this page. "
        "[The leaderboard](../leaderboard.md) explains it.\n\n" + markdown_of(caption, tables)
    )


@click.command()
@click.option("--suite", default="standard", show_default=True)
@click.option("--out", default="results/leaderboard", show_default=True, help="Keeps the runs.")
@click.option("--only", multiple=True, metavar="NAME", help="With --rl, train only this baseline.")
@studies.track_options
@studies.worker_options
def main(
    suite: str, out: str, only: list[str], jobs: int, cluster: str | None, **choices: Any
) -> None:
    """Play the baselines whose published results are missing or stale, and publish them."""
    try:
        checks.one_of("suite", suite, names())
        if choices["rl_steps"] is not None:
            raise InputError("baselines are published at their default budgets")
        runner = Runner(out, jobs, cluster, display.progress_bar)
        board = Contest(suite, **choices).run(runner, only)
        studies.report_board(board)
        failed = [row for row in board.rows if row["mark"] == "failed"]
        for row in failed:
            raise InputError(f"nothing is published, since {row['learner']} {row['note']}")
        for track, table in board.tables.items():
            click.echo(f"Wrote {publish(suite, track, table.results.values())}")
        PAGES.mkdir(exist_ok=True)
        (PAGES / f"{suite}.md").write_text(page_of(suite), "utf-8")
    except InputError as error:
        raise click.UsageError(str(error)) from None
    except StaleError:
        raise click.ClickException(
            "the page is not written, since other tracks of the suite have changed: publish those"
        ) from None


if __name__ == "__main__":
    main()
