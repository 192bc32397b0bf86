"""A leaderboard as one self-contained HTML page, and all of its files."""

from pathlib import Path

from congestion_env.output import claim
from congestion_env.studies.leaderboard import text
from congestion_env.studies.leaderboard.board import Leaderboard
from congestion_env.studies.leaderboard.standings import Standings
from congestion_env.studies.leaderboard.statistics import TOLERANCE
from congestion_env.studies.leaderboard.suite import is_stress
from congestion_env.studies.runner.measure import CURVES, checkpoints
from congestion_env.studies.runner.spec import Settings, labelled
from congestion_env.studies.runner.store import write_atomically
from congestion_env.studies.runner.study import Folder
from congestion_env.studies.runner.venue import Venue

# How many of a track's best learners are drawn at first.
_DRAWN = 4


def to_html(board: Leaderboard) -> str:
    """The page: sortable tables, learning curves and paired comparisons, by track and scenario."""
    import jinja2

    loader = jinja2.FileSystemLoader(Path(__file__).with_name("page"))
    pages = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    data = {
        "columns": [{"title": each.title, "key": each.key} for each in text.COLUMNS],
        "rounds": checkpoints(board.suite.rounds, board.suite.checkpoints),
        "tracks": [_track(standings, board.guests) for standings in board.tracks],
    }
    return pages.get_template("report.html").render(board=board, data=data, legend=text.LEGEND)


def write_report(board: Leaderboard, folder: Folder, overwrite: bool = False) -> list[Path]:
    """Write leaderboard.csv, .md, .tex and .html. Replacing others needs ``overwrite``."""
    makers = {"csv": text.to_csv, "md": text.to_markdown, "tex": text.to_latex, "html": to_html}
    folder = Path(folder).expanduser()
    files = {folder / f"leaderboard.{kind}": make(board).encode() for kind, make in makers.items()}
    changed = [p.name for p, data in files.items() if not p.is_file() or p.read_bytes() != data]
    for path in claim(folder, changed, overwrite, "--overwrite (the runs are stored already)"):
        write_atomically(path, files[path])
    return list(files)


def _track(standings: Standings, guests: list[str]) -> Settings:
    views = [_view(standings, "All scenarios", "Every run of every scenario, pooled.")]
    for index, venue in enumerate(standings.venues):
        kind = "stress" if is_stress(venue) else "calm"
        views.append(_view(standings.scenario(index), f"{venue.label} ({kind})", _about(venue)))
    learning = [row for row in standings.rows if not row["reference"]]
    differences = [
        {
            "learner": name,
            "cells": [
                {
                    "sign": (each.low > TOLERANCE) - (each.high < -TOLERANCE),
                    "text": f"{each.score:.3g} ({each.low:.3g} to {each.high:.3g})",
                }
                for each in row.values()
            ],
        }
        for name, row in standings.differences().items()
    ]
    # Spellings of one rule have one score, and their curves would hide each other.
    best = {row["score"]: row["learner"] for row in reversed(learning) if row["rank"]}
    names = [row["learner"] for row in learning if row["learner"] in guests]
    drawn = list(dict.fromkeys([*names, *(best[each] for each in sorted(best)[:_DRAWN])]))
    return {"title": standings.track.title, "views": views, "pairs": differences, "drawn": drawn}


def _view(standings: Standings, title: str, about: str) -> Settings:
    rows = [
        {
            "learner": row["learner"],
            "note": row["note"],
            "reference": row["reference"],
            "cells": [column.text(row) for column in text.COLUMNS],
            "values": [row[column.key] for column in text.COLUMNS],
            "curves": {name: _curves(standings, row["learner"], name) for name in CURVES},
        }
        for row in standings.rows
    ]
    return {"title": title, "about": about, "rows": rows}


def _curves(standings: Standings, learner: str, metric: str) -> list[list[float]] | None:
    curves = standings.curves(learner, metric)
    if curves is None:
        return None
    curves -= metric == "cost_ratio"  # drawn as its excess over 1
    return [[float(f"{value:.4g}") for value in curve] for curve in curves.tolist()]


def _about(venue: Venue) -> str:
    given, parts = venue.conditions, [labelled(venue.game["name"], venue.game["parameters"])]
    parts += [f"{key} {value}" for key, value in (given["scenario"] or {}).items()]
    parts += [f"{key} {given[key]:g}" for key in ("noise", "delay") if given[key]]
    if venue.others:
        others = ", ".join(each.label for each in venue.others)
        parts.append(f"{given['share']:.0%} of the demand, among {others}")
    return "; ".join(parts)
