"""Which files belong to one TNTP network, going by their names."""

import re
from pathlib import Path
from typing import NamedTuple

from congestion_env.checks import InputError
from congestion_env.formats.text import files_in

# Such as net.tntp, Austin_trips_am.tntp, Goldcoast_network_2016_01.tntp or Sydney_trips.tntp.zip.
_NAME = re.compile(
    r"(?:(.+)[-_. ])?(net|network|trips|nodes?|flows?)(?:[-_ ](.+?))?"
    r"(\.tntp(?:\.txt)?(?:\.zip)?|\.txt|\.zip)",
    re.IGNORECASE,
)
_KINDS = {"network": "net", "nodes": "node", "flows": "flow"}


class Part(NamedTuple):
    """One file of a network. ``variant`` is what follows its kind, such as a period or date."""

    path: Path
    network: str
    kind: str
    variant: str


def parts_in(folder: Path) -> list[Part]:
    """The TNTP files in a folder. A zipped copy of another is passed over."""
    found: dict[tuple[str, str, str], Part] = {}
    for path in sorted(files_in(folder).values(), key=lambda path: path.suffix.lower() != ".tntp"):
        if name := _NAME.fullmatch(path.name):
            network, kind, variant = name[1] or "", name[2].lower(), (name[3] or "").lower()
            part = Part(path, network, _KINDS.get(kind, kind), variant)
            found.setdefault((network.lower(), part.kind, variant), part)
    # Any table may be called network.txt; with trips.txt beside it, it is TNTP.
    with_trips = {network for network, kind, _ in found if kind == "trips"}
    return [
        part
        for (network, _, _), part in found.items()
        if ".tntp" in part.path.name.lower() or (network and network in with_trips)
    ]


def net_files(folder: Path) -> list[Path]:
    """The file of links of each network in a folder."""
    nets = [part for part in parts_in(folder) if part.kind == "net"]
    plain = {part.network.lower() for part in nets if not part.variant}
    return [part.path for part in nets if not part.variant or part.network.lower() not in plain]


def is_tntp(path: Path) -> bool:
    """Whether a file is named as one of a TNTP network."""
    return ".tntp" in path.name.lower() or any(p.path == path for p in parts_in(path.parent))


class Files:
    """The files of the network that the one at ``path`` belongs to."""

    def __init__(self, path: Path) -> None:
        parts = parts_in(path.parent)
        named = _NAME.fullmatch(path.name)
        if not named:
            raise InputError(
                f"{path} is not a TNTP network: expected NAME_net.tntp and NAME_trips.tntp"
            )
        kind = _KINDS.get(named[2].lower(), named[2].lower())
        self._given = Part(path, named[1] or "", kind, (named[3] or "").lower())
        self._parts = [p for p in parts if p.network.lower() == self._given.network.lower()]
        net = self._only("net")
        self.net, self.name = net.path, net.network or path.absolute().parent.name

    def trips(self) -> Path:
        """The file of demand."""
        return self._only("trips").path

    def nodes(self) -> Path | None:
        """The file of coordinates, if there is one."""
        return next((part.path for part in self._fitting("node")), None)

    def _fitting(self, kind: str) -> list[Part]:
        """The given file, or those of its variant, or those of none, or else all of this kind."""
        if self._given.kind == kind:
            return [self._given]
        parts = [part for part in self._parts if part.kind == kind]
        same = [part for part in parts if part.variant == self._given.variant]
        return same or [part for part in parts if not part.variant] or parts

    def _only(self, kind: str) -> Part:
        found, given = self._fitting(kind), self._given
        if not found:
            prefix = f"{given.network}_" if given.network else ""
            advice = "; name one with demand=FILE" if kind == "trips" else ""
            raise InputError(f"{given.path} has no {prefix}{kind}.tntp beside it{advice}")
        if len(found) > 1:
            names = ", ".join(part.path.name for part in found)
            raise InputError(
                f"{given.path} goes with several files ({names}); give the path of one"
            )
        return found[0]
