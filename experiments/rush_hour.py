"""Where Hedge settles on Vickrey's bottleneck, what failing to costs, and what his toll changes.

python -m experiments.rush_hour --out results
"""

import dataclasses
import itertools
from pathlib import Path
from typing import Any

import click
import pandas as pd
from matplotlib.figure import Figure

import congestion_env as ce
from congestion_env.cli import arguments, errors
from learners import Hedge

SLOTS, RATES = (3, 4, 6, 15, 30, 90), (0.005, 0.05, 0.5, 5.0)
DAY = ce.Day(start=-2, end=1, arrive_by=0, early=0.5, late=2)
# In continuous time everyone pays this at equilibrium, and half of it at the optimum.
EQUILIBRIUM_COST = 0.8
# The toll that stands in for the equilibrium's queue, and so makes the optimum an equilibrium.
TOLL = {0: {-1.6: 0.0, 0.0: EQUILIBRIUM_COST, 0.4: 0.0}}
_METRICS = ("verdict", "cost_ratio", "nash_gap", "amplitude")


def measure(slots: int, eta: float, tolled: bool, rounds: int) -> dict[str, Any]:
    """The figures of ``rounds`` days, after as many unmeasured."""
    day = dataclasses.replace(DAY, slots=slots, tolls=TOLL if tolled else None)
    game = ce.load_game("bottleneck", day=day)
    summary = ce.simulate(game, Hedge(eta), rounds, burn_in=rounds, metrics=_METRICS).summary
    figures = {name: summary[name] for name in _METRICS}
    cost = summary["social_cost"] / game.total_demand
    return {"slots": slots, "eta": eta, "toll": tolled, "mean_cost": cost, **figures}


def draw(table: pd.DataFrame, path: Path) -> None:
    """Plot the mean cost against the number of slots. A filled marker is play that settles."""
    figure = Figure(figsize=(10, 4.5), layout="constrained")
    for axes, tolled in zip(figure.subplots(1, 2, sharey=True), (False, True), strict=True):
        for eta, runs in table[table["toll"] == tolled].groupby("eta"):
            (line,) = axes.plot(runs["slots"], runs["mean_cost"], "o-", mfc="w", label=f"η = {eta}")
            calm = runs[runs["verdict"].str.startswith("converg")]
            axes.plot(calm["slots"], calm["mean_cost"], "o", c=line.get_color())
        for cost, name in ((EQUILIBRIUM_COST, "equilibrium"), (EQUILIBRIUM_COST / 2, "optimum")):
            axes.axhline(cost, c="0.6", ls="--")
            axes.annotate(name, (SLOTS[0], cost), va="bottom", color="0.4")
        axes.set(title="With the toll" if tolled else "No toll", xlabel="slots", xscale="log")
        axes.set_xticks(SLOTS, map(str, SLOTS))
    figure.axes[0].set(ylabel="mean cost without tolls, hours")
    figure.axes[1].legend(title="filled: settles")
    figure.savefig(path, dpi=150)


@click.command()
@click.option("--out", required=True, metavar="DIR", help="Write the table and the figure here.")
@click.option("--rounds", default=50_000, show_default=True, help="Days to measure in each run.")
@arguments.overwrite_option
@errors.reported()
def main(out: str, rounds: int, overwrite: bool) -> None:
    """Run Hedge on the bottleneck by rate and number of slots, without and with the toll."""
    csv, png = arguments.output_paths(out, ["rush_hour.csv", "rush_hour.png"], overwrite)
    cases = itertools.product((False, True), SLOTS, RATES)
    rows = [measure(slots, eta, tolled, rounds) for tolled, slots, eta in cases]
    table = pd.DataFrame(rows)
    click.echo(table.round(3).to_string(index=False))
    table.to_csv(csv, index=False)
    draw(table, png)
    click.echo(f"Saved {csv} and {png}")


if __name__ == "__main__":
    main()
