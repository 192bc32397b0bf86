"""The kinds of parameter that a rule can have. An annotation says how each is checked."""

import functools
import math
import types
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np

from congestion_env import checks
from congestion_env.arrays import read_only
from congestion_env.checks import InputError
from congestion_env.games.game import Game
from congestion_env.learning import scales

Check = Callable[[str, Any], Any]


@dataclass(frozen=True)
class Numbers:
    """A number, or a list with one for each agent or pair.

    Attributes:
        check: What each of them must pass.
        default: Works the parameter out from the game, if it is left as None.
    """

    check: Check
    default: Callable[[Game], float] | None = None

    def __call__(self, name: str, value: Any) -> Any:
        if isinstance(value, str) or not np.iterable(value):
            self.check(name, value[()] if isinstance(value, np.ndarray) else value)
            return value.item() if isinstance(value, np.ndarray) else value
        array = checks.floats(name, value)
        if array.ndim != 1 or not array.size:
            raise InputError(f"{name} must be a number, or a list with one for each agent or pair")
        for extreme in (array.min(), array.max()):
            self.check(name, float(extreme))
        return read_only(array)


def _finite(name: str, value: Any) -> None:
    if isinstance(value, bool) or not (isinstance(value, Real) and math.isfinite(value)):
        raise InputError(f"{name} must be a finite number, not {value!r:.60}")


def _fraction(name: str, value: Any) -> None:
    if checks.number(name, value) > 1:
        raise InputError(f"{name} must be from 0 to 1, not {value}")


def positive(default: Callable[[Game], float] | None = None, below: float = math.inf) -> Numbers:
    """The mark of a parameter above 0, as in ``Annotated[Any, positive(default)]``."""
    return Numbers(functools.partial(checks.number, positive=True, below=below), default)


Positive = Annotated[Any, positive()]
"""Above 0."""
Rate = Annotated[Any, positive(scales.default_rate)]
"""Above 0. None means a rate at which Hedge converges on the game."""
Scale = Annotated[Any, positive(scales.cost_scale)]
"""Above 0. None means the game's mean cost under uniform play."""
Fraction = Annotated[Any, Numbers(_fraction)]
"""From 0 to 1."""


def check_for(hint: Any) -> Check | None:
    """The check that an annotation asks for, if any."""
    if get_origin(hint) in (Union, types.UnionType):
        kinds = [each for each in get_args(hint) if each is not type(None)]
        return check_for(kinds[0]) if len(kinds) == 1 else None
    if get_origin(hint) is Literal:
        return functools.partial(checks.one_of, known=get_args(hint))
    marks = [each for each in getattr(hint, "__metadata__", ()) if isinstance(each, Numbers)]
    return marks[0] if marks else checks.flag if hint is bool else _FLOAT if hint is float else None


_FLOAT = Numbers(_finite)
