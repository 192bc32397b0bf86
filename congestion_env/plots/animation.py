"""Traffic as a moving picture."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints
from congestion_env.checks import InputError
from congestion_env.engine.run import Run
from congestion_env.output import claim, path_of
from congestion_env.plots import video
from congestion_env.plots.day import frames_of
from congestion_env.plots.network import Drawing
from congestion_env.plots.recording import Recording, Traffic, spread, traffic_of
from congestion_env.queues.drive import DayTraffic

MAX_FRAMES = 2000


def animate(
    played: Run | Recording | DayTraffic,
    path: str | Path,
    *,
    rounds: range | None = None,
    frames: int = 200,
    fps: float = 10,
    max_load: float | None = None,
    max_cost: float | None = None,
    title: str | None = None,
    overwrite: bool = False,
) -> Path:
    """Write the traffic round by round, with width for load and colour for cost without tolls.

    Args:
        played: The result of `simulate`, or the `Recording` of an episode. One day's traffic,
            or a run's last day, is shown at even times, with colour for the time that a link takes.
        path: A file that ends in .gif or .mp4. The latter needs ffmpeg.
        rounds: Which to show; by default, all that were kept.
        frames: The most to draw. More rounds than that are sampled.
        fps: Frames a second.
        max_load: The load of the widest link; by default, the highest in any frame.
        max_cost: The end of the colour scale; by default, the highest cost but for spikes.
        overwrite: Whether to replace a file that is there.
    """
    frames = checks.count("frames", frames, most=MAX_FRAMES)
    if isinstance(played, Run) and played.game.day:
        played = played.last_day()
    if isinstance(played, DayTraffic):
        if rounds is not None:
            raise InputError(
                "one day has no rounds to choose from; a Recording shows day after day"
            )
        traffic = frames_of(played, frames)
    else:
        traffic = traffic_of(played)
    target = path_of("path", path)
    checks.instance("rounds", rounds, range | None, "a range")
    checks.instance("title", title, str | None, "text")
    if not 0.01 <= (fps := checks.number("fps", fps)) <= video.MAX_FPS:
        raise InputError(f"fps must be from 0.01 to {video.MAX_FPS}, not {fps:g}")
    for name, end in (("max_load", max_load), ("max_cost", max_cost)):
        checks.number(name, 1 if end is None else end, positive=True)
    kept = np.flatnonzero([rounds is None or each in rounds for each in traffic.rounds.tolist()])
    if not kept.size:
        first, last = traffic.rounds[[0, -1]]
        raise InputError(f"no round in {rounds} was kept: they run from {first} to {last}")
    shown = kept[spread(kept.size, frames)]
    write = video.writer_for(target)
    if target.is_dir():
        raise InputError(f"{target} is a folder")
    claim(target.parent, [target.name], overwrite)
    traffic = traffic if title is None else traffic._replace(title=title)
    # The file appears only when it is whole, so a failure spoils no earlier one.
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder) / f"draft{target.suffix.lower()}"
        write(_frames(traffic, kept, shown, max_load, max_cost), draft, fps)
        return draft.replace(target)


def _frames(
    traffic: Traffic, kept: Ints, shown: Ints, max_load: float | None, max_cost: float | None
) -> video.Frames:
    """The ``shown`` rows, over the social cost of those ``kept``. What stays is drawn once."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 6.4), dpi=100, facecolor="white")
    figure.set_layout_engine("none")
    canvas: Any = FigureCanvasAgg(figure)
    figure.suptitle(traffic.title, parse_math=False)
    roads, strip = figure.add_axes((0.1, 0.33, 0.9, 0.6)), figure.add_axes((0.1, 0.08, 0.86, 0.13))
    loads, costs = traffic.loads[shown], np.array([traffic.costs(row) for row in shown])
    dearest = np.nanmax(costs, axis=1)
    max_cost = max_cost or _scale_end(dearest)
    drawing = Drawing(
        roads, traffic.game, max_load or loads.max(), max_cost, dearest.max() > 1.001 * max_cost
    )
    if traffic.game.network.is_road_map:
        _explain_widths(roads, drawing, bool(loads.max() > drawing.max_load))
    names = traffic.names
    _plot_social_cost(strip, names, traffic.rounds[kept], traffic.social_costs[kept])
    cursor = strip.axvline(traffic.rounds[shown[0]], color="black", linewidth=1)
    caption = strip.set_title("", loc="right", y=1, size=10)
    for artist in (moving := [*drawing.artists, cursor, caption]):
        artist.set_animated(True)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    for row, load, cost in zip(shown, loads, costs, strict=True):
        drawing.show(load, cost)
        cursor.set_xdata([round := traffic.rounds[row]] * 2)
        when = f"{round:.4g}" if isinstance(round, float) else round
        caption.set_text(f"{names[0]} {when}, {names[1]} {traffic.social_costs[row]:.5g}")
        canvas.restore_region(background)
        for artist in moving:
            figure.draw_artist(artist)
        yield np.array(canvas.buffer_rgba())[:, :, :3]


def _scale_end(dearest: Floats) -> float:
    """The highest of the frames' costs, unless a few would leave the rest all of one colour."""
    usual = np.quantile(dearest, 0.9, method="higher")
    return float(usual if 0 < 2 * usual < dearest.max() else dearest.max())


def _explain_widths(axes: Any, drawing: Drawing, fuller: bool) -> None:
    from matplotlib.lines import Line2D

    loads = drawing.max_load * np.array([0, 0.5, 1])
    lines = [Line2D([], [], color="0.4", linewidth=width) for width in drawing.widths(loads)]
    labels = [f"load {load:,.0f}" if load >= 1000 else f"load {load:.3g}" for load in loads]
    labels[-1] += " or more" * bool(fuller)
    axes.legend(lines, labels, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False)


def _plot_social_cost(axes: Any, names: tuple[str, str], rounds: Ints, costs: Floats) -> None:
    axes.plot(rounds, costs, ".", color="0.4", markersize=3)
    axes.set(xlabel=names[0], ylabel=names[1])
    axes.locator_params(axis="x", integer=True)
    axes.ticklabel_format(axis="y", useOffset=False, scilimits=(-4, 5))
    if 0 < 20 * costs.min() < costs.max():
        axes.set_yscale("log")
