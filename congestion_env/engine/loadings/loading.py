"""What every loading provides."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, NoReturn

import numpy as np

from congestion_env.arrays import Bools, Floats, Ints, Keys, aligned_zeros, inner
from congestion_env.checks import InputError
from congestion_env.compiled.decorators import inline
from congestion_env.compiled.program import Failure
from congestion_env.engine.agents import AgentArrays, new_agent_arrays
from congestion_env.engine.conditions import Conditions, Scaled
from congestion_env.engine.config import Copies, Demands
from congestion_env.engine.layout import Batch, Layout
from congestion_env.engine.schedule import Schedules
from congestion_env.engine.stages import Stage, Step
from congestion_env.engine.starts import Start
from congestion_env.engine.timeline import Timeline
from congestion_env.games.cost_table import CostTable, all_costs
from congestion_env.learning.contract import ROUTE_COSTS
from congestion_env.queues.drive import DayTraffic


class Traffic(NamedTuple):
    """This round's traffic. The copy is the inner axis of each array."""

    loads: Floats  # [link, copy]
    link_costs: Floats  # [link, copy], as paid
    real_costs: Floats  # [link, copy], without tolls
    demand: Floats  # [copy]: the total
    social_cost: Floats = np.zeros(0)  # [copy]; empty if it is Σ load × real cost


class Situations(NamedTuple):
    """A table with a column for each route that a kind of agent can take, in each copy."""

    first: Ints  # [agent]: the situation of its route 0
    pair: Ints  # [situation]
    route: Ints  # [situation]
    costs: Floats  # [route, situation × copy]: what each route would have cost; last, what it paid


