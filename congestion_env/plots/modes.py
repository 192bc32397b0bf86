"""The modes of a rest point, drawn on the network."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from congestion_env.checks import InputError
from congestion_env.plots.network import Drawing, Scale

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_EMPTYING_TO_FILLING = ("#1746c8", "0.62", "#d0101c")
_MOST = 12


def plot_modes(modes: Any) -> "Figure":
    """A map for each of the first 12 of some `Modes`. Red links fill as blue ones empty."""
    from matplotlib.figure import Figure

    if not hasattr(modes, "link_shapes"):
        raise InputError(f"expected the result of modes, not {modes!r:.60}")
    shown = np.flatnonzero(modes.eigenvalues.imag >= 0)[:_MOST]  # a wave is one of a pair
    if not shown.size:
        raise InputError("there is no mode to draw: no small disturbance reaches the traffic")
    columns, rows = min(3, shown.size), math.ceil(shown.size / 3)
    figure = Figure(figsize=(5.2 * columns, 4.4 * rows), layout="constrained")
    for place, mode in enumerate(shown, 1):
        axes = figure.add_subplot(rows, columns, place)
        draw_mode(axes, modes, mode)
        value, kind = modes.eigenvalues[mode], modes.kinds[mode]
        how = f"a wave of {modes.periods[mode]:.3g} rounds" if kind == "wave" else kind
        axes.set_title(f"× {abs(value):.5g} a round, by {how}")
    return figure


def draw_mode(axes: "Axes", modes: Any, mode: int, key: bool = True) -> None:
    """One mode at the top of its swing, with a colour ``key`` or without."""
    from matplotlib.colors import LinearSegmentedColormap

    shape = modes.link_shapes[mode]
    colours = LinearSegmentedColormap.from_list("", _EMPTYING_TO_FILLING)
    scale = Scale(colours, -1.0, "change of load" if key else None)
    Drawing(axes, modes.game, 1.0, 1.0, scale=scale).show(np.abs(shape), shape.real)
