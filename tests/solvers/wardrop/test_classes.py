"""Classes, tolls and staying at home, against published figures and worked examples."""

import numpy as np
import pytest

import congestion_env as ce
from congestion_env import Drivers
from congestion_env.solvers.wardrop.demand_curve import demand_curve

TRUCKS = {"car": Drivers(0.8), "truck": Drivers(0.2, size=2, value_of_time=4)}


def halves(first, second):
    return {"first": Drivers(0.5, aim=first), "second": Drivers(0.5, aim=second)}


@pytest.mark.parametrize(
    ("classes", "cost"),
    [
        (None, 2455.870),
        (halves("social", "social"), 2253.918),
        ({"all": Drivers(aim="fleet")}, 2253.918),
        (halves("selfish", "social"), 2361.891),
        (halves("selfish", "fleet"), 2394.229),
        (halves("fleet", "fleet"), 2293.851),
    ],
)
def test_nine_node_has_its_known_costs(classes, cost):
    game = ce.load_game("nine_node", classes=classes)
    flow = ce.equilibrium(game)
    assert flow.total_cost == pytest.approx(cost, abs=6e-4)
    assert sum(flow.class_costs.values()) == pytest.approx(cost, abs=6e-4)
    assert ce.optimum(game).total_cost == pytest.approx(2253.918, abs=6e-4)


def test_nine_node_with_trucks_and_a_toll_has_its_known_load_and_time():
    flow = ce.equilibrium(ce.load_game("nine_node", classes=TRUCKS), tolls={5: 8.0})
    assert flow.link_loads[5] == pytest.approx(28.7508, abs=6e-5)
    assert flow.total_cost == pytest.approx(2989.419, abs=6e-4)
    assert flow.link_loads == pytest.approx([1, 2] @ flow.class_loads)
    assert flow.revenue == pytest.approx(8 * flow.class_loads[:, 5].sum())
    assert flow.notes == []


def test_marginal_tolls_give_nine_nodes_optimum_and_their_known_revenue():
    game = ce.load_game("nine_node")
    flow, best = ce.equilibrium(game, tolls="marginal"), ce.optimum(game)
    assert flow.total_cost == pytest.approx(2253.918, abs=6e-4)
    assert (flow.revenue, best.revenue) == pytest.approx((1493.533, 0), abs=6e-4)
    fixed = ce.equilibrium(game, tolls=best.link_loads * game.costs.slopes(best.link_loads))
    assert fixed.link_loads == pytest.approx(best.link_loads, abs=1e-5)


def test_a_marginal_toll_is_the_delay_that_a_class_ignores_at_its_value_of_time():
    # Half take the link that costs its load, and each delays the others by 1/2.
    classes = {"rich": Drivers(0.5, value_of_time=3), "kind": Drivers(0.5, aim="social")}
    flow = ce.equilibrium(ce.load_game("pigou", classes=classes), tolls="marginal")
    assert flow.class_tolls == pytest.approx({"rich": 1.5 * flow.class_loads[0, 0], "kind": 0})


def test_elastic_demand_has_its_known_flows():
    game = ce.load_game(
        "parallel_links", costs=[ce.Affine(0.02, 20)] * 2, demand=5000, stay_home=ce.Affine(0.01)
    )
    flow, tolled, best = ce.equilibrium(game), ce.equilibrium(game, tolls=10), ce.optimum(game)
    assert (*flow.link_loads, flow.trips) == pytest.approx([750, 750, 1500])
    assert flow.total_cost == pytest.approx(1500 * 35 + 0.005 * 3500**2)
    assert flow.potential == pytest.approx(2 * (20 * 750 + 0.01 * 750**2) + 0.005 * 3500**2)
    assert flow.routes.links.tolist() in ([0, 1], [1, 0])
    for each in (tolled, best):
        assert (*each.link_loads, each.trips) == pytest.approx([500, 500, 1000])
        assert each.total_cost == pytest.approx(1000 * 30 + 0.005 * 4000**2)
    assert tolled.revenue == pytest.approx(10_000)


