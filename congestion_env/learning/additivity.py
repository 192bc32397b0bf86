"""Checking that a learner's scores add up over links, as implicit routes need."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.checks import InputError
from congestion_env.learning.contract import Feedback, Setting, traits_of
from congestion_env.learning.primitives import normalised, softmax
from congestion_env.learning.tracing import is_built_in

# Routes of unequal lengths, [route, link], so that a shift of all links' scores shows.
_USES = np.array([[1, 0, 1, 0, 0], [0, 1, 0, 1, 0], [1, 0, 0, 1, 1], [0, 0, 0, 0, 1]], float)
_ROUNDS = 12


def over_links(learner: Any) -> Any:
    """A copy of the learner that keeps a score for each link."""
    other = copy.copy(learner)
    if hasattr(other, "_over_links"):
        vars(other)["_over_links"] = True
    return other


def check_additive(learner: Any, setting: Callable[[Floats], Setting]) -> None:
    """Refuse a learner that does not declare itself additive, or that a short trial belies.

    ``setting`` gives that of one agent with a start.
    """
    name = type(learner).__name__
    if not traits_of(learner).additive:
        raise InputError(
            f"routes='implicit' needs scores that add up over links, and {name} does not say "
            "`additive = True`, as Hedge, MWU, EWA, LogitResponse, MomentumHedge, OptimisticHedge "
            "and entropic MirrorDescent do"
        )
    if is_built_in(learner):
        return
    (routes, links), random = _USES.shape, np.random.default_rng(0)
    by_route, by_link = copy.copy(learner), over_links(learner)
    first = setting(np.full((routes, 1), 1 / routes))
    listed, implicit = by_route.init(first), by_link.init(setting(np.ones((links, 1))))
    for round in range(_ROUNDS):
        shares = normalised(by_route.strategy(listed))
        pushed = normalised(softmax(_USES @ np.reshape(implicit, (-1, 1))[:links]))
        if not np.allclose(shares, pushed, rtol=1e-6, atol=1e-12):
            raise InputError(
                f"{name} says that it is additive, but over links it does not play as over routes. "
                "It must play the softmax of its state's first rows, and never shift or clip them"
            )
        costs = first.cost_scale * random.random((links, 1))
        told = Feedback.trial(round, shares, _USES @ costs)
        listed = by_route.update(listed, told)
        implicit = by_link.update(implicit, told._replace(shares=_USES.T @ shares, costs=costs))
