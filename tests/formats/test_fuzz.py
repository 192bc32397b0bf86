import random
import re

import numpy as np
import pytest

import congestion_env as ce

SAMPLES = {
    "tntp": {
        "a_net.tntp": "<FIRST THRU NODE> 2\n<NUMBER OF LINKS> 2\n<TOLL FACTOR> 1\n~ links\n"
        "1 2 10 3 2 0.5 4 0 7 1 ;\n2 3 10 1 1 0.15 2.5 0 0 1 ;\n",
        "a_trips.tntp": "<TOTAL OD FLOW> 2.5e+1\nOrigin 1\n 2 : 5.0; 3 : 20.0;\n",
        "a_node.tntp": "node x y\n1 0 0\n2 1 0\n3 1 1\n",
    },
    "net": {
        "a.net": "piecewise P (f) 1,f<2|f\nfunction F (f) t*(1+(f/c)^2)+max(0,1)\n"
        "node a\nnode b\nnode c\n"
        "edge a-b a b F 1 10\ndedge b-c b c F 2 5\nod a|c a c 4\n",
        "a.routes": "a|c a-b,b-c\n",
    },
    "gmns": {
        "node.csv": "node_id,zone_id,x_coord,y_coord\n1,1,0,0\n2,1,1,1\n3,2,2,0\n",
        "link.csv": "from_node_id,to_node_id,directed,length,free_speed,lanes,capacity\n"
        '1,2,1,2.5,60,2,100\n2,3,0,1,30,1,"1,000"\n',
        "demand.csv": "o_zone_id,d_zone_id,volume\n1,2,70\n",
        "config.csv": "long_length,speed\nkm,mph\n",
    },
    "dtalite": {
        "node.csv": "node_id,zone_id,node_type\n1,1,\n2,2,\n3,,\n4,,signal\n",
        "link.csv": "from_node_id,to_node_id,length,free_speed,lanes,capacity,allowed_use,toll\n"
        "1,3,2500,60,2,100,all,0\n3,2,900,30,1,1000,auto;hov,0\n3,4,90,30,1,1000,,0\n",
        "demand.csv": "o_zone_id,d_zone_id,volume\n1,2,70\n",
        "hov.csv": "zone,1,2,5\n1,0,3,1.5\n",
        "zone.csv": "zone_id,activity_nodes\n5,3;4\n",
        "settings.csv": "demand_period_ending_hours,first_through_node_id\n9,-1\n",
        "mode_type.csv": "mode_type,pce,demand_file\nauto,1,demand.csv\nhov,2,hov.csv\n",
    },
    "graphml": {
        "a.graphml": '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
        + "".join(
            f'<key id="{name}" attr.name="{name}" attr.type="string"/>'
            for name in ("demand", "length", "maxspeed", "lanes")
        )
        + '<graph edgedefault="directed"><data key="demand">[[1, 2, 5.5]]</data>'
        '<edge source="1" target="2"><data key="length">80.5</data>'
        '<data key="maxspeed">[30 mph, 50]</data><data key="lanes">2</data>'
        "</edge></graph></graphml>"
    },
    "tables": {
        "links.csv": "tail;head;free_flow_time;capacity;cost\na;b;1,5;10;\nb;c;;;1+load^2\n",
        "demand.csv": "origin,destination,demand\na,c,3\n",
    },
}
JUNK = [
    *"\0\n\r\t \"',;:#~<>()^-.0éß²٣\ufeff",
    *("", "nan", "inf", "-1", "1e308", "1e-308", "1e100", "0e999999", "9" * 5000, "(" * 300),
]


def damaged(text, rng):
    pieces = re.findall(r"[\w.]+|[^\w.]", text)
    for _ in range(rng.randint(1, 2)):
        pieces[rng.randrange(len(pieces))] = rng.choice(rng.choice([JUNK, pieces]))
    data = "".join(pieces).encode()
    cut = data[: rng.randrange(len(data))]
    return rng.choices([data, cut, cut + rng.randbytes(4)], [8, 1, 1])[0]


@pytest.mark.parametrize("files", SAMPLES.values(), ids=SAMPLES)
def test_a_damaged_file_gives_a_sound_game_or_an_error_that_names_it(tmp_path, files):
    rng, loaded = random.Random(0), 0
    for _ in range(400):
        victim = rng.choice(list(files))
        for name, text in files.items():
            (tmp_path / name).write_bytes(damaged(text, rng) if name == victim else text.encode())
        try:
            game = ce.load_game(tmp_path)
        except ce.InputError as error:
            assert str(tmp_path) in str(error)
        else:
            loaded += 1
            assert np.isfinite(game.costs(game.peak_loads)).all()
    assert loaded > 0
