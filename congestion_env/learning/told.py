"""What a rule's step is told."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from congestion_env.checks import InputError
from congestion_env.compiled.expressions import LINK, ROUTE, Expr, reduced
from congestion_env.learning.contract import Feedback

_NEEDS = {"cost": "full, observed or expected", "link_cost": "semi_bandit", "uses": "semi_bandit"}


class Told:
    """A round's feedback, as a formula reads it.

    Attributes:
        round: The round reported on, from 0.
        atomic: Whether the agent is a player.
        shares: For each route, the mixed strategy that was played.
        taken: For each route, whether the player took it. For a population, its shares.
        paid: The agent's own cost.
    """

    def __init__(self, round: Any, shares: Any, taken: Any, paid: Any, shown: Mapping[str, Any]):
        self.round, self.shares, self.paid, self._shown = round, shares, paid, shown
        self.atomic, self.taken = taken is not None, shares if taken is None else taken

    @classmethod
    def of(cls, feedback: Feedback) -> "Told":
        """The same as some arrays say."""
        shares, route = feedback.shares, feedback.route
        taken = np.arange(len(shares))[:, None] == route if route.size else None
        parts = zip(_NEEDS, (feedback.costs, feedback.link_costs, feedback.incidence), strict=True)
        shown = {name: part for name, part in parts if part.size}
        return cls(feedback.round, shares, taken, feedback.paid, shown)

    @property
    def cost(self) -> Any:
        """Each route's cost."""
        return self._part("cost")

    @property
    def link_cost(self) -> Any:
        """The cost of each link that the player used, and 0 for its pair's other links."""
        return self._part("link_cost")

    def through_links(self, by_route: Any) -> Any:
        """For each link, the sum over the routes that use it."""
        uses = self._part("uses")
        if isinstance(uses, Expr):
            return reduced("sum", ROUTE, np.where(uses, by_route, 0.0))  # type: ignore[arg-type]
        return np.where(uses, by_route[:, None], 0.0).sum(axis=0)

    def along_routes(self, by_link: Any) -> Any:
        """For each route, the sum over its links."""
        used: Any = np.where(self._part("uses"), by_link, 0.0)
        return reduced("sum", LINK, used) if isinstance(used, Expr) else used.sum(axis=1)

    def _part(self, name: str) -> Any:
        if name not in self._shown:
            raise InputError(
                f"the rule reads what only {_NEEDS[name]} feedback tells: list in `feedback` just "
                "the models that it can use"
            )
        return self._shown[name]
