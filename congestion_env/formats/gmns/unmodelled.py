"""Refusing the files of a GMNS folder that change the answer in ways that a game cannot hold."""

import csv
import re
from collections import defaultdict

from congestion_env.checks import InputError
from congestion_env.formats import text
from congestion_env.formats.gmns.folder import Folder
from congestion_env.formats.gmns.settings import Settings
from congestion_env.formats.headings import Columns, how_to_ignore

_FILES = {
    "movement.csv": "the turns that are allowed, and their penalties",
    "movement_tod.csv": "turns by time of day",
    "link_tod.csv": "links by time of day",
    "lane.csv": "who may use each lane",
    "lane_tod.csv": "lanes by time of day",
    "segment.csv": "changes along a link",
    "segment_tod.csv": "changes along a link by time of day",
    "signal_timing_phase.csv": "signal timings",
    "timing.csv": "signal timings",
}
# Path4GMNS and the older DTALite describe a run in these.
_RUN_FILES = (
    *("settings.yml", "settings.yaml", "settings.csv", "mode_type.csv"),
    *("demand_file_list.csv", "demand_period.csv"),
)
_CARS = ("a", "p", "auto", "car", "sov", "passenger")
_MOVEMENTS = Columns(("ib_link_id", "ob_link_id"), ("penalty",), ("ib_link_id", "ob_link_id"))


def refuse_unmodelled(folder: Folder, settings: Settings) -> None:
    """Name every such file at once, so that one option settles them all."""
    found = {name: meaning for name, meaning in _FILES.items() if folder.has_rows(name)}
    if settings.read:  # DTALite looks only at penalties
        penalties = folder.optional_sheet("movement.csv", _MOVEMENTS).numbers("penalty", 0.0)
        if not penalties.any():
            found.pop("movement.csv", None)
    for name in _RUN_FILES:
        if name in folder.files and name not in settings.read:
            contents = text.read_text(folder.files[name])
            entries = _csv_entries(contents) if name.endswith(".csv") else _yaml_entries(contents)
            if beyond := _beyond_one_plain_demand(entries, by_the_hour=name.endswith(".csv")):
                found[name] = beyond
    if found:
        what = "; ".join(f"{name} gives {meaning}" for name, meaning in found.items())
        raise InputError(
            f"{folder.path}: {what}. This is not modelled; {how_to_ignore(*found)}, and demand=, "
            "mode= and period_hours= say what to assign"
        )


def _beyond_one_plain_demand(entries: dict[str, list[str]], by_the_hour: bool) -> str | None:
    """What a run has besides demand.csv, as cars in one period, if anything."""
    files, periods = entries["file_name"], {*entries["period"], *entries["demand_period"]}
    users = entries["demand_agent_type"] + entries["demand_mode_type"]
    found = {
        f"the demand files {', '.join(files)}": files not in ([], ["demand.csv"]),
        "several demand periods": len(periods) > 1,
        f"demand of the kind {', '.join(users)}": not set(users) <= set(_CARS),
        "a special event": "true" in entries["enable"] or bool(entries["capacity"]),
        "kinds of link that some may not use": bool(entries["agent_type_blocklist"]),
        "a factor on the demand": any(text.label(f) != 1 for f in entries["scale_factor"]),
        # Path4GMNS takes capacity as that of the period, and every vehicle as one car.
        "vehicles that count as more or less than a car": by_the_hour
        and any(text.label(pce) != 1 for pce in entries["pce"][:1]),
        "a period of other than an hour": by_the_hour
        and not all(map(_lasts_an_hour, entries["time_period"])),
    }
    return next((meaning for meaning, present in found.items() if present), None)


def _lasts_an_hour(period: str) -> bool:
    ends = re.fullmatch(r"(\d{4})[-_](\d{4})", period)
    return ends is not None and int(ends[2]) - int(ends[1]) == 100


def _yaml_entries(contents: str) -> dict[str, list[str]]:
    """The values of each key, at whatever depth."""
    entries = defaultdict(list)
    for key, value in re.findall(r"(\w+) *: *['\"]?([^\s,}'\"]+)", re.sub("#.*", "", contents)):
        entries[f"demand_{key}" if key == "agent_type" else key].append(value.lower())
    return entries


def _csv_entries(contents: str) -> dict[str, list[str]]:
    """The values of each column, in a file whose [sections] each start with a header."""
    entries: dict[str, list[str]] = defaultdict(list)
    keys: list[str] = []
    for line in contents.lower().split("\n"):
        cut = re.sub("[;\t]", ",", line[: csv.field_size_limit()])
        cells = [cell.strip() for cell in next(csv.reader([cut]), [])]
        if any(cells) and (sum(map(bool, keys)) < 2 or cells[0].startswith("[")):
            of_demand = "file_name" in cells
            keys = [f"demand_{c}" if of_demand and c.endswith("_type") else c for c in cells]
        else:
            for key, cell in zip(keys, cells, strict=False):
                entries[key] += [cell] if cell else []
    return entries
