import io
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import congestion_env as ce
from congestion_env.cli import main

LINKS = """tail,head,free_flow_time,capacity,b,power
Köln,Bonn,2.5,1000,0.5,1
Köln,Brühl,1.125,500,0,1
Brühl,Bonn,2.625,500,0,1
"""
DEMAND = "origin,destination,demand\nKöln,Bonn,1200.5\n"
# The detour costs 3.75, and the direct link reaches that at a load of 1,000.
TOTAL_COST = 3.75 * 1200.5


def write(folder, links=LINKS, demand=DEMAND, encoding="utf-8"):
    (folder / "Links.csv").write_bytes(links.encode(encoding))
    (folder / "demand.CSV").write_bytes(demand.encode(encoding))
    return folder


def total_cost(source, **settings):
    return ce.equilibrium(ce.load_game(source, **settings)).total_cost


def european(text):
    return text.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        european,
        lambda text: "sep=;\n" + european(text).replace("1000", "1.000").replace("1200", "1 200"),
        lambda text: text.replace("1000", '"1,000"').replace("1200.5", '"1,200.5"'),
        lambda text: text.replace("1200.5", '"1200,5"'),
        lambda text: text.replace(",", "\t").replace("\n", "\r"),
        lambda text: "\ufeff" + text.upper().replace("\n", "\r\n").replace("_", " "),
        lambda text: 'Roads, "2020",,\n,,,\n' + text.replace("\n", ",,\n\n,,,\n"),
        lambda text: text.replace(",", " , ").replace("capacity", "Capacity (veh/h)"),
        lambda text: text.replace("tail,head", "from,to").replace("demand", "trips").rstrip(),
    ],
)
def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_game(tmp_path, change):
    assert total_cost(write(tmp_path, change(LINKS), change(DEMAND))) == pytest.approx(TOTAL_COST)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_survive_the_usual_encodings(tmp_path, encoding):
    game = ce.load_game(write(tmp_path, encoding=encoding))
    assert game.network.nodes == ("Köln", "Bonn", "Brühl")


def test_a_number_that_reads_two_ways_needs_its_decimal_mark_named(tmp_path):
    write(tmp_path, european(LINKS), "origin;destination;demand\nKöln;Bonn;1.250")
    with pytest.raises(ce.InputError, match=r"line 2: demand '1.250' could be 1.25 or 1250"):
        ce.load_game(tmp_path)
    assert ce.load_game(tmp_path, decimal=",").total_demand == 1250


def test_demand_finds_its_nodes_in_any_letter_case_or_unicode_form(tmp_path):
    demand = DEMAND.replace("Köln,Bonn", "Ko\u0308ln,BONN")
    assert total_cost(write(tmp_path, demand=demand)) == pytest.approx(TOTAL_COST)


def test_a_comma_in_a_name_is_no_decimal_mark(tmp_path):
    write(tmp_path, 'tail,head,slope\n"0,0","0,1",1', 'o,d,demand\n"0,0","0,1",1.250')
    assert ce.load_game(tmp_path).total_demand == 1.25


def test_dataframes_give_the_same_game_as_files():
    links, demand = (pd.read_csv(io.StringIO(text)) for text in (LINKS, DEMAND))
    assert total_cost(links, demand=demand) == pytest.approx(TOTAL_COST)
    indexed = links.set_index(["tail", "head"])
    assert total_cost(indexed, demand={("Köln", "Bonn"): 1200.5}) == pytest.approx(TOTAL_COST)
    padded = links.convert_dtypes().assign(shape=[np.ones(2)] * 3).reindex([0, 1, 7, 2])
    assert total_cost(padded, demand=demand) == pytest.approx(TOTAL_COST)
    links.loc[1, "capacity"] = None
    with pytest.raises(ce.InputError, match="the links table, row 1: capacity is blank"):
        ce.load_game(links, demand=demand)


def test_costs_may_be_affine_or_formulas_and_links_two_way(tmp_path):
    links = "from,to,slope,intercept,cost,directed\n1,2,2,1,,yes\n3,2.0,,,1+load^2,FALSE\n"
    game = ce.load_game(write(tmp_path, links, "o,d,trips\n1,3,3"))
    assert game.costs([3, 1, 2]).tolist() == [7, 2, 5]
    assert total_cost(game) == pytest.approx(3 * (7 + 10))


