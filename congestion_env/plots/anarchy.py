"""The picture of an anarchy curve."""

from typing import TYPE_CHECKING

import numpy as np

from congestion_env.checks import InputError
from congestion_env.solvers.anarchy import COLUMNS

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def plot_anarchy_curve(table: "pd.DataFrame") -> "Figure":
    """The mean costs and the price of anarchy in a table from `anarchy_curve`."""
    import pandas as pd
    from matplotlib.figure import Figure

    if not isinstance(table, pd.DataFrame) or table.empty or not set(COLUMNS) <= set(table):
        raise InputError(f"expected a table from anarchy_curve, with {', '.join(COLUMNS)}")
    demand, selfish, least, ratio = table.sort_values("demand")[list(COLUMNS)].to_numpy().T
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
