import numpy as np
import pytest

import congestion_env as ce
from congestion_env import Affine, Drivers, InputError
from congestion_env.games import lanes

TWO = {"car": Drivers(0.75), "bus": Drivers(0.25, size=2, banned=[3], aim="fleet")}


def test_each_class_has_its_share_of_each_journey_as_a_pair():
    game = ce.load_game("nine_node", classes=TWO)
    assert game.demand.tolist() == [7.5, 15, 22.5, 30, 2.5, 5, 7.5, 10]
    assert game.replace(demand=200).demand == pytest.approx(2 * game.demand)
    assert game.replace(demand=[4, 4, 4, 4]).demand.tolist() == [3] * 4 + [1] * 4
    assert game.replace(demand=range(1, 9)).demand == pytest.approx(range(1, 9))
    assert game.replace(classes=None).demand.tolist() == [10, 20, 30, 40]


def test_classes_get_their_own_routes_whatever_was_solved_before():
    game = ce.load_game("braess")
    ce.least_revenue_tolls(game)
    classes = {"car": Drivers(0.5), "truck": Drivers(0.5, banned=[4])}
    assert ce.route_set(game.replace(classes=classes)).counts.tolist() == [3, 2]


def test_a_class_has_no_pair_where_its_share_is_zero():
    classes = {"a": Drivers([1, 0, 0.5, 0]), "none": Drivers(0), "b": Drivers([0, 1, 0.5, 1])}
    game = ce.load_game("nine_node", classes=classes)
    assert game.demand.tolist() == [10, 15, 20, 15, 40]
    assert ce.route_set(game).counts.tolist() == [24] * 5


@pytest.mark.parametrize("routes", ["all", 5, "listed"])
def test_no_route_of_a_class_has_a_banned_link_and_staying_is_the_first(routes):
    plain = ce.load_game("nine_node")
    given = ce.route_set(plain) if routes == "listed" else routes
    game = plain.replace(routes=given).replace(classes=TWO, stay_home=50)
    offered = ce.route_set(game)
    for pair in range(4, 8):
        allowed = {route for route in ce.route_set(plain)[pair - 4] if 3 not in route}
        assert offered[pair][0] == ()
        assert set(offered[pair][1:]) <= allowed
        assert len(offered[pair]) == 1 + (5 if routes == 5 else len(allowed))
    assert list(ce.route_set(game.replace(routes=offered))) == list(offered)


def test_price_changes_are_those_of_a_small_step():
    classes = TWO | {"car": Drivers(0.75, aim="social")}
    game = ce.load_game("nine_node", classes=classes, stay_home=ce.BPR(5, 10))
    volumes, change = np.random.default_rng(0).uniform(1, 9, (2, game.lanes))
    up, down = (lanes.prices(game, volumes + step * change) for step in (1e-6, -1e-6))
    assert lanes.price_changes(game, volumes)(change) == pytest.approx((up - down) / 2e-6, rel=1e-6)


def test_those_who_stay_lose_the_integral_of_any_curve():
    game = ce.load_game("pigou", demand=4, stay_home=lambda k: np.exp(k))
    assert lanes.social_cost(game, np.array([0.0, 1, 3])) == pytest.approx(np.exp(3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": {"a": Drivers(0.5), "b": Drivers(0.4)}}, "must sum to 1, not 0.9"),
        ({"classes": {"a": {"value_of_time": 0}}}, "the class a: value_of_time must be .* above 0"),
        ({"classes": {"a": {"size": -1}}}, "size must be"),
        ({"classes": {"a": {"share": float("nan")}}}, "share must be"),
        ({"classes": {"a": {"share": [1, 1]}}}, "2 shares for 4 pairs"),
        ({"classes": {"a": {"aim": "fleets"}}}, "Did you mean 'fleet'"),
        ({"classes": {"a": {"shares": 1}}}, "Did you mean 'share'"),
        ({"classes": {"a": {"banned": 3}}}, "list of link numbers"),
        ({"classes": {"a": Drivers(banned=[18])}}, "banned for a is 18"),
        (
            {"classes": {"bus": Drivers(banned=[0, 1])}},
            "no route for the pair 1 → 3 of the class bus",
        ),
        ({"classes": {}}, "must be a dict"),
        ({"classes": [Drivers()]}, "must be a dict"),
        ({"classes": {"a": 1}}, "must be Drivers"),
        ({"classes": {1: Drivers()}}, "must be text"),
        ({"classes": TWO, "routes": "implicit"}, "without classes"),
        ({"classes": TWO, "weights": [[1]] * 4}, "players=N"),
        ({"classes": TWO, "players": 7}, "each of the 8 pairs"),
        ({"stay_home": -1}, "stay_home"),
        ({"stay_home": "never"}, "stay_home"),
        ({"stay_home": [Affine(1)]}, "1 costs for 4 pairs"),
        ({"stay_home": lambda k: 100 - k}, "stay_home.*decreasing"),
    ],
)
def test_bad_drivers_are_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        ce.load_game("nine_node", **options)


@pytest.mark.parametrize("tool", [ce.pure_equilibrium, ce.pure_equilibria, ce.atomic_optimum])
def test_tools_for_profiles_refuse_drivers_who_differ(tool):
    with pytest.raises(InputError, match="without classes"):
        tool(ce.load_game("nine_node", classes=TWO, players=8))
