"""The price of anarchy of two identical links, as players grow.

python -m experiments.anarchy_and_players --out results
"""

from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

import congestion_env as ce
from congestion_env.cli import arguments, display, errors

PLAYERS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 15, 20, 30, 50, 100, 300, 1000)


def draw(pure: list[float | None], coarse: list[float | None], path: Path) -> None:
    """Plot both prices against the number of players."""
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    players, smooth = np.array(PLAYERS), np.geomspace(PLAYERS[0], PLAYERS[-1], 200)
    worst, odd = np.array(coarse), players % 2 == 1
    axes.plot(smooth, 1 + 1 / smooth, c="0.6", label="1 + 1/N")
    axes.plot(players[~odd], worst[~odd], "o", label="coarse correlated, N even")
    axes.plot(players[odd], worst[odd], "s", label="coarse correlated, N odd")
    axes.plot(players, np.array(pure), "x", label="pure")
    axes.set(title="Two identical links", xscale="log")
    axes.set(xlabel="players, N", ylabel="worst equilibrium / optimum")
    axes.set_xticks([2, 5, 10, 30, 100, 300, 1000])
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.legend()
    figure.savefig(path, dpi=150)


@click.command()
@click.option("--out", required=True, metavar="DIR", help="Write the figure here.")
@arguments.overwrite_option
@errors.reported()
def main(out: str, overwrite: bool) -> None:
    """Show the worst that no-regret play can do falling as 1 + 1/N."""
    (path,) = arguments.output_paths(out, ["anarchy_and_players.png"], overwrite)
    solutions = [ce.solve(ce.load_game("two_links", players=n)) for n in PLAYERS]
    pure = [each.price_of_anarchy for each in solutions]
    coarse = [each.coarse_price_of_anarchy for each in solutions]
    rows = zip(PLAYERS, pure, coarse, (1 + 1 / n for n in PLAYERS), strict=True)
    header = ("players", "pure", "coarse correlated", "1 + 1/N")
    display.print_table("Price of anarchy on two identical links", rows, header)
    draw(pure, coarse, path)
    click.echo(f"Saved {path}")


if __name__ == "__main__":
    main()
