"""Metrics for each group of a mixed population."""

import numpy as np

from congestion_env.arrays import Floats, over
from congestion_env.engine.metrics.meter import Meter


def group_figures(meter: Meter) -> dict[str, dict[str, Floats]]:
    """Each group's agents and mean demand, and its cost and regret per unit of that, by copy."""
    demands, system = meter.agent_demands(), meter.system
    values = {"cost": meter.agent_costs()}
    if "regret" in meter.names:
        values["regret"] = meter.agent_regrets()
    figures = {}
    for group, name in enumerate(system.learners):
        own = np.where(system.groups == group, demands, 0.0)
        total = own.sum(axis=1)
        figures[name] = {"agents": np.count_nonzero(own, axis=1), "demand": total / meter.rounds}
        figures[name] |= {key: over(np.vecdot(own, each), total) for key, each in values.items()}
    return figures
