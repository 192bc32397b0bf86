"""Where a learner would come to rest. Damped play gets there even if that is unstable."""

from typing import NamedTuple

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.checks import ConvergenceError, InputError
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import step_kernel
from congestion_env.dynamics.linearisation import Linearisation
from congestion_env.dynamics.round_map import RoundMap, Systems
from congestion_env.engine.stages import Stage, kernel_step

_STRETCH = 64
_FIRST_DAMPING = 2.0**-12
# The search ends after about this many nodes × rounds.
_BUDGET = 2e9
_LEAST_ROUNDS, _MOST_ROUNDS = 2**12, 2**16
# The loads count as at rest if a round moves them by less than this share of the demand.
_STILL = 1e-4
# From a stable point, this many undamped rounds must not move them by this share.
_PROOF, _ASTRAY = 32, 0.05


class Rest(NamedTuple):
    """A round at a rest point, its `Linearisation.strain`, and the error of that."""

    linearisation: Linearisation
    strain: float
    error: float
    link_loads: Floats
    smooth: bool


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


def check_constant(systems: Systems) -> None:
    """Refuse a learner that is not the same map in every round of every run."""
    system, longer = systems(delay=0), systems(100, delay=0)
    adapts = any(group.traits.self_tuning for group in system.population.groups)
    if adapts or not np.array_equal(system.population.state, longer.population.state):
        raise InputError("a learner whose step adapts, or depends on the horizon, has no one limit")
    rounds = RoundMap(system)
    moved = rounds.step(rounds.read(0), 0)
    if not np.array_equal(rounds.step(moved, 1), rounds.step(moved, 2)):
        raise InputError(f"{rounds.name} changes from round to round, so it has no one limit")


def find_rest(
    systems: Systems, delay: int, tolerance: float, slack: float, near: Floats | None
) -> Rest:
    """The rest point, from the run's start or else from shares that are known to be ``near`` it.

    A delay does not move it, so it is sought without. The search ends when the strain has settled
    to the ``tolerance``, and the part ``slack`` of its distance from 1.
    """
    start = {} if near is None else {"start": near}
    system = systems(delay=0, **start)
    state, part = system.population.state, np.full(1, _FIRST_DAMPING)
    damper = _Damper(state, np.empty(state.size), part)
    damped = system.program(
        [kernel_step(Stage.BEGIN, _note, damper), kernel_step(Stage.END, _damp, damper)]
    )
    prompt = RoundMap(system)
    late = RoundMap(systems(delay=delay, **start)) if delay else None
    budget = np.clip(_BUDGET / system.loading.nodes(system.timeline), _LEAST_ROUNDS, _MOST_ROUNDS)
    rounds, played, last, easing = 16, 0, np.inf, near is None
    while True:
        for done in range(0, rounds if easing or played else 0, _STRETCH):  # short, for Ctrl-C
            damped.run(1, 1 + min(_STRETCH, rounds - done))
        played, kept, here = played + rounds, state.copy(), prompt.read(0)
        linearisation = Linearisation(prompt, here)
        # While the damping is still being eased, a rough spectrum will do.
        undelayed, stiffness = linearisation.strain(np.inf if easing or late else tolerance)
        safe = min(1.0, 1.2 / max(stiffness, 1e-9))
        easing = easing and safe > 2 * part[0] and played < budget
        if easing:
            part[0], state[:] = 2 * part[0], kept
            continue
        part[0], rounds, strain = safe, 2 * rounds, undelayed
        if late:
            linearisation = Linearisation(late, late.resting(kept))
            strain = linearisation.strain(tolerance)[0]
        error, last = abs(strain - last), strain
        settled = error < slack * abs(strain - 1) + 0.1 * tolerance or played >= budget
        still = _STILL if played >= budget else min(_STILL, 100 * tolerance)
        if settled and _movement(prompt, here, 1) < still:
            # A rule that jumps can look stable wherever it is differentiated.
            if undelayed < 1 and _movement(prompt, here, _PROOF) > _ASTRAY:
                break
            smooth = prompt.is_smooth(here, 1, 10 * still / max(1.0, stiffness))  # past any error
            prompt.step(here, 1)
            # The loads may be still only while a share that collapsed climbs back.
            if system.loading.astray()[0] and system.loading.lulls()[0]:
                break
            return Rest(linearisation, strain, error, system.loading.traffic.loads.copy(), smooth)
        if played >= budget:
            break
        state[:] = kept
    raise ConvergenceError(f"{prompt.name} does not come to rest, so it has no limit to find")


def _movement(rounds: RoundMap, here: Floats, count: int) -> float:
    """The furthest that so many undamped rounds move a load, as a share of the demand."""
    here, first, furthest = rounds.step(here, 1), rounds.loads.copy(), 0.0
    for _ in range(count):
        here = rounds.step(here, 1)
        furthest = max(furthest, float(np.abs(rounds.loads - first).max()))
    return furthest / float(rounds.system.loading.traffic.demand[0])
