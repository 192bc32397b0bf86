"""A round of learning, linearised at the point where the learner would come to rest."""

from typing import NamedTuple

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.checks import ConvergenceError, InputError
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import step_kernel
from congestion_env.engine.stages import Stage, kernel_step
from congestion_env.engine.system import System

_KRYLOV = 30
_STRETCH = 64
_STEP = 1e-5
_FIRST_DAMPING = 2.0**-12
# The search for the rest point ends after about this many nodes × rounds.
_BUDGET = 2e9
_LEAST_ROUNDS, _MOST_ROUNDS = 2**12, 2**16
# The loads count as at rest if a round moves them by less than this share of the demand.
_STILL = 1e-4
# From a stable point, this many undamped rounds must not move them by this share.
_PROOF, _ASTRAY = 32, 0.05


class Strain(NamedTuple):
    """How hard a round pushes back on a disturbance. The rest point is stable below 1."""

    value: float
    error: float


class _Damper(NamedTuple):
    state: Floats
    before: Floats
    part: Floats  # [1]: how much of each round's change is kept


@step_kernel
def _note(damper: Bundle[_Damper], round: int, _: int) -> None:
    state, before = damper.contents[:2]
    for index in range(state.size):
        before[index] = state[index]


@step_kernel
def _damp(damper: Bundle[_Damper], round: int, _: int) -> None:
    state, before, part = damper.contents
    for index in range(state.size):
        damped = before[index] + part[0] * (state[index] - before[index])
        state[index] = damped if state[index] != before[index] else state[index]


class Linearisation:
    """Finds a system's rest point by damped play, which reaches it even where it is unstable."""

    def __init__(self, system: System) -> None:
        self._system, self._state, self._part = system, system.population.state, np.ones(1)
        self._traffic, self._live = system.loading.traffic, np.zeros(self._state.size, bool)
        for start, size, *_ in system.stretches()[0].tolist():
            self._live[start : start + size] = True
        damper = _Damper(self._state, np.empty(self._state.size), self._part)
        damping = kernel_step(Stage.BEGIN, _note, damper), kernel_step(Stage.END, _damp, damper)
        self._program = system.program(damping)
        self._name = " and ".join(group.name for group in system.population.groups)

    def _play(self, rounds: int) -> None:
        """In short stretches, for Ctrl-C."""
        for done in range(0, rounds, _STRETCH):
            first = self._system.round
            self._system.round += min(_STRETCH, rounds - done)
            self._program.run(first, self._system.round)

    def strain(self) -> Strain:
        """The strain at rest: more exactly, the nearer it is to 1."""
        moved = self._round(self._state)
        if not np.array_equal(self._round(moved), self._round(moved)):
            raise InputError(f"{self._name} changes from round to round, so it has no one limit")
        budget = np.clip(
            _BUDGET / self._system.loading.nodes(self._system.timeline), _LEAST_ROUNDS, _MOST_ROUNDS
        )
        part, rounds, played, last = _FIRST_DAMPING, 16, 0, np.inf
        while True:
            self._part[0] = part
            self._play(rounds)
            played += rounds
            # While the damping is still being eased, a rough spectrum will do.
            eigenvalues = self._eigenvalues(_KRYLOV if rounds > 16 else 6)
            safe = min(1.0, 1.2 / max(np.abs(eigenvalues).max(), 1e-9))
            if safe > 2 * part and played < budget:
                part *= 2
                continue
            part, rounds, value = safe, 2 * rounds, _strain(eigenvalues)
            error, last, still = abs(value - last), value, self._movement(1) < _STILL
            if still and (error < 0.02 * abs(value - 1) + 1e-9 or played >= budget):
                # A rule that jumps can look stable wherever it is differentiated.
                if value < 1 and self._movement(_PROOF) > _ASTRAY:
                    break
                return Strain(value, error)
            if played >= budget:
                break
        raise ConvergenceError(f"{self._name} does not come to rest, so it has no limit to find")

    def _round(self, state: Floats) -> Floats:
        """The state after an undamped round from ``state``. The system's own is left as it was."""
        kept, self._part[0] = self._state.copy(), 1.0
        self._state[:] = state
        self._play(1)
        moved, self._state[:] = self._state.copy(), kept
        return moved

    def _movement(self, rounds: int) -> float:
        """The furthest that undamped rounds move a load, as a share of the demand."""
        state, first, furthest = self._round(self._state), self._traffic.loads.copy(), 0.0
        for _ in range(rounds):
            state = self._round(state)
            furthest = max(furthest, float(np.abs(self._traffic.loads - first).max()))
        return furthest / float(self._traffic.demand[0])

    def _eigenvalues(self, steps: int) -> np.ndarray:
        """The outermost eigenvalues of J - I, by Arnoldi's method on central differences."""
        here, live = self._state.copy(), self._live & np.isfinite(self._state)

        def change(up: Floats, down: Floats) -> Floats:
            with np.errstate(invalid="ignore"):
                return np.where(live, self._round(here + up) - self._round(here - down), 0.0)

        # Starting from a real change of state keeps the search off a simplex's faces.
        push = _STEP * np.random.default_rng(0).random(here.size) * live
        vector = change(push, 0 * push)
        basis, hessenberg = np.zeros((steps + 1, here.size)), np.zeros((steps + 1, steps))
        if not vector.any():
            return np.array([-1.0])
        basis[0] = vector / np.linalg.norm(vector)
        for step in range(steps):
            size = _STEP / np.abs(basis[step]).max()
            vector = change(size * basis[step], size * basis[step]) / (2 * size) - basis[step]
            for _ in range(2):
                overlap = basis[: step + 1] @ vector
                hessenberg[: step + 1, step] += overlap
                vector -= overlap @ basis[: step + 1]
            rest = hessenberg[step + 1, step] = np.linalg.norm(vector)
            if rest < 1e-7:
                break
            basis[step + 1] = vector / rest
        return np.linalg.eigvals(hessenberg[: step + 1, : step + 1])


def _strain(eigenvalues: np.ndarray) -> float:
    """For eigenvalues μ of J - I, the largest |μ|²/(-2 Re μ), which is below 1 if |1 + μ| is.

    Those near 0 are neutral directions, such as the scores of unused routes, and are left out.
    """
    sizes = np.abs(eigenvalues)
    outer = eigenvalues[sizes > max(0.05, 0.3 * sizes.max())]
    strains = np.abs(outer) ** 2 / np.maximum(-2 * outer.real, 1e-3 * np.abs(outer))
    return float(strains.max(initial=sizes.max() / 2))
