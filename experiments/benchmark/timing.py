"""How the benchmark times a job."""

import os
import time
from collections.abc import Callable, Sequence
from typing import Any

Job = Callable[[], Any]


def pin_to_one_core() -> None:
    """Keep this process and its threads on one core, where the system allows it."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def seconds(job: Job, repeats: int = 5, budget: float = 3.0) -> float:
    """The least CPU time of up to ``repeats`` calls, after one call to warm up."""
    job()
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def in_turns(jobs: Sequence[Job], budget: float = 4.0) -> list[float]:
    """Each job's least CPU time in at least three turns, so that a busy machine slows all alike."""
    turns: list[list[float]] = []
    while len(turns) < 3 or (len(turns) < 30 and sum(map(sum, turns[1:])) < budget):
        turns.append([])
        for job in jobs:
            start = time.process_time()
            job()
            turns[-1].append(time.process_time() - start)
    return [min(times) for times in zip(*turns, strict=True)]


def rate(value: float) -> str:
    """Three digits, with k, M or G."""
    size, prefix = next(
        p for p in ((1e9, " G"), (1e6, " M"), (1e3, " k"), (1, "")) if value >= p[0] or p[0] == 1
    )
    return f"{value / size:.3g}{prefix}"
