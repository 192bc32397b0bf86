import numpy as np
import pytest

import congestion_env as ce
from congestion_env.games.route_list import pack, unpack

NET = """# Pigou's network, with a detour
function Line (f) m*f+n
node s
node t
node v
dedge top s t Line 0 1
dedge s-v s v Line 0.5 0
edge t-v t v Line 0 0
od s|t s t 2
od s|s s s 0.5
od t|v t v 0
"""
ROUTES = "#OD route\ns|t top\ns|t s-v,v-t\nt|v t-v\n"


def write(folder, net=NET, routes=None):
    (folder / "Town.net").write_bytes(net.encode())
    if routes is not None:
        (folder / "town.ROUTES").write_text(routes)
    return folder / "Town.net"


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", " # a remark\r\n\r\n").replace(" ", " \t"),
        lambda text: text.replace("m*f+n", "m * f + n").replace("node", "Node"),
        lambda text: "\n".join(reversed(text.splitlines())),
    ],
)
def test_pigous_network_has_a_price_of_anarchy_of_four_thirds(tmp_path, change):
    game = ce.load_game(write(tmp_path, change(NET)))
    assert ce.solve(game).price_of_anarchy == pytest.approx(4 / 3)
    assert game.notes == ("Demand of 0.5 within zones uses no link and is left out.",)


def test_a_formula_that_is_no_sum_of_powers_is_solved_too(tmp_path):
    net = NET.replace("s v Line 0.5 0", "s v Queue 4") + "function Queue (x) 3/(c-x)"
    # 3/(4 - x) = 1 at x = 1, so the two routes share the demand and both cost 1.
    assert ce.equilibrium(ce.load_game(write(tmp_path, net))).total_cost == pytest.approx(2)


def test_listed_routes_outlast_replace_and_leave_the_equilibrium_alone(tmp_path):
    game = ce.load_game(write(tmp_path, routes=ROUTES).with_name("town.ROUTES"))
    assert unpack(game.replace(players=4).replace(demand=1).routes) == [[(0,), (1, 3)]]
    first = game.replace(routes=1, demand=1)
    assert ce.route_set(first)[0] == [(0,)]
    assert ce.equilibrium(first).total_cost == pytest.approx(0.5)
    assert [game.replace(routes=other).routes for other in (3, "auto")] == [3, "auto"]


@pytest.mark.parametrize("routes", [[[(1,)]], [[(3,)]], [[(1, 2)]], [[(9,)]], [[()]], [[]], []])
def test_a_game_refuses_listed_routes_that_do_not_serve_its_pairs(tmp_path, routes):
    with pytest.raises(ce.InputError, match="route"):
        ce.load_game(write(tmp_path), routes=pack(routes))


@pytest.mark.parametrize(
    ("net", "routes", "cause"),
    [
        (NET[:-3], None, "Town.net, line 11: expected 'od .* cut short"),
        (NET.replace("0.5 0", "0.5"), None, r"line 7: .* takes 2 constants \(m, n\)"),
        (NET.replace("0.5 0", "-0.5 9"), None, "line 7: the cost is decreasing"),
        (NET.replace("0.5 0", "nan 0"), None, "line 7: the cost is not finite"),
        (NET.replace("s t 2", "s x 2"), None, "line 9: no node line declares 'x'"),
        (NET.replace("s t 2", "t s 2"), None, "line 9: there is no route for the pair t → s"),
        (NET + "od again s t 1", None, "line 12: the demand from s to t is given twice"),
        (NET.replace("m*f+n", "open(f)"), None, "line 2: cannot read the formula"),
        (NET, "s|t s-v", "ROUTES, line 1: the route ends at v"),
        (NET, "s|t s-v,t-v", "line 1: the route has reached v"),
        (NET, "s|t s-v,v-", "line 1: there is no link 'v-'"),
        (NET, "t|v t-v", "lists no route from s to t"),
    ],
    ids=range(12),
)
def test_a_broken_file_is_refused_with_its_place_and_cause(tmp_path, net, routes, cause):
    with pytest.raises(ce.InputError, match=cause):
        ce.load_game(write(tmp_path, net, routes))


@pytest.mark.parametrize(
    ("name", "selfish", "best"),
    [
        ("Braess_1_4200_10_c1", 20, 15),
        ("Braess_2_4200_10_c1", 30, 70 / 3),
        ("Braess_7_4200_10_c1", 80, 71.25),
        ("OW", 67.157293, 66.920482),
    ],
)
def test_mean_costs_are_the_known_ones(public, name, selfish, best):
    game = public(name)
    solution = ce.solve(game)
    costs = np.array([solution.equilibrium_cost, solution.optimum_cost]) / game.total_demand
    assert costs == pytest.approx([selfish, best], abs=1e-6)


def test_four_routes_a_pair_move_the_equilibrium_of_ow(public):
    game = public("OW", routes=4)
    confined = ce.resource_game(game.costs.functions, unpack(game.routes), game.demand)
    assert ce.equilibrium(confined).total_cost / 1700 == pytest.approx(69.457, abs=5e-4)
    assert ce.equilibrium(game).total_cost / 1700 == pytest.approx(67.157293, abs=1e-6)


def piecewise(folder, formula, constants=""):
    """Three units of demand, and a link of constant cost 6 beside this one."""
    net = f"piecewise P (f) {formula}\nfunction C (f) 6\nnode s\nnode t\nod st s t 3\n"
    return ce.load_game(write(folder, net + f"dedge a s t P {constants}\ndedge b s t C"))


def test_the_first_piece_whose_condition_holds_applies(tmp_path):
    game = piecewise(tmp_path, "t,f<=k|t+log(f-k+1),k<f<2 and t>0|t+log(2)+m*(f-2)", "5 1 3")
    expected = [5, 5, 5 + np.log(1.5), 8 + np.log(2)]
    assert game.costs[0]([0, 1, 1.5, 3]) == pytest.approx(expected)


def test_a_kink_has_its_optimum_and_a_jump_has_none_that_can_be_vouched_for(tmp_path):
    # Beyond the kink the marginal cost is 4·load - 3, which reaches 6 at a load of 9/4.
    kinked = ce.solve(piecewise(tmp_path, "1,f<2|2*f-3"))
    assert (kinked.equilibrium_cost, kinked.optimum_cost) == pytest.approx(
        (9, 2.25 * 1.5 + 0.75 * 6)
    )
    # Marginal costs would put all three on the first link, for 15; just under two there cost 8.
    stepped = ce.solve(piecewise(tmp_path, "1,f<2|5"))
    assert (stepped.equilibrium_cost, stepped.optimum_cost) == (15, None)


@pytest.mark.parametrize("formula", ["1|2", "1,f|2", "1,f<2", "1,f<2|2,f>2", "f<2", "1,f=2|2"])
def test_pieces_without_their_conditions_are_refused(tmp_path, formula):
    with pytest.raises(ce.InputError, match="line 1: cannot read the formula"):
        piecewise(tmp_path, formula)
