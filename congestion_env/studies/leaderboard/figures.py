"""The figures of a suite file's tracks, gathered from the records of their runs."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.studies.leaderboard.intervals import interval
from congestion_env.studies.leaderboard.results import Figure, Result
from congestion_env.studies.leaderboard.scoring import CURVES
from congestion_env.studies.leaderboard.track import Entry
from congestion_env.studies.runner.spec import Settings

SCORE = "A run is scored by its regret over the equilibrium cost of a unit of demand."
FIGURES = (
    Figure("early", "Early", "Early and Late score the first tenth and the second half.", ".2g"),
    Figure("late", "Late", "", ".2g"),
    Figure(
        "settled_after",
        "Settles",
        "Settles is the median number of rounds until exploitability stays below 1%.",
        ".0f",
        median=True,
    ),
    Figure("cost_ratio", "Cost ratio", "Cost ratio is social cost over the optimum.", ".3f"),
    Figure("nash_gap", "Nash gap", "The Nash gap is the last round's.", ".2g"),
    Figure(
        "instability",
        "Instability",
        "Instability is the variance of link loads as shares of demand.",
        ".2g",
    ),
    Figure(
        "seconds",
        "ms",
        "ms is the median run's CPU time, where it was played.",
        ".1f",
        1000,
        median=True,
    ),
)
_RECORDED_AS = {"instability": "flow_variance"}
# What is passed on to the engine's own attributes says less than the learner's way in.
_WAYS_IN = {"timeline.routes": "its route set"}
Runs = list[list[list[list[Settings]]]]  # records, [training][scenario][seed][repeat]


def score_of(record: Settings) -> float:
    """A run's score; NaN if it failed."""
    score = record.get("figures", {}).get("relative_regret")
    return math.nan if score is None else float(score)


def result_of(entry: Entry, runs: Runs, scenarios: Sequence[str]) -> Result:
    """What an entry's runs came to."""
    named = [
        (name, run)
        for own in runs
        for name, seeds in zip(scenarios, own, strict=True)
        for repeats in seeds
        for run in repeats
    ]
    errors = {
        name: run.get("error", "its regret is not defined")
        for name, run in named
        if math.isnan(score_of(run))
    }
    if errors:
        (first, error), more = next(iter(errors.items())), len(errors) - 1
        return entry.failure(f"failed on {first}{f' and {more} more' if more else ''}: {error}")

    def gathered(read: Callable[[Settings], Any], median: bool = False) -> Floats:
        def pooled(seeds: list[list[Settings]]) -> Any:
            values = np.array([list(map(read, repeats)) for repeats in seeds], float)
            return np.sort(values)[:, values.shape[1] // 2] if median else values.mean(axis=1)

        return np.array([list(map(pooled, own)) for own in runs])

    def figure(of: Figure) -> Floats:
        key = _RECORDED_AS.get(of.key, of.key)
        return gathered(lambda run: run[key] if key in run else run["figures"][key], of.median)

    def curve(metric: str) -> Floats:
        return _bands(gathered(lambda run: run["curves"][metric]))

    figures = {each.key: figure(each) for each in FIGURES}
    found: Settings = {"curves": {metric: curve(metric) for metric in CURVES}}
    reads = sorted({_WAYS_IN.get(each, each) for _, run in named for each in run["reads"]})
    if reads and not entry.mark and not entry.trainings:
        shown = ", ".join(reads[:3]) + ", ..." * (len(reads) > 3)
        entry, found["mark"] = entry.noting(f"reads the game: {shown}"), "reads the game"
    return entry.result({"score": gathered(score_of), **figures}, **found)


def _bands(runs: Floats) -> Floats:
    """From [training, scenario, seed, checkpoint], a curve as a `Result` holds it."""
    by_round = np.moveaxis(runs, -1, 0)
    parts = [by_round, *np.split(by_round, runs.shape[1], axis=2)]
    mean, _, high = np.array([interval(each) for each in parts]).swapaxes(0, 1)
    return np.array([mean, high - mean])
