"""Which column each field of a TNTP link is."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from congestion_env import checks
from congestion_env.checks import InputError
from congestion_env.formats.headings import says_per_lane

# The format's own columns come first, in its order.
_PHRASES = {
    "tail": r"(?:init|initial|tail|from|start|a|upstream) ?node(?: id)?|init|tail|from",
    "head": r"(?:term|terminal|head|to|end|b|downstream) ?node(?: id)?|term|head|to",
    "capacity": r"(?:lane |link )?cap(?:acity)?(?: per lane)?",
    "length": r"(?:link )?(?:length|len|distance|dist)",
    "free_flow_time": r"(?:free ?flow ?|free ?|ff ?)?(?:travel ?)?time|fftt?|t0",
    "b": r"(?:bpr )?(?:b|alpha)",
    "power": r"(?:bpr )?(?:power|beta|pow)",
    "speed": r"(?:free ?flow |free |ff ?)?speed(?: ?limit)?",
    "toll": r"toll",
    "type": r"(?:link ?)?type",
    "critical_speed": r"critical ?speed",
    "lanes": r"(?:number of |num |n )?lanes",
    "id": r"(?:link ?)?id",
}
_STANDARD = list(_PHRASES)[:10]
_NEEDED = ("tail", "head", "capacity", "free_flow_time")
_ADVICE = f"name every field with columns=[...], from {', '.join(_PHRASES)} and other"
_NAME = re.compile(
    "|".join(f"(?P<{column}>{phrase})(?![^ \t])" for column, phrase in _PHRASES.items())
    + r"|[^ \t]+"
)


class Layout(NamedTuple):
    """The position of each known column, and whether the header says "per lane" of capacity."""

    positions: dict[str, int]
    per_lane: bool


def layout(preamble: Sequence[str], width: int, given: Sequence[str] | None) -> Layout:
    """The layout of records of ``width`` fields, by the user's columns, or else by the header."""
    headers = [(line, names) for line in preamble if (names := _names(line))]
    # An <ORIGINAL HEADER> may predate a change of layout, so it counts only if there is no other.
    current = [names for line, names in headers if not line.lstrip().startswith("<")]
    names = max(reversed(current or [n for _, n in headers]), key=_known, default=[])
    if given is not None:
        names = [checks.one_of("TNTP column", name, [*_PHRASES, "other"]) for name in given]
        names = [name if name in _PHRASES else None for name in names]
        if len(names) != width:
            raise InputError(f"columns names {len(names)} fields, but the first link has {width}")
    elif all(name in (None, usual) for name, usual in zip(names[:7], _STANDARD, strict=False)):
        # The usual order. Usual names fill in for those that the header lacks or that are unknown.
        names = names[:7] if len(names) > width else names  # some name was taken for two
        padded = [*names, *[None] * len(_STANDARD)][: max(len(names), len(_STANDARD))]
        usual = [None if name in names else name for name in _STANDARD]
        filled = [name or spare for name, spare in itertools.zip_longest(padded, usual)]
        names = names if len(names) == width and None not in names else filled
    elif len(names) != width:
        raise InputError(
            f"the header names {len(names)} columns in an order of its own, but the first link "
            f"has {width} fields; {_ADVICE}"
        )
    positions = {name: i for i, name in enumerate(names) if name}
    if len(positions) < _known(names) or not positions.keys() >= set(_NEEDED):
        raise InputError(f"the header must name each of {', '.join(_NEEDED)} once; {_ADVICE}")
    if given is None and None in names and not positions.keys() >= {"b", "power"}:
        raise InputError(f"the header has unknown columns, and lacks b or power; {_ADVICE}")
    return Layout(positions, any(says_per_lane(line) for line, _ in headers))


def _names(line: str) -> list[str | None]:
    """The column that each name on a line means, or none at all if the line is no header."""
    words = re.sub(r"<[^>]*>|\([^()]*\)|\[[^\[\]]*\]|[;#]", " ", line[:2000].lower())
    plain = re.sub(r"^a(\s+)b\b", r"tail\1head", words.strip("~ \t").partition("~")[0])
    fields = [" ".join(f.replace("_", " ").split()) for f in re.split(r"[\t,|]", plain)]
    fields = [field for field in fields if field]
    if len(fields) < 4:  # set apart by spaces, where an underscore still joins a name
        fields = [" ".join(plain.split())]
        joined = (word.replace("_", " ") for word in fields[0].split())
        fields = list(joined) if "_" in plain and "free flow" not in plain else fields
    names: list[str | None] = []
    for field in fields:
        found = [name.lastgroup for name in _NAME.finditer(field)]
        names += [None] if len(fields) > 1 and None in found else found
    return names if _known(names) >= max(4, len(names) / 2) else []


def _known(names: Sequence[str | None]) -> int:
    return sum(map(bool, names))
