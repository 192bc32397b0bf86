"""Free-flow times of GMNS links, and the units that they rest on."""

import numpy as np

from congestion_env.arrays import Floats
from congestion_env.checks import InputError
from congestion_env.formats.draft import Draft
from congestion_env.formats.gmns.folder import Folder
from congestion_env.formats.gmns.options import GmnsOptions
from congestion_env.formats.headings import Columns, bracketed
from congestion_env.formats.sheet import Sheet
from congestion_env.formats.text import blaming
from congestion_env.formats.units import FOOT, KILOMETRE, LENGTHS, MILE, SPEEDS, unit
from congestion_env.games.game import Game

_CONFIG = Columns((), ("long_length", "speed"), ("long_length", "speed"))
_METRIC_MARKS = ("vdf_length_mi", "vdf_free_speed_mph", "osm_way_id")  # of DTALite and osm2gmns
# Minutes. Metres taken for kilometres put a trip of 200 m above the one, and the reverse puts a
# trip of 50 km below the other.
_LONGEST_TRIP, _SHORTEST_TRIP = 180.0, 0.05
_SAMPLED_PAIRS = 16


class Times:
    """Works out minutes, and remembers whether it had to assume the unit of length."""

    def __init__(self, draft: Draft, folder: Folder, options: GmnsOptions, dtalite: bool) -> None:
        self._draft, self._folder, self._options, self._dtalite = draft, folder, options, dtalite
        self._assumed: str | None = None
        self._shortest, self._usual_link = 0.0, 0.0

    def minutes(self, links: Sheet) -> Floats:
        """From VDF_fftt1, or else from the length and the speed."""
        minutes, derived = links.numbers("VDF_fftt1", 0.0), ~links.filled("VDF_fftt1")
        if derived.any():
            minutes[derived] = self._from_speeds(links.where(derived))
        return minutes

    def check(self, game: Game) -> None:
        """Refuse an assumed unit under which the usual trip or link is absurd."""
        if self._assumed is None:
            return
        network = game.network
        pairs = np.c_[network.origins, network.destinations][:: -(-game.pairs // _SAMPLED_PAIRS)]
        costs = network.with_pairs(pairs).shortest_costs(game.costs(np.zeros(game.links)))
        usual = max(float(np.median(costs)), self._usual_link)
        if usual > _LONGEST_TRIP or 0 < usual < self._shortest:
            raise InputError(
                f"{self._folder.file('link.csv')}: no unit of length is stated, and with "
                f"{self._assumed} a trip would take {float(f'{usual:.3g}'):,g} minutes; name the "
                "units, as in length_unit='m', speed_unit='km/h'"
            )

    def _from_speeds(self, links: Sheet) -> Floats:
        in_miles, in_mph = links.filled("vdf_length_mi"), links.filled("vdf_free_speed_mph")
        links.where(~in_miles).require("length", "a link needs it, or VDF_fftt1")
        if self._options.default_speed is None:
            links.where(~in_mph).require("free_speed", "default_speed= gives one to such links")
        lengths, speeds = links.numbers("vdf_length_mi", 0.0), np.empty(links.size)
        lengths[~in_miles] = links.where(~in_miles).numbers("length")
        speeds[in_mph] = links.where(in_mph).numbers("vdf_free_speed_mph", positive=True)
        default = self._options.default_speed
        speeds[~in_mph] = links.where(~in_mph).numbers("free_speed", default, positive=True)
        if blank := int((~in_mph & ~links.filled("free_speed")).sum()):
            self._draft.note(f"Links with no free_speed take {default:g}: {blank:,}.")
        length, speed = (MILE, MILE) if (in_miles & in_mph).all() else self._units(links)
        hours = np.where(in_miles, MILE, length) / np.where(in_mph, MILE, speed)
        minutes: Floats = 60 * (lengths / speeds) * hours
        self._usual_link = float(np.median(minutes))
        return minutes

    def _units(self, links: Sheet) -> tuple[float, float]:
        """Metres in a unit of length, and metres an hour in a unit of speed."""
        length = self._options.length_unit or self._stated(links, "length", "long_length", LENGTHS)
        speed = self._options.speed_unit or self._stated(links, "free_speed", "speed", SPEEDS)
        if length and speed:
            return length, speed
        if length:
            imperial = length in (MILE, FOOT)
            self._draft.note(f"free_speed is taken to be in {'mph' if imperial else 'km/h'}.")
            return length, MILE if imperial else KILOMETRE
        if speed == SPEEDS["m/s"] or (
            speed != MILE and (self._dtalite or any(mark in links for mark in _METRIC_MARKS))
        ):
            self._assumed, self._shortest = "length in metres", _SHORTEST_TRIP
            rest = "" if speed else " and free_speed in km/h, as DTALite and osm2gmns have them"
            self._draft.note(f"length is taken to be in metres{rest}.")
            return 1.0, speed or KILOMETRE
        self._assumed = "free_speed in units of length per hour"
        without = "no long_length" if "config.csv" in self._folder.files else "no config.csv"
        self._draft.note(f"With {without}, free_speed is taken to be in units of length per hour.")
        return speed or KILOMETRE, speed or KILOMETRE

    def _stated(
        self, links: Sheet, column: str, setting: str, units: dict[str, float]
    ) -> float | None:
        """The unit in a column's heading, or else in config.csv."""
        if name := bracketed(links.headings.get(column)):
            with blaming(links.name):
                return unit(column, name, units)
        config = self._folder.optional_sheet("config.csv", _CONFIG)
        config = config.where(config.filled(setting))
        return next(iter(config.each(setting, lambda name: unit(setting, name, units))), None)
