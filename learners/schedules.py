"""Step sizes, and the regret that they guarantee."""

from typing import Any, Literal

import numpy as np

Schedule = Literal["constant", "sqrt", "horizon"]


def first_step(eta: Any, schedule: str, horizon: int) -> Any:
    """The step in round 0, of a schedule of η, η/√t or η/√horizon."""
    return eta * horizon**-0.5 if schedule == "horizon" else eta


def shrinkage(schedule: str, round: Any) -> Any:
    """What is left of that step in a round: all of it, or 1/√t for t = 1, 2, ..."""
    return (round + 1) ** -0.5 if schedule == "sqrt" else 1.0


def regularised_bound(
    size: float, spread: Any, eta: Any, schedule: str, rounds: int
) -> float | None:
    """(size / the last step + spread · Σ steps / 2) / rounds, for the worst of the rates ``eta``.

    It bounds the regret of a regularised leader whose regulariser has range ``size``, when a
    round's costs have squared local norm up to ``spread``. It is None until there is a rate.
    """
    if eta is None:
        return None
    last = eta if schedule == "constant" else eta / np.sqrt(rounds)
    mean = 2 * last if schedule == "sqrt" else last
    return float(np.max(size / (last * rounds) + spread * mean / 2)) if size else 0.0
