"""Where Hedge turns unstable on five cities, what that costs, and which streets swing first.

python -m experiments.cities --out results/cities
"""

from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import congestion_env as ce
from congestion_env.cli import arguments, display, errors
from congestion_env.plots.modes import draw_mode
from learners import Hedge

CITIES = ("SiouxFalls", "Eastern-Massachusetts", "Anaheim", "Winnipeg", "Chicago-Sketch")
FACTORS = (2, 4)
CHECKED_ROUNDS, MARGIN = 20_000, 0.03


class City(NamedTuple):
    """A row of the table, and the first unstable mode."""

    row: dict[str, Any]
    modes: ce.Modes


def measure(name: str, starts: int, rounds: int, jobs: int) -> City:
    """Rates are given as η × the mean cost of a trip at equilibrium, which has no unit."""
    game = ce.load_game(name)
    solution, limit = ce.solve(game), ce.stability_limit(game, Hedge(), "eta")
    row: dict[str, Any] = {"city": name, "price_of_anarchy": solution.price_of_anarchy}
    row |= {"eta": limit, "limit": limit * (solution.equilibrium_cost or 0) / game.total_demand}
    vary = {"eta": [factor * limit for factor in FACTORS], "seed": range(starts)}
    options: dict[str, Any] = {"burn_in": rounds, "metrics": ["cost_ratio"], "jobs": jobs}
    table = ce.sweep(game, Hedge(), vary, rounds, start="random", **options)
    for factor, costs in zip(
        FACTORS, table["cost_ratio"].to_numpy().reshape(-1, starts), strict=True
    ):
        row |= {
            f"cost_{factor}x": costs.mean(),
            f"least_{factor}x": costs.min(),
            f"most_{factor}x": costs.max(),
        }
    modes = ce.modes(game, Hedge((1 + MARGIN) * limit), count=1)
    link = int(np.abs(modes.link_shapes[0]).argmax())
    return City(row | {"mode": modes.kinds[0], "link": game.network.link_name(link)}, modes)


def check(city: City, jobs: int) -> dict[str, float]:
    """The Nash gap and the loads' swing in the last rounds, just below the limit and above."""
    rates = {"eta": [city.row["eta"] * (1 + side * MARGIN) for side in (-1, 1)]}
    options: dict[str, Any] = {"metrics": ["nash_gap", "amplitude"], "jobs": jobs}
    table = ce.sweep(city.modes.game, Hedge(), rates, 8, burn_in=CHECKED_ROUNDS - 8, **options)
    return {
        f"{name}_{side}": table[name][row]
        for name in options["metrics"]
        for row, side in enumerate(("below", "above"))
    }


def draw(cities: list[City]) -> Figure:
    """The costs, and then a map for each city."""
    figure = Figure(figsize=(12, 3.6 * (len(cities) // 3 + 1)), layout="constrained")
    costs, *maps = (
        figure.add_subplot(len(cities) // 3 + 1, 3, n + 1) for n in range(len(cities) + 1)
    )
    for (row, modes), axes in zip(cities, maps, strict=True):
        middle, low, high = (
            100 * (np.array([row["price_of_anarchy"], *(row[f"{key}_{f}x"] for f in FACTORS)]) - 1)
            for key in ("cost", "least", "most")
        )
        spread = np.abs([middle - low, high - middle])
        costs.errorbar([1, *FACTORS], middle, spread, marker="o", capsize=3, label=row["city"])
        draw_mode(axes, modes, 0, key=False)
        axes.set_title(f"{row['city']}: limit {row['limit']:.3g}", parse_math=False)
    costs.set(
        xlabel="learning rate / stability limit", ylabel="% above the optimum", xticks=[1, *FACTORS]
    )
    costs.set(title="The cost of learning too fast", ylim=(0, None))
    costs.legend(fontsize="small", frameon=False)
    return figure


@click.command()
@click.option("--out", required=True, metavar="DIR", help="Write the table and the figure here.")
@click.option("--city", "names", multiple=True, default=CITIES, help="Any game; may be repeated.")
@click.option(
    "--starts", default=5, show_default=True, type=click.IntRange(1), help="Random starts."
)
@click.option("--rounds", default=2000, show_default=True, help="Measured, after as many more.")
@click.option("--check", "checked", is_flag=True, help="Also play 3% either side of each limit.")
@click.option("--jobs", default=1, show_default=True, help="Workers.")
@arguments.overwrite_option
@errors.reported()
def main(
    out: str, names: list[str], starts: int, rounds: int, checked: bool, jobs: int, overwrite: bool
) -> None:
    """Find Hedge's stability limit on each city, and what learning costs beyond it."""
    paths = arguments.output_paths(out, ["cities.csv", "cities.png"], overwrite)
    cities = []
    for name in names:
        cities.append(city := measure(name, starts, rounds, jobs))
        city.row.update(check(city, jobs) if checked else {})
        display.print_table(name, list(city.row.items())[1:])
    pd.DataFrame([city.row for city in cities]).to_csv(paths[0], index=False)
    draw(cities).savefig(paths[1], dpi=110)
    click.echo(f"Wrote {paths[0]} and {paths[1]}")


if __name__ == "__main__":
    main()
