import numpy as np
import pytest

import congestion_env as ce
from congestion_env.solvers.wardrop.demand_curve import demand_curve


def test_warm_starts_agree_with_separate_solves():
    game = ce.load_game("grid", rows=4, columns=4)
    totals = game.total_demand * np.array([3, 0.01, 1, 1.0000001, 0.5, 40])
    curve = demand_curve(game, totals)
    for point, total in enumerate(totals):
        alone = game.replace(demand=total)
        selfish = ce.equilibrium(alone)
        assert curve.equilibrium_cost[point] == pytest.approx(selfish.total_cost, rel=1e-7)
        assert curve.equilibrium_loads[point] == pytest.approx(selfish.link_loads, abs=1e-5 * total)
        assert curve.optimum_cost[point] == pytest.approx(ce.optimum(alone).total_cost, rel=1e-9)


def test_costs_are_checked_up_to_the_largest_demand():
    game = ce.load_game("parallel_links", costs=[lambda x: x * (4 - x), 1], demand=1)
    with pytest.raises(ce.InputError, match="link 0 is decreasing"):
        demand_curve(game, [3, 1])
