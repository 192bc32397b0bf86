"""How the drivers of each journey, an origin and a destination, divide into classes."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from congestion_env import checks
from congestion_env.arrays import Bools, Floats, Ints, read_only
from congestion_env.checks import InputError
from congestion_env.games.drivers import Drivers
from congestion_env.games.network import Network

# Shares typed to six places, such as three of 0.333333, count as summing to 1.
_ROUNDING = 1e-5


class Journeys(NamedTuple):
    """A pair is one class's part of a journey. Without classes, the two are the same."""

    demand: Floats  # [journey]
    of_pair: Ints  # [pair]
    shares: Floats  # [pair]: its part of its journey's drivers

    @property
    def pair_demand(self) -> Floats:
        """Each pair's drivers."""
        return read_only(self.demand[self.of_pair] * self.shares)

    def totals(self, by_pair: Floats) -> Floats:
        """Each journey's sum of these."""
        return np.bincount(self.of_pair, by_pair).astype(np.float64)

    def network(self, divided: Network) -> Network:
        """The network before it was ``divided``."""
        if not divided.classes:
            return divided
        first = np.unique(self.of_pair, return_index=True)[1]
        return divided.with_pairs(divided.pairs()[first])

    def options_for(self, demand: Any, classes: dict[str, Drivers], kinds: Ints) -> dict[str, Any]:
        """The game options that give each pair, of these ``kinds`` of class, its ``demand``."""
        given = checks.numbers("demand", demand, positive=True)
        totals, shares = self.totals(given), np.zeros((len(classes), self.demand.size))
        shares[kinds, self.of_pair] = given / totals[self.of_pair]
        both = zip(classes.items(), shares, strict=True)
        reshared = {name: dataclasses.replace(own, share=row) for (name, own), row in both}
        return {"demand": totals, "classes": reshared}


def divided(
    network: Network, demand: Floats, classes: dict[str, Drivers], links: int
) -> tuple[Network, Journeys]:
    """``network`` with a pair for each class's part of each journey."""
    if not classes:
        return network, Journeys(demand, np.arange(demand.size), np.ones(demand.size))
    shares = _shares(classes, demand.size)
    journeys = Journeys(demand, np.nonzero(shares)[1].copy(), shares[shares > 0])
    return network.with_classes(list(classes), shares > 0, bans(classes, links)), journeys


def _shares(classes: dict[str, Drivers], journeys: int) -> Floats:
    shares = np.empty((len(classes), journeys))
    for row, (name, drivers) in zip(shares, classes.items(), strict=True):
        if np.ndim(drivers.share) and drivers.share.size != journeys:
            raise InputError(
                f"the class {name} has {drivers.share.size} shares for {journeys} "
                "pairs of an origin and a destination"
            )
        row[:] = drivers.share
    totals = shares.sum(axis=0)
    if abs((worst := totals[np.abs(totals - 1).argmax()]) - 1) > _ROUNDING:
        raise InputError(f"the classes' shares must sum to 1, not {worst:g}")
    scaled: Floats = shares / totals
    return scaled


def bans(classes: dict[str, Drivers], links: int) -> Bools:
    """The links that each class may not use, [class, link]."""
    banned = np.zeros((len(classes), links), bool)
    for row, (name, drivers) in zip(banned, classes.items(), strict=True):
        for link in drivers.banned:
            row[checks.count(f"a link banned for {name}", link, least=0, most=links - 1)] = True
    return banned
