"""Each pair's own numbering of the links that its routes use."""

from typing import NamedTuple

import numpy as np

from congestion_env.arrays import Bools, Ints, offsets
from congestion_env.games.route_list import RouteList, route_pairs
from congestion_env.queues.choices import legs_of
from congestion_env.solvers.routes.route_set import RouteSet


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
    links = np.zeros((pairs, counts.max()), np.int64)
    used = np.zeros((route[-1] + 1, counts.max()), bool)
    links[pair, local], used[route, local] = routes.links, True
    return LocalLinks(counts, links, used)


def local_legs(routes: RouteSet, links: int) -> LocalLinks:
    """That for a day, where a link's cost depends on the slot and on the way to it.

    A pair numbers each leg of `Choices` in each slot, and gives it as slot × links + link.
    """
    flat = routes.flat
    slot = routes.slot.repeat(np.diff(flat.first_link))
    legs = legs_of(flat) * routes.slots + slot
    places = np.zeros(legs.max() + 1, np.int64)
    places[legs] = slot * links + flat.links
    local = local_links(flat._replace(links=legs.astype(np.uint32)))
    return local._replace(links=places[local.links])
