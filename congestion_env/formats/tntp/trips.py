"""The demand of a TNTP network."""

import itertools
import re
from array import array

import numpy as np

from congestion_env.checks import InputError
from congestion_env.formats import text
from congestion_env.formats.draft import Trips
from congestion_env.formats.headings import how_to_ignore
from congestion_env.formats.sheet import Sheet
from congestion_env.formats.tntp.file import File, node_names


def read_trips(file: File) -> Trips:
    """Each "destination : demand" under its "Origin", times any <DEMAND MULTIPLIER>."""
    body = file.body.lower().replace(":", " : ")
    above, *blocks = body.split("origin")
    origins, counts, destinations, volumes = array("d"), array("q"), array("d"), array("d")
    try:
        if above.strip():
            raise ValueError
        for block in blocks:
            origin, *words = block.split()
            count = len(words) // 3
            if len(words) % 3 or words[1::3].count(":") != count:
                raise ValueError
            origins.append(float(origin))
            counts.append(count)
            destinations.extend(map(float, words[::3]))
            volumes.extend(map(float, words[2::3]))
    except ValueError:
        raise _first_fault(file) from None

    def place(entry: int) -> str:
        colon = next(itertools.islice(re.finditer(":", file.body), int(entry), None))
        return file.place(file.body.count("\n", 0, colon.start()))

    sheet, demand = Sheet(str(file.path), len(volumes), {}, place), np.array(volumes)
    sheet.check("demand", demand)
    _check_total(file, float(demand.sum()))
    starts, ends = np.repeat(origins, counts), np.array(destinations)
    factor = file.number("DEMAND MULTIPLIER", 1.0)
    return Trips(node_names(sheet, starts), node_names(sheet, ends), factor * demand, place)


def _first_fault(file: File) -> InputError:
    """Go through a file that is known to be faulty, line by line."""
    started = False
    for number, line in enumerate(file.body.split("\n")):
        words, place = line.replace(":", " : ").split(), file.place(number)
        if not started and len(words) >= 7 and ":" not in words:
            return InputError(f"{file.path} holds links, not trips; are the names swapped?")
        with text.blaming(place):
            if len(words) > 1 and words[0].lower() == "origin":
                text.signed_number("a node", words[1])
                started, words = True, words[2:]
            if words and (not started or len(words) % 3 or set(words[1::3]) != {":"}):
                shown = " ".join(line.split())
                raise InputError(
                    f"expected 'Origin N' and 'destination : demand;', not {shown!r:.70}"
                )
            for destination, volume in zip(words[::3], words[2::3], strict=True):
                text.signed_number("a node", destination)
                text.signed_number("demand", volume)
    return InputError(f"{file.path}: expected 'Origin N' and 'destination : demand;'")


def _check_total(file: File, total: float) -> None:
    tag = "TOTAL OD FLOW"
    if (written := file.tag(tag)) is not None:
        stated = file.number(tag, total)
        digits, _, exponent = written.lower().partition("e")
        last_digit = float(f"1e{exponent or 0}") * 0.1 ** len(digits.partition(".")[2])
        if abs(total - stated) > last_digit / 2 + 1e-5 * stated:
            raise InputError(
                f"{file.path}: the demand adds up to {total:.10g}, but <{tag}> says {stated:.10g}; "
                f"the file is cut short, or the tag is wrong and {how_to_ignore(tag)}"
            )
