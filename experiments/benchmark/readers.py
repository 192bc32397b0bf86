"""Reading networks from files at three sizes, beside another checkout of the library."""

import math
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

_SIZES = (2_000, 20_000, 200_000)
_TARGETED, _SPEED_UP, _AT_LINKS = ("TNTP", "CSV"), 5, 20_000
_LINEAR = 1.5  # the most by which a link's time may grow from 20,000 links to 200,000
_ROUNDS = 3
# Run from a checkout, this prints the least CPU time of some loads after one to warm up.
_TIMER = """
import sys, time, congestion_env as ce
times = []
while len(times) < 2 or (len(times) < 6 and sum(times) < 3):
    start = time.process_time()
    ce.load_game(sys.argv[1])
    times.append(time.process_time() - start)
print(min(times[1:]))
"""


def report(against: str | None, only: str) -> bool:
    """Print a row for each format whose name contains ``only``. True if all targets are met."""
    print("| Format | Links | Seconds | µs a link | Other, seconds | Ratio |\n" + "|---" * 6 + "|")
    checkouts, met = [Path(__file__).parents[2], *([Path(against)] if against else [])], True
    for name, write in ((name, write) for name, write in _WRITERS.items() if only in name):
        per_link = []
        for size in _SIZES:
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder), *_city(size))
                rounds = [[_seconds(each, folder) for each in checkouts] for _ in range(_ROUNDS)]
            ours, *other = np.min(rounds, axis=0)
            per_link.append(1e6 * ours / size)
            beside = f"{other[0]:.3g} | {other[0] / ours:.1f}×" if other else "|"
            print(f"| {name} | {size:,} | {ours:.3g} | {per_link[-1]:.1f} | {beside} |", flush=True)
            if other and name in _TARGETED and size == _AT_LINKS:
                met &= other[0] / ours >= _SPEED_UP
        met &= name not in _TARGETED or per_link[-1] <= _LINEAR * per_link[-2]
    return met


def _seconds(checkout: Path, folder: str) -> float:
    return float(subprocess.check_output([sys.executable, "-c", _TIMER, folder], cwd=checkout))


def _city(size: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """About ``size`` links of a shuffled grid, and as many pairs between some of its nodes."""
    random, side = np.random.default_rng(size), math.isqrt(size // 4) + 1
    nodes = random.permutation(side * side).reshape(side, side) + 1
    starts = np.r_[nodes[:, :-1].ravel(), nodes[:-1].ravel()]
    ends = np.r_[nodes[:, 1:].ravel(), nodes[1:].ravel()]
    links = pd.DataFrame({"tail": np.r_[starts, ends], "head": np.r_[ends, starts]})
    links["capacity"] = random.uniform(500, 5000, len(links)).round(2)
    links["length"] = random.uniform(0.1, 3, len(links)).round(3)
    links["free_flow_time"] = random.uniform(0.1, 3, len(links)).round(6)
    links = links.assign(b=0.15, power=4).sort_values(["tail", "head"])
    origins, destinations = np.nonzero(~np.eye(math.isqrt(size) + 1, dtype=bool))
    demand = pd.DataFrame({"o_zone_id": origins + 1, "d_zone_id": destinations + 1})
    return links, demand.assign(volume=random.uniform(0.1, 50, len(demand)).round(2))


def _tntp(folder: Path, links: pd.DataFrame, demand: pd.DataFrame) -> None:
    records = links.assign(speed=0, toll=0, type=1, end=";").to_csv(sep="\t", index=False)
    (folder / "city_net.tntp").write_text(f"<NUMBER OF LINKS> {len(links)}\n~ {records}")
    lines = []
    for origin, rows in demand.groupby("o_zone_id"):
        entries = [f"{to:5} : {volume:8};" for _, to, volume in rows.itertuples(index=False)]
        lines += [
            f"Origin {origin}",
            *("".join(entries[i : i + 5]) for i in range(0, len(rows), 5)),
        ]
    (folder / "city_trips.tntp").write_text("\n".join(lines))


def _csv(folder: Path, links: pd.DataFrame, demand: pd.DataFrame) -> None:
    links.to_csv(folder / "links.csv", index=False)
    demand.to_csv(folder / "demand.csv", index=False)


def _gmns(folder: Path, links: pd.DataFrame, demand: pd.DataFrame) -> None:
    nodes = pd.DataFrame({"node_id": links["tail"].unique(), "x_coord": 0.5, "y_coord": 1.5})
    nodes["zone_id"] = (1000 + nodes["node_id"]).where(
        nodes["node_id"].isin(demand["o_zone_id"]), 0
    )
    nodes.to_csv(folder / "node.csv", index=False)
    named = links.rename(columns={"tail": "from_node_id", "head": "to_node_id"})
    named.assign(lanes=2, free_speed=90).to_csv(folder / "link.csv", index=False)
    (demand + np.array([1000, 1000, 0])).to_csv(folder / "demand.csv", index=False)


_WRITERS: dict[str, Callable[[Path, pd.DataFrame, pd.DataFrame], None]] = {
    "TNTP": _tntp,
    "CSV": _csv,
    "GMNS": _gmns,
}
