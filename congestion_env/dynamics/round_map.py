"""A round as a map on one vector, and its derivative by central differences."""

from collections.abc import Callable
from typing import NoReturn

import numpy as np

from congestion_env.arrays import Floats, Ints
from congestion_env.checks import InputError
from congestion_env.dynamics.units import feedback_units, state_units
from congestion_env.engine.nudge import new_nudge
from congestion_env.engine.system import System
from congestion_env.learning.scales import cost_scale
from congestion_env.learning.shifts import SHIFT

# Makes a system, given changes to the options of its run.
Systems = Callable[..., System]
_LEAST_STEP, _MOST_STEP = 1e-6, 1e-3
_FARTHEST = 1e10  # where rounding is 0.2% of the longest step
_PLAYED = 400  # rounds, in which a rate 3% over the limit multiplies a swing by billions
# Slopes either side may be this far from their mean, whose limit is then off by its square.
_KINK, _POWER_STEPS = 0.1, 6


class RoundMap:
    """The vector holds what learning changes, and then the feedback on its way, oldest first.

    Its entries have no unit, so that one length of step suits them all.
    """

    def __init__(self, system: System) -> None:
        self.system, self._state, self.delay = system, system.population.state, system.config.delay
        stretches, *relayed = system.stretches()
        self._live = _entries(stretches)
        self._unit = cost_scale(system.timeline.loaded)
        self._units = state_units(system.population, self._unit)[self._live]
        self._waiting = system.relay.waiting if system.relay else np.zeros((0, 0))
        self._held = _entries(relayed[0][: system.layout.blocks]) if relayed else self._live[:0]
        self._held_units = feedback_units(system, self._unit)[self._held]
        # Scores that matter only up to a shift, and which agent each belongs to.
        start, _, block, freedom = stretches.repeat(stretches[:, 1], axis=0).T
        self._scores = np.flatnonzero(freedom == SHIFT)
        owners = start + (self._live - start) % system.layout.columns[block]
        _, self._owners, self._counts = np.unique(
            owners[self._scores], return_inverse=True, return_counts=True
        )
        errors = system.loading.along_options(np.zeros((system.timeline.game.links, 1)))
        system.nudge = new_nudge(np.zeros(0, np.int64), np.ones((0, 1)), errors)
        self._added = system.nudge.added  # with no rounds of its own, the nudge leaves this to us
        self._program, self._random = system.program(), np.random.default_rng(0)
        self.loads = system.loading.pattern

    def read(self, round: int) -> Floats:
        """The system's vector, before this round."""
        learned: Floats = self._state[self._live] / self._units
        if not self.delay:
            return learned
        held = np.roll(self._waiting[:, self._held], -round, axis=0) / self._held_units
        return np.append(learned, held)

    def step(self, vector: Floats, round: int) -> Floats:
        """The vector after a round. `loads` are then that round's."""
        learned, held = vector[: self._live.size], vector[self._live.size :]
        self._state[self._live] = learned * self._units
        if self.delay:
            self._waiting[:, self._held] = (
                np.roll(held.reshape(self.delay, -1), round, 0) * self._held_units
            )
        self._program.run(round, round + 1)
        return self.read(round + 1)

    def resting(self, state: Floats) -> Floats:
        """The vector when learners have long been in this state, as `Population` holds it."""
        self._state[:] = state
        for round in range(self.delay):  # until the first feedback arrives, nothing is learned
            self._program.run(round, round + 1)
        return self.read(self.delay)

    def push(self, at: Floats, change: Floats, round: int) -> tuple[Floats, Floats]:
        """The derivative along ``change`` of the next vector, and that of the round's loads."""
        length = _length(at, change)
        up, loads = self.step(at + length * change, round), self.loads.copy()
        down = self.step(at - length * change, round)
        return self._between(up, down) / (2 * length), (loads - self.loads) / (2 * length)

    def driven(self, at: Floats, round: int) -> Floats:
        """The direction in which a random error in the links' costs moves the next vector."""
        errors = self._random.uniform(-1e-5, 1e-5, (self.system.timeline.game.links, 1))
        amounts, ends = self.system.loading.along_options(errors * self._unit), []
        for sign in (1, -1):
            self._added[:] = sign * amounts
            ends.append(self.step(at, round))
        self._added[:] = 0.0
        moved = self._between(*ends)
        return moved / (np.linalg.norm(moved) or 1.0)

    def is_smooth(self, at: Floats, round: int, length: float | None = None) -> bool:
        """Whether opposite disturbances cancel, as they do not at a kink.

        They are tried from a random direction to the stiffest, by default as short as can be told.
        """
        direction, usual = self.driven(at, round), self._answer(at, round)
        rounding = 1e-10 * self.system.loading.traffic.demand[0]
        for _ in range(_POWER_STEPS):
            direction /= np.abs(direction).max() or 1.0
            move = direction * (_length(at, direction) if length is None else length)
            one, other = (self._answer(at + each, round) - usual for each in (move, -move))
            if np.linalg.norm(one + other) > _KINK * np.linalg.norm(one - other) + rounding:
                return False
            direction = self.push(at, direction, round)[0] - direction
        return True

    def refuse_kink(self) -> NoReturn:
        """Say that the rule is not smooth."""
        raise InputError(
            f"{self.name} has a kink where it rests, so no derivative tells how stable it is: "
            "use sweep to see where it stops converging"
        )

    def swings(self, at: Floats, round: int) -> bool:
        """Whether a small disturbance of a rest point grows into a swing, when it is played."""
        direction = self.driven(at, round)
        here, moves = at + 1e-4 * direction / (np.abs(direction).max() or 1.0), []
        for later in range(round, round + _PLAYED * (self.delay + 1) ** 2):
            before = self.loads.copy()
            here = self.step(here, later)
            moves.append(np.abs(self.loads - before).max())
        turn = 4 * self.delay + 2  # the rounds of the slowest swing
        return bool(max(moves[-turn:]) > max(moves[1 : 1 + turn]))

    def _answer(self, at: Floats, round: int) -> Floats:
        """How the loads change once learners have been told of the round from ``at``."""
        here, before = self.step(at, round), self.loads.copy()
        for later in range(round + 1, round + self.delay + 2):
            here = self.step(here, later)
        return self.loads - before

    @property
    def name(self) -> str:
        """That of the learners."""
        return " and ".join(group.name for group in self.system.population.groups)

    def _between(self, up: Floats, down: Floats) -> Floats:
        """Their difference, without any shift of an agent's scores."""
        change = np.subtract(up, down, out=np.zeros(up.size), where=np.isfinite(up) & (up != down))
        if self._scores.size:
            units = self._units[self._scores]
            means = np.bincount(self._owners, change[self._scores] * units) / self._counts
            change[self._scores] -= means[self._owners] / units
        return change


def checked_size(vector: Floats, weights: Floats | float = 1.0) -> float:
    """Its largest finite entry times a weight, if that leaves room for a small disturbance."""
    far = float((np.where(np.isfinite(vector), np.abs(vector), 0.0) * weights).max(initial=0.0))
    if far > _FARTHEST:
        raise InputError(
            f"the rule's state has grown to {far:.0e}, where rounding hides a small disturbance: "
            "have it subtract each agent's best score in every round"
        )
    return far


def _length(at: Floats, change: Floats) -> float:
    """How far to step along ``change``.

    Scores that have drifted far from 0 need a longer step, or rounding would hide it.
    """
    sizes = np.abs(change)
    largest = sizes.max() or 1.0
    far = checked_size(at, sizes / largest)
    return float(min(_LEAST_STEP * np.sqrt(1 + far), _MOST_STEP) / largest)


def _entries(stretches: Ints) -> Ints:
    """The positions that some stretches cover."""
    starts, sizes = stretches[:, 0], stretches[:, 1]
    entries: Ints = np.arange(sizes.sum()) + (starts - np.cumsum(sizes) + sizes).repeat(sizes)
    return entries
