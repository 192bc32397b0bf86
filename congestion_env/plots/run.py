"""The overview of a run."""

from typing import TYPE_CHECKING

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints
from congestion_env.engine.run import Run
from congestion_env.plots import network
from congestion_env.plots.recording import last_costs, spread, traffic_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LINKS_SHOWN = 4
_ROUNDS_PRICED = 50


def plot_run(run: Run) -> "Figure":
    """A run's loads, cost and regret over time, and the network under its mean loads."""
    from matplotlib.figure import Figure

    checks.instance("run", run, Run, "the result of simulate")
    game, history, summary = run.game, run.history, run.summary
    figure = Figure(figsize=(11, 7), layout="constrained")
    figure.suptitle(f"{summary['learner']} on {game.name}", parse_math=False)
    (flows, roads), (costs, regret) = figure.subplots(2, 2)
    rounds, shares = history["round"], run.link_loads / game.total_demand

    spans = _spans(rounds.to_numpy())
    mean = np.average(shares, axis=0, weights=spans)
    for link in np.sort(np.argsort(-spans @ (shares - mean) ** 2, kind="stable")[:_LINKS_SHOWN]):
        flows.plot(rounds, shares[:, link], ".", markersize=2, label=f"link {link}")
    flows.set(title="Links that vary most", xlabel="round", ylabel="load / total demand")
    flows.legend(markerscale=5, loc="upper right")

    loads = summary.get("mean_link_flows", mean * game.total_demand)
    network.draw(roads, game, loads, _costs(run, loads))
    roads.set_title("Mean load (width)" + ", and the last day's mean time" * bool(game.day))

    if summary.get("cost_ratio") is None:
        costs.plot(rounds, history["social_cost"], ".", markersize=2)
        costs.set(title="Social cost", xlabel="round")
    else:
        costs.plot(
            rounds, history["round_cost_ratio"], ".", c="0.7", markersize=2, label="each round"
        )
        costs.plot(rounds, history["cost_ratio"], label="so far")
        if summary.get("price_of_anarchy"):
            costs.axhline(summary["price_of_anarchy"], c="C3", ls="--", label="price of anarchy")
        scale = "log" if history["round_cost_ratio"].max() > 5 else "linear"
        costs.set(title="Social cost over the optimum", xlabel="round", yscale=scale)
        costs.legend(markerscale=5, loc="upper right")

    if "regret" in history:
        regret.plot(rounds, history["regret"])
        low, high = history["regret"].min(), history["regret"].max()
        scale = "log" if 0 < 20 * low < high else "linear"
        regret.set(
            title="Regret so far, per round and unit of demand", xlabel="round", yscale=scale
        )
    else:
        regret.set_axis_off()
    return figure


def _costs(run: Run, loads: Floats) -> Floats:
    """Under a scenario, each link's mean cost in a sample of the rounds in which it was open."""
    if run.game.day:  # a queue's cost does not follow from its load
        return last_costs(run._system)[0, :]
    if run._system.timeline.static:
        return run.game.costs(loads)
    traffic = traffic_of(run)
    rows = spread(traffic.rounds.size, _ROUNDS_PRICED)
    costs = np.ma.masked_invalid([traffic.costs(row) for row in rows])
    return np.ma.filled(np.ma.average(costs, 0, _spans(traffic.rounds[rows])), np.nan)


def _spans(rounds: Ints) -> Ints:
    """How many rounds each of these stands for in a mean, since the early ones lie closer."""
    return np.diff(rounds, prepend=rounds[0] - 1)
