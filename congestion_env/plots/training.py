"""Training curves: the mean over seeds, with its interval."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from congestion_env import checks
from congestion_env.checks import InputError
from congestion_env.plots.curves import curves_by_method

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def training_table(
    curves: Any,
    metric: str | None = None,
    *,
    x: str | None = None,
    confidence: float = 0.95,
    smooth: int = 1,
) -> "pd.DataFrame":
    """Each method's mean over seeds, and its Student-t interval, at the points that all seeds have.

    Args:
        curves: A list with a curve for each seed, or a dict of such lists by method; or a table
            with a "seed" column, and perhaps a "method" one. A curve is a list of numbers, a
            Series, a table, a metric wrapper's ``log``, a list of ``info["metrics"]``, or a folder
            with a TensorBoard log.
        metric: The column, key or tag to read.
        x: The column that counts the points; by default "step", "episode" or "round".
        confidence: That of the interval, at each point by itself.
        smooth: First replace each of a seed's points by the mean of the last this-many.

    Returns:
        The columns ``method``, ``x``, ``mean``, ``low``, ``high`` and ``seeds``. One seed gives no
        interval: its ends are NaN.

    Examples:
        >>> training_table([[4, 1], [6, 1]], confidence=0.5).round(6)
          method  x  mean  low  high  seeds
        0         0   5.0  4.0   6.0      2
        1         1   1.0  1.0   1.0      2
    """
    import pandas as pd
    from scipy.special import stdtrit

    for name, column in (("metric", metric), ("x", x)):
        checks.instance(name, column, str | None, "a column's name")
    confidence = checks.number("confidence", confidence, positive=True, below=1)
    smooth, tables = checks.count("smooth", smooth), []
    methods = curves_by_method(curves, metric, x)
    for method, seeds in methods.items():
        shared, count = pd.concat(seeds, axis=1, sort=True).dropna(), len(seeds)
        if shared.empty:
            raise InputError(f"the seeds of {method or 'the method'} have no point in common")
        if smooth > 1:
            shared = shared.rolling(min(smooth, len(shared)), min_periods=1).mean()
        mean = shared.mean(axis=1).to_numpy()
        # t(n - 1) × s / √n
        half = stdtrit(count - 1, (1 + confidence) / 2) * shared.sem(axis=1).to_numpy()
        columns = {"x": shared.index, "mean": mean, "low": mean - half, "high": mean + half}
        tables.append(pd.DataFrame({"method": method, **columns, "seeds": count}))
    counters = {each.index.name for seeds in methods.values() for each in seeds} - {None}
    if len(counters) > 1:
        named = " and ".join(sorted(map(str, counters)))
        raise InputError(f"the curves count different things, {named}: give them one column as x")
    table = pd.concat(tables, ignore_index=True)
    table.attrs["x"] = next(iter(counters), x or "point")
    return table


def plot_training(
    curves: Any,
    metric: str | None = None,
    *,
    x: str | None = None,
    confidence: float = 0.95,
    smooth: int = 1,
    levels: Mapping[str, float] | None = None,
) -> "Figure":
    """Draw a `training_table`, whose arguments these are: a line and a band for each method.

    Args:
        levels: Values to mark by name, such as the equilibrium's and the optimum's.
    """
    from matplotlib.figure import Figure

    checks.instance("levels", levels, Mapping | None, "a dict from name to value")
    table = training_table(curves, metric, x=x, confidence=confidence, smooth=smooth)
    figure = Figure(figsize=(7, 4.4), layout="constrained")
    axes, lines, labels = figure.subplots(), [], []
    for method, own in table.groupby("method", sort=False):
        (line,) = axes.plot(own["x"], own["mean"], marker="." if len(own) < 30 else "")
        axes.fill_between(own["x"], own["low"], own["high"], fc=line.get_color(), alpha=0.2)
        seeds = "1 seed" if (count := own["seeds"].iloc[0]) == 1 else f"{count} seeds"
        lines.append(line)
        labels.append(f"{method!s} ({seeds})" if method else seeds)
    for number, (name, level) in enumerate((levels or {}).items()):
        if not np.isfinite(value := float(checks.floats(f"the level {name}", level, ()))):
            raise InputError(f"the level {name} must be a finite number, not {level}")
        lines.append(axes.axhline(value, c="0.3", lw=1, ls=("--", ":", "-.")[number % 3]))
        labels.append(str(name))
    for text, label in zip(axes.legend(lines, ["-"] * len(lines)).get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)  # a legend may drop a label that starts with _
    title = f"Mean over seeds, with {100 * confidence:g}% intervals"
    title = title if table["seeds"].max() > 1 else "One seed"
    axes.set_title(title + f"; moving average of {smooth}" * (smooth > 1))
    axes.set_xlabel(str(table.attrs["x"]), parse_math=False)
    axes.set_ylabel(metric or "", parse_math=False)
    axes.ticklabel_format(axis="y", useOffset=False)
    return figure
