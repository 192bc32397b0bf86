"""The price of anarchy against demand."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from congestion_env.checks import InputError
from congestion_env.engine.metrics.meter import over
from congestion_env.games.game import Game, checked_game
from congestion_env.wardrop.demand_curve import demand_curve

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_COLUMNS = ("demand", "equilibrium_cost", "optimum_cost", "price_of_anarchy")


def anarchy_curve(game: Game, demands: ArrayLike) -> "pd.DataFrame":
    """A non-atomic game's price of anarchy at each total demand; pairs keep their proportions.

    The columns are ``demand``, ``equilibrium_cost``, ``optimum_cost`` and ``price_of_anarchy``.
    The last two are NaN if the social cost is not convex, and the last where the optimum is free.
    """
    import pandas as pd

    if checked_game(game).atomic:
        raise InputError("anarchy_curve is for non-atomic games; use game.replace(players=None)")
    curve = demand_curve(game, demands)
    selfish, least = curve.equilibrium_cost, curve.optimum_cost
    columns = curve.totals, selfish, least, over(selfish, least)
    return pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True)))


def plot_anarchy_curve(table: "pd.DataFrame") -> "Figure":
    """The mean costs and the price of anarchy in a table from `anarchy_curve`."""
    import pandas as pd
    from matplotlib.figure import Figure

    if not isinstance(table, pd.DataFrame) or table.empty or not set(_COLUMNS) <= set(table):
        raise InputError(f"expected a table from anarchy_curve, with {', '.join(_COLUMNS)}")
    demand, selfish, least, ratio = table.sort_values("demand")[list(_COLUMNS)].to_numpy().T
    figure = Figure(figsize=(10, 4), layout="constrained")
    costs, anarchy = figure.subplots(1, 2, sharex=True)
    marker = "." if demand.size < 30 else ""
    costs.plot(demand, selfish / demand, marker=marker, label="equilibrium")
    costs.plot(demand, least / demand, "--", marker=marker, label="optimum")
    costs.set(title="Cost per unit of demand", xlabel="total demand")
    costs.legend()
    costs.ticklabel_format(axis="x", scilimits=(-3, 4))
    anarchy.plot(demand, ratio, c="C3", marker=marker)
    anarchy.set(title="Price of anarchy", xlabel="total demand")
    anarchy.ticklabel_format(axis="y", useOffset=False)
    if np.isfinite(ratio).any():
        peak = np.nanargmax(ratio)
        label = f"highest: {ratio[peak]:.4g} at {demand[peak]:.4g}"
        anarchy.plot(demand[peak], ratio[peak], "ko", label=label)
        anarchy.legend()
        if ratio[peak] < 1 + 1e-6:  # or the axis would magnify the solver's rounding
            anarchy.set_ylim(0.99, 1.01)
    if demand[-1] > 5 * np.median(demand):  # spaced by ratio
        costs.set(xscale="log", yscale="log" if selfish.min() > 0 else "linear")
    return figure
