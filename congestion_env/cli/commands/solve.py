"""`congestion solve`."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from congestion_env.checks import InputError
from congestion_env.cli import arguments, display
from congestion_env.output import spreadsheet_cell

if TYPE_CHECKING:
    from congestion_env.games.game import Game
    from congestion_env.solvers.solution import Solution

_FILES = ("summary.json", "link_loads.csv", "pair_costs.csv")
_VARYING = ("load", "cost", "mean_cost", "trips")


@click.command("solve")
@arguments.game_argument
@arguments.players_option
@arguments.tolls_option
@click.option(
    "--gap", type=float, default=1e-10, show_default=True, help="The relative gap to reach."
)
@click.option(
    "--out", metavar="DIR", help="Write the figures, and tables of links and pairs, here."
)
@arguments.overwrite_option
@arguments.json_option
def command(
    game: str,
    players: int | None,
    tolls: Any,
    gap: float,
    out: str | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Find GAME's equilibrium, optimum and price of anarchy.

    \b
    Examples:
      congestion solve pigou:degree=4
      congestion solve two_links --players 10
      congestion solve path/to/SiouxFalls --json
      congestion solve nine_node --tolls '{5: 8}'
      congestion solve braess --out results
    """
    from congestion_env.solvers import solution

    loaded = arguments.game_from(game, players)
    files = _FILES[:1] if loaded.day else _FILES  # a day has no flows to tabulate
    paths = arguments.output_paths(out, files, overwrite)
    with display.gap_bar(gap) as progress:
        solved = solution.solve(loaded, gap, tolls=tolls, progress=progress)
    figures, notes = solved.summary, [*loaded.notes, *solved.notes]
    summary = display.to_json({**figures, "notes": notes})
    if paths:
        _write(paths, summary, loaded, {} if loaded.day else _flows(loaded, solved))
    if as_json:
        click.echo(summary)
    else:
        _print(loaded, figures, notes)
    display.announce_written(paths)


def _print(game: "Game", figures: dict[str, Any], notes: list[str]) -> None:
    by_class = {key: value for key, value in figures.items() if isinstance(value, dict)}
    overall = {key: value for key, value in figures.items() if key not in by_class}
    display.print_figures(str(game), overall, notes)
    if by_class:
        header = [key.replace("class_", "").removesuffix("s") for key in by_class]
        rows = [(name, *(each[name] for each in by_class.values())) for name in game.classes]
        display.print_table("By class", rows, ["class", *header])


def _flows(game: "Game", solved: "Solution") -> dict[str, Any]:
    """The flows behind the figures, if they exist: the worst equilibrium, and the optimum.

    An atomic game that is too large to enumerate gets the non-atomic ones, named so.
    """
    from congestion_env.atomic import atomic_optimum, pure_equilibria
    from congestion_env.solvers.solution import ATOMIC

    flows: tuple[Any, Any]
    if enumerated := solved.benchmark == ATOMIC:
        flows = next(reversed(pure_equilibria(game)), None), atomic_optimum(game)
    else:
        flows = solved.flows
    named = zip(("equilibrium", "optimum"), flows, strict=True)
    prefix = "non_atomic_" * (game.atomic and not enumerated)
    return {prefix + name: flow for name, flow in named if flow is not None}


def _write(paths: list[Path], summary: str, game: "Game", flows: dict[str, Any]) -> None:
    from congestion_env.solvers.tables import link_table, pair_table

    texts = [summary + "\n"]
    for tabulate in (link_table, pair_table) if flows else ():
        tables = {name: tabulate(game, flow) for name, flow in flows.items()}
        first = next(iter(tables.values()))
        varying = [
            each for each in map(str, first) if each in _VARYING or each.endswith("_drivers")
        ]
        table = first.drop(columns=varying).map(spreadsheet_cell)
        for name, each in tables.items():
            table = table.join(each[varying].add_prefix(f"{name}_"))
        texts.append(table.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"))
    for path, text in zip(paths, texts, strict=True):
        try:
            # With the byte-order mark, Excel reads names outside ASCII as they are.
            marked = path.suffix == ".csv" and not text.isascii()
            path.write_text(text, encoding="utf-8-sig" if marked else "utf-8")
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None
