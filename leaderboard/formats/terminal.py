"""A run's results for a terminal: every row if they fit on its screen, or else the first table."""

import textwrap

from bench.core.console import printable
from bench.leaderboard.board import build_board
from bench.leaderboard.sections import first_table
from bench.leaderboard.sections.blocks import Cell
from bench.results.table import ResultTable, aligned


def for_a_screen(results: ResultTable, columns: int, lines: int) -> str:
    whole = repr(results)
    if whole.count("\n") < lines:
        return whole
    board = build_board(results)
    if not (table := first_table(board)):
        return whole
    rows = [list(map(_text, row)) for group in table.groups for row in group]
    paragraphs = [
        table.caption.replace("Bold is", "* marks"),
        *board.warnings,
        *board.notes,
        f"The leaderboard has all {len(results)} scores with their intervals, as does --json.",
    ]
    below = [textwrap.fill(printable(paragraph), columns) for paragraph in paragraphs]
    return "\n\n".join([aligned([table.headings, *rows], table.text_columns), *below])


def _text(cell: Cell) -> str:
    return f"*{cell.text}" if cell.bold else cell.text
