"""Games from plain Python data: a list of links, or Rosenthal's resources and strategies."""

import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Bools, Floats
from congestion_env.checks import InputError
from congestion_env.games.game import Game, new_game
from congestion_env.games.link_costs import LinkCosts
from congestion_env.games.network import Network

Link = tuple[Hashable, Hashable, Any]


def network_game(
    links: Iterable[Link],
    demand: Mapping[tuple[Any, Any], float],
    *,
    zones: Iterable[Hashable] = (),
    positions: Mapping[Any, tuple[float, float]] | None = None,
    name: str = "network",
    **options: Any,
) -> Game:
    """A game on a directed multigraph.

    Args:
        links: (tail, head, cost) for each link. A cost is a `Cost`, a constant or a function.
        demand: The demand of each (origin, destination). Pairs without demand are left out.
        zones: Nodes that a route may start or end at, but not pass through.
        positions: Each node's (x, y), for drawing.
        name: Shown with the game's results.
        options: Those of `Game.replace`, such as ``players`` and ``routes``.
    """
    rows = list(links) if np.iterable(links) else []
    if not rows or not all(isinstance(row, Sequence) and len(row) == 3 for row in rows):
        raise InputError("links must be a non-empty list of (tail, head, cost)")
    if not isinstance(demand, Mapping) or not all(
        isinstance(pair, tuple) and len(pair) == 2 for pair in demand
    ):
        raise InputError("demand must be a dict from (origin, destination) to a number")
    if isinstance(zones, str) or not np.iterable(zones):
        raise InputError(f"zones must be a list of nodes, not {zones!r:.60}")
    checks.instance("positions", positions, Mapping | None, "a dict from node to (x, y)")
    zones = list(zones)
    for node in itertools.chain(zones, *(row[:2] for row in rows)):
        checks.instance("a node", node, Hashable, "a name or number")
    for node, place in (positions or {}).items():
        checks.floats(f"the position of {node}", place, (2,))
    return road_game(rows, demand, name, options, zones=zones, positions=positions)


def road_game(
    rows: Sequence[Link],
    demand: Mapping[tuple[Any, Any], float],
    name: str,
    options: dict[str, Any],
    *,
    zones: Iterable[Hashable] = (),
    positions: Mapping[Any, tuple[float, float]] | None = None,
) -> Game:
    """`network_game` for the catalogue, whose options may rescale the demand."""
    index = {node: i for i, node in enumerate(dict.fromkeys(n for row in rows for n in row[:2]))}

    def find(node: Hashable, role: str) -> int:
        if node not in index:
            raise InputError(f"no link touches {node!r}, which is {role}")
        return index[node]

    volumes = np.array(
        [checks.number(f"the demand from {o} to {d}", given) for (o, d), given in demand.items()]
    )
    moving, notes = travelling(volumes, np.array([o == d for o, d in demand], bool))
    pairs = [
        (find(origin, "an origin"), find(destination, "a destination"))
        for origin, destination in itertools.compress(demand, moving)
    ]
    placed = positions is not None and all(node in positions for node in index)
    network = Network(
        list(index),
        [(index[tail], index[head]) for tail, head, _ in rows],
        pairs,
        closed=[find(zone, "a zone") for zone in zones],
        positions=np.array([positions[n] for n in index], float) if positions and placed else None,
    )
    costs = LinkCosts(row[2] for row in rows)
    return new_game(network, costs, volumes[moving], name, notes, options)


def travelling(volumes: Floats, staying: Bools) -> tuple[Bools, list[str]]:
    """Which of these demands use a link, and a note on those ``staying`` at their origin."""
    moving, left = (volumes > 0) & ~staying, volumes[staying].sum()
    if not moving.any():
        raise InputError("there is no demand between two different nodes")
    note = f"Demand of {left:g} within zones uses no link and is left out."
    return moving, [note] if left else []


def resource_game(
    costs: Sequence[Any],
    strategies: Sequence[Sequence[Iterable[int]]],
    demand: Sequence[float] | float | None = None,
    *,
    name: str = "resources",
    **options: Any,
) -> Game:
    """A game in Rosenthal's general form, where a strategy is any set of resources.

    Args:
        costs: The cost of each resource.
        strategies: For each group of players, its strategies, each a set of resource numbers.
            Groups take the place of pairs, and strategies that of routes.
        demand: Each group's demand; 1 by default. So ``players=len(strategies)`` gives each
            group one player of weight 1.
        options: Those of `Game.replace`.
    """
    try:
        groups = [[list(strategy) for strategy in group] for group in strategies]
        link_costs = LinkCosts(list(costs))
    except TypeError:
        raise InputError("give a list of costs, and for each group a list of strategies") from None
    if not link_costs or not groups or not all(group and all(group) for group in groups):
        raise InputError("each group needs a strategy, and each strategy a resource")
    arcs: list[tuple[int, int]] = []
    links, pairs, nodes = [], [], 0
    for group in groups:
        origin, destination, nodes = nodes, nodes + 1, nodes + 2
        pairs.append((origin, destination))
        for strategy in group:
            last = len(link_costs) - 1
            used = sorted({checks.count("a resource", r, least=0, most=last) for r in strategy})
            stops = [origin, *range(nodes, nodes + len(used) - 1), destination]
            nodes += len(used) - 1
            arcs += itertools.pairwise(stops)
            links += used
    network = Network(range(nodes), arcs, pairs, links=links)
    options = {"routes": "all", **options, **({} if demand is None else {"demand": demand})}
    return new_game(network, link_costs, np.ones(len(groups)), name, (), options)
