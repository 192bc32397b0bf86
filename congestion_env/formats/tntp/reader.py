"""A TNTP network from its files."""

import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from congestion_env import checks
from congestion_env.checks import InputError
from congestion_env.formats.demand import add_demand
from congestion_env.formats.draft import Draft
from congestion_env.formats.headings import folded
from congestion_env.formats.request import Request, name_list, optional
from congestion_env.formats.tntp.file import File
from congestion_env.formats.tntp.links import add_links, link_sheet
from congestion_env.formats.tntp.names import Files, is_tntp
from congestion_env.formats.tntp.trips import read_trips
from congestion_env.games.game import Game

_TAGS = {"toll": "TOLL FACTOR", "length": "DISTANCE FACTOR"}
# Weights of toll and distance that a network's publishers give outside its files.
_PUBLISHED_WEIGHTS = {
    "chicagosketch": {"toll": 0.02, "length": 0.04},
    "chicagoregional": {"toll": 0.1, "length": 0.25},
    "philadelphia": {"toll": 0.055},
}
_SPEED_IN_PLACE_OF_TOLL = ("sydney", "goldcoast")
_ASYMMETRIC = (
    "The Asymmetric networks define their own cost functions, in which links interact. This game "
    "uses the BPR columns alone, so its figures are not the published ones."
)
_VALUE = r"[ \t]+([-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)"
_POINT = re.compile(rf"^[ \t]*(\d{{1,18}}){_VALUE}{_VALUE}", re.MULTILINE)


class TntpOptions:
    """The options of a TNTP network.

    Args:
        toll_weight, distance_weight: The cost of a unit of toll and of length. By default the
            files' <TOLL FACTOR> and <DISTANCE FACTOR>, or those published for the network, or 0.
        capacity_per_lane: Whether capacity is to be multiplied by lanes. By default, if the
            header says so.
        columns: What each field of a link is, in place of the header.
    """

    def __init__(
        self,
        *,
        toll_weight: float | None = None,
        distance_weight: float | None = None,
        capacity_per_lane: bool | None = None,
        columns: Iterable[str] | None = None,
    ) -> None:
        self.weights = {
            "toll": optional(checks.number, "toll_weight", toll_weight),
            "length": optional(checks.number, "distance_weight", distance_weight),
        }
        self.capacity_per_lane = optional(checks.flag, "capacity_per_lane", capacity_per_lane)
        self.columns = optional(name_list, "columns", columns)


def read_tntp(path: Path, request: Request, options: TntpOptions) -> Game:
    """Read a TNTP network, given one of its files.

    A link costs t₀(1 + b(load/capacity)^power) + toll_weight·toll + distance_weight·length.
    """
    files = Files(path)
    draft, net = Draft(files.name, request), File(files.net, request)
    sheet, per_lane = link_sheet(net, options.columns)
    trips = _trips_file(files, request)
    weights = _weights(files.name, [net, *([trips] if trips else [])], options)
    if weights["toll"] and folded(files.name).startswith(_SPEED_IN_PLACE_OF_TOLL):
        raise InputError(f"{net.path} has no tolls to weigh: its ninth column is a speed")
    if any(weights.values()):
        draft.note("Link costs include {toll:g} × toll and {length:g} × length.".format(**weights))
    if "-asym" in files.name.lower():
        draft.note(_ASYMMETRIC)
    chosen = options.capacity_per_lane
    add_links(draft, sheet, per_lane if chosen is None else chosen, weights)
    if trips:
        draft.add_demand(read_trips(trips))
    elif not request.gravity:
        add_demand(draft, request.demand)
    first_through, zones = net.number("FIRST THRU NODE", 0), net.number("NUMBER OF ZONES", 0)
    numbers: list[Any] = list(draft.nodes)
    draft.zones = {node for node in numbers if node < first_through}
    draft.centres = {node for node in numbers if node <= zones}
    if nodes := files.nodes():
        # Coordinates serve only for drawing, so a line without them is passed over.
        points = _POINT.findall(File(nodes, request).body)
        draft.positions = {int(node): (float(x), float(y)) for node, x, y in points}
    return draft.game(files.net.with_name(files.name or files.net.name))


def _trips_file(files: Files, request: Request) -> File | None:
    """The TNTP file of demand, unless the demand is synthetic or a table."""
    if request.demand is None:
        return None if request.gravity else File(files.trips(), request)
    if isinstance(request.demand, str | PathLike):
        path = Path(request.demand).expanduser()
        return File(path, request) if is_tntp(path) else None
    return None


def _weights(name: str, files: list[File], options: TntpOptions) -> dict[str, float]:
    weights = dict.fromkeys(_TAGS, 0.0) | _PUBLISHED_WEIGHTS.get(folded(name), {})
    for column, tag in _TAGS.items():
        given = options.weights[column]
        stated = {file.number(tag, 0.0) for file in files if file.tag(tag) is not None}
        if given is None and len(stated) > 1:
            option = f"{tag.split()[0].lower()}_weight"
            raise InputError(f"{files[0].path} and its trips differ in <{tag}>; give {option}=")
        weights[column] = min(stated, default=weights[column]) if given is None else given
    return weights
