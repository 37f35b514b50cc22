"""Which pictures a board has. matplotlib is imported only when one is drawn."""

import io
import warnings
from dataclasses import dataclass
from typing import Any

from bench.leaderboard.board import Board, Column, Row

_STYLE = {
    "font.size": 9,
    "text.parse_math": False,  # names stay text
    "svg.hashsalt": "bench",  # else ids are random
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_NO_DATES: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
NAMES = ("map", "by-length", "by-layer", "prototypes")


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    caption: str
    board: Board
    columns: list[Column]

    def render(self, *formats: str) -> dict[str, bytes]:
        from matplotlib import style

        from bench.leaderboard.drawing import DRAWINGS

        files = {}
        with style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
            figure = DRAWINGS[self.name](self.board, self.columns)
            for kind in formats:
                stream = io.BytesIO()
                figure.savefig(
                    stream, format=kind, bbox_inches="tight", metadata=_NO_DATES.get(kind)
                )
                files[kind] = stream.getvalue()
        return files


def pictures_of(board: Board) -> list[Picture]:
    pictures = []
    meanings = sorted(board.of_kind("sts"), key=lambda column: column.title != "sts-b")
    pairs = [[x, y] for y in board.of_kind("pos-knn", "parse-knn", "ted-knn") for x in meanings]
    if pairs and scored_in(axes := max(pairs, key=lambda pair: len(scored_in(pair)))):
        caption = "Bars are 95% intervals. A line joins the views of one model."
        pictures.append(Picture("map", "Meaning against syntax", caption, board, axes))
    by_length = board.of_kind("parse-knn", "pos-knn")
    if columns := [c for c in by_length if c.references and scored_in([c]) and usual_lengths(c)]:
        caption = (
            "Lengths up to 30 that have at least 5 test sentences. Of a sweep, the last layer."
        )
        pictures.append(Picture("by-length", "Score by sentence length", caption, board, columns))
    if columns := [column for column in board.columns if sweeps(column)]:
        caption = "Bands are 95% intervals. A layer that is chosen by its test score is overrated."
        pictures.append(Picture("by-layer", "Score by layer", caption, board, columns))
    if columns := board.of_kind("prototypes")[:1]:
        caption = "t-SNE of the first 30 sentences of each template. Of a sweep, the last layer."
        pictures.append(Picture("prototypes", "The prototypes", caption, board, columns))
    return pictures


def scored_in(columns: list[Column]) -> list[Row]:
    return [
        row
        for row in columns[0].scores
        if all(row in c.scores and c.scores[row].value is not None for c in columns)
    ]


def usual_lengths(column: Column) -> list[int]:
    by_length = next(iter(column.results.values())).breakdowns.get("length", {})
    lengths = (int(length) for length, figures in by_length.items() if (figures["n"] or 0) >= 5)
    return sorted(length for length in lengths if length <= 30)


def sweeps(column: Column) -> dict[str, list[Row]]:
    """The rows of each encoder that has several layers."""
    found: dict[str, list[Row]] = {}
    for row in scored_in([column]):
        if row.layer is not None:
            found.setdefault(row.encoder, []).append(row)
    return {encoder: rows for encoder, rows in found.items() if len(rows) > 1}
