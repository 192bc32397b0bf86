"""A cost as text in ``load``, both ways."""

import re

from congestion_env import checks
from congestion_env.checks import InputError
from congestion_env.formats.formula import MAX_LENGTH, Formula, text_of
from congestion_env.games.cost_table import POWER, Term
from congestion_env.games.costs import Cost, PowerSum

_NUMBER = r"([0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?)"
_TERM = re.compile(rf"{_NUMBER}(?:\*(load|\(load/{_NUMBER}\))(?:\^{_NUMBER})?)?")


def cost_to_text(cost: Cost) -> str | None:
    """The text that gives ``cost`` back to the last bit, unless it has no formula."""
    if not isinstance(cost, PowerSum):
        return text_of(cost)
    return " + ".join(_written(term) for term in cost.terms() if term.factor) or "0.0"


def cost_from_text(text: str) -> Cost:
    """The cost that a formula gives. A sum as `cost_to_text` writes it needs no expanding."""
    terms = [_TERM.fullmatch(part) for part in text.split(" + ")]
    if len(text) <= MAX_LENGTH and all(terms):
        return PowerSum([_read(term) for term in terms if term])
    formula = Formula(text, "load")
    if formula.constants:
        raise InputError(f"a cost's only variable is load, not {formula.constants[0]!r:.60}")
    return formula.cost([])


def _written(term: Term) -> str:
    factor, unit, power = float(term.factor), float(term.unit), float(term.power)
    load = "load" if unit == 1 else f"(load/{unit})"
    return str(factor) + {0.0: "", 1.0: f"*{load}"}.get(power, f"*{load}^{power}")


def _read(term: re.Match[str]) -> Term:
    factor, load, unit, power = term.groups()
    return Term(
        POWER,
        checks.number("a cost's factor", float(factor)),
        checks.number("a load's divisor", float(unit or 1), positive=True),
        checks.number("a cost's power", float(power or bool(load))),
    )