def test_no_route_passes_through_a_zone(tmp_path):
    direct = 2.5 * (1 + 0.5 * 1200.5 / 1000)
    assert total_cost(write(tmp_path), zones=["Brühl"]) == pytest.approx(1200.5 * direct)


def test_unused_columns_and_assumed_parameters_are_noted(tmp_path):
    notes = ce.load_game(write(tmp_path, LINKS.replace("power", "powr"))).notes
    assert "not used: powr" in notes[0]
    assert "no power take BPR's usual 4" in notes[1]


def test_the_command_line_takes_a_links_file_and_a_demand_file(tmp_path):
    trips = (write(tmp_path) / "demand.CSV").rename(tmp_path / "peak.csv")
    result = CliRunner().invoke(main, ["solve", f"{tmp_path}/Links.csv:demand={trips}", "--json"])
    assert json.loads(result.stdout)["equilibrium_cost"] == pytest.approx(TOTAL_COST)


@pytest.mark.parametrize(
    ("links", "demand", "cause"),
    [
        (LINKS[:-5], DEMAND, "Links.csv, line 4: expected 6 cells but found 4"),
        (LINKS.replace("2.5", "2,5"), DEMAND, "line 2: expected 6 cells but found 7"),
        (LINKS.replace("0.5", ""), DEMAND, "line 2: b is blank"),
        (LINKS.replace("1000", "0"), DEMAND, "line 2: capacity must be"),
        (LINKS.replace("power", "alpha"), DEMAND, "both 'b' and 'alpha' mean b"),
        (LINKS.replace("head", "end"), DEMAND, "Links.csv has no column head"),
        (LINKS, DEMAND + 'Köln,"Brü', "demand.CSV, line 3: .* cut short"),
        (LINKS, DEMAND + "Köln,Ulm,1", "line 3: node Ulm has demand"),
        (LINKS, DEMAND + "Bonn,Köln,1", "line 3: there is no route for the pair Bonn → Köln"),
        (LINKS, DEMAND + "Köln,Bonn,1", "line 3: the demand from Köln to Bonn is given twice"),
        (LINKS, DEMAND + "Total,,1200.5", "line 3: destination is blank"),
        (LINKS.replace("\nBrühl", "\nBRÜHL"), DEMAND, "line 4: 'Brühl' and 'BRÜHL' may be one"),
        (LINKS.replace("free_flow_time", "cost"), DEMAND, "line 2: b would be ignored beside cost"),
        (LINKS, "", "demand.CSV has no column origin"),
    ],
    ids=range(14),
)
def test_a_broken_table_is_refused_with_its_place_and_cause(tmp_path, links, demand, cause):
    with pytest.raises(ce.InputError, match=cause):
        ce.load_game(write(tmp_path, links, demand))


@pytest.mark.parametrize("ends", ["u,v", "a_node,b_node", "A,B", "ANODE,BNODE", "orig,dest"])
def test_the_common_headings_name_a_links_ends(tmp_path, ends):
    demand = DEMAND.replace("origin,destination", "orig,dest")
    folder = write(tmp_path, LINKS.replace("tail,head", ends), demand)
    assert total_cost(folder) == pytest.approx(TOTAL_COST)


def test_an_unknown_heading_is_refused_with_those_found_and_those_accepted(tmp_path):
    cause = "no column tail, head. Found: von, nach, free_flow_time.* from_node.* u/v"
    with pytest.raises(ce.InputError, match=cause):
        ce.load_game(write(tmp_path, LINKS.replace("tail,head", "von,nach")))


@pytest.mark.parametrize(
    "demand",
    [
        ",Köln,Bonn\nKöln,0,1200.5\nBonn,0,0\n",
        "Trips\n\nfrom/to;BONN;Köln;Total\nBonn;;;0\nKöln;1.200,5;;1.200,5\nTotal;1.200,5;0;1",
        "destination\\origin,Köln,Bonn\nKöln,0,0\nBonn,1200.5,0\n",
        "origin,Bonn,Brühl\nKöln,1200.5,NA\n",
    ],
)
def test_demand_may_be_a_matrix(tmp_path, demand):
    assert total_cost(write(tmp_path, demand=demand)) == pytest.approx(TOTAL_COST)


def test_a_matrix_may_be_a_dataframe():
    links = pd.DataFrame({"u": [1, 2], "v": [2, 1], "cost": [3, 50]})
    matrix = pd.DataFrame([[0, 10], [1, 0]], index=[1, 2], columns=[1, 2])
    reread = pd.read_csv(io.StringIO(matrix.to_csv()))
    turned = matrix.T.rename_axis("destination")
    for demand in (matrix, reread, turned):
        assert total_cost(links, demand=demand) == 10 * 3 + 1 * 50


