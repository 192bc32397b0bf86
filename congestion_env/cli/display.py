"""Tables and JSON on standard output; progress on standard error."""

import functools
import json
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import click
import numpy as np

# A run that is over within this many seconds shows no progress bar.
_PATIENCE = 0.5
_MEANINGS = {
    "regret": "per round and unit of demand",
    "cost_ratio": "mean social cost / optimum",
    "price_of_anarchy": "worst equilibrium / optimum",
    "price_of_stability": "best equilibrium / optimum",
    "coarse_price_of_anarchy": "worst no-regret play / optimum",
    "smoothness_bound": "worst price of anarchy in the class",
    "optimum_at_least": "bound for this game itself",
    "optimum_at_most": "bound for this game itself",
    "anarchy_at_least": "bound for this game itself",
    "anarchy_at_most": "bound for this game itself",
    "cost_ratio_at_least": "bound, since the optimum is unknown",
    "cost_ratio_at_most": "bound, since the optimum is unknown",
    "nash_gap": "avoidable cost in the last round",
    "average_nash_gap": "that of time-average play",
    "swap_regret": "against a replacement for each route",
    "dynamic_regret": "against each round's best route",
    "trips": "drivers who travel",
    "potential_gap": "of the time-average flow",
    "flow_variance": "of load / demand, mean over links",
    "amplitude": "of load / demand, largest over links",
    "lyapunov": "growth of a small disturbance",
    "period": "of the loads; 1 is at rest",
    "social_cost": "mean over rounds",
    "revenue": "from tolls, at equilibrium",
    "gap": "the solver's relative gap",
}


def to_json(value: Any) -> str:
    """``value`` as strict JSON, with arrays as lists."""
    return json.dumps(value, indent=2, allow_nan=False, default=lambda array: array.tolist())


def write_json(path: Path, value: Any) -> None:
    """Write ``value`` to a file, as --json prints it."""
    path.write_text(to_json(value) + "\n", encoding="utf-8")


def announce_written(paths: Sequence[Path]) -> None:
    """Say which files were written, if any."""
    if paths:
        click.echo(f"Wrote {', '.join(map(str, paths))}", err=True)


def shown(value: Any) -> str:
    """A value as a table shows it."""
    if isinstance(value, np.ndarray):
        first = ", ".join(f"{each:.4g}" for each in value[:5])
        return first + (", ..." if value.size > 5 else "")
    return "-" if value is None else f"{value:.8g}" if isinstance(value, float) else str(value)


def print_table(title: str, rows: Iterable[Sequence[Any]], header: Sequence[str] = ()) -> None:
    """Print ``rows``, whose text is never read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=box.SIMPLE, show_header=bool(header), show_edge=False)
    for row in rows:
        table.add_row(*map(shown, row))
    for column in table.columns:
        column.overflow = "fold"
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(title, style="bold")
    console.print(table)


def print_figures(title: str, figures: Mapping[str, Any], notes: Iterable[str]) -> None:
    """Print named figures, each with its meaning, and then the notes."""
    print_table(title, [(key, value, _MEANINGS.get(key, "")) for key, value in figures.items()])
    for note in notes:
        click.echo(f"Note: {note}")


@contextmanager
def progress_bar(total: int | None, unit: str) -> Iterator[Callable[..., None]]:
    """A function of the work done and, optionally, a new label. On a terminal, it shows a bar."""
    began = time.monotonic()
    with ExitStack() as stack:

        @functools.cache
        def bar() -> Any:
            from rich.console import Console
            from rich.progress import Progress

            started = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            return functools.partial(started.update, started.add_task(unit, total=total))

        def report(done: float, label: str = unit) -> None:
            if sys.stderr.isatty() and time.monotonic() - began > _PATIENCE:
                bar()(completed=done, description=label)

        yield report


@contextmanager
def gap_bar(goal: float) -> Iterator[Callable[[int, float], None]]:
    """A `progress_bar` for a solver, which fills as the gap gains digits towards ``goal``."""
    with progress_bar(100, "") as report:

        def watch(iterations: int, gap: float) -> None:
            # The bar is never full, since the optimum may follow the equilibrium.
            done = 99 * math.log(min(max(gap, goal), 1)) / math.log(goal)
            report(done, f"iteration {iterations}, gap {gap:.0e}")

        yield watch


@functools.cache
def announce_compiling() -> None:
    """Say so, once, if numba has to compile."""
    from numba.core import event

    say = functools.cache(lambda: click.echo("Compiling for this machine, once...", err=True))

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            say()

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Listener())
