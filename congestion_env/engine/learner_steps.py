"""The steps in which a population chooses and learns: compiled formulas, or calls of Python."""

import functools
import math
from collections.abc import Collection, Hashable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from congestion_env.arrays import Bools, Floats, Ints, read_only
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import step_kernel
from congestion_env.compiled.expressions import ROUND, ROUTE, Expr, given, shared, where
from congestion_env.compiled.formula_kernel import Formula, Place
from congestion_env.compiled.pointers import view
from congestion_env.compiled.random import ROUTE as ROUTE_DRAW
from congestion_env.engine.agents import AgentArrays, width
from congestion_env.engine.callback import NumPyBatch, python_call
from congestion_env.engine.formulas import SHARES, agent_places, block_sizes
from congestion_env.engine.layout import Batch
from congestion_env.engine.population import Population
from congestion_env.engine.stages import Stage, Step, kernel_step
from congestion_env.learning import tracing
from congestion_env.learning.contract import Feedback
from congestion_env.learning.primitives import among, drawn_route, if_open, total
from congestion_env.learning.tracing import Faults


class LearnerSteps:
    """Binds a population's learners to the agents' arrays.

    Args:
        uses: For each batch, the `Setting.incidence` that it is told with link costs.
        more: Further arrays that formulas may name.
    """

    def __init__(
        self,
        population: Population,
        agents: AgentArrays,
        heard: AgentArrays,
        delay: int,
        uses: list[Bools],
        more: Mapping[Hashable, Place] | None = None,
    ) -> None:
        self._population, self._agents, self._heard = population, agents, heard
        self._delay, self._uses, layout = delay, uses, population.layout
        entries, columns = layout.entry_starts[:-1], layout.column_starts[:-1]
        self._sizes = block_sizes(agents)
        self._places: dict[Hashable, Place] = {
            **agent_places(agents),
            "told shares": (heard.shares, entries),
            "told route": (heard.route, columns),
            "told paid": (heard.paid, columns),
            "delay": (np.array([float(delay)]), 0),
            **(more or {}),
        }

    def choosing(self) -> Iterator[Step]:
        """Each agent's shares and route. An array named "weights" gets them before scaling too."""
        atomic = self._agents.route.size > 0
        for number, group in enumerate(self._population.groups):
            if group.by_link:
                first = self._population.state, self._population.starts[:-1]
                yield self.compiled(
                    Stage.CHOOSE, number, {"shares": given("scores", ROUTE)}, more={"scores": first}
                )
            elif formulas := group.formulas:
                settled = {("state", name): value for name, value in formulas.settled.items()}
                yield self._sharing(number, formulas.weights, settled, formulas.play_faults)
            elif group.learner is not None or not atomic:
                yield from self._in_python(Stage.CHOOSE, number, "choose")
                yield self._sharing(number, SHARES, {}, ())

    def learning(self) -> Iterator[Step]:
        """Each learner's step."""
        for number, group in enumerate(self._population.groups):
            yield from self._in_python(Stage.LEARN, number, "learn")
            if (formulas := group.formulas) and formulas.stepped:
                stepped, faults = dict(formulas.stepped), formulas.step_faults
                if self._delay:
                    informed = shared("delay") <= ROUND
                    stepped = {k: where(informed, v, formulas.state[k]) for k, v in stepped.items()}
                    faults = tuple((fault & informed, message) for fault, message in faults)
                outputs = {("state", name): value for name, value in stepped.items()}
                yield self.compiled(Stage.LEARN, number, outputs, faults, passing=["costs"])
            yield from self._pooling(number)

    def compiled(
        self,
        stage: Stage,
        number: int,
        outputs: Mapping[Any, Expr],
        faults: Faults = (),
        more: Mapping[Hashable, Place] | None = None,
        passing: Collection[Hashable] = (),
    ) -> Step:
        """The step that stores ``outputs`` for the agents of a group."""
        population, layout = self._population, self._population.layout
        group, places = population.groups[number], self._places | dict(more or {})
        if group.formulas:
            fields = population.field_starts(number).items()
            places |= {("state", name): (population.state, starts) for name, starts in fields}

        def place_of(name: Any) -> Place:
            if name == "uses":
                rows = [each.reshape(-1, each.shape[-1]) for each in self._uses]
                starts = layout.starts(layout.routes * self._agents.blocks["links"])
                return layout.pack(rows, bool), starts[:-1]
            if name in places:
                return places[name]
            if (values := group.varying.get(name[1])) is None:
                return np.array([float(getattr(group.learner, name[1]))]), 0
            spread = np.broadcast_to(values, (layout.size, layout.copies))
            return layout.pack_row(spread), layout.column_starts[:-1]

        formula = Formula(outputs, self._sizes, place_of, faults, passing)
        return Step(stage, formula, population.blocks_of(number))

    def _sharing(self, number: int, weights: Any, outputs: dict[Any, Expr], faults: Faults) -> Step:
        name, agents = self._population.groups[number].name, self._agents
        weights, invalid, chosen = _choice(weights, agents.open.size > 0, agents.route.size > 0)
        message = (
            f"{name}.strategy gave weights in round {{round}} that are NaN, infinite, negative or "
            "all zero"
        )
        outputs = outputs | chosen | ({"weights": weights} if "weights" in self._places else {})
        return self.compiled(Stage.CHOOSE, number, outputs, (*faults, (invalid, message)))

    def _in_python(self, stage: Stage, number: int, method: str) -> Iterator[Step]:
        for index, batch in enumerate(self._population.layout.batches):
            if batch.group == number and self._population.groups[number].in_numpy:
                call = python_call(getattr(self._numpy_batch(index, batch), method))
                yield Step(stage, call, np.array(batch.blocks))

    def _numpy_batch(self, index: int, batch: Batch) -> NumPyBatch:
        population, agents, heard = self._population, self._agents, self._heard
        routes, columns, entry, column, _, costs, links = agents.blocks[batch.blocks[0]].item()
        told: tuple[Any, ...] = (
            _view(heard.shares, entry, (routes, columns)),
            _view(heard.route, column, (min(columns, heard.route.size),)),
            _view(heard.paid, column, (columns,)),
            _view(agents.costs, 0, (costs, columns)),
            _view(agents.link_costs, 0, (links, columns)),
            _view(agents.keys, column, (columns,)),
            self._uses[index][:],
        )
        return NumPyBatch(
            lambda: population.learners[index],
            _view(population.state, population.starts[batch.blocks[0]], population.shapes[index]),
            _view(agents.shares, entry, (routes, columns)),
            self._delay,
            Feedback(0, *map(read_only, told)),
            _view(agents.open, entry, (routes, columns)) if agents.open.size else None,
        )

    def _pooling(self, number: int) -> Iterator[Step]:
        population = self._population
        for name in population.groups[number].shared_fields:
            blocks, layout = population.blocks_of(number), population.layout
            rows = population.field_starts(number)[name][blocks], layout.columns[blocks]
            contents = self._agents.copies, population.state, *rows, np.empty(layout.copies)
            yield kernel_step(Stage.END, _pool, contents)


