"""One day's departures, arrivals and queues against time."""

from typing import TYPE_CHECKING, Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats
from congestion_env.plots.recording import Traffic
from congestion_env.queues.drive import DayTraffic, day_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TIMES, _LINKS_SHOWN, _MOST_BARS = 600, 5, 60
_WANTED = "a day's traffic, as from drive, a run's last_day() or a junction environment's traffic()"


def plot_day(day: DayTraffic) -> "Figure":
    """Who has left and arrived, their rates, the longest queues, and cost by departure time."""
    from matplotlib.figure import Figure

    checks.instance("day", day, DayTraffic, _WANTED)
    figure = Figure(figsize=(11, 7), layout="constrained")
    figure.suptitle(f"A day on {day.game.name}", parse_math=False)
    (totals, rates), (queues, costs) = panels = figure.subplots(2, 2, sharex=True)
    times = times_of(day, _TIMES)
    edges = np.linspace(
        times[0], times[-1], int(np.clip(day.weights.size // 20, 10, _MOST_BARS)) + 1
    )
    for name, count, own in (
        ("departed", day.departed, day.departures),
        ("arrived", day.arrived, day.arrivals),
    ):
        totals.plot(times, count(times), label=name)
        rates.stairs(
            np.histogram(own, edges, weights=day.weights)[0] / np.diff(edges),
            edges,
            lw=1.5,
            label=name,
        )
    totals.set(title="Trips so far", ylabel="traffic")
    rates.set(title="Departures and arrivals", ylabel="traffic in a unit of time")
    _plot_queues(queues, day, times)
    _plot_costs(costs, day, edges)
    if (arrive_by := day_of(day.game).arrive_by) is not None:
        for axes in panels.flat:
            axes.axvline(arrive_by, c="0.6", ls=":", label="due" if axes is totals else None)
    totals.legend()
    rates.legend()
    return figure


def frames_of(day: DayTraffic, frames: int) -> Traffic:
    """The day for `animate`, with times for rounds, and all who queue for the social cost."""
    times = times_of(day, frames)
    waiting, spent = day.queues(times).sum(axis=1), day.link_times(times)
    title, names = f"A day on {day.game.name}", ("time", "in queues")
    return Traffic(day.game, title, times, waiting, day.loads(times), spent.__getitem__, names)


def times_of(day: DayTraffic, count: int) -> Floats:
    """Even steps from the day's start, or an earlier departure, to the last known event."""
    span, first = day_of(day.game), day.departures.min()
    last = day.arrivals.max(where=np.isfinite(day.arrivals), initial=day.departures.max())
    return np.linspace(min(span.start, first), max(span.end, last), count)


def _plot_queues(axes: Any, day: DayTraffic, times: Floats) -> None:
    queues = day.queues(times)
    peaks = queues.max(axis=0)
    queued = np.count_nonzero(peaks > 1e-9 * day.weights.max())
    for number, link in enumerate(np.argsort(-peaks, kind="stable")[: min(queued, _LINKS_SHOWN)]):
        name = day.game.network.link_name(link).replace("$", r"\$")
        axes.plot(times, queues[:, link], c=f"C{number + 2}", label=f"link {link}: {name}")
    title = "The longest queues" if queued > _LINKS_SHOWN else "Queues" if queued else "No queues"
    axes.set(title=title, xlabel="time", ylabel="traffic waiting", ylim=(0, None))
    if queued:
        axes.legend()


def _plot_costs(axes: Any, day: DayTraffic, edges: Floats) -> None:
    """Means over those who left in each stretch, and whose arrival is known."""
    known = np.isfinite(day.arrivals)
    left, weights = day.departures[known], day.weights[known]

    def means(values: Floats) -> Floats:
        total, traffic = (
            np.histogram(left, edges, weights=each)[0] for each in (weights * values, weights)
        )
        return np.asarray(total / np.where(traffic > 0, traffic, np.nan))

    costs, travel_times = means(day.costs[known]), means(day.travel_times[known])
    axes.plot(means(left), costs, ".-", c="black", label="cost")
    if not np.allclose(costs, travel_times, equal_nan=True):
        axes.plot(means(left), travel_times, ".-", c="0.6", label="travel time")
        axes.legend()
    axes.set(
        title="Mean cost by departure",
        xlabel="time",
        ylim=(0, 1.1 * np.nanmax(np.r_[costs, 0]) or 1),
    )
