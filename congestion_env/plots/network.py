"""A loaded network as text or as a picture."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from congestion_env.arrays import Floats
from congestion_env.games.game import Game
from congestion_env.games.network import Network

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TEXT_LINKS = 20
_MOST_ARROWS = 200
_MOST_LABELS = 40


def describe(game: Game, loads: Floats, costs: Floats) -> str:
    """A table of the links' loads and costs; of the busiest links in a large network."""
    shown = np.sort(np.argsort(-loads, kind="stable")[:_TEXT_LINKS])
    lines = [f"{'link':>6}  {'':<18}{'load':>12}{'cost':>12}"]
    for link in shown:
        name, bar = game.network.link_name(link), "#" * round(20 * loads[link] / (loads.max() or 1))
        lines.append(
            f"{link:>6}  {name:<18}{loads[link]:>12.5g}{costs[link]:>12.5g}  {bar}".rstrip()
        )
    if shown.size < loads.size:
        lines.append(f"and {loads.size - shown.size} links with less load")
    return "\n".join(lines)


def picture(game: Game, loads: Floats, costs: Floats, title: str) -> NDArray[np.uint8]:
    """`draw` as pixels, [row, column, RGB]."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4.8), dpi=100)
    axes = figure.subplots()
    draw(axes, game, loads, costs)
    axes.set_title(title, parse_math=False)
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    return np.frombuffer(pixels, np.uint8).reshape(size[1], size[0], 4)[:, :, :3].copy()


def draw(axes: "Axes", game: Game, loads: Floats, costs: Floats) -> None:
    """Draw the network, with width for load and colour for cost; resources as bars."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize

    scale = ScalarMappable(Normalize(0, costs.max() or 1), "viridis_r")
    colours = scale.to_rgba(costs)
    axes.figure.colorbar(scale, ax=axes, label="link cost", shrink=0.8)
    if game.network.is_road_map:
        _draw_roads(axes, game.network, loads / (loads.max() or 1), colours)
    else:
        axes.bar(np.arange(loads.size), loads, color=colours)
        axes.set(xlabel="resource", ylabel="load")


def _draw_roads(axes: "Axes", network: Network, fullness: Floats, colours: Any) -> None:
    from matplotlib.collections import LineCollection
    from matplotlib.patches import FancyArrowPatch

    points = _positions(network)
    radius = 9 if len(points) <= 12 else 5  # of a node, in points
    ends = np.stack([points[network.tails], points[network.heads]], axis=1)
    if len(ends) > _MOST_ARROWS:
        axes.add_collection(
            LineCollection(list(ends), colors=colours, linewidths=0.2 + 3 * fullness)
        )
    else:
        for (tail, head), bend, full, colour in zip(
            ends, _bends(network), fullness, colours, strict=True
        ):
            curve, width = f"arc3,rad={bend}", 0.5 + (5 if len(ends) < 30 else 3) * full
            style: dict[str, Any] = {
                "arrowstyle": "-|>",
                "mutation_scale": 9,
                "shrinkA": radius,
                "shrinkB": radius,
            }
            axes.add_patch(
                FancyArrowPatch(tail, head, connectionstyle=curve, lw=width, color=colour, **style)
            )
    if len(points) <= _MOST_LABELS:
        axes.scatter(
            points[:, 0], points[:, 1], s=2.8 * radius**2, c="white", edgecolors="grey", zorder=2
        )
        for name, (x, y) in zip(network.nodes, points, strict=True):
            axes.text(x, y, str(name), ha="center", va="center", size=radius, parse_math=False)
    axes.margins(0.08)
    axes.set_aspect("equal" if np.ptp(points, axis=0).min() == 0 else "auto", adjustable="datalim")
    axes.set_axis_off()


def _bends(network: Network) -> list[float]:
    """Curvatures that keep parallel and opposite links apart."""
    arcs = list(zip(network.tails.tolist(), network.heads.tolist(), strict=True))
    total, seen, bends = Counter(arcs), Counter[tuple[int, int]](), []
    for arc in arcs:
        seen[arc] += 1
        spread = seen[arc] / (total[arc] + 1)
        bends.append(0.3 * spread if arc[::-1] in total else 1.4 * (spread - 0.5))
    return bends


def _positions(network: Network) -> Floats:
    if network.positions is not None:
        return network.positions
    import networkx as nx

    graph: nx.Graph[int] = nx.Graph(
        zip(network.tails.tolist(), network.heads.tolist(), strict=True)
    )
    small = len(network.nodes) <= 500
    placed = nx.kamada_kawai_layout(graph) if small else nx.spectral_layout(graph)
    return np.array([placed[node] for node in range(len(network.nodes))])
