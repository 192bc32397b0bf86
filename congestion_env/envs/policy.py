"""Learners as a policy for the PettingZoo environment."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from congestion_env.arrays import Floats, Ints
from congestion_env.checks import InputError
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import step_kernel
from congestion_env.compiled.program import Program, Programmed
from congestion_env.engine.agents import AgentArrays, Heard, block_at, by_column, rows_of
from congestion_env.engine.simulation import system_for
from congestion_env.engine.stages import Stage, kernel_step, program_of
from congestion_env.envs.parallel import CongestionEnv


def base_of(env: Any) -> CongestionEnv:
    """The `CongestionEnv` beneath a parallel environment's wrappers."""
    base = getattr(env, "unwrapped", None)
    if not isinstance(base, CongestionEnv) or hasattr(env, "agent_iter"):
        raise InputError(f"expected an environment from parallel_env(), not {env!r}")
    return base


class Policy(Programmed):
    """Every agent of ``env`` following ``learner`` for one episode, from what the env returns.

    With the same ``seed`` and ``start``, play is the same as in `simulate`, bit for bit.

    Examples:
        >>> import congestion_env as ce
        >>> from learners import Hedge
        >>> env = ce.parallel_env("braess", max_cycles=100)
        >>> policy = ce.Policy(env, Hedge(eta=1.0), seed=0)
        >>> observations, infos = env.reset(seed=0)
        >>> while env.agents:
        ...     observations, rewards, *_ = env.step(policy.act())
        ...     policy.learn(observations, rewards)
        >>> round(rewards["driver_0"], 1)
        -2.0
    """

    def __init__(self, env: Any, learner: Any, seed: int = 0, start: Any = None) -> None:
        base = base_of(env)
        if base.observer:
            raise InputError("learners read the default observation: leave out observe and window")
        config = base.config
        # The environment adds the noise. The delay is needed here too, to recall what was played.
        run = config.run.replace(noise=0.0, start=start)
        self._system = system_for(config.timeline, run, learner, base.max_cycles, seed)
        self._names, self._atomic, self._most = base.roster.names, base.game.atomic, config.most
        self._reports = np.zeros((len(self._names), config.high.size))
        # Weights go out as the learner gave them, and the environment scales them as a run does.
        self._weights = np.zeros(0 if self._atomic else self._system.agents.shares.size)

    @cached_property
    def _acting(self) -> Program:
        layout = self._system.layout
        more = {} if self._atomic else {"weights": (self._weights, layout.entry_starts[:-1])}
        return program_of(self._system.learner_steps(more).choosing(), layout.blocks)

    @cached_property
    def _learning(self) -> Program:
        system = self._system
        owners = system.layout.pack_row(np.arange(len(self._names)))
        contents = system.agents, system.heard, owners, self._reports, self._most
        hearing = kernel_step(Stage.HEAR, _hear, contents)
        # Only the learner knows the shares from which a player's route was drawn.
        closed = system.loading.telling_closed(Stage.HEAR) if self._atomic else ()
        steps = [hearing, *closed, *system.hearing(), *system.learner_steps().learning()]
        return program_of(steps, system.layout.blocks)

    @property
    def groups(self) -> dict[str, str]:
        """For a `Mix`, each agent's group."""
        names, groups = list(self._system.learners), self._system.groups
        positions = [0] * len(self._names) if groups is None else groups.tolist()
        return {agent: names[group] for agent, group in zip(self._names, positions, strict=True)}

    def act(self) -> dict[str, Any]:
        """Each agent's action in the coming round."""
        system, layout = self._system, self._system.layout
        system.open_routes()
        self._acting.run(system.round, system.round + 1)
        if self._atomic:
            return dict(
                zip(self._names, layout.unpack_row(system.agents.route)[0].tolist(), strict=True)
            )
        return dict(zip(self._names, layout.unpack(self._weights)[0], strict=True))

    def learn(self, observations: Mapping[str, Floats], rewards: Mapping[str, float]) -> None:
        """Take in what ``env.step`` returned."""
        try:
            reports = np.array([observations[name] for name in self._names], np.float64)
            paid = -np.array([rewards[name] for name in self._names], np.float64)
        except (LookupError, TypeError, ValueError):
            reports = paid = np.empty(0)
        if reports.shape != self._reports.shape or paid.ndim != 1:
            raise InputError("learn needs every agent's observation and reward, as step gives them")
        self._reports[:], self._reports[:, 2 * self._most] = reports, paid
        self._learning.run(self._system.round, self._system.round + 1)
        self._system.round += 1


def play(env: Any, learner: Any, seed: int = 0, start: Any = None) -> None:
    """Play one episode of ``env``, wrapped or not, with every agent following ``learner``."""
    policy = Policy(env, learner, seed, start)
    env.reset(seed=seed)
    while env.agents:
        observations, rewards, *_ = env.step(policy.act())
        policy.learn(observations, rewards)


@step_kernel
def _hear(
    bundle: Bundle[tuple[AgentArrays, Heard, Ints, Floats, int]], round: int, index: int
) -> None:
    """Take a block's feedback from its agents' reports."""
    agents, heard, positions, reports, most = bundle.contents
    block, told = block_at(agents, index), agents.blocks[index]
    owners, paid = by_column(positions, block), by_column(heard.paid, block)
    costs = rows_of(
        agents.link_costs if told.links else agents.costs, told.links + told.costs, block
    )
    for column in range(block.columns):
        paid[column] = reports[owners[column], 2 * most]
        for row in range(len(costs)):
            costs[row, column] = reports[owners[column], 2 * most + 1 + row]
