"""The best that a player could do on the whole network, if it alone moved."""

import numpy as np

from congestion_env.arrays import Floats, Ints
from congestion_env.compiled.decorators import allocating_kernel
from congestion_env.games.cost_table import CostTable, cost_and_slope
from congestion_env.games.network import Graph, new_search, search_from
from congestion_env.games.route_list import RouteList


@allocating_kernel
def best_deviations(
    graph: Graph,
    table: CostTable,
    routes: RouteList,
    loads: Floats,
    detours: Floats,
    copies: Ints,
    origins: Ints,
    destinations: Ints,
    own_routes: Ints,
    weights: Floats,
) -> Floats:
    """The cost of the best response in each situation.

    ``loads`` are [link, copy], and so are ``detours``, which are added to the links' costs.
    """
    (links, width), search, best = loads.shape, new_search(graph), np.empty(weights.size)
    joined, prices = np.empty(links), np.empty(links)
    for index in range(weights.size):
        copy, weight = copies[index], weights[index]
        if index == 0 or weight != weights[index - 1] or copy != copies[index - 1]:
            for link in range(links):
                cost = cost_and_slope(table, link * width + copy, loads[link, copy] + weight)[0]
                joined[link] = prices[link] = cost + detours[link, copy]
        steps = range(
            routes.first_link[own_routes[index]], routes.first_link[own_routes[index] + 1]
        )
        for step in steps:
            link = routes.links[step]
            prices[link] = cost_and_slope(table, link * width + copy, loads[link, copy])[0]
        search_from(graph, prices, origins[index], search)
        best[index] = search.distance[destinations[index]]
        for step in steps:
            prices[routes.links[step]] = joined[routes.links[step]]
    return best
