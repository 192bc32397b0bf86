"""The multipliers of a round at a rest point, without the neutral ones.

Arnoldi's method spans the disturbances that errors in the links' costs can cause. Of those, only
what shows in the links' loads is kept. That leaves out a constant on all scores, the score of an
unused route, and a split that leaves the loads alone.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats
from congestion_env.dynamics.round_map import RoundMap

MAX_ENTRIES = 400_000_000
_FIRST_ROWS = 16
# A direction is new if this much of it is, and shows if it moves the loads this much, relatively.
_NEW, _SHOWS = 1e-7, 1e-6
# A multiplier is neutral if it is this much nearer to 1 than the furthest is.
_NEUTRAL = 1e-5


class Spectrum(NamedTuple):
    """Multipliers in no order, each with its residual and its change of loads."""

    values: Any
    errors: Floats
    shapes: Any  # [multiplier, load]


class Basis:
    """Orthonormal directions, as rows."""

    def __init__(self, size: int) -> None:
        checks.count("directions × state", _FIRST_ROWS * size, most=MAX_ENTRIES)
        self._rows, self.count = np.empty((_FIRST_ROWS, size)), 0

    @property
    def rows(self) -> Floats:
        """Those so far."""
        return self._rows[: self.count]

    def add(self, vector: Floats, least: float) -> Floats:
        """Its coordinates. Its rest becomes a new direction, if that is longer than ``least``."""
        known = np.zeros(self.count)
        for _ in range(2):
            overlap = self.rows @ vector
            known, vector = known + overlap, vector - overlap @ self.rows
        if (rest := float(np.linalg.norm(vector))) <= least or self.count == vector.size:
            return known
        if self.count == len(self._rows):
            checks.count("directions × state", self.count * vector.size, most=MAX_ENTRIES)
            self._rows, rows = np.empty((2 * self.count, vector.size)), self._rows
            self._rows[: self.count] = rows
        self._rows[self.count], self.count = vector / rest, self.count + 1
        return np.append(known, rest)


class Linearisation:
    """A round near the vector ``at``.

    Attributes:
        whole: Whether every disturbance has been followed, so that the spectrum is exact.
    """

    def __init__(self, rounds: RoundMap, at: Floats) -> None:
        self.rounds, self.at, self._basis, self.whole = rounds, at, Basis(at.size), False
        self._changes: list[Floats] = []  # of each direction in a round, in coordinates
        self._loads: list[Floats] = []
        self.round = rounds.delay + 1  # any but the first in which learners are told something
        rounds.step(at, self.round)
        self._weights = load_weights(rounds)

    def extend(self, directions: int) -> None:
        """Follow this many directions in all, or as many as there are."""
        rounds, basis, round = self.rounds, self._basis, self.round
        while (done := len(self._changes)) < directions and not self.whole:
            if done == basis.count:  # a repeated multiplier needs a start for each repeat
                basis.add(rounds.driven(self.at, round), 100 * _NEW)
                self.whole = done == basis.count
                continue
            moved, loads = rounds.push(self.at, basis.rows[done], round)
            change = moved - basis.rows[done]
            self._changes.append(basis.add(change, _NEW * max(1.0, float(np.linalg.norm(change)))))
            self._loads.append(loads)

    def spectrum(self) -> Spectrum:
        """The multipliers that show in those directions."""
        size = len(self._changes)
        change = np.zeros((size + 1, size + 1))
        for column, entries in enumerate(self._changes):
            change[: entries.size, column] = entries
        change, loads = change[:size, :size], np.reshape(self._loads, (size, self._weights.size)).T
        depth = horizon(self.rounds, size * self.whole)
        # Short of the whole, the last directions lead out of those that are known.
        known = size if self.whole else size - depth
        step = (np.eye(size) + change) / max(1.0, np.abs(change).max(initial=0) - 1)
        seen = sightings([self._weights[:, None] * loads] * depth, [step] * depth)
        left, strengths, right = showing(seen[:, :known])
        after = seen @ change[:, :known] @ right.T / strengths
        rates, vectors = np.linalg.eig(left.T @ after)
        errors = np.linalg.norm(after @ vectors - left @ vectors * rates, axis=0)
        shapes = loads[:, :known] @ right.T @ (vectors / strengths[:, None])
        moving = np.abs(rates) > max(_NEUTRAL * np.abs(rates).max(initial=0), 1e-9)
        return Spectrum(1 + rates[moving], errors[moving], shapes.T[moving])

    def strain(self, tolerance: float) -> tuple[float, float]:
        """How hard a round pushes back, which is below 1 where it is stable; and its stiffness.

        Over multipliers λ, those are the largest 1 + (|λ|² - 1) / (2|λ - 1|), and |λ - 1|. Unlike
        |λ|, the strain of a slow drift is near 0. It is found more exactly the nearer it is to 1.
        """
        directions, last = 10 * (self.rounds.delay + 1), np.inf
        while True:
            self.extend(directions)
            values, errors, _ = self.spectrum()
            sizes = np.abs(values - 1)
            strains = sizes / 2 + 1 + (values.real - 1) / sizes
            found = float(strains.max(initial=0.0, where=errors < 0.1 * sizes))
            steady = abs(found - last) < max(0.1 * tolerance, 0.01 * abs(found - 1))
            if self.whole or (steady and found) or directions > 100 * (self.rounds.delay + 1):
                return found, float(sizes.max(initial=0.0))
            directions, last = directions + 5 * (self.rounds.delay + 1), found


def load_weights(rounds: RoundMap) -> Floats:
    """What makes a change of loads count. In that norm Hedge is symmetric: its errors are least."""
    game, loads = rounds.system.timeline.game, rounds.loads
    if game.day or game.home_costs:
        return np.ones(loads.size)
    return np.sqrt(game.costs.slopes(np.maximum(loads, 1e-9 * game.total_demand)))


def horizon(rounds: RoundMap, directions: int) -> int:
    """In how many rounds any of so many directions shows in the loads, if it ever does."""
    return max(rounds.delay + 3, min(directions, 4 * directions // rounds.loads.size))


def sightings(loads: Sequence[Floats], steps: Sequence[Floats]) -> Floats:
    """Each direction's changes of load over some rounds, in few rows with the same products.

    In each round, ``loads`` are [load, direction], and ``steps`` map the directions onwards.
    """
    reached, rows = np.eye(len(steps[0])), []
    for own, step in zip(loads, steps, strict=True):
        rows.append(own @ reached)
        reached = step @ reached
    return np.asarray(np.linalg.qr(np.vstack(rows), mode="r"))


def showing(seen: Floats) -> tuple[Floats, Floats, Floats]:
    """The singular value decomposition of some `sightings`, without what does not show."""
    left, strengths, right = np.linalg.svd(seen, full_matrices=False)
    shows = strengths > _SHOWS * strengths.max(initial=0)
    return left[:, shows], strengths[shows], right[shows]
