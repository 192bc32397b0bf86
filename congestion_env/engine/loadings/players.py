"""Atomic play: each player takes one of its listed routes."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from congestion_env.arrays import Floats, Ints, Keys, aligned_zeros, offsets
from congestion_env.compiled.random import agent_keys
from congestion_env.engine.conditions import Scaled
from congestion_env.engine.loadings import (
    alternatives,
    cohorts,
    contributions,
    crowd,
    individuals,
    player_feedback,
)
from congestion_env.engine.loadings.deviations import Movers, best_deviations
from congestion_env.engine.loadings.listed import Expected, ListedLoading
from congestion_env.engine.loadings.loading import Situations, Traffic
from congestion_env.engine.stages import Stage, Step, kernel_step
from congestion_env.engine.timeline import Timeline
from congestion_env.solvers.expectation import SAMPLED, check_size, expect, list_uses
from congestion_env.solvers.exploitability import SAMPLES


class PlayerLoading(ListedLoading):
    """A player who moved would add its own load, so what it is told depends on the model."""

    @staticmethod
    def check_expectable(timeline: Timeline, exact: bool) -> None:
        check_size(timeline.game, timeline.routes, exact)

    def moving(self) -> Iterator[Step]:
        tree = self._tree
        yield kernel_step(Stage.DEPART, cohorts.count, (self.agents, self._cohorts))
        sent = self.agents.copies, self._cohorts, tree, int(not self.timeline.game.plain)
        yield kernel_step(Stage.TRAVEL, cohorts.send, sent)
        yield self._travelling(tree)
        if self._cohorts.table.size:
            contents = (
                self.agents.copies,
                self._cohorts,
                self._priced,
                self.conditions.table,
                self._lanes,
            )
            yield kernel_step(Stage.TRAVEL, alternatives.fill_table, contents)

    def _pricing_alternatives(self, blocks: Ints) -> Iterator[Step]:
        """Three ways to the same numbers, each the quickest for some players."""
        game, table = self.timeline.game, self.conditions.table
        parts = self.agents, self._cohorts, self._priced, table
        if crowd.suits(game, self.layout):
            yield from crowd.pricing(*parts[:2], (*parts[2:], self._lanes), blocks)
        elif individuals.suits(game, self.layout, table):
            yield individuals.pricing(game, self.layout, parts, blocks)
        else:
            contents = *parts, self._lanes
            yield kernel_step(Stage.PRICE, alternatives.price_alternatives, contents, blocks)

    def situations(self, agents: Ints) -> Situations | None:
        own, copies = self._cohorts.cohorts, self.layout.copies
        cohort = np.repeat(np.arange(own.size), self.timeline.game.cohorts.size)[agents]
        tabled = np.unique(cohort)
        starts = offsets(counts := own["routes"][tabled])
        if starts[-1] > agents.size:
            return None
        own["tabled"][tabled] = starts[:-1]
        table = aligned_zeros((self.timeline.routes.counts.max() + 1, starts[-1] * copies))
        self._cohorts = self._cohorts._replace(table=table)
        route = np.arange(starts[-1]) - starts[:-1].repeat(counts)
        return Situations(own["tabled"][cohort], own["pair"][tabled].repeat(counts), route, table)

    def contributing(self, added: Floats, blocks: Ints) -> Iterator[Step]:
        contents = (
            self.agents,
            self._cohorts,
            self.traffic,
            self.conditions.real_table,
            self._lanes,
            added,
        )
        yield kernel_step(Stage.MEASURE, contributions.of_players, contents, blocks)

    def pricing(self, in_full: bool) -> Iterator[Step]:
        every = np.arange(self.layout.blocks)
        fully = every if in_full else self.blocks_told("full")
        if fully.size:
            yield from self._pricing_alternatives(fully)
        if fully.size < every.size:
            rest = np.setdiff1d(every, fully)
            yield kernel_step(
                Stage.PRICE, player_feedback.pay, (self.agents, self._tree, self._leaf), rest
            )

    def telling(self) -> Iterator[Step]:
        agents, timeline = self.agents, self.timeline
        if (blocks := self.blocks_told("observed")).size:
            yield kernel_step(
                Stage.TELL, player_feedback.observed, (agents, self._tree, self._leaf), blocks
            )
        if (blocks := self.blocks_told("semi_bandit")).size:
            contents = agents, self._cohorts, self._tree, timeline.local_links
            yield kernel_step(Stage.TELL, player_feedback.links_used, contents, blocks)
        if (blocks := self.blocks_told("expected")).size:
            places = self.layout.places, *self.layout.entries()
            given = self.conditions.table, self.layout.copies, timeline.routes, self.pairs, places
            by_pair = self.schedules.tracks[0].values
            sizes = self._sizes()
            unequal = self._unequal(self.weights.T * sizes) or bool(np.ptp(by_pair, axis=1).any())
            expected, loads = (aligned_zeros(each.size) for each in (agents.shares, agents.weight))
            parts = (
                agents,
                list_uses(*given, unequal),
                self.conditions.table,
                self.layout.pack_row(sizes.T),
                loads,
                expected,
            )
            yield kernel_step(Stage.TRAVEL, player_feedback.expect_all, parts)
            yield kernel_step(Stage.TELL, player_feedback.expected, (agents, expected), blocks)

    def paid_and_best(self) -> tuple[Floats, Floats]:
        game, routes, copies = self.timeline.game, self.timeline.routes, self.layout.copies
        cohort = np.repeat(np.arange(game.cohorts.size.size), game.cohorts.size)
        shape = copies, game.cohorts.size.size, int(routes.counts.max())
        taken = np.arange(copies)[:, None], cohort, self.layout.unpack_row(self.agents.route)
        situations, counts = np.unique(np.ravel_multi_index(taken, shape), return_counts=True)
        copy, cohort, own = np.unravel_index(situations, shape)
        pair, weight = game.cohorts.pair[cohort], self._cohorts.weights[cohort * copies + copy]
        network, home = game.network, game.lanes - game.pairs + pair
        ends = (
            network.origins[pair],
            network.destinations[pair],
            routes.flat.first_route[pair] + own,
        )
        homes = home if game.home_costs else np.full(pair.size, -1)
        movers = Movers(copy.copy(), network.pair_class[pair], weight, *ends, homes)
        paid, best = best_deviations(
            network.graph,
            self.conditions.table,
            self._lanes,
            routes.lanes,
            self.traffic.loads.reshape(-1, copies),
            self._detours(),
            network.banned,
            movers,
        )
        totals = (np.bincount(copy, counts * weight * each, copies) for each in (paid, best))
        return next(totals).astype(np.float64), next(totals).astype(np.float64)

    def _expected_costs(
        self, seeds: Keys, weights: Floats, shares: Floats
    ) -> tuple[Expected, bool]:
        players, table = np.arange(self.layout.size), self.conditions.table
        places = players, players * shares.shape[2], np.ones_like(players)
        loads = weights * self._sizes()
        unequal = self._unequal(loads)
        uses = list_uses(
            table, seeds.size, self.timeline.routes, self.pairs, places, unequal, exact=False
        )
        keys = agent_keys(seeds, 2 * SAMPLES)

        def costs(copy: int, sample: int) -> Floats:
            found = np.zeros(shares.shape[1:])
            own = loads[copy], shares[copy].ravel(), found.ravel(), keys[sample, copy]
            expect(uses, table, seeds.size, copy, *own)
            return found

        return costs, SAMPLED not in uses.methods

    def _sizes(self) -> Floats:
        """What a unit of each player's weight adds to a load, [copy, agent], for expected costs."""
        return np.ones((self.layout.copies, self.layout.size))

    @staticmethod
    def _unequal(loads: Floats) -> bool:
        return bool((np.ptp(loads, axis=1) > 1e-12 * loads.max(axis=1)).any())

    @property
    def _priced(self) -> Traffic:
        """The traffic, with what each link costs a player who is on it."""
        return self.traffic

    @cached_property
    def _cohorts(self) -> cohorts.CohortArrays:
        game = self.timeline.game
        return cohorts.new_cohort_arrays(
            self.layout, self.timeline.routes, game, self.demands.weights
        )

    def _scaled_weights(self) -> tuple[Scaled, ...]:
        pairs = self.timeline.game.cohorts.pair.repeat(self.layout.copies)
        schedule = np.arange(pairs.size) % len(self.schedules.each)
        own = Scaled(self._cohorts.weights, self.demands.weights.flatten(), pairs, schedule)
        return *super()._scaled_weights(), own
