"""A flow as tables: the load and cost of each link, and the cost between each pair."""

from typing import TYPE_CHECKING, Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Floats, Ints
from congestion_env.checks import InputError
from congestion_env.games.game import Game, checked_game
from congestion_env.games.route_list import route_pairs
from congestion_env.solvers.wardrop.solver import Assignment, equilibrium

if TYPE_CHECKING:
    import pandas as pd


def link_table(game: Game, flow: Any = None) -> "pd.DataFrame":
    """A row for each link: ``link``, ``tail``, ``head``, ``load``, ``cost``, ``free_flow_cost``.

    Args:
        flow: An `Assignment`, a `Profile`, or a load for each link. By default the equilibrium of
            a non-atomic game.

    Examples:
        >>> from congestion_env import load_game, optimum
        >>> game = load_game("pigou")
        >>> link_table(game, optimum(game))
           link tail head  load  cost  free_flow_cost
        0     0    s    t   0.5   0.5             0.0
        1     1    s    t   0.5   1.0             1.0
    """
    import pandas as pd

    loads, network = _loads(game, _flow(game, flow)), game.network
    ends = _named(game, tail=network.tails, head=network.heads)
    costs = {"cost": game.costs(loads), "free_flow_cost": game.costs(0 * loads)}
    return pd.DataFrame({"link": np.arange(game.links), **ends, "load": loads, **costs})


def pair_table(game: Game, flow: Any = None) -> "pd.DataFrame":
    """A row for each pair: ``pair``, ``origin``, ``destination``, ``demand`` and its costs.

    ``cost`` is that of the pair's cheapest route under ``flow``, which is as for `link_table`, and
    ``free_flow_cost`` that on the empty network. An `Assignment` adds ``mean_cost``, what the
    pair's travellers pay on average; at equilibrium the two are the same.
    """
    import pandas as pd

    flow = _flow(game, flow)
    loads, network = _loads(game, flow), game.network
    costs = {"cost": network.shortest_costs(game.costs(loads))}
    if isinstance(flow, Assignment):
        routes, pairs = flow.routes, route_pairs(flow.routes)
        steps = game.costs(loads)[routes.links]
        paid = flow.route_flows * np.add.reduceat(steps, routes.first_link[:-1])
        costs["mean_cost"] = np.bincount(pairs, paid) / np.bincount(pairs, flow.route_flows)
    costs["free_flow_cost"] = network.shortest_costs(game.costs(0 * loads))
    ends = _named(game, origin=network.origins, destination=network.destinations)
    return pd.DataFrame({"pair": np.arange(game.pairs), **ends, "demand": game.demand, **costs})


def _flow(game: Game, flow: Any) -> Any:
    if checked_game(game).atomic and flow is None:
        raise InputError(
            "an atomic game may have many equilibria; give a flow, such as pure_equilibrium(game)"
        )
    if isinstance(flow, Assignment):
        served = np.bincount(route_pairs(flow.routes), flow.route_flows)
        if served.size != game.pairs or not np.allclose(served, game.demand, rtol=1e-6, atol=0):
            raise InputError("the flow serves another demand than this game's")
    return equilibrium(game) if flow is None else flow


def _loads(game: Game, flow: Any) -> Floats:
    loads = checks.floats("the flow's link loads", getattr(flow, "link_loads", flow), (game.links,))
    return checks.loads(loads)


def _named(game: Game, **columns: Ints) -> dict[str, list[Any]]:
    """These nodes by name. A game of resources and strategies has none to show."""
    nodes = game.network.nodes
    shown = columns if game.network.is_road_map else {}
    return {name: [nodes[node] for node in column.tolist()] for name, column in shown.items()}
