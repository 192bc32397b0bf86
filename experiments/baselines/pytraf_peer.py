"""pytraf, a compiled path-based solver, on a TNTP folder and one thread."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytraf

from experiments.baselines.tntp import read_tntp


def solving(folder: Path, distance_weight: float, gap: float) -> Callable[[], Any]:
    """A job that finds the user equilibrium to a relative ``gap``, reading excluded."""
    city = read_tntp(folder)
    nodes = np.arange(max(city.tail.max(), city.head.max()) + 1)
    links = {
        "from_node": city.tail,
        "to_node": city.head,
        "free_flow_time": city.free_time,
        "capacity": city.capacity,
        "b": city.b,
        "power": np.where(city.b > 0, city.power, 1),  # pytraf refuses a power of 0
    }
    closed = nodes < city.first_thru
    network = pytraf.Network.from_tables(links, num_nodes=nodes.size, is_centroid=closed)
    trips = pytraf.Demand.from_tntp(network, str(next(folder.glob("*_trips.tntp"))))
    if distance_weight:
        trips = pytraf.TrafficClass(trips, extra_link_cost=distance_weight * city.length)
    return functools.partial(network.assign, trips, gap=gap, threads=1, max_iter=100_000)
