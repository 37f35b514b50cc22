"""The leaderboard as GitHub's Markdown."""

import re
from collections.abc import Iterable

from bench.core.console import printable
from bench.leaderboard.board import REFERENCES, Board, Cell, Column

# An underscore inside a word is no emphasis. The last three cases would become links.
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.|:(?=//)|@")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def to_markdown(board: Board) -> str:
    blanks = [""] * len(board.columns)
    lines = [
        "# Leaderboard",
        "",
        _line(["encoder", "view", *map(_heading, board.columns)]),
        _line([":--", ":--", *("--:" for _ in blanks)]),
    ]
    for row in board.rows:
        lines.append(_line([escape(row.encoder), escape(row.view), *map(_cell, row.cells)]))
    has_references = any(column.references for column in board.columns)
    for name in REFERENCES if has_references else ():
        values = (column.references.get(name) for column in board.columns)
        lines.append(_line([f"*{name}*", "", *("" if v is None else f"{v:.2f}" for v in values)]))

    legend = "↑ higher is better, ↓ lower is better. Bold is the best of its column, and the small"
    legend += " figures are the 95% interval."
    if has_references:
        legend += (
            " The floor is a random neighbour's score, and the ceiling the best possible one's."
        )
    lines += ["", legend, ""]
    if board.notes:
        lines += [*(f"- Note: {escape(note)}" for note in board.notes), ""]
    lines += ["## Tasks", ""]
    for column in board.columns:
        data = f"{escape(column.description)}. " if column.description else ""
        signature = _code(column.signature)
        lines.append(
            f"- **{escape(column.title)}**: {data}n = {column.n:,}. Signature: {signature}"
        )
    return "\n".join(lines) + "\n"


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text).strip()).translate(_ENTITIES)


def _code(text: str) -> str:
    text = printable(text)
    return escape(text) if "`" in text or "<" in text else f"`{text}`"


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _heading(column: Column) -> str:
    arrow = "↑" if column.higher_is_better else "↓"
    return f"{escape(column.title)} ({escape(column.metric)} {arrow})"


def _cell(cell: Cell | None) -> str:
    if cell is None:
        return ""
    if cell.score is None:
        return "undefined"
    score = f"**{cell.score:.2f}**" if cell.is_best else f"{cell.score:.2f}"
    return f"{score} <sub>[{cell.ci[0]:.1f}, {cell.ci[1]:.1f}]</sub>" if cell.ci else score
