"""The worst pure equilibrium of equal players on parallel links."""

import numpy as np

from congestion_env.games.game import Game
from congestion_env.games.memory import per_game
from congestion_env.solvers.atomic.enumeration import MAX_ENTRIES
from congestion_env.solvers.atomic.profile import TOLERANCE


@per_game
def worst_parallel_cost(game: Game) -> float | None:
    """Its social cost; None in any other game, or with too many players × links.

    The k-th place on a link costs c(k·w). A profile is an equilibrium exactly when its N players
    hold N of the cheapest places, so equilibria differ only in which tied places are taken.
    """
    network, players = game.network, game.agents
    direct = (network.tails == network.origins[0]) & (network.heads == network.destinations[0])
    if game.pairs > 1 or game.weighted or not direct.all() or players * game.links > MAX_ENTRIES:
        return None
    loads = game.cohorts.weight[0] * np.arange(1, players + 1)[:, None]
    places = game.costs(np.minimum(loads, game.peak_loads))[:, np.unique(network.links)]
    added = np.diff(loads * places, axis=0, prepend=0)  # to the social cost, [place, link]
    dearest = np.partition(places, players - 1, axis=None)[players - 1]
    taken = places < dearest * (1 - TOLERANCE)
    tied = np.sort(added[~taken & (places * (1 - TOLERANCE) <= dearest)])[::-1]
    return float(added[taken].sum() + tied[: players - taken.sum()].sum())
