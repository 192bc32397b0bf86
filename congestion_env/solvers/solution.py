"""A game's benchmarks together: equilibrium, optimum and the price of anarchy."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from congestion_env import checks
from congestion_env.arrays import inner
from congestion_env.checks import InputError
from congestion_env.games import lanes
from congestion_env.games.game import Game, checked_game
from congestion_env.solvers.atomic.bounds import (
    Bounds,
    dearest_known,
    least_cost,
    quick_bounds,
    worst_cost,
)
from congestion_env.solvers.atomic.coarse import worst_coarse_cost
from congestion_env.solvers.atomic.enumeration import (
    all_profiles,
    equilibrium_costs,
    least_potential,
)
from congestion_env.solvers.atomic.smoothness import non_atomic_bound, smoothness_bound
from congestion_env.solvers.atomic.stand_in import players_are_small
from congestion_env.solvers.timed.optimum import ACCURACY, day_optimum
from congestion_env.solvers.wardrop import solver
from congestion_env.solvers.wardrop.levelling import Watcher
from congestion_env.solvers.wardrop.potential import has_local_minima

NON_ATOMIC, ATOMIC, OVER_TIME = "non-atomic", "atomic", "over time"
BEST_FOUND = "best of several starts"
BOUNDED, STAND_IN = "atomic, not enumerated", "non-atomic stand-in"
_NOTES = {
    BOUNDED: "The game is too large to enumerate. The figures given are exact.",
    STAND_IN: "The game is too large to enumerate. Its players are small, so non-atomic costs "
    "stand in for those that are not known exactly.",
}


@dataclass(frozen=True)
class Solution:
    """The figures of `solve`. Each is None where it is undefined or unknown.

    The properties are computed only when read.

    Attributes:
        equilibrium_cost: The social cost of the worst equilibrium; pure, in an atomic game.
        optimum_cost: The least social cost on the whole network.
        price_of_anarchy: Their ratio.
        gap: The larger of the solver's relative gaps.
        benchmark: "non-atomic"; "atomic" for an enumerated game; "non-atomic stand-in" if a
            larger one is given a non-atomic cost, having passed a test that its players are
            small; or else "atomic, not enumerated", with figures that are exact or None. A game
            with a day has "over time", or the stand-in of its own non-atomic form. Where
            classes differ in size, "best of several starts" says how the optimum was found.
    """

    equilibrium_cost: float | None
    optimum_cost: float | None
    price_of_anarchy: float | None
    gap: float
    benchmark: str
    _game: Game = field(repr=False, compare=False)
    _goal: float = field(default=solver.GAP, repr=False, compare=False)

    @property
    def flows(self) -> tuple[solver.Assignment, solver.Assignment | None]:
        """The non-atomic equilibrium and, if there is one to be had, the optimum."""
        return solver.known_flows(self._game, self._goal)

    @property
    def potential(self) -> float | None:
        """The least potential: Rosenthal's if enumerated, or Beckmann's at a Wardrop flow."""
        if self.benchmark == ATOMIC:
            return least_potential(self._game)
        if self._game.atomic and not worst_cost(self._game, self._goal).stands_in:
            return None
        return self.flows[0].potential

    @property
    def price_of_stability(self) -> float | None:
        """The best equilibrium's social cost over the optimum."""
        if self.benchmark == ATOMIC:
            return ratio(min(equilibrium_costs(self._game), default=None), self.optimum_cost)
        return self.price_of_anarchy if self.benchmark == NON_ATOMIC else None

    @property
    def coarse_price_of_anarchy(self) -> float | None:
        """The same for the worst coarse correlated equilibrium of an enumerated game."""
        if self.benchmark != ATOMIC or not self.optimum_cost:
            return None
        # A pure equilibrium is a coarse one, which the programme's rounding must not hide.
        return max(worst_coarse_cost(self._game) / self.optimum_cost, self.price_of_anarchy or 1.0)

    @property
    def smoothness_bound(self) -> float | None:
        """The worst price of anarchy in the game's class."""
        return smoothness_bound(self._game)

    @cached_property
    def bounds(self) -> Bounds | None:
        """Limits on the own figures of an atomic game that is too large to enumerate."""
        return quick_bounds(self._game, self._goal) if self.benchmark in _NOTES else None

    @property
    def notes(self) -> list[str]:
        """What a reader of the figures should know."""
        if self.benchmark == ATOMIC:
            return ["The game has no pure equilibrium."] * (self.equilibrium_cost is None)
        notes = list(
            dict.fromkeys(note for flow in filter(None, self.flows) for note in flow.notes)
        )
        if self.benchmark in _NOTES:
            notes.append(f"{_NOTES[self.benchmark]} The bounds hold for the atomic game.")
        return notes

    @property
    def summary(self) -> dict[str, Any]:
        """Every figure that applies to this kind of game, by name."""
        names = ["equilibrium_cost", "optimum_cost", "price_of_anarchy"]
        if self._game.atomic:
            names += ["price_of_stability", "coarse_price_of_anarchy"]
        names += ["smoothness_bound", "potential", "gap", "benchmark"]
        limits = self.bounds._asdict() if self.bounds else {}
        return {name: getattr(self, name) for name in names} | limits | self._of_drivers

    @property
    def _of_drivers(self) -> dict[str, Any]:
        """Trips, tolls and costs by class, in a non-atomic game that has them."""
        game = self._game
        if game.plain or game.atomic or game.day:
            return {}
        figures: dict[str, Any] = {}
        for name, flow in zip(("equilibrium", "optimum"), self.flows, strict=True):
            if game.home_costs:
                figures[f"{name}_trips"] = flow and float(flow.trips)
            if game.classes:
                figures[f"{name}_class_costs"] = flow and flow.class_costs
        if revenue := self.flows[0].revenue:
            figures["revenue"] = revenue
            figures |= {"class_tolls": self.flows[0].class_tolls} if game.classes else {}
        return figures


