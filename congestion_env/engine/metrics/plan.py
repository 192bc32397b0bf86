"""Which rounds of a run are measured."""

from typing import Any, NamedTuple

from congestion_env import checks

NEVER = 2**62


class Plan(NamedTuple):
    """The rounds from ``burn_in`` up to ``end`` are.

    Attributes:
        history: About how many of them to keep a row of figures for.
        samples: How many of the last to keep the loads of.
    """

    burn_in: int
    end: int
    history: int = 0
    samples: int = 0

    @property
    def settings(self) -> dict[str, int]:
        """The plan as a user gives it."""
        return {"rounds": self.end - self.burn_in, "burn_in": self.burn_in}


def checked_plan(rounds: Any, burn_in: Any) -> Plan:
    """The plan that measures some ``rounds`` after a ``burn_in``."""
    measured, first = checks.count("rounds", rounds), checks.count("burn_in", burn_in, least=0)
    return Plan(first, checks.count("burn_in + rounds", first + measured))


UNMEASURED = Plan(NEVER, NEVER)
