"""Feedback models: what an agent is told after a round."""

from collections.abc import Iterable
from typing import Any

from congestion_env import checks
from congestion_env.checks import InputError
from congestion_env.learning.contract import traits_of

MODELS = ("full", "semi_bandit", "bandit", "observed", "expected")


def model_for(learner: Any, offered: str | None, atomic: bool) -> str:
    """The feedback that a learner gets where ``offered`` is given; by default, its richest.

    Agents with no learner take any.
    """
    declared, atomic_only = (MODELS, False) if learner is None else traits_of(learner)[:2]
    name = type(learner).__name__
    listed = (
        [declared] if isinstance(declared, str) or not isinstance(declared, Iterable) else declared
    )
    accepted = [checks.one_of(f"feedback of {name}", each, MODELS) for each in listed]
    if not atomic and atomic_only:
        raise InputError(f"{name} learns from the one route that it takes: give the game players")
    if not atomic and offered == "semi_bandit":
        raise InputError("semi_bandit feedback is for atomic games: give the game players")
    # An agent always knows its own cost.
    for model in MODELS if offered is None else (offered, "bandit"):
        if model in accepted and (atomic or model != "semi_bandit"):
            return model
    given = f"this game gives {offered} feedback" if offered else "this game is non-atomic"
    raise InputError(f"{name} needs {' or '.join(accepted)} feedback, but {given}")
