"""Observations that a network can learn from: bounded, scaled, and made from feedback alone."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from congestion_env import checks
from congestion_env.arrays import Floats, Ints
from congestion_env.checks import InputError
from congestion_env.engine.layout import MAX_ENTRIES
from congestion_env.engine.simulation import Simulation
from congestion_env.envs.config import EnvConfig
from congestion_env.learning.contract import ROUTE_COSTS
from congestion_env.learning.scales import cost_scale

Singles = NDArray[np.float32]
# In the order in which they are laid out. The first four change from round to round.
PARTS = ("action", "cost", "costs", "loads", "mask", "pair")
_FIXED = ("mask", "pair")


@dataclass(frozen=True)
class ObservationEncoder:
    """Turns the reports of `Steering` into observations, [agent, entry].

    An observation is a frame for each of the last ``window`` rounds, newest first, and then the
    parts that never change. A cost c appears as c / (|c| + ``scale``).

    Attributes:
        widths: The number of entries of each part that is shown.
        most: The most routes that any agent has.
    """

    widths: dict[str, int]
    window: int
    most: int
    scale: float

    @property
    def frame(self) -> int:
        """The number of entries for one round."""
        return sum(width for part, width in self.widths.items() if part not in _FIXED)

    @property
    def size(self) -> int:
        """The number of entries in all."""
        return sum(self.widths.values()) + self.frame * (self.window - 1)

    def first(self, pairs: Ints, routes: Ints) -> Singles:
        """Before any feedback, for agents of these ``pairs`` with these numbers of ``routes``."""
        checks.count("agents × observation size", pairs.size * self.size, most=MAX_ENTRIES)
        past = np.zeros((pairs.size, self.frame * self.window), bool)
        mask = np.arange(self.widths.get("mask", 0)) < routes[:, None]
        pair = np.arange(self.widths.get("pair", 0)) == pairs[:, None]
        return np.hstack([past, mask, pair], dtype=np.float32)

    def next(
        self, last: Singles, reports: Floats, owners: Ints, loads: Floats | None = None
    ) -> Singles:
        """A round after ``last``, when agent i has been told ``reports[owners[i]]``."""
        most, shown = self.most, self.widths
        costs = reports[:, 2 * most + ("cost" not in shown) : 2 * most + 1 + shown.get("costs", 0)]
        played = reports[:, most : most + shown.get("action", 0)]
        told = np.hstack([played, costs / (np.abs(costs) + self.scale)], dtype=np.float32)
        newest: list[Any] = [told.take(owners, axis=0)] + ([] if loads is None else [loads])
        alone = told.shape[1] == last.shape[1]
        return newest[0] if alone else pushed(last, newest, self.window)


def pushed(last: Singles, newest: list[NDArray[np.floating]], window: int) -> Singles:
    """``last`` with a frame of the ``newest`` parts in front, and without its oldest frame."""
    frame = sum(part.shape[1] for part in newest)
    kept = last[:, : frame * (window - 1)], last[:, frame * window :]
    return np.hstack([*newest, *kept], dtype=np.float32)


def unit_box(size: int) -> spaces.Space[Singles]:
    """The space of every scaled observation, and of every continuous action."""
    return spaces.Box(-1, 1, (size,), np.float32)


def encoder_for(
    config: EnvConfig, observe: Iterable[str] | str | None, window: int
) -> ObservationEncoder:
    """The encoder that shows these parts; by default, all that the agent is told and that vary."""
    timeline, run, most = config.timeline, config.run, config.most
    widths = {"action": most, "cost": 1, "costs": config.high.size - 2 * most - 1}
    widths |= {"mask": most, "pair": timeline.game.pairs}
    if observe is None:
        useful = {"mask": np.ptp(timeline.routes.counts), "pair": timeline.game.pairs - 1}
        observe = [part for part, width in widths.items() if useful.get(part, width)]
    listed = [observe] if isinstance(observe, str) or not np.iterable(observe) else observe
    wanted = {checks.one_of("observation", part, PARTS) for part in listed}
    if not wanted:
        raise InputError(f"observe must name at least one of {', '.join(PARTS)}")
    if "costs" in wanted and not widths["costs"]:
        raise InputError("bandit feedback tells an agent its own cost alone, not other costs")
    if "loads" in wanted:
        if run.feedback not in ROUTE_COSTS or run.noise or run.delay:
            raise InputError("loads need full or observed feedback, without noise or delay")
        widths["loads"] = int(timeline.local_links.counts.max())
    shown = {part: widths[part] for part in PARTS if part in wanted}
    return ObservationEncoder(
        shown, checks.count("window", window), most, cost_scale(timeline.game)
    )


class Observer:
    """The observations of the steered agents of some copies of a game, [copy × agent, entry]."""

    def __init__(
        self, config: EnvConfig, observe: Iterable[str] | str | None, window: int, copies: int = 1
    ) -> None:
        self.encoder, self._timeline = encoder_for(config, observe, window), config.timeline
        self._pairs = config.timeline.game.agent_pairs[config.steered]
        pairs = np.tile(self._pairs, copies)
        self.first = self.encoder.first(pairs, config.timeline.routes.counts[pairs])

    def next(self, last: Singles, simulation: Simulation) -> tuple[Singles, Floats]:
        """The observations after a round, and the cost that each agent was told."""
        reports, owners = simulation.reports()
        loads = self._loads(simulation) if "loads" in self.encoder.widths else None
        paid = reports[:, 2 * self.encoder.most].take(owners)
        return self.encoder.next(last, reports, owners, loads), paid

    def _loads(self, simulation: Simulation) -> Floats:
        """The share of total demand on each link of the agent's own routes."""
        (counts, links, _), loading = self._timeline.local_links, simulation.system.loading
        own = np.arange(links.shape[1]) < counts[self._pairs, None]
        shares = np.minimum(
            1, loading.by_copy(loading.traffic.loads) / loading.traffic.demand[:, None]
        )
        return np.reshape(shares[:, links[self._pairs]] * own, (-1, links.shape[1]))
