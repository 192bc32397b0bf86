"""The players who are not steered: they choose a whole route and a slot, and learn each evening."""

from functools import cached_property
from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints, Keys
from congestion_env.checks import InputError
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.program import Program, Programmed
from congestion_env.engine.config import RunConfig
from congestion_env.engine.layout import MAX_ENTRIES
from congestion_env.engine.stages import Stage, kernel_step, program_of
from congestion_env.envs.config import EnvConfig
from congestion_env.envs.junctions.hindsight import Options, price_in_hindsight, probes_after
from congestion_env.envs.junctions.world import World
from congestion_env.envs.policy import hear
from congestion_env.envs.roles import Roles
from congestion_env.envs.vector_game import VectorGame
from congestion_env.queues.choices import choices_of
from congestion_env.queues.drive import day_of
from congestion_env.queues.trips import chain_of

# The days that learners are told they will play, which sets some default rates.
DAYS = 1000


class Others(VectorGame, Programmed):
    """The game from day to day, whose rounds are played outside it.

    Attributes:
        chain: Their routes.
        probing: Whether any is told what its other choices would have cost.
    """

    def __init__(self, roles: Roles, copies: int, warm_up: int, start: Any) -> None:
        run = RunConfig(feedback="bandit", start=start)
        super().__init__(EnvConfig(run, copies, DAYS, warm_up=warm_up), roles)
        self.system = self._system([self.timeline])
        for model in set(self.system.loading.models) - {"full", "bandit"}:
            raise InputError(f"at junctions the others need full or bandit feedback, not {model}")
        self.probing, game, routes = (
            "full" in self.system.loading.models,
            self.game,
            self.timeline.routes,
        )
        self.chain, starts = chain_of(routes.roads.first_link, routes.roads.links)
        self._rest = np.setdiff1d(np.arange(game.agents), roles.steered)
        choices = choices_of(routes.roads, day_of(game), game.links)
        self._options = Options(choices, starts, self._rest, game.agent_pairs)
        shape = copies, game.agents, 1 + int(routes.counts.max()) * self.probing
        checks.count("copies × players × choices", np.prod(shape), most=MAX_ENTRIES)
        self._reports = np.zeros(shape)  # what each paid, and then each choice's cost

    def restart(self, seeds: Keys) -> None:
        """Forget all but the warm-up."""
        self.system.reset(seeds, self.config.warm_up + DAYS)

    def set_out(self, offsets: Floats, departures: Floats) -> Ints:
        """Set their ``departures``, and return everyone's first step. All are [copy, player]."""
        system, (choices, starts, rest, pairs) = self.system, self._options
        system.open_routes()
        self._choosing.run(system.round, system.round + 1)
        self._offsets, self._chosen = offsets, system.layout.unpack_row(system.agents.route)
        route, slot = np.divmod(self._chosen[:, rest], choices.slots)
        departures[:, rest] = choices.start + (slot + offsets[:, rest]) * choices.slot_length
        steps = np.zeros(departures.shape, np.int64)
        steps[:, rest] = starts[choices.first_route[pairs[rest]] + route]
        return steps

    def learn(
        self, world: Bundle[World], first_phases: Ints, weights: Floats, paid: Floats
    ) -> None:
        """End a day on which everyone had these ``weights`` and ``paid`` this, [copy, player]."""
        self._reports[..., 0] = paid
        if self.probing:
            for copy, phase in enumerate(np.broadcast_to(first_phases, self.copies).tolist()):
                own = copy, phase, self._offsets[copy], weights[copy], self._reports[copy]
                probes = probes_after(world.contents, copy, phase, weights[copy])
                price_in_hindsight(world, probes, self._options, *own)
            np.put_along_axis(self._reports, 1 + self._chosen[..., None], paid[..., None], axis=2)
        self._learning.run(self.system.round, self.system.round + 1)
        self.system.round += 1

    @cached_property
    def _choosing(self) -> Program:
        return program_of(self.system.learner_steps().choosing(), self.system.layout.blocks)

    @cached_property
    def _learning(self) -> Program:
        system, (copies, players, size) = self.system, self._reports.shape
        rows = system.layout.pack_row(np.arange(copies * players).reshape(copies, players).T)
        contents = system.agents, system.heard, rows, self._reports.reshape(-1, size), 0
        steps = [kernel_step(Stage.HEAR, hear, contents), *system.learner_steps().learning()]
        return program_of(steps, system.layout.blocks)
