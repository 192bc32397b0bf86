"""Each pair's own numbering of the links that its routes use."""

from typing import NamedTuple

import numpy as np

from congestion_env.arrays import Bools, Ints, offsets
from congestion_env.games.route_list import RouteList, route_pairs


class LocalLinks(NamedTuple):
    """A pair's links are numbered from 0, in the order of their numbers in the network."""

    counts: Ints  # [pair]
    links: Ints  # [pair, local link]: its number in the network; 0 past the pair's count
    used: Bools  # [route, local link]


def local_links(routes: RouteList) -> LocalLinks:
    """The numbering for ``routes``."""
    pairs, size = routes.first_route.size - 1, int(routes.links.max()) + 1
    route = np.repeat(np.arange(routes.first_link.size - 1), np.diff(routes.first_link))
    pair = route_pairs(routes)[route]
    distinct, place = np.unique(pair * size + routes.links, return_inverse=True)
    counts = np.bincount(distinct // size)
    local = place - offsets(counts)[pair]
    links, used = (
        np.zeros((pairs, counts.max()), np.int64),
        np.zeros((route[-1] + 1, counts.max()), bool),
    )
    links[pair, local], used[route, local] = routes.links, True
    return LocalLinks(counts, links, used)
