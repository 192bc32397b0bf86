"""A leaderboard as CSV, Markdown and LaTeX. In each, a name stays plain text."""

import csv
import io
import re
from collections.abc import Callable
from typing import NamedTuple

from congestion_env.output import spreadsheet_cell
from congestion_env.studies.leaderboard.board import Leaderboard
from congestion_env.studies.runner.spec import Settings

LEGEND = (
    "Score is regret over the equilibrium cost of a unit of demand. Lower is better, and it can be "
    "negative. It is the interquartile mean over scenarios and seeds, with a 95% interval. A rank "
    "with = is a tie. Instability is the variance of link loads as shares of demand. Settles is "
    "the median number of rounds until the Nash gap stays below 1%."
)
_LATEX = {
    **{each: "\\" + each for each in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    # Braces keep these from joining into ligatures, or from starting an optional argument.
    **{each: f"{{{each}}}" for each in "-'[]*"},
    "ε": r"$\varepsilon$",
    "η": r"$\eta$",
    "·": r"$\cdot$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
}


class Column(NamedTuple):
    """A column of every table: its heading, the key that it sorts by, and a cell's text."""

    title: str
    key: str
    text: Callable[[Settings], str]


def _number(title: str, key: str, form: str = ".3g", factor: float = 1.0) -> Column:
    return Column(title, key, lambda r: "-" if r[key] is None else format(r[key] * factor, form))


def _rank(row: Settings) -> str:
    return "failed" if row["rank"] is None else f"{row['rank']}{'=' * row['tied']}"


def _interval(row: Settings) -> str:
    return "-" if row["rank"] is None else f"{row['low']:.3g} to {row['high']:.3g}"


def _settles(row: Settings) -> str:
    return "-" if row["rank"] is None else str(row["settled_after"] or "never")


COLUMNS = (
    Column("Rank", "rank", _rank),
    Column("Learner", "learner", lambda row: row["learner"]),
    _number("Score", "score"),
    Column("95% interval", "low", _interval),
    _number("Calm", "calm", ".2g"),
    _number("Stress", "stress", ".2g"),
    _number("Cost ratio", "cost_ratio", ".3f"),
    _number("Nash gap", "nash_gap", ".2g"),
    _number("Instability", "instability", ".2g"),
    Column("Settles", "settled_after", _settles),
    _number("ms", "seconds", ".1f", 1000),
)


def footnoted(rows: list[Settings]) -> tuple[list[list[str]], list[str]]:
    """The cells of a table, and its notes, whose numbers follow the learners' names."""
    notes = list(dict.fromkeys(row["note"] for row in rows if row["note"]))
    cells = [[column.text(row) for column in COLUMNS] for row in rows]
    for line, row in zip(cells, rows, strict=True):
        line[1] += f" ({notes.index(row['note']) + 1})" if row["note"] else ""
    return cells, [f"({number}) {note}" for number, note in enumerate(notes, 1)]


def to_csv(board: Leaderboard) -> str:
    """The rows at full precision. Text that a spreadsheet would compute starts with a '."""
    text, rows = io.StringIO(), board.rows
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([list(rows[0]), *(map(spreadsheet_cell, row.values()) for row in rows)])
    return text.getvalue()


def to_markdown(board: Leaderboard) -> str:
    """A table for each track."""

    def plain(text: str) -> str:
        # An underscore inside a word is no markup. A colon, @ or "www." could start a link.
        return re.sub(
            r"[\\`*\[\]<>|&~$#@]|:(?! )|(?<=www)\.|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text
        )

    parts = [plain(board.caption)]
    for standings in board.tracks:
        cells, notes = footnoted(standings.rows)
        rules = ["---" if each.key == "learner" else "--:" for each in COLUMNS]
        lines = [[each.title for each in COLUMNS], rules, *(map(plain, line) for line in cells)]
        parts += [f"### {standings.track.title}", "\n".join(f"| {' | '.join(x)} |" for x in lines)]
        parts += ["\n".join(f"- {plain(note)}" for note in notes)] if notes else []
    return "\n\n".join([*parts, LEGEND]) + "\n"


def to_latex(board: Leaderboard) -> str:
    """A table for each track. It needs the packages booktabs and graphicx."""

    def plain(text: str) -> str:
        return "".join(_LATEX.get(each, each) for each in text)

    def line(cells: list[str]) -> str:
        return " & ".join(map(plain, cells)) + r" \\"

    lines = [r"% Needs \usepackage{booktabs,graphicx} and \usepackage[T1]{fontenc}."]
    for standings in board.tracks:
        cells, notes = footnoted(standings.rows)
        lines += [
            r"\begin{table}",
            rf"\caption{{{plain(f'{standings.track.title}. {board.caption} {LEGEND}')}}}",
            rf"\resizebox{{\linewidth}}{{!}}{{\begin{{tabular}}{{rl{'r' * (len(COLUMNS) - 2)}}}",
            *(r"\toprule", line([each.title for each in COLUMNS]), r"\midrule"),
            *map(line, cells),
            *(r"\bottomrule", r"\end{tabular}}"),
            *(rf"\par{{\footnotesize {plain(note)}}}" for note in notes),
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"