class _DaySolution(Solution):
    """That of a game with a day, whose equilibria are not known."""

    @property
    def potential(self) -> None:
        return None

    @cached_property
    def bounds(self) -> Bounds:
        _, _, low, high = day_optimum(self._game)
        return Bounds(low, high if high < math.inf else None, None, None)

    @property
    def notes(self) -> list[str]:
        found = f"comes from a linear programme over time, to within {ACCURACY:.1%}"
        return [
            "A game with a day has no potential, and its equilibria are not solved for. "
            f"Its optimum {'is only bounded' if self.optimum_cost is None else found}."
        ]


def solve(
    game: Game, gap: float = solver.GAP, *, tolls: Any = None, progress: Watcher | None = None
) -> Solution:
    """The game's equilibrium cost, optimum and price of anarchy, to a relative ``gap``.

    ``tolls`` and ``progress`` are as for `equilibrium`. Tolls are for static, non-atomic games.

    Examples:
        >>> from congestion_env import load_game
        >>> round(solve(load_game("braess")).price_of_anarchy, 9)
        1.333333333
    """
    checks.number("gap", gap, positive=True, below=1)
    checks.instance("progress", progress, Callable | None, "a function")
    if tolls is not None and (checked_game(game).atomic or game.day):
        raise InputError("solve takes tolls only for a game without players or a day")
    game = checked_game(game).tolled(tolls)
    if game.day:
        found = day_optimum(game)
        label = STAND_IN if found.stands_in else OVER_TIME
        return _DaySolution(None, found.cost, None, 0.0, label, game)
    if game.atomic and all_profiles(game):
        worst, least = worst_cost(game).cost, least_cost(game).cost
        return Solution(worst, least, ratio(worst, least), 0.0, ATOMIC, game)
    goal = _sufficient_gap(game, gap, progress)
    selfish, optimum = solver.known_flows(game, goal, progress)
    worst = selfish.total_cost
    least = optimum.total_cost if optimum else None
    benchmark = (
        BEST_FOUND if game.classes and has_local_minima(game.tolled("marginal")) else NON_ATOMIC
    )
    if game.atomic:
        dearest, cheapest = worst_cost(game, goal), least_cost(game, goal)
        worst, least = dearest.cost, cheapest.cost
        benchmark = STAND_IN if dearest.stands_in or cheapest.stands_in else BOUNDED
    if worst is not None and least is not None:
        worst = max(worst, least)  # which rounding, or a stand-in, could leave it just under
    reached = max(selfish.gap, optimum.gap if optimum else 0.0)
    return Solution(worst, least, ratio(worst, least), reached, benchmark, game, goal)


def cost_at_equilibrium(game: Game) -> float | None:
    """An equilibrium's social cost as a unit of cost, even where the worst is not known.

    It is Wardrop's if players are small, or else that of the worst pure equilibrium found.
    """
    if game.day:
        return None
    if game.atomic and all_profiles(game):
        return worst_cost(game).cost
    selfish = solver.known_flows(game)[0]
    if not game.atomic or players_are_small(game, selfish):
        volumes = selfish.volumes  # with tolls, and as each class's aim counts it
        return (
            selfish.total_cost if game.plain else float(inner(volumes, lanes.prices(game, volumes)))
        )
    return dearest_known(game)


def _sufficient_gap(game: Game, gap: float, progress: Watcher | None) -> float:
    """``gap``, or a smaller one if it gives a price of anarchy that no such game can have."""
    while gap > solver.GAP:
        selfish, optimum = solver.known_flows(game, gap, progress)
        price = ratio(selfish.total_cost, optimum.total_cost if optimum else None)
        if price is None or 1 <= price <= (non_atomic_bound(game) or math.inf):
            break
        gap = max(gap / 10, solver.GAP)
    return gap


def ratio(cost: float | None, least: float | None) -> float | None:
    """``cost / least``, or None if either is unknown or the least cost is 0."""
    return cost / least if cost is not None and least else None
