"""What lanes cost the players of classes.

That depends on a player's weight. Pairs have few distinct weights, so each lane is priced once for
each weight that can use it. The players' routes then run over those prices as if they were links.
"""

from typing import NamedTuple

import numpy as np

from congestion_env.arrays import Floats, Ints, aligned_zeros
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import step_kernel
from congestion_env.engine.agents import width
from congestion_env.engine.loadings.cohorts import ALIKE, JOINED, PRICED, CohortArrays
from congestion_env.engine.loadings.lane_moves import player_prices
from congestion_env.engine.loadings.lanes import LaneArrays
from congestion_env.engine.timeline import Timeline
from congestion_env.solvers.routes.tree import at


class LanePrices(NamedTuple):
    """The distinct uses of a lane by a weight."""

    lane: Ints  # [use]
    cohort: Ints  # [use]: one that has that weight
    kind: Ints  # [use]: the class
    here: Floats  # [use, copy]: the price for a player who is on the lane
    players: CohortArrays  # with uses for links; their `joined` is the price for one who joins

    @classmethod
    def of(
        cls, players: CohortArrays, timeline: Timeline, weights: Floats, factors: Floats
    ) -> "LanePrices":
        """A pair has one cohort. Its ``weights``, [pair, copy], take ``factors``, [phase, pair]."""
        routes, pair_class = timeline.routes, timeline.game.network.pair_class
        alike = np.column_stack([weights, np.broadcast_to(factors.T, (len(weights), len(factors)))])
        rows = np.ascontiguousarray(alike).view(f"V{8 * alike.shape[1]}").ravel()
        steps = np.diff(routes.lanes.first_link[routes.lanes.first_route])
        pairs = np.arange(steps.size).repeat(steps)
        keys = np.unique(rows, return_inverse=True)[1][pairs] << 32 | players.links
        _, first, uses = np.unique(keys, return_index=True, return_inverse=True)
        own = players._replace(
            links=uses.astype(np.uint32),
            joined=aligned_zeros((1, first.size * weights.shape[1])),
            progress=np.zeros_like(players.progress),
            own_links=np.zeros(first.size, bool),
        )
        lanes, here = players.links[first].astype(np.int64), aligned_zeros(own.joined.size)
        return cls(lanes, pairs[first], pair_class[pairs[first]], here, own)


@step_kernel
def price_lanes(
    bundle: Bundle[tuple[int | None, LaneArrays, LanePrices]], round: int, _: int
) -> None:
    """Set this round's prices."""
    some, lanes, prices = bundle.contents
    copies, players = width(some), prices.players
    for use in range(prices.lane.size):
        for copy in range(copies):
            weight = players.weights[at(prices.cohort[use], copies, copy)]
            entry = at(use, copies, copy)
            both = player_prices(lanes, prices.kind[use], prices.lane[use], copies, copy, weight)
            prices.here[entry], players.joined[0, entry] = both
    players.progress[ALIKE], players.progress[JOINED], players.progress[PRICED] = 1, 1, -1