class Loading(ABC):
    """Turns the agents' choices into loads, and those into what each paid and could have paid.

    A subclass gives the steps of the stages DEPART, TRAVEL, PRICE and TELL, and answers the
    metrics' questions about the last round. `loading_for` picks the one that a game needs.

    Args:
        groups: Each agent's group, by position.
        models: The feedback that each group gets.
        whole: The groups whose batches stay in one block.

    Attributes:
        games: Each copy's, or one for all.
        by_class: The last round's cost, drivers at home and tolls, [3, class × copy]; or empty.
        agents: The arrays in which agents choose, and are told costs.
        weights: Each agent's demand under normal conditions, [agent, copy].
        round: One in which the routes on offer were those that are now.
    """

    by_link: ClassVar[bool] = False
    """Whether learners give a score for each link, in place of shares over routes."""
    own_marginals: ClassVar[bool] = False
    """Whether it charges marginal tolls itself, from `Conditions.marginal_table`."""

    def __init__(
        self,
        timeline: Timeline,
        schedules: Schedules,
        copies: Copies,
        groups: Ints | None,
        models: Sequence[str],
        whole: Collection[int],
    ) -> None:
        if "expected" in models:
            self.check_expectable(timeline, exact=True)
        game, count = timeline.game, copies.seeds.size
        self.timeline, self.models, self.pairs = timeline, models, self.agent_pairs(timeline)
        self.schedules, self.round, self.by_class = schedules, 0, np.zeros((3, 0))
        self.games = [each.game for each in copies.timelines or [timeline]]
        self.layout = layout = Layout(self._option_counts(), groups, whole, count)
        own = Demands(
            *(each[:, None].repeat(count, 1) for each in (game.demand, game.cohorts.weight))
        )
        self.demands = copies.demands or own
        self.weights = self._agent_weights()
        told = [self._rows_told(batch) for batch in layout.batches]
        self.agents = new_agent_arrays(
            layout, self.weights, told, game.atomic, self.masked(timeline, schedules)
        )
        given = copies.costs or [game.costs], self.demands.by_pair, self._scaled_weights()
        self.conditions = Conditions(schedules, *given, self.own_marginals)
        self._flows, self._costs = (aligned_zeros(self._flow_entries()) for _ in range(2))
        self._real_costs = aligned_zeros(game.links * count * schedules.tolled)

    @staticmethod
    def agent_pairs(timeline: Timeline) -> Ints:
        """The pair of each agent that chooses."""
        return timeline.game.agent_pairs

    @staticmethod
    def check_expectable(timeline: Timeline, exact: bool) -> None:
        """Refuse a game too large for expected costs, which may be sampled unless ``exact``."""
        return

    @staticmethod
    def nodes(timeline: Timeline) -> int:
        """How many numbers one copy's flows take. The links' come first."""
        return timeline.game.links

    @staticmethod
    def offer(timeline: Timeline) -> Hashable:
        """What is equal for games on one network whose agents are offered the same routes."""
        return id(timeline)

    @staticmethod
    def masked(timeline: Timeline, schedules: Schedules) -> bool:
        """Whether some of the agents' options are closed at times."""
        return False

    @property
    def traffic(self) -> Traffic:
        """Views of the last round's traffic."""
        size = self.timeline.game.links * self.layout.copies
        paid = self._costs[:size]
        real = self._real_costs if self.schedules.tolled else paid
        return Traffic(self._flows[:size], paid, real, self.conditions.demand)

    @property
    def pattern(self) -> Floats:
        """The loads whose motion the metrics follow, [slot of departure, link, copy]."""
        return self.traffic.loads

    @property
    def openings(self) -> Ints:
        """The rounds after the first in which other routes are on offer than before."""
        return np.zeros(0, np.int64)

    def open_routes(self, round: int) -> None:
        """Offer the routes of this round."""
        self.round = round
        if self.agents.open.size:
            self.agents.open[:] = self.open_in(round)

    @staticmethod
    @abstractmethod
    def checked_start(timeline: Timeline, start: Any) -> Start:
        """A user's start, as `start_shares` takes it."""

    @abstractmethod
    def moving(self) -> Iterator[Step]:
        """The steps from choices to the traffic."""

    def untolling(self) -> list[Step]:
        """Those that then find the real costs, if `moving` has not."""
        return self.conditions.untolling(self.traffic.loads, self.traffic.real_costs)

    def reloading(self) -> list[Step]:
        """Those that make the traffic again from populations' shares, as a round leaves them."""
        return [*self.moving(), *self.untolling(), *self.pricing(False)]

    @abstractmethod
    def pricing(self, in_full: bool) -> Iterator[Step]:
        """Those that find what each agent paid, and its routes' costs if told or ``in_full``."""

    @property
    def bills(self) -> Floats:
        """What each agent paid itself, packed. An aim can make that less than what it is told."""
        return self.agents.paid

    def billing(self, blocks: Ints | None = None) -> Iterator[Step]:
        """The steps that find the `bills` of some blocks, or of all."""
        return iter(())

    def telling(self) -> Iterator[Step]:
        """Those that turn true costs into what each feedback model shows."""
        return iter(())

    def telling_closed(self, stage: Stage, agents: AgentArrays | None = None) -> Iterator[Step]:
        """That which gives closed options the mean cost, by the shares and masks of ``agents``."""
        return iter(())

    @abstractmethod
    def along_options(self, by_link: Floats) -> Floats:
        """Values of [link, copy] summed along each agent's options, as a packed array."""

    @abstractmethod
    def paid_and_best(self) -> tuple[Floats, Floats]:
        """What all paid in the last round, and would have if each alone took its best route."""

    @abstractmethod
    def lulls(self) -> Bools:
        """The copies in whose last round some agent left a cheaper option unused."""

    def contributing(self, added: Floats, blocks: Ints) -> Iterator[Step]:
        """The steps that find what each agent adds to social cost, per unit of its demand.

        ``added`` is packed, [column].
        """
        raise NotImplementedError

    def admit_contributors(self, agents: int) -> None:
        """Refuse if `contributing` would take too long for this many agents."""
        return

    def last_day(self, copy: int = 0) -> DayTraffic:
        """A copy's last round, trip by trip."""
        raise InputError("only a game with a day has trips in time: give it day=Day(start, end)")

    def admit_expectations(self) -> None:
        """Refuse if it cannot give `exploitabilities`."""
        return

    def situations(self, agents: Ints) -> Situations | None:
        """Have the situations of these agents priced in every round, if they are the fewer."""
        return None

    def network_regret(self, regrets: Floats, paid: Floats) -> Floats:
        """Where learners play `by_link`, each copy's total regret against whole routes."""
        raise NotImplementedError

    @property
    def quick(self) -> bool:
        """Whether a metric may play a thousand more rounds for its own sake."""
        return True

    @property
    def differentiable(self) -> bool:
        """Whether it has a `derivative`."""
        return False

    def derivative(self, shares: Floats, costs: Floats) -> list[Step]:
        """The steps from a small change of ``shares`` to that of a block's ``costs``."""
        raise NotImplementedError

    def open_in(self, round: int) -> Bools:
        """Which options are on offer in a round, as in `AgentArrays.open`."""
        return self.agents.open

    def constants(self) -> list[Any]:
        """What a copy of this loading can share with it."""
        return [
            *self.games,
            self.schedules,
            self.pairs,
            self.demands,
            self.weights,
            self.conditions.costs,
        ]

    def uses(self, batch: Batch) -> Bools:
        """The `Setting.incidence` that a batch is told along with link costs."""
        return np.zeros((batch.routes, 0, batch.agents.size * self.layout.copies), bool)

    def social_costs(self) -> Floats:
        """Each copy's in the last round."""
        loads, _, costs, _, stated = self.traffic
        return stated.copy() if stated.size else inner(self.by_copy(loads), self.by_copy(costs))

    def splittable_gaps(self, agents: Ints, reward: str) -> Floats:
        """The gap of populations that each maximise a reward of this name; NaN for others."""
        return np.full(self.layout.copies, np.nan)

    def nash_gaps(self) -> Floats:
        """(Cost paid - cost of best responses on the whole network) / cost paid."""
        paid, best = self.paid_and_best()
        gaps: Floats = np.maximum(0.0, paid - best) / np.where(paid > 0, paid, 1)
        return gaps

    def astray(self) -> Bools:
        """The copies that may be on their way to no equilibrium, however slowly they move."""
        return np.zeros(self.layout.copies, bool)

    def exploitabilities(self, seeds: Keys) -> Floats:
        """Each copy's `exploitability` in the last round, and its standard error, [2, copy]."""
        return np.array([self.nash_gaps(), np.zeros(seeds.size)])

    def by_copy(self, values: Floats) -> Floats:
        """An array whose inner axis is the copy, as [copy, ...]."""
        return np.ascontiguousarray(values.reshape(-1, self.layout.copies).T)

    def blocks_told(self, *models: str) -> Ints:
        """The blocks whose agents get one of these feedback models."""
        return np.flatnonzero(np.array([each in models for each in self.models])[self.layout.group])

    def _paid_on(self, nodes: int) -> Floats:
        """Σ flow × cost over the first nodes, which are the links or lanes, by copy."""
        size = nodes * self.layout.copies
        paid: Floats = inner(self.by_copy(self._flows[:size]), self.by_copy(self._costs[:size]))
        return paid

    def _refusal(self) -> Any:
        conditions, (loads, link_costs, *_) = self.conditions, self.traffic

        def refuse(_: Failure) -> NoReturn:
            conditions.refuse(loads, link_costs)

        return refuse

    @abstractmethod
    def _option_counts(self) -> Ints:
        """How many options each agent has."""

    def _flow_entries(self) -> int:
        """The size of the arrays of flows and of costs."""
        return self.nodes(self.timeline) * self.layout.copies

    def _agent_weights(self) -> Floats:
        return self.demands.weights.repeat(self.timeline.game.cohorts.size, axis=0)

    def _scaled_weights(self) -> tuple[Scaled, ...]:
        live, none = self.agents.weight, np.zeros(0, np.int64)
        if self.schedules.static:
            return (Scaled(live, live, none, none),)
        schedule = np.tile(np.arange(len(self.schedules.each)), (self.pairs.size, 1))
        return (Scaled(live, live.copy(), *map(self.layout.pack_row, (self.pairs, schedule))),)

    def _rows_told(self, batch: Batch) -> tuple[int, int]:
        """How many route costs and link costs each agent of a batch is told."""
        return batch.routes * (self.models[batch.group] in ROUTE_COSTS), 0


@inline
def clear(flows: Floats) -> None:
    """Take all traffic off."""
    for index in range(flows.size):
        flows[index] = 0.0


@inline
def price_links(table: CostTable, loads: Floats, link_costs: Floats) -> int:
    """Set each link's cost. Returns 1 if one is not finite, and otherwise 0."""
    all_costs(table, loads, link_costs)
    finite = True
    # A polynomial was checked at its greatest load, when the game was made.
    for link in range(link_costs.size if table.terms.size else 0):
        finite &= link_costs[link] < np.inf
    return 0 if finite else 1