def test_where_staying_is_cheapest_nobody_travels():
    game = ce.load_game("parallel_links", costs=[5, 6], demand=3, stay_home=ce.Affine(1))
    flow = ce.equilibrium(game)
    assert (flow.trips, flow.total_cost, flow.route_flows.size) == (0, 4.5, 0)


@pytest.mark.parametrize("share", [0.1, 0.25, 0.5])
def test_a_social_share_of_pigou_leaves_its_known_cost(share):
    classes = {"kind": Drivers(share, aim="social"), "rest": Drivers(1 - share)}
    flow = ce.equilibrium(ce.load_game("pigou", classes=classes))
    assert flow.total_cost == pytest.approx(1 - share + share**2)
    assert flow.class_costs == pytest.approx({"kind": share, "rest": (1 - share) ** 2})


@pytest.mark.parametrize("stay_home", [None, ce.Affine(0.1, 2)])
@pytest.mark.parametrize("aim", ["selfish", "social"])
def test_two_identical_classes_equal_one(aim, stay_home):
    one = ce.load_game("grid", stay_home=stay_home, classes={"all": Drivers(aim=aim)})
    two = one.replace(classes={"few": Drivers(0.3, aim=aim), "many": Drivers(0.7, aim=aim)})
    whole, split = ce.equilibrium(one), ce.equilibrium(two)
    assert split.link_loads == pytest.approx(whole.link_loads, abs=1e-2)
    assert (split.trips, split.potential) == pytest.approx((whole.trips, whole.potential))
    assert split.total_cost == pytest.approx(whole.total_cost, rel=1e-7)
    assert split.notes == []
    if aim == "selfish":
        assert split.class_costs["few"] == pytest.approx(0.3 * whole.total_cost)


def test_a_banned_link_is_left_to_the_others():
    classes = {"car": Drivers(0.25), "truck": Drivers(0.75, banned=[0]), "none": Drivers(0)}
    flow = ce.equilibrium(ce.load_game("two_links", classes=classes))
    np.testing.assert_allclose(flow.class_loads, [[0.25, 0], [0, 0.75], [0, 0]])


@pytest.mark.parametrize("fleets", [2, 5])
def test_equal_fleets_on_pigou_play_cournot(fleets):
    # Each sends y where x + y = 1, so x = n / (n + 1); the potential is x²/2 + n·y²/2 + 1 - x.
    classes = {f"fleet {n}": Drivers(1 / fleets, aim="fleet") for n in range(fleets)}
    flow, each = ce.equilibrium(ce.load_game("pigou", classes=classes)), 1 / (fleets + 1)
    assert flow.class_loads[:, 0] == pytest.approx([each] * fleets)
    assert flow.potential == pytest.approx((fleets**2 + fleets) * each**2 / 2 + each)
    assert flow.notes == []


def test_a_fleet_too_small_for_its_cournot_share_of_pigou_sends_all_it_has():
    # The small one sends all its 0.1, and each other y where 0.1 + 2y + y = 1.
    shares = {"one": 0.45, "small": 0.1, "other": 0.45}
    classes = {name: Drivers(share, aim="fleet") for name, share in shares.items()}
    flow = ce.equilibrium(ce.load_game("pigou", classes=classes))
    assert flow.class_loads[:, 0] == pytest.approx([0.3, 0.1, 0.3])


@pytest.mark.parametrize("size", [1, 2])
def test_identical_fleets_route_as_nearly_identical_ones_do(size):
    same, near = (
        {"one": Drivers(0.3 + d, size, aim="fleet"), "other": Drivers(0.3 - d, size, aim="fleet")}
        | {"rest": Drivers(0.4)}
        for d in (0, 1e-9)
    )
    as_one, apart = (ce.equilibrium(ce.load_game("grid", classes=c), 1e-12) for c in (same, near))
    assert as_one.class_costs == pytest.approx(apart.class_costs, rel=1e-6)


