"""The .net and .routes formats of the route-choice literature."""

import re
from collections.abc import Hashable, Iterator
from pathlib import Path

import numpy as np

from congestion_env.checks import InputError
from congestion_env.formats import text
from congestion_env.formats.draft import Draft, Trips
from congestion_env.formats.formula import Formula
from congestion_env.formats.request import Request
from congestion_env.games.costs import Cost
from congestion_env.games.game import Game
from congestion_env.games.route_list import RouteList, pack

_RECORDS = {
    "function": "function NAME (VARIABLE) FORMULA",
    "piecewise": "piecewise NAME (VARIABLE) FORMULA,CONDITION|...|FORMULA",
    "node": "node NAME",
    "edge": "edge NAME TAIL HEAD FUNCTION CONSTANTS...",
    "dedge": "dedge NAME TAIL HEAD FUNCTION CONSTANTS...",
    "od": "od NAME ORIGIN DESTINATION DEMAND",
}
# Records may come in any order, so each kind is read after those that it refers to.
_STAGE = {"edge": 1, "dedge": 1, "od": 2}


def read_net(path: Path, request: Request) -> Game:
    """Read a .net file. If a .routes file of the same name is beside it, those are the routes."""
    reader = _Reader()
    for place, words in sorted(_records(path), key=lambda each: _STAGE.get(each[1][0].lower(), 0)):
        with text.blaming(place):
            reader.read(place, words[0].lower(), words[1:])
    game = reader.game(path, request)
    listing = text.files_in(path.parent).get(f"{path.stem}.routes".lower())
    return game.replace(routes=reader.routes(listing, game)) if listing else game


def _records(path: Path) -> Iterator[tuple[str, list[str]]]:
    for number, line in enumerate(text.read_lines(path), 1):
        if words := line.partition("#")[0].split():
            yield f"{path}, line {number}", words


class _Reader:
    def __init__(self) -> None:
        self._edges: list[tuple[Hashable, Hashable, Cost, str, bool]] = []
        self._demand: list[tuple[Hashable, Hashable, float, str]] = []
        self._ends: list[tuple[Hashable, Hashable]] = []  # of each link
        self._formulas: dict[str, Formula] = {}
        self._nodes: set[Hashable] = set()
        self._links: dict[str, list[int]] = {}  # parallel links may share a name
        self._pairs: dict[str, list[tuple[Hashable, Hashable]]] = {}

    def read(self, place: str, kind: str, fields: list[str]) -> None:
        """Take in one record."""
        match kind, fields:
            case "function" | "piecewise", _ if parts := re.fullmatch(
                r"([^\s(]+) ?\( ?(\w+) ?\)(.+)", " ".join(fields)
            ):
                if parts[1] in self._formulas:
                    raise InputError(f"the function {parts[1]} is defined twice")
                self._formulas[parts[1]] = Formula(parts[3].strip(), parts[2])
            case "node", [name, *_]:
                self._nodes.add(text.label(name))
            case "edge" | "dedge", [name, tail, head, function, *constants]:
                if function not in self._formulas:
                    raise InputError(f"no function line defines {function!r:.60}")
                values = [text.signed_number("a constant", each) for each in constants]
                cost = self._formulas[function].cost(values)
                ends = self._node(tail), self._node(head)
                self._edges.append((*ends, cost, place, kind == "edge"))
                self._name_link(name, ends)
                if kind == "edge":
                    self._name_link(f"{head}-{tail}", ends[::-1])
            case "od", [name, origin, destination, volume]:
                pair = self._node(origin), self._node(destination)
                self._demand.append((*pair, text.number("demand", volume), place))
                self._pairs.setdefault(name, []).append(pair)
            case _ if kind in _RECORDS:
                raise InputError(
                    f"expected '{_RECORDS[kind]}'; a field is amiss, or the file is cut short"
                )
            case _:
                raise InputError(f"a line starts with {', '.join(_RECORDS)} or #, not {kind!r:.60}")

    def game(self, path: Path, request: Request) -> Game:
        """The game of all the records."""
        draft = Draft(path.stem, request)
        if self._edges:
            tails, heads, costs, lines, two_way = zip(*self._edges, strict=True)
            draft.add_links(tails, heads, list(costs), lines.__getitem__, np.array(two_way))
        if self._demand:
            origins, destinations, volumes, lines = zip(*self._demand, strict=True)
            draft.add_demand(Trips(origins, destinations, np.array(volumes), lines.__getitem__))
        return draft.game(path)

    def routes(self, path: Path, game: Game) -> RouteList:
        """The routes that ``path`` lists for the game's pairs, in the file's order."""
        listed: dict[tuple[Hashable, Hashable], dict[tuple[int, ...], None]] = {}
        for place, (name, *steps) in _records(path):
            with text.blaming(place):
                if len(self._pairs.get(name, ())) != 1:
                    raise InputError(f"{name!r:.60} must be the name of exactly one od line")
                [pair] = self._pairs[name]
                route = self._route(*pair, " ".join(steps).replace(",", " ").split())
                listed.setdefault(pair, {})[route] = None
        pairs = game.network.named_pairs()
        for origin, destination in pairs:
            if (origin, destination) not in listed:
                raise InputError(
                    f"{path} lists no route from {origin} to {destination}, which have demand; "
                    "the file is cut short, or belongs to another network"
                )
        return pack([list(listed[pair]) for pair in pairs])

    def _route(self, origin: Hashable, destination: Hashable, names: list[str]) -> tuple[int, ...]:
        route: dict[int, None] = {}
        reached = origin
        for name in names:
            if name not in self._links:
                raise InputError(f"there is no link {name!r:.60}")
            onward = [k for k in self._links[name] if self._ends[k][0] == reached]
            if not onward:
                raise InputError(f"the route has reached {reached}, where {name} does not start")
            if len(onward) > 1:
                raise InputError(f"several links are named {name}; give each a name of its own")
            if onward[0] in route:
                raise InputError(f"the route uses {name} twice")
            route[onward[0]] = None
            reached = self._ends[onward[0]][1]
        if reached != destination:
            raise InputError(f"the route ends at {reached}, not at {destination}")
        return tuple(route)

    def _name_link(self, name: str, ends: tuple[Hashable, Hashable]) -> None:
        self._links.setdefault(name, []).append(len(self._ends))
        self._ends.append(ends)

    def _node(self, name: str) -> Hashable:
        if (node := text.label(name)) not in self._nodes:
            raise InputError(f"no node line declares {name!r:.60}")
        return node
