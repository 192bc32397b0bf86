"""A leaderboard as one self-contained HTML page, and all of its files."""

import base64
import gzip
import json
from pathlib import Path

from congestion_env import checks
from congestion_env.output import claim, path_of
from congestion_env.studies.leaderboard import text
from congestion_env.studies.leaderboard.board import Leaderboard
from congestion_env.studies.leaderboard.page_data import curve_data, page_data
from congestion_env.studies.leaderboard.placings import placing, placings
from congestion_env.studies.runner.store import write_atomically
from congestion_env.studies.runner.study import Folder


def to_html(board: Leaderboard) -> str:
    """The page: the user's placings, and each track's table, heat map, curves and comparisons."""
    import jinja2
    from plotly.offline import get_plotlyjs

    loader = jinja2.FileSystemLoader(Path(__file__).with_name("page"))
    pages = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    tables = board.tracks
    return pages.get_template("report.html").render(
        board=board,
        entries={name: placings(tables, name) for name in board.guests},
        leaders=[placing(table, table.leader) for table in tables if table.leader],
        data=page_data(tables),
        curves=_packed(json.dumps(curve_data(tables), separators=(",", ":"))),
        plotly=_packed(get_plotlyjs()),
    )


def write_report(board: Leaderboard, folder: Folder, overwrite: bool = False) -> list[Path]:
    """Write the tables and leaderboard.html. Replacing others needs ``overwrite``."""
    checks.instance("board", board, Leaderboard, "the result of leaderboard")
    makers = {**text.FILES, "leaderboard.html": to_html}
    folder = path_of("folder", folder)
    files = {folder / name: make(board).encode() for name, make in makers.items()}
    changed = [p.name for p, data in files.items() if not p.is_file() or p.read_bytes() != data]
    how = "--overwrite, or in Python overwrite=True (the runs are stored already)"
    for path in claim(folder, changed, overwrite, how):
        write_atomically(path, files[path])
    return list(files)


def _packed(source: str) -> str:
    """Compressed for page/unpack.js, and undated, so that one board always gives one page."""
    return base64.b64encode(gzip.compress(source.encode(), compresslevel=6, mtime=0)).decode()