def test_a_game_without_a_potential_says_so_with_its_gap():
    flow = ce.equilibrium(ce.load_game("nine_node", classes=halves("selfish", "fleet")))
    (note,) = flow.notes
    assert flow.potential is None
    assert "no potential" in note
    assert f"{flow.gap:.1e}" in note


def test_tolled_classes_that_can_trade_places_say_so():
    game = ce.load_game("two_links", classes={"car": Drivers(0.5), "bus": Drivers(0.5, size=3)})
    assert ce.equilibrium(game).notes == []
    assert "not unique" in ce.equilibrium(game, tolls=[0.1, 0]).notes[0]


@pytest.mark.parametrize("b", [0.3, 0.5, 0.6, 0.8])
def test_the_optimum_of_unequal_sizes_is_the_least_of_all_splits(b):
    classes = {"car": Drivers(0.7), "truck": Drivers(0.3, size=4)}
    game = ce.load_game("two_links", b=b, classes=classes)
    cars, trucks = np.meshgrid(np.linspace(0, 0.7, 701), np.linspace(0, 0.3, 301))
    first, load = cars + trucks, cars + 4 * trucks
    least = (first * (1 - b) * load + (1 - first) * b * (1.9 - load)).min()
    best = ce.optimum(game)
    assert best.total_cost == pytest.approx(least, abs=1e-5)  # the error of the grid
    assert "best of 16 starts" in best.notes[0]
    assert ce.equilibrium(game, tolls="marginal").total_cost == best.total_cost


@pytest.mark.parametrize("classes", [TRUCKS, halves("selfish", "fleet")])
@pytest.mark.parametrize("stay_home", [None, ce.Affine(2)])
def test_a_demand_curve_of_classes_agrees_with_separate_solves(classes, stay_home):
    game = ce.load_game("nine_node", classes=classes, stay_home=stay_home)
    curve = demand_curve(game, [150, 20, 100])
    for point, total in enumerate(curve.totals):
        alone = game.replace(demand=total)
        selfish = ce.equilibrium(alone)
        assert curve.equilibrium_cost[point] == pytest.approx(selfish.total_cost, rel=1e-7)
        assert curve.equilibrium_loads[point] == pytest.approx(selfish.link_loads, abs=1e-3)
        assert curve.optimum_cost[point] == pytest.approx(ce.optimum(alone).total_cost, rel=1e-8)


@pytest.mark.parametrize("tolls", [{9: 1}, [1, 2, 3], {0: -1}, [np.nan, 0], "optimal"])
def test_bad_tolls_are_refused(tolls):
    with pytest.raises(ce.InputError, match="tolls"):
        ce.equilibrium(ce.load_game("pigou"), tolls=tolls)


def test_classes_share_the_resources_of_a_general_game():
    # As on Pigou's network: the fleet sends y where 1/4 + 2y = 1, after all the selfish quarter.
    classes = {"few": Drivers(0.25), "fleet": Drivers(0.75, aim="fleet")}
    costs = [ce.Table([0.5, 1]), ce.Affine(0.5), 1]
    flow = ce.equilibrium(ce.resource_game(costs, [[(0, 1), (2,)]], classes=classes))
    np.testing.assert_allclose(flow.class_loads, [[0.25, 0.25, 0], [0.375] * 3], atol=1e-8)


def test_an_error_in_a_cost_function_of_classes_reaches_the_caller():
    armed = []

    def cost(load):
        return 1 / 0 if armed and 0 < load < 1 else load

    game = ce.load_game("parallel_links", costs=[cost, 0.5], classes=halves("selfish", "fleet"))
    armed.append(True)
    with pytest.raises(ZeroDivisionError):
        ce.equilibrium(game)