@functools.cache
def _choice(weights: Any, masked: bool, atomic: bool) -> tuple[Expr, Expr, dict[str, Expr]]:
    """The weights that count, whether they are invalid, and the shares and route that they give."""
    with among(tracing.OPEN if masked else None):
        if masked:  # with no weight left, play is uniform
            weights = if_open(np.where(total(weights) == 0, 1.0, weights), 0.0)
        summed = total(
            weights if weights.op == "exp" else np.where(weights >= 0, weights, math.nan)
        )
    scale = 1 / summed
    chosen = {"shares": weights * scale}
    if atomic:
        chosen["route"] = drawn_route(chosen["shares"], tracing.uniform(ROUTE_DRAW))
    return weights, ~(abs(summed * scale - 1) < 0.5), chosen


@step_kernel
def _pool(
    bundle: Bundle[tuple[int | None, Floats, Ints, Ints, Floats]], round: int, _: int
) -> None:
    """Give all agents, in each copy, their largest value of one row of the state."""
    some, state, starts, sizes, largest = bundle.contents
    copies = width(some)
    for copy in range(copies):
        largest[copy] = -np.inf
    for _ in range(2):  # the first pass finds the largest, and the second spreads it
        for block in range(starts.size):
            values = view(state, starts[block], (sizes[block] // copies, copies))
            for agent in range(len(values)):
                for copy in range(copies):
                    values[agent, copy] = largest[copy] = max(largest[copy], values[agent, copy])


def _view(packed: NDArray[Any], start: int, shape: tuple[int, ...]) -> Any:
    return packed[start : start + math.prod(shape)].reshape(shape)
