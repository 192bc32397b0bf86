"""All that a `Rule` is written with: kinds of parameter and state, and functions across routes."""

from congestion_env.learning.parameters import Fraction, Positive, Rate, Scale, positive
from congestion_env.learning.primitives import (
    as_shares,
    best,
    centred,
    count,
    largest,
    log_sum_exp,
    normalised,
    projection,
    require,
    softmax,
    total,
    tsallis,
    vertex,
)
from congestion_env.learning.rule import Rule
from congestion_env.learning.state import (
    Draw,
    Draws,
    LogStart,
    PerAgent,
    PerRoute,
    Round,
    Scores,
    Shared,
    Start,
)
from congestion_env.learning.told import Told

__all__ = [
    "Draw",
    "Draws",
    "Fraction",
    "LogStart",
    "PerAgent",
    "PerRoute",
    "Positive",
    "Rate",
    "Round",
    "Rule",
    "Scale",
    "Scores",
    "Shared",
    "Start",
    "Told",
    "as_shares",
    "best",
    "centred",
    "count",
    "largest",
    "log_sum_exp",
    "normalised",
    "positive",
    "projection",
    "require",
    "softmax",
    "total",
    "tsallis",
    "vertex",
]
