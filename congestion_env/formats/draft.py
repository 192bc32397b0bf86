"""A network while it is being read, which knows where each link and each demand came from."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from congestion_env.arrays import Bools, Floats, Ints, offsets
from congestion_env.checks import InputError
from congestion_env.formats.request import Request
from congestion_env.formats.text import Place, blaming
from congestion_env.games.builders import travelling
from congestion_env.games.costs import Cost
from congestion_env.games.curves import Curves, joined
from congestion_env.games.drivers import Drivers
from congestion_env.games.game import Game
from congestion_env.games.journeys import bans
from congestion_env.games.link_costs import LinkCosts
from congestion_env.games.network import Network


class Trips(NamedTuple):
    """Demand as a table gives it, with a row for each pair."""

    origins: Sequence[Hashable]
    destinations: Sequence[Hashable]
    volumes: Floats
    place: Place

    def where(self, kept: Bools) -> Trips:
        """Only these rows."""
        rows, flags = np.flatnonzero(kept), kept.tolist()
        origins, destinations = (list(itertools.compress(ends, flags)) for ends in self[:2])
        return Trips(origins, destinations, self.volumes[rows], lambda row: self.place(rows[row]))


class _Links(NamedTuple):
    ends: Ints  # [row, 2]
    two_way: Bools
    costs: Curves | list[Cost]
    place: Place


class _Demand(NamedTuple):
    ends: Ints  # [row, 2]
    volumes: Floats
    place: Place
    kind: int = 0


class Draft:
    """Add the links, then the demand, then take the `game`.

    Attributes:
        nodes: The position of each node that a link touches, in order of first appearance.
        zones: The nodes that routes must not pass through.
        centres: Where synthetic demand starts and ends, if not at the ``zones``.
        classes: The classes of driver, if any. Their shares follow from the demand.
        no_route_advice: Ends the refusal of a pair without a route.
    """

    def __init__(self, name: str, request: Request) -> None:
        self.name, self.request, self.notes = name, request, list(request.notes)
        self.nodes: dict[Hashable, int] = {}
        self.zones: set[Hashable] = set()
        self.centres: set[Hashable] = set()
        self.positions: dict[Any, Sequence[float]] = {}
        self.classes: dict[str, Drivers] = {}
        self.no_route_advice = ""
        self._links: list[_Links] = []
        self._demand: list[_Demand] = []
        self._dropped: list[float] = []

    def add_links(
        self,
        tails: Sequence[Hashable],
        heads: Sequence[Hashable],
        costs: Curves | list[Cost],
        place: Place,
        two_way: Bools | bool = False,
    ) -> None:
        """Add a link for each row, followed by its opposite if it is ``two_way``."""
        ends = _numbered(self.nodes, tails, heads)
        self._links.append(_Links(ends, np.full(len(tails), two_way), costs, place))

    def add_demand(self, trips: Trips, kind: int = 0) -> None:
        """Add the table of demand: that of one ``kind`` of class, if there are classes."""
        index = dict(self.nodes)
        ends = _numbered(index, trips.origins, trips.destinations)
        keys = ends[:, 0] * len(index) + ends[:, 1]
        order = np.argsort(keys, kind="stable")
        if (again := order[1:][np.diff(keys[order]) == 0]).size:
            row = again.min()
            raise InputError(
                f"{trips.place(row)}: the demand from {trips.origins[row]} to "
                f"{trips.destinations[row]} is given twice"
            )
        unknown = ends >= len(self.nodes)
        lost = unknown.any(axis=1) & (trips.volumes > 0) & (ends[:, 0] != ends[:, 1])

        def cause(row: int) -> str:
            node = (trips.origins if unknown[row, 0] else trips.destinations)[row]
            return f"{trips.place(row)}: node {node} has demand, but no link touches it"

        self.lose(lost, trips.volumes, cause)
        self._demand.append(_Demand(ends, np.where(lost, 0.0, trips.volumes), trips.place, kind))

    def lose(self, lost: Bools, volumes: Floats, cause: Callable[[int], str]) -> None:
        """Refuse the rows of demand that cannot be served, unless the user lets them go."""
        if lost.any() and not self.request.drop_lost_trips:
            raise InputError(
                f"{cause(int(lost.argmax()))}. This loses {volumes[lost].sum():g} of "
                f"{volumes.sum():g} trips, in {_pairs(lost.sum())}; drop_lost_trips=True leaves "
                "them out"
            )
        self._dropped += volumes[lost].tolist()

    def passable(self, nodes: Iterable[Hashable]) -> list[Hashable]:
        """Those of ``nodes`` that a route could enter from one node and leave for another."""
        arcs, names = self._arcs()[0], list(self.nodes)
        arcs = arcs[arcs[:, 0] != arcs[:, 1]]
        low, high = np.full(len(names), len(names)), np.full(len(names), -1)
        np.minimum.at(low, arcs.ravel(), arcs[:, ::-1].ravel())
        np.maximum.at(high, arcs.ravel(), arcs[:, ::-1].ravel())
        at = self._at(nodes)
        at = at[(low[at] < high[at]) & np.isin(at, arcs[:, 0]) & np.isin(at, arcs[:, 1])]
        return [names[node] for node in at.tolist()]

    def note(self, text: str) -> None:
        """Tell the game's user something, once."""
        if text not in self.notes:
            self.notes.append(text)

    def game(self, source: object) -> Game:
        """The game, with pairs grouped by origin so that one search serves each origin.

        A fault that has no line of its own is blamed on ``source``.
        """
        with blaming(source):
            roads, costs, row_of_link = self._roads()
            if ignored := self.request.ignored():
                self.note(f"Ignored, as asked: {', '.join(ignored)}.")
            if gravity := self.request.gravity:
                free, centres = costs(np.zeros(len(costs))), self._at(self.centres or self.zones)
                ends, volumes, note = gravity.demand(roads, free, centres)
                self._demand = [_Demand(ends, volumes, lambda _: "")]
                self.name += " (synthetic demand)"
                self.note(note)
            ends, volumes, rows = self._merged_demand()
        total = float(volumes.sum())
        for link, cost in costs.irregular:
            if fault := cost.fault(total):
                raise InputError(f"{_place(self._links, row_of_link[link])}: the cost is {fault}")
        network = roads.with_pairs(ends)
        self._drop_stranded(network, volumes, rows)
        if dropped := self._dropped:
            self.note(
                f"Demand of {sum(dropped):g}, in {_pairs(len(dropped))}, has no zone or no route "
                "and is left out."
            )
        with blaming(source):
            served = volumes.any(axis=0)
            if not served.any():
                raise InputError("none of the demand has a route")
            network = network if served.all() else roads.with_pairs(ends[served])
            totals = volumes[:, served].sum(axis=0)
            classes = {
                name: dataclasses.replace(drivers, share=own[served] / totals)
                for (name, drivers), own in zip(self.classes.items(), volumes, strict=False)
            }
            try:
                return Game(
                    network,
                    costs,
                    totals,
                    classes=classes or None,
                    name=self.name,
                    notes=self.notes,
                )
            except ArithmeticError:
                raise InputError("a capacity is too far from 1 to compute with") from None

    def _roads(self) -> tuple[Network, LinkCosts, Ints]:
        """The network without pairs, its costs, and the row that gave each link."""
        if not self.nodes:
            raise InputError("there are no links")
        arcs, rows = self._arcs()
        parts = [part.costs for part in self._links]
        if len(curves := [part for part in parts if isinstance(part, Curves)]) == len(parts):
            costs = LinkCosts.of_curves(joined(curves), rows)
        else:
            each = [f for p in parts for f in (p.functions() if isinstance(p, Curves) else p)]
            costs = LinkCosts(each[row] for row in rows.tolist())
        points = None
        if self.positions.keys() >= self.nodes.keys():
            points = np.array([self.positions[node] for node in self.nodes], np.float64)
        drawn = points if points is not None and np.isfinite(points).all() else None
        return Network(list(self.nodes), arcs, (), self._at(self.zones), None, drawn), costs, rows

    def _arcs(self) -> tuple[Ints, Ints]:
        """Each link's ends, [link, 2], and the row that gave it."""
        two_way = np.concatenate([part.two_way for part in self._links])
        rows = np.arange(two_way.size).repeat(1 + two_way)
        arcs = np.concatenate([part.ends for part in self._links])[rows]
        opposite = np.flatnonzero(np.diff(rows) == 0) + 1
        arcs[opposite] = arcs[opposite, ::-1]
        return arcs, rows

    def _merged_demand(self) -> tuple[Ints, Floats, Ints]:
        """Each pair that travels, and its demand and the row that gave it, [class, pair]."""
        ends = np.concatenate([np.empty((0, 2), np.int64), *(part.ends for part in self._demand)])
        volumes = np.concatenate([[], *(part.volumes for part in self._demand)])
        if math.isinf(volumes.sum()):
            raise InputError("the total demand is too large to compute with")
        moving, notes = travelling(volumes, ends[:, 0] == ends[:, 1])
        self.notes += notes
        first_of_origin = np.full(ends.max() + 1, volumes.size)
        np.minimum.at(first_of_origin, ends[:, 0], np.arange(volumes.size))
        rows = np.flatnonzero(moving)
        rows = rows[np.argsort(first_of_origin[ends[rows, 0]], kind="stable")]
        if not self.classes:
            return ends[rows], volumes[None, rows], rows[None]
        kinds = np.concatenate([np.full(len(part.ends), part.kind) for part in self._demand])
        keys = ends[rows, 0] * len(self.nodes) + ends[rows, 1]
        _, first, pair = np.unique(keys, return_index=True, return_inverse=True)
        table = np.full((len(self.classes), first.size), -1)
        table[kinds[rows], pair] = rows
        table = table[:, np.argsort(first)]
        return ends[table.max(axis=0)], np.where(table < 0, 0.0, volumes[table]), table

    def _drop_stranded(self, network: Network, volumes: Floats, rows: Ints) -> None:
        """Refuse the ``volumes`` that have no route, or set them to 0."""
        travel = volumes > 0
        if self.classes:
            banned = bans(self.classes, network.tails.size)
            network = network.with_classes(list(self.classes), travel, banned)
        lost = np.isin(np.arange(network.origins.size), network.stranded_pairs)

        def cause(pair: int) -> str:
            place, name = _place(self._demand, rows[travel][pair]), network.pair_name(pair)
            return f"{place}: there is no route for the pair {name}{self.no_route_advice}"

        self.lose(lost, volumes[travel], cause)
        volumes[travel] *= ~lost

    def _at(self, nodes: Iterable[Hashable]) -> Ints:
        return np.array(sorted(self.nodes[n] for n in nodes if n in self.nodes), np.int64)


def _numbered(
    index: dict[Hashable, int], firsts: Sequence[Hashable], seconds: Sequence[Hashable]
) -> Ints:
    """Each row's two nodes as positions in ``index``, to which new ones are added."""
    flat = [*firsts, *seconds]
    flat[::2], flat[1::2] = firsts, seconds
    new = [node for node in dict.fromkeys(flat) if node not in index]
    index.update(zip(new, itertools.count(len(index))))
    return np.fromiter(map(index.__getitem__, flat), np.int64, len(flat)).reshape(-1, 2)


def _place(parts: Sequence[_Links | _Demand], row: int) -> str:
    """The place of a row, counted through all ``parts``."""
    starts = offsets([len(part.ends) for part in parts])
    part = int(np.searchsorted(starts, row, side="right")) - 1
    return parts[part].place(int(row - starts[part]))


def _pairs(count: Any) -> str:
    return f"{count:,} pair{'s' if count > 1 else ''}"
