import pytest

import congestion_env as ce

NODE = """\ufeffnode_id,zone_id,x_coord,y_coord,node_type
1,10,-1.5,0,
2,20,1,0,
3,0,0,1,
4,,0,-1,
"""
LINK = """from_node_id,to_node_id,directed,length,free_speed,lanes,capacity,VDF_beta1,geometry
1,3,true,10,60,2,50,1,"LINESTRING (0 0, 1 1)"
2,3,false,5,30,1,100,,
"""
DEMAND = "o_zone_id,d_zone_id,volume\n10,20,200\n20,10,0\n"
# Both links take 10 minutes when empty, and carry twice their capacity.
FIRST, SECOND = 10 * (1 + 0.15 * 2), 10 * (1 + 0.15 * 2**4)


def load(folder, **changes):
    for name, text in ({"node": NODE, "link": LINK, "demand": DEMAND} | changes).items():
        (folder / f"{name}.csv").write_bytes(text.encode())
    return ce.load_game(folder)


def mean_cost(game):
    return ce.equilibrium(game).total_cost / game.total_demand


def test_capacity_is_per_lane_and_demand_is_between_zones(tmp_path):
    assert mean_cost(load(tmp_path)) == pytest.approx(FIRST + SECOND)
    assert ce.load_game(tmp_path / "node.csv").network.positions[0].tolist() == [-1.5, 0]


def test_units_come_from_the_config_file(tmp_path):
    game = load(tmp_path, config="dataset_name,long_length,speed\ntown,mile,kph\n")
    assert mean_cost(game) == pytest.approx(1.609344 * (FIRST + SECOND))


def test_trips_leave_a_zone_from_whichever_node_suits_them(tmp_path):
    assert mean_cost(load(tmp_path, node=NODE.replace("3,0,", "3,10,"))) == pytest.approx(SECOND)


def test_cars_keep_off_footpaths(tmp_path):
    link = "from_node_id,to_node_id,VDF_fftt1,VDF_cap1,allowed_uses\n1,2,1,,walk\n1,2,8,200,auto\n"
    assert mean_cost(load(tmp_path, link=link)) == pytest.approx(8 * 1.15)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"link": LINK.replace("2,3,f", "2,9,f")}, "link.csv, line 3: node 9 is not in node.csv"),
        ({"link": LINK[: LINK.index(" 1 1)")]}, "link.csv, line 2: .* cut short"),
        ({"link": LINK.replace(",30,", ",0,")}, "line 3: free_speed must be"),
        (
            {
                "link": LINK.replace("directed", "dir_flag")
                .replace("true", "0")
                .replace("false", "1")
            },
            "line 2: dir_flag",
        ),
        ({"demand": DEMAND + "0,20,5"}, "demand.csv, line 4: zone 0 has demand"),
        ({"node": NODE.replace("0,1,", "0,1,centroid")}, "demand.csv, line 2: there is no route"),
    ],
)
def test_a_broken_folder_is_refused_with_its_place_and_cause(tmp_path, changes, cause):
    with pytest.raises(ce.InputError, match=cause):
        load(tmp_path, **changes)


def test_two_corridor_has_its_known_flow_and_price_of_anarchy(public):
    game = public("Two_Corridor")
    assert ce.equilibrium(game).link_loads[0] == pytest.approx(5447.852626, abs=1e-5)
    assert ce.solve(game).price_of_anarchy == pytest.approx(1.105966229, abs=1e-8)
