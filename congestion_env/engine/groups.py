"""The agents that follow one learner, whose parameters may differ by agent and by copy."""

import copy
from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from congestion_env.arrays import Floats, Ints
from congestion_env.checks import InputError
from congestion_env.learning.additivity import over_links
from congestion_env.learning.contract import traits_of
from congestion_env.learning.feedback import model_for
from congestion_env.learning.rule import Rule, shared_fields
from congestion_env.learning.tracing import Circumstances, form_of, formulas_of


class PerColumn(np.ndarray[Any, Any]):
    """A NumPy learner's number in each column. As a condition, it must be the same for all."""

    def __bool__(self) -> bool:
        values = np.asarray(self)
        return bool(values.all()) if values.all() == values.any() else bool(values)


def numbers_of(learner: Any) -> dict[str, Any]:
    """The attributes in which learners that play side by side may differ."""
    if isinstance(learner, Rule):
        return learner.numbers
    given = getattr(learner, "__dict__", {}).items()
    return {k: v for k, v in given if isinstance(v, Real) and not isinstance(v, bool)}


def kind_of(learner: Any) -> Hashable:
    """What is equal for learners that differ in `numbers_of` alone."""
    return form_of(learner, numbers_of(learner)) if hasattr(learner, "__dict__") else id(learner)


class Group:
    """A learner, or None for agents who are steered from outside.

    Args:
        learners: Each copy's learner, or one for all.
        members: The group's agents, by position in the game.
        pairs: The pair of each of the game's agents.
        offered: The feedback on offer.

    Attributes:
        model: The feedback that it gets.
        by_link: Whether it keeps scores for links, from which the loading finds the shares.
        varying: The parameters that differ between columns, each [agent or 1, copy or 1].
        formulas: The learner as it is compiled; None if it runs in NumPy.
    """

    def __init__(
        self,
        learners: Sequence[Any],
        members: Ints,
        pairs: Ints,
        offered: str | None,
        *,
        atomic: bool,
        masked: bool,
        by_link: bool,
    ) -> None:
        self.learner = over_links(learners[0]) if by_link else learners[0]
        self.name, self.traits = type(self.learner).__name__, traits_of(self.learner)
        self.model, self.by_link = model_for(self.learner, offered, atomic), by_link
        self.varying: dict[str, Floats] = {}
        for name, value in numbers_of(self.learner).items():
            values = [vars(each)[name] for each in learners]
            if any(isinstance(each, np.ndarray) for each in values):
                spread = [_by_agent(name, each, members, pairs) for each in values]
                self.varying[name] = np.stack(spread, axis=1)
            elif any(each != value for each in values):
                self.varying[name] = np.array([values], float)
        circumstances = Circumstances(self.model, atomic, masked, frozenset(self.varying))
        self.formulas = formulas_of(self.learner, circumstances)

    @property
    def in_numpy(self) -> bool:
        """Whether the engine must call Python for it."""
        return self.learner is not None and self.formulas is None

    @property
    def shared_fields(self) -> list[str]:
        """The fields of its rule's state that all of its agents share."""
        return shared_fields(self.learner)

    def parameters(self, agents: Ints, copies: int) -> dict[str, Floats]:
        """The varying parameters of some agents, [column]."""
        return {
            name: np.broadcast_to(v[agents] if len(v) > 1 else v, (agents.size, copies)).ravel()
            for name, v in self.varying.items()
        }

    def learner_for(self, agents: Ints, copies: int) -> Any:
        """A copy of the learner with those parameters. What it notes on itself stays with it."""
        learner = copy.copy(self.learner)
        for name, values in self.parameters(agents, copies).items():
            vars(learner)[name] = values.view(PerColumn) if self.in_numpy else values
        return learner


def _by_agent(name: str, value: Any, members: Ints, pairs: Ints) -> Floats:
    """A parameter for each of the game's agents."""
    values = np.asarray(value, float)
    if values.ndim == 0 or values.size == pairs.size:
        return np.broadcast_to(values, pairs.size)
    if values.size == pairs[-1] + 1:
        return values[pairs]
    if values.size != members.size:
        own = f", of whom {members.size} follow this learner" * (members.size < pairs.size)
        raise InputError(
            f"{name} has {values.size} entries for {pairs[-1] + 1} pairs "
            f"and {pairs.size} agents{own}"
        )
    spread = np.ones(pairs.size)
    spread[members] = values
    return spread
