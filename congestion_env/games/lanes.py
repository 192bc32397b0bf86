"""A game's costs as functions of how many drivers take each lane.

A lane is one class's use of one link, or one pair's staying at home. Arrays over lanes hold each
class's links in turn, and then the homes. In a plain game the lanes are the links.
"""

from collections.abc import Callable

import numpy as np

from congestion_env.arrays import Floats, inner
from congestion_env.games.drivers import minded, price
from congestion_env.games.game import Game


def split(game: Game, by_lane: Floats) -> tuple[Floats, Floats]:
    """Views of an array over lanes: [class, link], and [pair] or empty."""
    roads = game.traits.size.size * game.links
    return by_lane[:roads].reshape(-1, game.links), by_lane[roads:]


def loads(game: Game, volumes: Floats) -> Floats:
    """Each link's load."""
    return volumes if game.plain else game.traits.size @ split(game, volumes)[0]


def prices(game: Game, volumes: Floats) -> Floats:
    """What each lane costs its drivers, by their aim and value of time."""
    if game.plain:
        return game.costs(volumes)
    (drivers, staying), load = split(game, volumes), loads(game, volumes)
    # An empty link's slope may be infinite.
    slopes = 0.0 if game.traits.selfish else np.where(load > 0, game.costs.slopes(load), 0.0)
    tolls, kinds = 0.0 if game.tolls is None else game.tolls, np.arange(len(drivers))[:, None]
    roads = price(game.traits, kinds, game.costs(load), slopes, tolls, drivers, drivers.sum(axis=0))
    return np.append(roads, game.home_costs(staying) if game.home_costs else [])


def price_changes(game: Game, volumes: Floats, floor: float = 1e-6) -> Callable[[Floats], Floats]:
    """The Jacobian of `prices` there, as a function of a small change of the volumes.

    Loads count as at least ``floor`` × the demand, since a concave cost's slope is infinite at 0.
    """
    least = floor * game.total_demand
    load = np.maximum(loads(game, volumes), least)
    slopes = game.costs.slopes(load)
    if game.plain:
        return lambda change: slopes * change
    traits, (drivers, staying) = game.traits, split(game, volumes)
    kinds, rising = np.arange(len(drivers))[:, None], slopes
    if not traits.selfish:  # (c + x·c')' = 2c' + x·c''
        bends = (game.costs.marginal.slopes(load) - 2 * slopes) / load
        rising = slopes + minded(traits, kinds, drivers, drivers.sum(axis=0)) * bends
    homes = game.home_costs.slopes(np.maximum(staying, least)) if game.home_costs else staying

    def changes(change: Floats) -> Floats:
        moved, stayed = split(game, change)
        roads = rising * loads(game, change) + slopes * minded(traits, kinds, moved, moved.sum(0))
        return np.append(roads, homes * stayed)

    return changes


def class_costs(game: Game, volumes: Floats) -> Floats:
    """Each class's part of the social cost: its drivers' time, and the loss of those who stay."""
    drivers, staying = split(game, volumes)
    total: Floats = inner(drivers, game.costs(loads(game, volumes)))
    if game.home_losses:
        lost = staying * game.home_losses(staying)
        total += np.bincount(game.network.pair_class, lost, total.size)
    return total


def social_cost(game: Game, volumes: Floats) -> float:
    """That of all classes."""
    return (
        game.costs.social_cost(volumes) if game.plain else float(class_costs(game, volumes).sum())
    )
