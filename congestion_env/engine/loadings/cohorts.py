"""Counting players onto routes. A cohort is those of one pair and one weight."""

from typing import NamedTuple

import numpy as np

from congestion_env import checks
from congestion_env.arrays import (
    Bools,
    Floats,
    Indices,
    Ints,
    Keys,
    Records,
    aligned_zeros,
    offsets,
    records,
)
from congestion_env.compiled.bundle import Bundle
from congestion_env.compiled.decorators import allocating_kernel, step_kernel
from congestion_env.compiled.pointers import view
from congestion_env.engine.agents import AgentArrays, block_at, width
from congestion_env.engine.layout import MAX_ENTRIES, Layout
from congestion_env.engine.loadings.listed import RouteTree
from congestion_env.engine.loadings.loading import clear
from congestion_env.games.game import MAX_ROUTES_PER_PAIR, Game
from congestion_env.solvers.routes.route_set import RouteSet
from congestion_env.solvers.routes.tree import at

ALIKE, JOINED, PRICED = range(3)
FLAGGED = 64  # the most routes of a pair that `routes_on` can tell apart


class CohortArrays(NamedTuple):
    """What an atomic game adds to its `AgentArrays`."""

    cohorts: Records
    weights: Floats  # [cohort, copy]
    runs: Records  # the stretches of a block's agents that belong to one cohort
    first_run: Ints  # [block + 1]
    counts: Ints  # [cohort, route, copy]
    leaf: Indices  # [route]
    first_link: Indices  # [route + 1]
    links: Indices
    routes_on: Keys  # beside each of those, a bit for each route of the pair that has it too
    joined: Floats  # [2, link, copy]: the link's cost with one more player, and that one's weight
    # This round: whether all weights are equal, whether all links are then priced, and the cohort
    # that `alternatives` are of.
    progress: Ints
    alternatives: Floats  # [other route, own route, copy], and then what each own route cost
    priced: Bools  # [own route]: whether that part is done
    table: Floats  # `Situations.costs`, for the cohorts that have a place in it
    work: Floats  # [2 + route, copy]
    own_links: Bools  # [link]: working space, all False between uses


def new_cohort_arrays(
    layout: Layout, routes: RouteSet, game: Game, weights: Floats
) -> CohortArrays:
    """Those of the game's players, laid out as its agents are."""
    cohorts, copies = game.cohorts, layout.copies
    runs, first_run = runs_of(layout, np.arange(cohorts.size.size).repeat(cohorts.size))
    counts = routes.counts[cohorts.pair]
    # `alternatives` takes their square.
    most = checks.count("a player's number of routes", counts.max(), most=MAX_ROUTES_PER_PAIR)
    checks.count("copies × a player's routes²", copies * most**2, most=MAX_ENTRIES)
    situations = offsets(counts)
    first_link, links = routes.lanes.first_link.astype(np.uint32), routes.lanes.links.copy()
    return CohortArrays(
        cohorts=records(
            pair=cohorts.pair,
            routes=counts,
            route=routes.flat.first_route[cohorts.pair],
            situation=situations[:-1],
            tabled=-1,
        ),
        weights=weights.flatten(),
        runs=runs,
        first_run=first_run,
        counts=aligned_zeros(situations[-1] * copies, np.int64),
        leaf=routes.leaf.copy(),  # writable, as in a fork, so that kernels have one type
        first_link=first_link,
        links=links,
        routes_on=_routes_on(routes.flat.first_route, first_link, links, game.lanes),
        joined=aligned_zeros((2, game.lanes * copies)),
        progress=np.zeros(3, np.int64),
        alternatives=aligned_zeros((most + 1) * most * copies),
        priced=np.zeros(most, bool),
        table=np.zeros((0, 0)),
        work=aligned_zeros((2 + most, copies)),
        own_links=np.zeros(game.lanes, bool),
    )


@allocating_kernel
def _routes_on(first_route: Ints, first_link: Indices, links: Indices, lanes: int) -> Keys:
    found, by_link = np.empty(links.size, np.uint64), np.empty(lanes, np.uint64)
    for pair in range(first_route.size - 1):
        first, stop = first_route[pair], first_route[pair + 1]
        for step in range(first_link[first], first_link[stop]):
            by_link[links[step]] = 0
        for route in range(min(stop - first, FLAGGED)):
            for step in range(first_link[first + route], first_link[first + route + 1]):
                by_link[links[step]] |= np.uint64(1) << np.uint64(route)
        for step in range(first_link[first], first_link[stop]):
            found[step] = by_link[links[step]]
    return found


def runs_of(layout: Layout, cohorts: Ints) -> tuple[Records, Ints]:
    """`CohortArrays.runs` and `first_run`, given each agent's cohort."""
    cohort, edges = cohorts[layout.order], offsets(layout.agents)
    cuts = np.zeros(layout.size + 1, bool)
    cuts[1:-1], cuts[edges] = cohort[1:] != cohort[:-1], True
    starts, stops = (ends := cuts.nonzero()[0])[:-1], ends[1:]
    within = starts - edges[edges.searchsorted(starts, side="right") - 1]
    runs = records(start=within, size=stops - starts, cohort=cohort[starts])
    return runs, starts.searchsorted(edges)


@step_kernel
def count(bundle: Bundle[tuple[AgentArrays, CohortArrays]], round: int, index: int) -> None:
    """Add a block's players to the counts."""
    agents, players = bundle.contents
    block, copies = block_at(agents, index), width(agents.copies)
    if index == 0:
        for entry in range(players.counts.size):
            players.counts[entry] = 0
    for place in range(players.first_run[index], players.first_run[index + 1]):
        run = players.runs[place]
        chosen = view(agents.route, block.column + run.start * copies, (run.size, copies))
        first = players.cohorts[run.cohort].situation
        counts = view(players.counts, first * copies, (block.routes, copies))
        if copies == 1 and block.routes <= 4 and 1 < run.size < 2**15:
            users = 0  # with 16 bits for each route, which vectorises
            for player in range(run.size):
                users += 1 << 16 * chosen[player, 0]
            for route in range(block.routes):
                counts[route, 0] += users >> 16 * route & 0xFFFF
        elif copies >= 8 and block.routes <= 4:
            for player in range(run.size):
                for route in range(block.routes):
                    for copy in range(copies):
                        counts[route, copy] += chosen[player, copy] == route
        else:
            for player in range(run.size):
                for copy in range(copies):
                    counts[np.uint64(chosen[player, copy]), copy] += 1


@step_kernel
def send(
    bundle: Bundle[tuple[int | None, CohortArrays, RouteTree, int]], round: int, _: int
) -> None:
    """Put the counted players on their routes. Those of several classes are ``unlike``."""
    some, players, tree, unlike = bundle.contents
    copies, weights = width(some), players.weights
    clear(tree.flows)
    for index in range(players.cohorts.size):
        cohort = players.cohorts[index]
        for copy in range(copies):
            unlike += weights[at(index, copies, copy)] != weights[copy]
        for route in range(cohort.routes):
            leaf = players.leaf[np.uint64(cohort.route + route)]
            for copy in range(copies):
                users = players.counts[at(cohort.situation + route, copies, copy)]
                tree.flows[at(leaf, copies, copy)] += users * weights[at(index, copies, copy)]
    players.progress[ALIKE], players.progress[JOINED], players.progress[PRICED] = (
        not unlike,
        0,
        -1,
    )
    for link in range(players.joined.shape[1] if unlike else 0):
        players.joined[1, link] = 0.0
