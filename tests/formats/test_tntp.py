import zipfile

import pytest

import congestion_env as ce

NET = """<NUMBER OF ZONES> 3
<NUMBER OF NODES> 4
<FIRST THRU NODE> 4
<NUMBER OF LINKS> 5
<END OF METADATA>
~ tail head capacity length time b power speed toll type
1\t4\t10\t3\t2\t0.5\t1\t0\t7\t1\t;
4\t2\t10\t1\t1\t0\t0\t0\t0\t1\t;
1\t3\t10\t1\t0\t0.15\t4\t0\t0\t1\t;
3\t2\t10\t1\t0\t0.15\t4\t0\t0\t1\t;
1\t2\t1\t1\t50\t0\t4\t0\t0\t1\t;
"""
TRIPS = """<NUMBER OF ZONES> 3
<TOTAL OD FLOW> 25.0
<END OF METADATA>
Origin 1
 1 : 5.0; 2 : 20.0;
 3 : 0.0;
Origin 2
"""
# Zone 3 is closed, so all 20 go by node 4, at 2·(1 + 0.5·20/10) + 1 each.
TOTAL_COST = 20 * 5


def write(folder, net=NET, trips=TRIPS, names=("Town_net.tntp", "Town_trips.tntp")):
    folder.mkdir(exist_ok=True)
    for name, text in zip(names, (net, trips), strict=True):
        (folder / name).write_bytes(text.encode())
    return folder


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\t", "  ").replace(";", ""),
        lambda text: text.replace("\t;", ";").replace(" : ", ":").replace("; ", ";"),
        lambda text: text.replace("\n", " ~ a remark\n\n"),
        lambda text: text.replace("<END OF METADATA>", "<MADE BY> us\n<END OF METADATA> now"),
        lambda text: text.lower(),
        lambda text: "Town, as of 2020\n" + text.replace("~ tail", "tail"),
        lambda text: text.replace(" power speed toll type", ""),
        lambda text: text.replace("25.0", "2.5e+001").replace("5.0;", "5.04;"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_game(tmp_path, change):
    game = ce.load_game(write(tmp_path, change(NET), change(TRIPS)))
    assert ce.equilibrium(game).total_cost == pytest.approx(TOTAL_COST)


def test_a_network_is_found_by_folder_file_or_name_in_any_case(tmp_path, monkeypatch):
    folder = write(tmp_path / "Town", names=("town_NET.tntp", "Town_Trips.TNTP"))
    monkeypatch.setenv("CONGESTION_DATA", str(tmp_path))
    for source in (folder, str(folder / "town_NET.tntp"), folder / "Town_Trips.TNTP", "town"):
        assert ce.load_game(source, players=4).agent_weights.tolist() == [5] * 4


def test_toll_and_distance_weights_come_from_the_tags_unless_given(tmp_path):
    folder = write(tmp_path, "<TOLL FACTOR> 2\n<DISTANCE FACTOR> 0.5\n" + NET)
    assert ce.solve(ce.load_game(folder)).equilibrium_cost == TOTAL_COST + 20 * (2 * 7 + 0.5 * 4)
    assert ce.solve(ce.load_game(folder, toll_weight=0)).equilibrium_cost == TOTAL_COST + 20 * 2


@pytest.mark.parametrize(
    ("net", "trips", "cause"),
    [
        (NET.replace("\t50\t", "\tinf\t"), TRIPS, "net.tntp, line 11: free-flow time"),
        (NET.replace("\t50\t", "\t\t"), TRIPS, "line 11: expected 10 fields"),
        (NET.replace("0.5", "0,5"), TRIPS, "line 7: b must be a number, not '0,5'"),
        (NET[: NET.index("1\t2\t1")], TRIPS, "4 links, but <NUMBER OF LINKS> says 5"),
        (NET, TRIPS[: TRIPS.index("0.0;")], "adds up"),
        (NET, TRIPS.replace("2 : 20", "9 : 20"), "trips.tntp, line 5: node 9 has demand"),
        (NET, TRIPS.replace("20.0", "-20"), "line 5: demand must be"),
        (NET, TRIPS.replace("3 : 0.0", "2 : 0.0"), "line 6: the demand from 1 to 2 is given twice"),
        (NET, TRIPS.replace("Origin 1", "Origin 4"), "line 5: there is no route .* 4 → 1"),
    ],
)
def test_a_broken_file_is_refused_with_its_place_and_cause(tmp_path, net, trips, cause):
    with pytest.raises(ce.InputError, match=cause):
        ce.load_game(write(tmp_path, net, trips))


def test_a_speed_is_never_weighed_as_a_toll(tmp_path):
    folder = write(tmp_path, names=("Sydney_net.tntp", "Sydney_trips.tntp"))
    assert ce.solve(ce.load_game(folder)).equilibrium_cost == TOTAL_COST
    with pytest.raises(ce.InputError, match="ninth column is a speed"):
        ce.load_game(folder, toll_weight=1)


def test_parallel_links_free_cycles_and_extreme_parameters_are_ordinary(tmp_path):
    net = """7 900 1 1 1 4e-71 16.83
             7 900 1 1 0.5 1 1
             900 8 0 1 0 0 0
             8 900 0 1 0 0 0"""
    game = ce.load_game(write(tmp_path, net, "Origin 7\n8 : 3"))
    # The second link fills until it costs as much as the first, 1.
    assert ce.equilibrium(game).total_cost == pytest.approx(3)


def test_an_asymmetric_network_says_that_its_own_costs_differ(public):
    assert "define their own cost functions" in public("Winnipeg-Asymmetric").notes[0]
    assert not any("own cost" in note for note in public("Winnipeg").notes)


def test_munich_is_refused_with_line_and_cause(public):
    with pytest.raises(ce.InputError, match=r"munich_net.tntp, line \d+: .* a field is empty"):
        public("Munich")


# One link of 5 minutes that carries its capacity.
ONE_LINK, ONE_TRIP, ONE_COST = "1 2 100 3 5 0.15 4 50 0 1 ;", "Origin 1\n2 : 100;", 575


def total_cost(source, **options):
    return ce.equilibrium(ce.load_game(source, **options)).total_cost


@pytest.mark.parametrize(
    "net",
    [
        "~ Init node Term node Free Flow Time (min) B Power Capacity (veh/h)\n1 2 5 0.15 4 100",
        "~\tTerm node\tInit node\tRoad class\tcap\tfftt\talpha\tbeta\t;\n2 1 main 100 5 0.15 4",
        "link_id,from,to,capacity,free_flow_time\n9 1 2 100 5",
        "~ A B capacity length power b time\n1 2 100 3 4 0.15 5",
        "~ from to capacity (per lane) lanes fftt b power\n1 2 50 2 5 0.15 4",
        "<ORIGINAL HEADER>~ from to time capacity\n~ tail head capacity length\n" + ONE_LINK,
        "~ from 2019 to 2020 the capacity and length of some roads were revised\n" + ONE_LINK,
        "~ tail head capacity laenge zeit b power\n" + ONE_LINK,
    ],
)
def test_a_header_that_names_the_columns_is_followed(tmp_path, net):
    assert total_cost(write(tmp_path, net, ONE_TRIP)) == pytest.approx(ONE_COST)


@pytest.mark.parametrize(
    "header",
    ["tail head capacity fftt b power", "tail head capacity b power speed x y toll type"],
)
def test_a_header_that_does_not_fit_needs_the_columns_named(tmp_path, header):
    write(tmp_path, f"~ {header}\n{ONE_LINK}", ONE_TRIP)
    with pytest.raises(ce.InputError, match="name every field with columns="):
        ce.load_game(tmp_path)
    columns = "[tail,head,capacity,other,free_flow_time,b,power,other,other,other]"
    assert total_cost(tmp_path, columns=columns) == pytest.approx(ONE_COST)


def test_a_column_that_the_header_lacks_cannot_be_weighed(tmp_path):
    header = "~ tail head capacity length fftt b power speed critical_speed lanes\n"
    with pytest.raises(ce.InputError, match="toll is missing"):
        ce.load_game(write(tmp_path, header + ONE_LINK, ONE_TRIP), toll_weight=1)


@pytest.mark.parametrize(
    "names",
    [
        ("net.tntp", "trips.tntp"),
        ("Coast_network_2016_01.tntp", "Coast_trips_2016_01.tntp"),
        ("big_network_net.tntp", "big_network_trips_am.tntp"),
        ("Town_net.txt", "Town_trips.txt"),
        ("Town.net.tntp", "Town.trips.tntp"),
    ],
)
def test_published_file_names_load(tmp_path, names):
    write(tmp_path, ONE_LINK, ONE_TRIP, names)
    for source in (tmp_path, *(tmp_path / name for name in names)):
        assert total_cost(source) == pytest.approx(ONE_COST)


def test_trips_may_be_zipped(tmp_path):
    (tmp_path / "Town_net.tntp").write_text(ONE_LINK)
    zipped = tmp_path / "Town_trips.tntp.zip"
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("Town_trips.tntp", ONE_TRIP)
        archive.writestr("__MACOSX/._Town_trips.tntp", "\0")
    assert total_cost(tmp_path) == pytest.approx(ONE_COST)
    zipped.write_bytes(zipped.read_bytes()[:-30])
    with pytest.raises(ce.InputError, match="cannot be unzipped"):
        ce.load_game(tmp_path)


def test_one_of_several_periods_must_be_chosen(tmp_path):
    write(tmp_path, ONE_LINK, ONE_TRIP, ("x_net.tntp", "x_trips_am.tntp"))
    (evening := tmp_path / "x_trips_pm.tntp").write_text("Origin 1\n2 : 7;")
    with pytest.raises(ce.InputError, match=r"x_trips_am\.tntp, x_trips_pm\.tntp"):
        ce.load_game(tmp_path)
    games = ce.load_game(evening), ce.load_game(tmp_path, demand=evening)
    assert [game.total_demand for game in games] == [7, 7]
    assert ce.load_game(tmp_path, demand={(1, 2): 3}).total_demand == 3


def test_the_tags_of_the_trips_file_count_too(tmp_path):
    trips = "<TOTAL OD FLOW> 50\n<DEMAND MULTIPLIER> 2\n<DISTANCE FACTOR> 1\nOrigin 1\n2 : 50;"
    assert total_cost(write(tmp_path, ONE_LINK, trips)) == pytest.approx(ONE_COST + 100 * 3)


def test_a_wrong_total_can_be_set_aside(tmp_path):
    write(tmp_path, ONE_LINK, "<TOTAL OD FLOW> 1\n" + ONE_TRIP)
    assert ce.load_game(tmp_path, ignore="TOTAL OD FLOW").total_demand == 100
