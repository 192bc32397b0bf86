"""Metrics for each group of a mixed population, and for each class of driver."""

from typing import Any

import numpy as np

from congestion_env.arrays import Floats, inner, over
from congestion_env.engine.metrics.classes import ClassTotals
from congestion_env.engine.metrics.ledger import Payments
from congestion_env.engine.metrics.meter import Meter

Figures = dict[str, dict[str, Floats]]


def group_figures(meter: Meter) -> Figures:
    """Each group's agents and mean demand, and its cost and regret per unit of that, by copy."""
    system = meter.system
    return means_over(meter, {name: system.groups == n for n, name in enumerate(system.learners)})


def means_over(meter: Meter, members: dict[str, Any], costs: bool = True) -> Figures:
    """Those figures for any sets of agents, each given as a mask."""
    demands, values = meter.agent_demands(), {"cost": meter.agent_costs()} if costs else {}
    if "regret" in meter.names:
        values["regret"] = meter.agent_regrets()
    figures = {}
    for name, mask in members.items():
        own = np.where(mask, demands, 0.0)
        total = own.sum(axis=1)
        figures[name] = {"agents": np.count_nonzero(own, axis=1), "demand": total / meter.rounds}
        figures[name] |= {key: over(inner(own, each), total) for key, each in values.items()}
    return figures


def class_figures(meter: Meter) -> Figures:
    """Each class's agents, and its drivers and their trips in a mean round, by copy.

    Its cost without tolls, its toll in money and its regret are for one driver.
    """
    game = meter.system.timeline.game
    if not game.classes:
        return {}
    kinds = game.network.pair_class[meter.system.loading.pairs]
    members = {name: kinds == number for number, name in enumerate(game.classes)}
    figures = means_over(meter, members, costs=False)
    for own, cost, staying, toll in zip(figures.values(), *_class_means(meter), strict=True):
        demand = own["demand"]
        own |= {"trips": demand - staying, "cost": over(cost, demand), "toll": over(toll, demand)}
    return figures


def class_columns(meter: Meter, pattern: str = "{name}.{figure}") -> dict[str, Floats]:
    """Those as flat columns, after the "trips" of all if drivers can stay at home."""
    elastic = meter.system.timeline.game.home_costs is not None
    shown = {"cost": True, "regret": True, "trips": elastic, "toll": meter.system.schedules.tolled}
    return trips(meter) | {
        pattern.format(name=name, figure=figure): own[figure]
        for name, own in class_figures(meter).items()
        for figure, wanted in shown.items()
        if wanted and figure in own
    }


def trips(meter: Meter) -> dict[str, Floats]:
    """If drivers can stay at home, how many travel in a mean round."""
    if meter.system.timeline.game.home_costs is None:
        return {}
    return {"trips": meter.totals.demand / meter.rounds - _class_means(meter)[1].sum(axis=0)}


def _class_means(meter: Meter) -> Floats:
    """`Loading.by_class` in a mean round, [3, class, copy]."""
    cost = meter.totals.social_cost
    if ClassTotals in meter.parts:
        totals = meter.parts[ClassTotals].totals
    else:  # all drivers are of one ordinary class
        tolled, layout = meter.system.schedules.tolled, meter.system.layout
        paid = layout.unpack_row(meter.parts[Payments].paid).sum(axis=1) if tolled else cost
        totals = np.array([cost, 0 * cost, paid - cost])
    means: Floats = totals.reshape(3, -1, cost.size) / meter.rounds
    return means
