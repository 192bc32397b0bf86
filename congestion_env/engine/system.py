"""All that moves in a round: learners, the traffic that they make, and the feedback between."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from congestion_env.arrays import Bools, Floats, Ints, Keys
from congestion_env.checks import InputError
from congestion_env.compiled.formula_kernel import Place
from congestion_env.compiled.program import Program
from congestion_env.compiled.random import agent_keys
from congestion_env.engine.agents import AgentArrays
from congestion_env.engine.config import Copies, RunConfig
from congestion_env.engine.groups import Group
from congestion_env.engine.layout import Batch
from congestion_env.engine.learner_steps import LearnerSteps
from congestion_env.engine.loadings.choice import loading_for
from congestion_env.engine.nudge import Nudge, link_errors, new_nudge
from congestion_env.engine.population import Population
from congestion_env.engine.relay import new_relay
from congestion_env.engine.schedule import Schedules
from congestion_env.engine.stages import Stage, Step, program_of
from congestion_env.engine.starts import PERTURBATION, start_shares
from congestion_env.engine.timeline import Timeline
from congestion_env.learning.additivity import check_additive
from congestion_env.learning.contract import Setting
from congestion_env.learning.rule import Rule
from congestion_env.learning.scales import cost_scale

# A run from a start that the user chose is nudged by little more than rounding.
_FAINT = 1e-12


class System:
    """Copies of a game in play, with nothing to measure them.

    Args:
        horizon: The number of rounds that learners are told will be played.
        groups: Each agent's learner, by position; the first for all by default.

    Attributes:
        round: The coming one.
        first: The one that play starts from.
        timelines: Each copy's, or one for all.
        learners: Each group's learner in the first copy, by name.
        reward: The name of what steered agents maximise; None for a user's function.
    """

    reward: str | None = "selfish"

    def __init__(
        self,
        timeline: Timeline,
        config: RunConfig,
        copies: Copies,
        horizon: int,
        groups: Ints | None = None,
    ) -> None:
        self.timeline, self.config, self.groups = timeline, config, groups
        self.learners, self.seeds, self.round = dict(copies.learners[0]), copies.seeds, 0
        self.timelines, self.first = copies.timelines or [timeline], timeline.first
        self.schedules, kind = Schedules(self.timelines), loading_for(timeline.game)
        members = [self._group(n, name, copies, kind) for n, name in enumerate(self.learners)]
        whole = [number for number, group in enumerate(members) if group.in_numpy]
        models = [group.model for group in members]
        self.loading = loading = kind(timeline, self.schedules, copies, groups, models, whole)
        self.layout, self.agents = loading.layout, loading.agents
        given = copies.starts or [config.start]
        # Each distinct start, with the copies that have it.
        marks, distinct = np.full(self.seeds.size, [*map(id, given)]), {id(s): s for s in given}
        self._starts = [(kind.checked_start(timeline, s), marks == k) for k, s in distinct.items()]
        noise, delay = config.noise, config.delay
        self.relay = new_relay(self.agents, self.layout, noise, delay) if noise or delay else None
        self.nudge: Nudge | None = None
        self._kept: list[NDArray[Any]] = []
        self._begin(horizon)
        if kind.by_link:
            self._check_additive(members)
        self.population = Population(members, self.layout, self._setting)

    @property
    def heard(self) -> AgentArrays:
        """Where learners read their feedback."""
        return self.relay.heard if self.relay else self.agents

    @property
    def averaged(self) -> bool:
        """Whether learners are told costs that no draw of a route affects."""
        return not self.timeline.game.atomic or set(self.loading.models) == {"expected"}

    @property
    def deterministic(self) -> bool:
        """Whether chance plays no part in how the learners' state moves."""
        declared = all(group.traits.deterministic for group in self.population.groups)
        return self.averaged and declared and not self.config.noise

    def reset(self, seeds: Keys, horizon: int) -> None:
        """Start again under other seeds, in the same arrays."""
        self.seeds = seeds
        for array in (*self.loading.traffic[:3], self.loading.pattern):
            array[:] = 0
        self.loading.conditions.reset()
        self._begin(horizon)
        for index, array in enumerate(self._carried()):
            array[:] = self._kept[index] if self._kept else 0
        if not self._kept:
            self.population.reset(self._setting)

    def keep_memories(self) -> None:
        """Have every `reset` go back to what learners know now, and to what is on its way."""
        self._kept = [each.copy() for each in self._carried()]

    def learner_steps(self, more: Mapping[Any, Place] | None = None) -> LearnerSteps:
        """What makes the steps of the learners, whose formulas may name ``more`` arrays."""
        uses = [self.loading.uses(batch) for batch in self.layout.batches]
        return LearnerSteps(self.population, self.agents, self.heard, self.config.delay, uses, more)

    def hearing(self) -> Iterator[Step]:
        """The steps that bring feedback to the learners."""
        if self.relay:
            yield self.relay.step(self.agents)
        if self.nudge:
            learning = [group.learner is not None for group in self.population.groups]
            blocks = np.flatnonzero(np.take(learning, self.layout.group))
            yield from self.nudge.steps(self.heard, blocks)

    def program(
        self,
        more: Iterable[Step] = (),
        in_full: bool = False,
        frozen: bool = False,
        unpriced: int = 0,
    ) -> Program:
        """A round, with ``more`` steps. It holds until routes next open.

        Args:
            in_full: Price every route for every agent, whatever it is told.
            frozen: Keep the conditions as they are.
            unpriced: How many of the first blocks need no costs at all.
        """
        loading, learners = self.loading, self.learner_steps()
        blocks, first = self.layout.blocks, self.population.groups[0]
        steered = self.population.blocks_of(0).size if first.learner is None else 0
        steps = [
            *learners.choosing(),
            *loading.moving(),
            *([] if frozen else loading.conditions.entering()),
            *loading.untolling(),
            *(step.without(unpriced, blocks) for step in loading.pricing(in_full)),
            *loading.telling(),
            *(step.without(steered, blocks) for step in loading.telling_closed(Stage.TELL)),
            *self.hearing(),
            *learners.learning(),
        ]
        return program_of([*steps, *more], self.layout.blocks)

    def open_routes(self) -> bool:
        """Offer the coming round's routes. Returns whether they have changed."""
        if self.round < self.next_opening:
            return False
        before = self.agents.open.copy()
        self._offer(self.round)
        if before.size:
            self.population.admit(before, self.agents.open & ~before, self.agents.keys, self.round)
        return True

    def memories(self) -> list[Floats]:
        """All that carries over between rounds."""
        return [self.population.state, *([self.relay.waiting.ravel()] if self.relay else [])]

    def stretches(self) -> list[Ints]:
        """The part of each of those that play changes, as in `Population.memory`."""
        timeline = self.timeline
        own = self.population.memory(cost_scale(timeline.loaded), timeline.game.atomic)
        return [own, *([self.relay.memory()] if self.relay else [])]

    def fork(self) -> Self:
        """An independent system in this one's state."""
        return copy.deepcopy(self, self._constants())

    def recall(self, origin: Self) -> None:
        """Go back to the learners' state in the system that this is a fork of."""
        for own, first in zip(self.memories(), origin.memories(), strict=True):
            own[:] = first
        self.population.learners[:] = copy.deepcopy(origin.population.learners, self._constants())

    def nudge_of(self, rounds: Ints, signs: Floats, sizes: Floats) -> Nudge:
        """A nudge in these rounds, by up to each copy's size on each link."""
        keys = self.agents.keys[self.layout.places[0] :][: self.layout.copies]  # the first agent's
        errors = sizes * link_errors(keys, self.timeline.game.links)
        return new_nudge(rounds, signs, self.loading.along_options(errors))

    def _carried(self) -> list[NDArray[Any]]:
        relayed = (self.relay.waiting, self.relay.routes) if self.relay else ()
        return [self.population.state, *relayed]

    def _constants(self) -> dict[int, Any]:
        """What a fork shares, as `copy.deepcopy` takes it."""
        population, timeline = self.population, self.timeline
        shared = [*self.timelines, timeline.game, timeline.loaded, self.layout, self.config]
        shared += [self.learners, self._starts, *population.constants(), *self.loading.constants()]
        return {id(each): each for each in shared}

    def _group(self, number: int, name: str, copies: Copies, kind: Any) -> Group:
        timeline, learners = self.timeline, [each[name] for each in copies.learners]
        pairs = kind.agent_pairs(timeline)
        own = (
            np.arange(pairs.size) if self.groups is None else np.flatnonzero(self.groups == number)
        )
        # Among steered agents, learners get the richest feedback that they accept.
        among_steered = learners[0] is not None and any(v is None for v in self.learners.values())
        offered = None if among_steered else self.config.feedback
        nature = {"atomic": timeline.game.atomic, "masked": kind.masked(timeline, self.schedules)}
        return Group(learners, own, pairs, offered, **nature, by_link=kind.by_link)

    def _check_additive(self, members: list[Group]) -> None:
        if len(members) > 1:
            raise InputError("routes='implicit' needs one learner whose scores add up over links")
        alone, keys = np.zeros(1, np.int64), self.agents.keys[:1]
        check_additive(
            next(iter(self.learners.values())),
            lambda start: Setting(self.timeline, alone, alone, start, self._horizon, keys),
        )

    def _begin(self, horizon: int) -> None:
        self.round, self._horizon = self.first, horizon
        self.agents.keys[:] = self.layout.pack_row(agent_keys(self.seeds, self.layout.size))
        self._offer(max(0, self.first - 1))
        if self.averaged and self.schedules.changes.size:
            chosen = [
                own for s, own in self._starts if not isinstance(s, str | None) or s == "uniform"
            ]
            sizes = np.where(np.any(chosen, axis=0), _FAINT, PERTURBATION)
            rounds = self.schedules.changes + self.config.delay
            fresh = self.nudge_of(rounds, self.schedules.alternation(), sizes * self._link_cost)
            self.nudge = self.nudge or fresh
            self.nudge.restart(fresh.amounts)

    @cached_property
    def _link_cost(self) -> Floats:
        """A typical cost of a link in each copy, whatever routes are on offer."""
        conditions, links = self.loading.conditions, self.timeline.game.links
        loads = self.loading.by_copy(self.loading.demands.by_pair).sum(axis=1) / links
        rows = np.array_split(loads[:, None].repeat(links, axis=1), len(conditions.costs))
        costs = np.vstack([each(own) for each, own in zip(conditions.costs, rows, strict=True)])
        return np.where(costs.any(axis=1), costs.mean(axis=1), 1.0)

    def _offer(self, round: int) -> None:
        self.loading.open_routes(round)
        later = self.loading.openings[self.loading.openings > round]
        self.next_opening = int(later[0]) if later.size else 2**63

    def _setting(self, batch: Batch) -> tuple[Setting, Bools | None]:
        layout, agents = self.layout, self.agents
        keys = layout.read(agents.keys, layout.column_starts, batch, 1)[0]
        positions = batch.agents.repeat(layout.copies)
        offered = None
        if agents.open.size:
            offered = layout.read(agents.open, layout.entry_starts, batch, batch.routes)
        shares = start_shares(self._starts[0][0], positions, keys, batch.routes, offered)
        for start, copies in self._starts[1:]:
            own = np.tile(copies, batch.agents.size)
            mask = None if offered is None else offered[:, own].copy()
            shares[:, own] = start_shares(start, positions[own], keys[own], batch.routes, mask)
        learner = list(self.learners.values())[batch.group]
        if self.loading.by_link:  # uniform play over routes is a weight of 1 on every link
            shares *= batch.routes
        elif offered is not None and not isinstance(learner, Rule):
            shares /= shares.sum(axis=0)
        pairs = self.loading.pairs[positions]
        return Setting(self.timeline, positions, pairs, shares, self._horizon, keys), offered
