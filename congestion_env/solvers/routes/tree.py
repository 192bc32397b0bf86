"""Routes as a prefix tree, which turns route flows into loads and link costs into route costs.

Routes that start alike share nodes, so both passes touch far fewer entries than the routes have.
Arrays may hold several independent copies side by side, the copy innermost.
"""

from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Floats, Indices, Ints
from congestion_env.compiled.decorators import allocating_kernel, inline, kernel
from congestion_env.compiled.pointers import opaque
from congestion_env.games.route_list import RouteList


class Tree(NamedTuple):
    """The first nodes are the links. Each further one extends an earlier node by a link.

    So an array over nodes begins with the links' loads, or their costs. The fields skip those.
    """

    parent: Indices
    link: Indices


def prefix_tree(routes: RouteList, links: int, added: Ints) -> tuple[Tree, Indices]:
    """The tree over this many links, and the node at which each route ends.

    Routes are ``added`` in this order. Later ones leave the order of the earlier ones' sums alone.
    """
    parent, link, depth, leaf = _insert(routes.first_link, routes.links, added)
    # Level by level, a node's work does not wait for that of the node before it.
    order = np.argsort(depth, kind="stable")[np.count_nonzero(depth < 2) :]
    node = link.copy()
    node[order] = links + np.arange(order.size)
    return Tree(node[parent[order]], link[order]), node[leaf]


def route_ends(first_link: Ints, links: Indices) -> Indices:
    """A number for each route, which it shares with just the routes equal to it."""
    return _insert(first_link, links, np.arange(first_link.size - 1))[3]


@allocating_kernel
def _insert(
    first_link: Ints, links: Indices, added: Ints
) -> tuple[Indices, Indices, Indices, Indices]:
    parent, link = np.empty(links.size + 1, np.uint32), np.empty(links.size + 1, np.uint32)
    depth, leaf = np.empty(links.size + 1, np.uint32), np.empty(first_link.size - 1, np.uint32)
    # A hash table of (parent, link), since a node may have any number of children.
    bucket, chain = np.empty(links.size + 1, np.uint32), np.empty(links.size + 1, np.uint32)
    for slot in range(bucket.size):
        bucket[slot] = 0
    parent[0] = link[0] = depth[0] = 0
    size = 1
    for route in added:
        node = 0
        for step in range(first_link[route], first_link[route + 1]):
            slot = (node + 31 * links[step]) % bucket.size
            below = bucket[slot]
            while below and (parent[below] != node or link[below] != links[step]):
                below = chain[below]
            if not below:
                below, size = size, size + 1
                parent[below], link[below], depth[below] = node, links[step], depth[node] + 1
                chain[below], bucket[slot] = bucket[slot], below
            node = below
        leaf[route] = node
    return parent[:size], link[:size], depth[:size], leaf


@inline
def at(index: int, copies: int, copy: int) -> Any:
    """Where entry ``index`` of a copy is. Being unsigned, it is not tested for wrap-around."""
    return np.uint64(index * copies + copy)


@kernel
def gather_loads(tree: Tree, flows: Floats, copies: int | None) -> None:
    """Pass the flows that end at each node down to the links, leaving the other nodes at 0."""
    width, size = 1 if copies is None else copies, tree.parent.size
    last = flows.size // width - 1
    for back in range(size):
        parent, link = (
            tree.parent[np.uint64(size - 1 - back)],
            tree.link[np.uint64(size - 1 - back)],
        )
        node = last - back if copies is None else opaque(last - back)
        for copy in range(width):
            flow, flows[at(node, width, copy)] = flows[at(node, width, copy)], 0.0
            flows[at(parent, width, copy)] += flow
            flows[at(link, width, copy)] += flow


@kernel
def spread_costs(tree: Tree, costs: Floats, copies: int | None) -> None:
    """From the links' costs, find that of reaching each other node."""
    width = 1 if copies is None else copies
    links = costs.size // width - tree.parent.size
    for index in range(tree.parent.size):
        parent, link = tree.parent[index], tree.link[index]
        node = links + index if copies is None else opaque(links + index)
        for copy in range(width):
            costs[at(node, width, copy)] = (
                costs[at(parent, width, copy)] + costs[at(link, width, copy)]
            )
