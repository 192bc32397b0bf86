"""A leaderboard as CSV, Markdown and LaTeX. In each, a name stays plain text."""

import csv
import io
import re
from collections.abc import Callable, Sequence

from congestion_env.output import spreadsheet_cell
from congestion_env.studies.leaderboard.board import Leaderboard
from congestion_env.studies.leaderboard.exchange import to_text
from congestion_env.studies.leaderboard.table import Table
from congestion_env.studies.runner.spec import Settings

# The columns that are set to the left.
WORDY = ("learner", "worst")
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
    "×": r"$\times$",
    "·": r"$\cdot$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
}


def footnoted(table: Table) -> tuple[list[list[str]], list[str]]:
    """The cells of a table, and its notes, whose numbers follow the learners' names."""
    notes = list(dict.fromkeys(row["note"] for row in table.rows if row["note"]))
    cells = [[column.text(row) for column in table.columns] for row in table.rows]
    for line, row in zip(cells, table.rows, strict=True):
        line[1] += f" ({notes.index(row['note']) + 1})" if row["note"] else ""
    absent = [f"{label} is absent: {why}" for label, why in table.absent.items()]
    return cells, [*(f"({number}) {note}" for number, note in enumerate(notes, 1)), *absent]


def introduction(table: Table) -> str:
    """What a track asks, and under which budget."""
    heading = table.heading
    return heading.about + f" Budget: {heading.budget}" * bool(heading.budget)


def legends(tables: Sequence[Table]) -> tuple[list[str], str]:
    """What the columns mean: for each table what is its own, and then what all have in common."""
    said = [[column.legend for column in each.columns if column.legend] for each in tables]
    common = [x for first in said[:1] for x in first if all(x in each for each in said)]
    return [" ".join(x for x in each if x not in common) for each in said], " ".join(common)


def to_csv(board: Leaderboard) -> str:
    """The rows at full precision. Text that a spreadsheet would compute starts with a '."""
    return _csv(board.rows)


def differences_csv(board: Leaderboard) -> str:
    """Each learner's score minus each other's, with its interval and verdict."""
    return _csv(
        [
            {"track": table.heading.name, "learner": learner, "other": other}
            | {
                "difference": each.score,
                "low": each.low,
                "high": each.high,
                "verdict": each.verdict,
            }
            for table in board.tracks
            for learner, own in table.differences().items()
            for other, each in own.items()
            if other != learner
        ]
    )


def to_results(board: Leaderboard) -> str:
    """What `verify` checks: every run of the user's rows, or of all rows if there are none."""
    rows = {
        track: [each for each in table.results.values() if each.own or not board.guests]
        for track, table in board.tables.items()
    }
    return to_text(board.suite, {track: own for track, own in rows.items() if own})


def to_markdown(board: Leaderboard) -> str:
    """A table for each track."""
    return markdown_of(board.caption, board.tracks)


def markdown_of(caption: str, tables: Sequence[Table]) -> str:
    """These tables, under a caption."""

    def plain(text: str) -> str:
        # An underscore inside a word is no markup. A colon, @ or "www." could start a link.
        return re.sub(
            r"[\\`*\[\]<>|&~$#@]|:(?! )|(?<=www)\.|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text
        )

    parts, (own, common) = [plain(caption)], legends(tables)
    for table, legend in zip(tables, own, strict=True):
        cells, notes = footnoted(table)
        rules = ["---" if each.key in WORDY else "--:" for each in table.columns]
        lines = [[each.title for each in table.columns], rules, *(map(plain, x) for x in cells)]
        parts += [f"### {table.heading.title}", plain(introduction(table))]
        parts += ["\n".join(f"| {' | '.join(line)} |" for line in lines)]
        parts += ["\n".join(f"- {plain(note)}" for note in notes), legend]
    return "\n\n".join(filter(None, [*parts, "### In every table", common])) + "\n"


def to_latex(board: Leaderboard) -> str:
    """A table for each track. It needs the packages booktabs and graphicx."""

    def plain(text: str) -> str:
        return "".join(_LATEX.get(each, each) for each in text)

    def line(cells: list[str]) -> str:
        return " & ".join(map(plain, cells)) + r" \\"

    lines = [r"% Needs \usepackage{booktabs,graphicx} and \usepackage[T1]{fontenc}."]
    for table in board.tracks:
        cells, notes = footnoted(table)
        caption = f"{table.heading.title}. {introduction(table)} {board.caption} {table.legend}"
        sides = "".join("l" if each.key in WORDY else "r" for each in table.columns)
        lines += [
            r"\begin{table}",
            rf"\caption{{{plain(caption)}}}",
            rf"\resizebox{{\linewidth}}{{!}}{{\begin{{tabular}}{{{sides}}}",
            *(r"\toprule", line([each.title for each in table.columns]), r"\midrule"),
            *map(line, cells),
            *(r"\bottomrule", r"\end{tabular}}"),
            *(rf"\par{{\footnotesize {plain(note)}}}" for note in notes),
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def _csv(rows: list[Settings]) -> str:
    text, keys = io.StringIO(), list(dict.fromkeys(key for row in rows for key in row))
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([keys, *([spreadsheet_cell(row.get(key)) for key in keys] for row in rows)])
    return text.getvalue()


FILES: dict[str, Callable[[Leaderboard], str]] = {
    "leaderboard.csv": to_csv,
    "leaderboard.md": to_markdown,
    "leaderboard.tex": to_latex,
    "differences.csv": differences_csv,
    "results.json": to_results,
}
