"""The nodes of a GMNS folder, the zones that they belong to, and which of them routes avoid."""

import itertools
import re
from collections.abc import Hashable
from contextlib import suppress

import numpy as np

from congestion_env.checks import InputError
from congestion_env.formats import text
from congestion_env.formats.draft import Draft, Trips
from congestion_env.formats.gmns.folder import Folder
from congestion_env.formats.gmns.settings import Settings
from congestion_env.formats.headings import Columns, how_to_ignore
from congestion_env.formats.sheet import Sheet
from congestion_env.games.curves import affine_curves

_NODES = Columns(
    ["node_id"],
    ["zone_id", "node_type", "is_centroid", "x_coord", "y_coord"],
    ["node_id", "zone_id", "node_type"],
)
_ZONES = Columns(
    ["zone_id"], ["activity_nodes access_node_vector access_nodes"], ["zone_id", "activity_nodes"]
)
_CHOICE = "say whether routes may pass through zones, with through_zones=True or False"


class Zones:
    """Reads node.csv and zone.csv.

    Attributes:
        nodes: Each node's row in node.csv.
        members: The nodes of each zone.
    """

    def __init__(self, draft: Draft, folder: Folder) -> None:
        self._draft, self._folder = draft, folder
        self._sheet = sheet = folder.sheet("node.csv", _NODES)
        names = sheet.labels("node_id")
        self.nodes: dict[Hashable, int] = {}
        again = [self.nodes.setdefault(node, row) != row for row, node in enumerate(names)]
        sheet.refuse(np.array(again, bool), lambda row: f"node {names[row]} is given twice")
        self.members: dict[Hashable, list[Hashable]] = {}
        for node, zone in zip(names, sheet.each("zone_id", text.label), strict=True):
            if zone not in ("", 0, -1):
                self.members.setdefault(zone, []).append(node)
        self._read_zone_file(folder.optional_sheet("zone.csv", _ZONES))
        marked = np.array(sheet.each("node_type", lambda kind: kind.lower() == "centroid"), bool)
        marked |= sheet.marked("is_centroid")
        self._centroids = set(itertools.compress(names, marked))
        self.members = self.members or {node: [node] for node in names if node in self._centroids}
        with suppress(InputError):  # coordinates serve only for drawing
            x, y = (sheet.signed_numbers(column).tolist() for column in ("x_coord", "y_coord"))
            draft.positions = dict(zip(names, zip(x, y, strict=True), strict=True))

    def close(self, settings: Settings, through_zones: bool | None) -> None:
        """Tell the draft, which has its links, which nodes routes must not pass through."""
        single = {nodes[0] for nodes in self.members.values() if len(nodes) == 1}
        if through_zones is not None:
            closed = set() if through_zones else self._centroids | single
        elif settings.first_through_node is not None:
            closed = self._centroids | self._before(settings.first_through_node)
        else:
            closed = self._centroids or self._by_convention(settings)
        self._draft.zones |= closed
        if closed:
            self._draft.no_route_advice = "; through_zones=True lets routes pass through zones"

    def between_nodes(self, trips: Trips) -> Trips:
        """Demand between zones as demand between the nodes at which their trips start and end."""
        trips = trips.where(trips.volumes > 0)
        ends = list(itertools.chain.from_iterable(zip(*trips[:2], strict=True)))
        known = np.array([zone in self.members for zone in ends], bool).reshape(-1, 2)

        def cause(row: int) -> str:
            zone = ends[2 * row + int(known[row, 0])]
            return f"{trips.place(row)}: zone {zone} has demand, but is the zone_id of no node"

        served = known[:, 0] & known[:, 1]
        self._draft.lose(~served, trips.volumes, cause)
        trips = trips.where(served)
        used = dict.fromkeys(itertools.compress(ends, served.repeat(2).tolist()))
        centres = {zone: self.centre(zone) for zone in used}
        origins, destinations = ([centres[zone] for zone in zones] for zones in trips[:2])
        return trips._replace(origins=origins, destinations=destinations)

    def centre(self, zone: Hashable) -> Hashable:
        """The node at which a zone's trips start and end. A zone of several nodes gains one."""
        draft, members = self._draft, self.members[zone]
        members = [node for node in members if node in self._centroids] or members
        if len(members) == 1:
            return members[0]
        if (centre := f"zone {zone}") not in draft.zones:
            if draft.zones.intersection(members):
                raise InputError(
                    f"{self._sheet.name}: zone {zone} has several nodes that routes cannot pass "
                    "through; keep one, or open them with through_zones=True"
                )
            draft.note("A zone of several nodes is joined to each of them by links that cost 0.")
            draft.zones.add(centre)
            free = affine_curves(np.zeros(len(members)), np.zeros(len(members)))
            draft.add_links([centre] * len(members), members, free, str, two_way=True)
            if members[0] in draft.positions:
                draft.positions[centre] = draft.positions[members[0]]
        return centre

    def _read_zone_file(self, sheet: Sheet) -> None:
        sheet = sheet.where(sheet.filled("activity_nodes"))
        lists = sheet.each("activity_nodes", self._listed_nodes)
        for row, (zone, nodes) in enumerate(zip(sheet.labels("zone_id"), lists, strict=True)):
            if set(self.members.setdefault(zone, nodes)) != set(nodes):
                raise InputError(
                    f"{sheet.place(row)}: zone {zone} has other nodes in node.csv or on an earlier "
                    f"line; {how_to_ignore('zone.csv')}"
                )

    def _listed_nodes(self, cell: str) -> list[Hashable]:
        nodes = list(dict.fromkeys(map(text.label, re.findall(r"[^;,\s\[\]]+", cell))))
        if not nodes or not self.nodes.keys() >= set(nodes):
            raise InputError(f"the nodes {cell!r:.60} are not all in node.csv")
        return nodes

    def _before(self, first_through: Hashable) -> set[Hashable]:
        if first_through != 0 and first_through not in self.nodes:
            raise InputError(
                f"{self._folder.file('settings.csv')}: first_through_node_id {first_through} is "
                f"not in node.csv; {_CHOICE}"
            )
        return set(itertools.islice(self.nodes, self.nodes[first_through] if first_through else 0))

    def _by_convention(self, settings: Settings) -> set[Hashable]:
        """In GMNS Plus a centroid's node_id is its zone_id, and centroids come first."""
        named = {zone for zone, nodes in self.members.items() if nodes == [zone]}
        if settings.older_tool or len(named) == len(self.nodes):
            return set()
        leading = set(itertools.takewhile(named.__contains__, self.nodes))
        closed = leading if len(named) == len(self.members) or settings.read else set()
        if doubtful := self._draft.passable(named - closed):
            raise InputError(
                f"{self._sheet.place(self.nodes[doubtful[0]])}: node {doubtful[0]} has its zone's "
                f"id, as a centroid does, but the centroids are not all listed first; {_CHOICE}"
            )
        if passable := self._draft.passable(closed):
            self._draft.note("Routes do not pass through nodes whose node_id is their zone_id.")
        return set(passable)
