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
from congestion_env.engine.agents import AgentArrays, block_at, by_column, rows_of
from congestion_env.engine.config import Copies, seeds_of
from congestion_env.engine.stages import Stage, kernel_step, program_of
from congestion_env.engine.system import System
from congestion_env.engine.timeline import Timeline
from congestion_env.envs.parallel import CongestionEnv
from congestion_env.envs.roles import groups_among
from congestion_env.learning.mix import tuned_learners


def base_of(env: Any, aec: bool = False) -> CongestionEnv:
    """The `CongestionEnv` beneath a parallel environment's wrappers, or also an ``aec`` one's."""
    base = getattr(env, "unwrapped", None)
    if not isinstance(base, CongestionEnv) or (hasattr(env, "agent_iter") and not aec):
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
        self._batch = batch = base.games
        if base.scaled or batch.dict_observations:
            raise InputError(
                "learners read the default observation: leave out observe, window and "
                "dict_observations"
            )
        if batch.reward != "selfish":
            raise InputError("learners minimise their own cost, so the reward must be selfish")
        self._names, self._atomic, self._most = base.roster.names, base.game.atomic, batch.routes
        game, in_order = base.game, np.sort(batch.steered)
        self._groups = np.zeros(game.agents, np.int64)
        self._groups[in_order] = groups_among(in_order, learner, game)
        self._copies = Copies(seeds_of(seed), [tuned_learners(learner, game)])
        # The environment adds the noise. The delay is needed here too, to recall what was played.
        self._run = batch.config.run.replace(noise=0.0, start=start)
        self._follow()
        # All agents are played. Those who are not steered are told nothing, and not listened to.
        self._reports = np.zeros(
            (game.agents, 2 * self._most + 1 + len(batch.steering.reports.costs))
        )

    def _follow(self) -> None:
        """Learn afresh, with the routes of the environment's episode."""
        batch = self._batch
        self._timeline = timeline = batch.simulation.system.timeline
        if timeline.first:  # the learner's own rounds count from 0
            routes = timeline.routes.opening(np.maximum(timeline.routes.opens - timeline.first, 0))
            timeline = Timeline(batch.game, batch.scenarios[0], routes=routes)
        self._system = System(timeline, self._run, self._copies, batch.max_cycles, self._groups)
        self._open_then = self._system.agents.open.copy()  # in the round that is reported on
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
        owners = system.layout.pack_row(np.arange(system.layout.size))
        contents = system.agents, system.heard, owners, self._reports, self._most
        hearing = kernel_step(Stage.HEAR, hear, contents)
        then = system.agents._replace(shares=system.heard.shares, open=self._open_then)
        closed = system.loading.telling_closed(Stage.HEAR, then)
        steps = [hearing, *closed, *system.hearing(), *system.learner_steps().learning()]
        return program_of(steps, system.layout.blocks)

    @property
    def groups(self) -> dict[str, str]:
        """For a `Mix`, each agent's group."""
        names, positions = list(self._system.learners), self._groups[self._batch.steered].tolist()
        return {agent: names[group] for agent, group in zip(self._names, positions, strict=True)}

    def act(self) -> dict[str, Any]:
        """Each agent's action in the coming round."""
        playing = self._batch.simulation.system.timeline
        if "_acting" not in vars(self) and (playing.first or playing is not self._timeline):
            self._follow()
        system, layout, steered = self._system, self._system.layout, self._batch.steered
        system.open_routes()
        self._acting.run(system.round, system.round + 1)
        if self._atomic:
            routes = layout.unpack_row(system.agents.route)[0, steered]
            return dict(zip(self._names, routes.tolist(), strict=True))
        return dict(zip(self._names, layout.unpack(self._weights)[0, steered], strict=True))

    def learn(self, observations: Mapping[str, Floats], rewards: Mapping[str, float]) -> None:
        """Take in what ``env.step`` returned."""
        try:
            reports = np.array([observations[name] for name in self._names], np.float64)
            paid = -np.array([rewards[name] for name in self._names], np.float64)
        except LookupError, TypeError, ValueError:
            reports = paid = np.empty(0)
        if reports.shape != (len(self._names), self._reports.shape[1]) or paid.ndim != 1:
            raise InputError("learn needs every agent's observation and reward, as step gives them")
        reports[:, 2 * self._most] = paid * self._batch.reward_scale
        self._reports[self._batch.steered] = reports
        system = self._system
        if self._open_then.size:
            self._open_then[:] = system.loading.open_in(max(0, system.round - self._run.delay))
        self._learning.run(system.round, system.round + 1)
        system.round += 1


def play(env: Any, learner: Any, seed: int = 0, start: Any = None) -> None:
    """Play one episode of ``env``, wrapped or not, with every agent following ``learner``."""
    policy = Policy(env, learner, seed, start)
    env.reset(seed=seed)
    while env.agents:
        observations, rewards, *_ = env.step(policy.act())
        policy.learn(observations, rewards)


@step_kernel
def hear(
    bundle: Bundle[tuple[AgentArrays, AgentArrays, Ints, Floats, int]], round: int, index: int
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