def test_a_matrix_without_names_is_refused_even_if_its_first_row_could_be_names(tmp_path):
    write(tmp_path, "u,v,cost,directed\n1,2,1,no", "0,1,2\n1,0,2\n2,2,0")
    with pytest.raises(ce.InputError, match="A matrix needs the origins' names"):
        ce.load_game(tmp_path)


@pytest.mark.parametrize(
    ("column", "rows", "links"),
    [
        ("direction", ["1,2,1", "2,3,0", "4,3,-1"], [(1, 2), (2, 3), (3, 2), (3, 4)]),
        ("oneway", ["1,2,yes", "2,3,no", "4,3,-1"], [(1, 2), (2, 3), (3, 2), (3, 4)]),
        ("oneway", ["1,2,False", "2,1,False"], [(1, 2), (2, 1)]),
        ("two_way", ["1,2,1", "2,3,0"], [(1, 2), (2, 1), (2, 3)]),
    ],
)
def test_traffic_runs_the_way_that_the_table_says(tmp_path, column, rows, links):
    table = f"u,v,{column},cost\n" + "".join(f"{row},1\n" for row in rows)
    found = ce.link_table(ce.load_game(write(tmp_path, table, "o,d,trips\n1,2,1")))
    assert list(zip(found["tail"], found["head"], strict=True)) == links


@pytest.mark.parametrize(
    ("columns", "cause", "options", "cost"),
    [
        ({"lanes": 2}, "capacity_per_lane=True", {"capacity_per_lane": True}, 1.5),
        ({"lanes": 2}, "capacity_per_lane=False", {"capacity_per_lane": False}, 2),
        ({"toll": 4}, "toll_weight=", {"toll_weight": 0.5}, 4),
        ({"direction": "NB"}, r"ignore=\['direction'\]", {"ignore": ["direction"]}, 2),
        ({"capacity_ba": 5}, "opposite way", {"ignore": ["capacity_ba"]}, 2),
        ({"modes": "w"}, "who may use", {"ignore": ["modes"]}, 2),
        ({"directed": True, "direction": 0}, "disagrees", {"ignore": ["directed"]}, 2),
    ],
)
def test_a_column_that_may_change_the_answer_is_refused_until_settled(
    columns, cause, options, cost
):
    link = {"u": [1], "v": [2], "free_flow_time": 1, "capacity": 1, "b": 1, "power": 1}
    links = pd.DataFrame(link | columns)
    with pytest.raises(ce.InputError, match=cause):
        ce.load_game(links, demand={(1, 2): 1})
    assert total_cost(links, demand={(1, 2): 1}, **options) == pytest.approx(cost)


def test_a_heading_may_say_that_capacity_is_per_lane(tmp_path):
    links = "u,v,t0,Capacity (veh/h/lane),lanes\n1,2,10,50,2"
    assert total_cost(write(tmp_path, links, "o,d,trips\n1,2,100")) == pytest.approx(1150)


def test_two_way_streets_that_are_listed_unevenly_need_settling(tmp_path):
    write(tmp_path, "u,v,oneway,cost\n1,2,no,1\n2,1,no,1\n2,3,no,1", "o,d,trips\n1,3,1")
    with pytest.raises(ce.InputError, match=r"line 4: .* add_opposite="):
        ce.load_game(tmp_path)
    assert [ce.load_game(tmp_path, add_opposite=add).links for add in (True, False)] == [6, 3]


def test_a_table_of_nodes_may_mark_the_centroids(tmp_path):
    (write(tmp_path) / "nodes.csv").write_text("node_id,is_centroid\nBonn,0\nBrühl,1", "utf-8")
    assert total_cost(tmp_path) == pytest.approx(1200.5 * 2.5 * (1 + 0.5 * 1.2005))
    assert total_cost(tmp_path, ignore="nodes.csv") == pytest.approx(TOTAL_COST)


@pytest.mark.parametrize("name", ["Köln.", "Ｋöln"])
def test_a_name_that_looks_like_another_is_refused(tmp_path, name):
    with pytest.raises(ce.InputError, match="may be one node or two"):
        ce.load_game(write(tmp_path, LINKS.replace("Köln", name, 1)))
