"""A quadratic potential whose gradient is near the lanes' costs, for a Newton step.

Each class's costs get a weight, which leaves its equilibrium as it is. Selfish classes then have a
potential exactly; so do fleets on affine links, and social classes where all links have one power.
Elsewhere the model keeps the part of the Jacobian that is symmetric, and steps are approximate.
"""

from typing import NamedTuple

import numpy as np

from congestion_env.arrays import Floats, Indices
from congestion_env.compiled.decorators import inline
from congestion_env.compiled.pointers import view
from congestion_env.solvers.wardrop.pricing import Lanes, Mixture


class Terms(NamedTuple):
    """Some loads of a `Curvature`."""

    bend: Floats
    rise: Floats  # the change in its cost, as the step would leave it
    change: Floats  # working space


class Curvature(NamedTuple):
    """Σ bend × change² / 2, over the load of each place (a link or home) and fleet's lane."""

    place: Indices  # [lane]
    links: int
    fleets: bool  # whether there are any
    weight: Floats  # [lane]: that of its class
    class_weight: Floats  # [class]
    shared: Terms  # [place]
    own: Terms  # [lane]: 0 but in a fleet
    felt: Floats  # [lane]: the sum of both rises, which `feel` sets

    @classmethod
    def room_for(cls, mixture: Mixture) -> "Curvature":
        """The terms of a mixture's lanes."""
        place, links = mixture.place, mixture.link_slope.size
        shared, own = (Terms(*np.empty((3, size))) for size in (place.max() + 1, place.size))
        fleets = bool(mixture.traits.minds_own.any())
        weights = np.empty(place.size), np.empty(mixture.traits.size.size)
        return cls(place, links, fleets, *weights, shared, own, np.empty(place.size))


@inline
def fit(mixture: Mixture, lanes: Lanes, model: Curvature) -> None:
    """Fit the model to the lanes' slopes."""
    _weigh(mixture, lanes, model.class_weight)
    traits, links, shared, own = mixture.traits, model.links, model.shared, model.own
    for lane in range(lanes.load.size):
        own.change[lane], own.bend[lane], own.rise[lane] = lanes.load[lane], 0.0, 0.0
    for place in range(shared.bend.size):
        shared.bend[place] = shared.rise[place] = 0.0
    add_up(model)
    for lane in range(lanes.load.size):
        kind, place, load = mixture.kind[lane], model.place[lane], lanes.load[lane]
        weight = model.weight[lane] = model.class_weight[kind]
        bend, total = weight * lanes.slope[lane], shared.change[place]
        if traits.minds_own[kind] and place < links:
            minds = traits.minds_own[kind] / traits.size[kind]
            own.bend[lane] = weight * minds * mixture.link_slope[place]
            bend -= own.bend[lane]
        # Where the classes on a link disagree, each counts by its load.
        if load > 0:
            shared.bend[place] += max(bend, 0.0) * (load / total)
        elif total == 0 and (lane < links or place >= links):
            shared.bend[place] = bend


@inline
def add_up(model: Curvature) -> None:
    """Set the places' changes from those of the lanes."""
    links, kinds, change = model.links, model.class_weight.size, model.shared.change
    for link in range(links):
        change[link] = model.own.change[link]
    for kind in range(1, kinds):
        own = view(model.own.change, kind * links, (links,))
        for link in range(links):
            change[link] += own[link]
    for home in range(kinds * links, model.place.size):
        change[model.place[home]] = model.own.change[home]


@inline
def feel(model: Curvature) -> None:
    """Set each lane's whole rise."""
    links, kinds, shared = model.links, model.class_weight.size, model.shared.rise
    for kind in range(kinds):
        felt = view(model.felt, kind * links, (links,))
        own = view(model.own.rise, kind * links, (links,))
        for link in range(links):
            felt[link] = shared[link] + own[link]
    for home in range(kinds * links, model.place.size):
        model.felt[home] = shared[model.place[home]]


@inline
def _weigh(mixture: Mixture, lanes: Lanes, weights: Floats) -> None:
    """Weights under which a link's load raises all classes' costs alike, on average."""
    traits, links, all_social = mixture.traits, mixture.link_slope.size, True
    for kind in range(weights.size):
        all_social &= traits.minds_all[kind] > 0
    for kind in range(weights.size):
        plain = felt = 0.0
        for link in range(links):
            lane, slope = kind * links + link, mixture.link_slope[link]
            if lanes.load[lane] > 0:
                own = traits.minds_own[kind] * slope / traits.size[kind]
                plain += lanes.load[lane] * slope
                felt += lanes.load[lane] * (lanes.slope[lane] - own)
        weights[kind] = plain / felt if 0 < plain / felt < np.inf else traits.size[kind]
        if all_social:  # the social cost is their potential
            weights[kind] = 1.0
