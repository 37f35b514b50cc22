"""Which of an encoder's views stand for it, and which are its layers, cuts or post-processing."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from bench.leaderboard.board import Board, Row
from bench.results.names import inner_layers
from bench.results.stored import Result


def main_rows(board: Board) -> list[Row]:
    """Its last layer, whole and as it is. Views of other kinds, such as VGVAE's, all stay."""
    raw = {_source(each) for each in board.examples.values() if "none" in _steps(each)}
    main = []
    for encoder, group in groupby(board.rows, lambda row: row.encoder):
        rows, example = list(group), board.examples[encoder]
        steps = [step_of(board, row) for row in rows]
        if "none" not in _steps(example) and _source(example) in raw:
            continue
        step = "none" if "none" in steps else steps[0]
        rows = [row for row, own in zip(rows, steps, strict=True) if own == step]
        widest = max(dims_of(board, row) for row in rows)
        rows = [row for row in rows if dims_of(board, row) == widest]
        main += [row for row in rows if row.layer is None] or without_inner_layers(rows)
    return main


def step_of(board: Board, row: Row) -> str:
    """Of `post=`; "none" for a view that had none."""
    is_processed = board.examples[row.encoder].encoder_info.options.get("post")
    return row.view.rpartition("-")[2] if is_processed else "none"


def dims_of(board: Board, row: Row) -> int:
    """Of `dims=`; 0 for a view that was not cut."""
    is_cut = board.examples[row.encoder].encoder_info.options.get("dims")
    found = is_cut and re.search(r"(?:^|-)dims([0-9]+)", row.view)
    return int(found[1]) if found else 0


def is_twin(board: Board, first: Row, second: Row) -> bool:
    """Whether they are one model's, perhaps under two names, and differ only in post-processing."""
    return _source(board.examples[first.encoder]) == _source(board.examples[second.encoder])


def without_inner_layers(rows: Sequence[Row]) -> list[Row]:
    views = defaultdict(list)
    for row in rows:
        views[row.encoder].append(row.view)
    inner = {encoder: inner_layers(own) for encoder, own in views.items()}
    return [row for row in rows if row.view not in inner[row.encoder]]


def _steps(result: Result) -> list[str]:
    steps = result.encoder_info.options.get("post")
    return list(map(str, steps)) if isinstance(steps, list) else ["none"]


def _source(result: Result) -> tuple[object, ...]:
    """A user's own function is known here only by its name."""
    own = {k: v for k, v in result.settings.items() if k not in ("post", "fit", "name")}
    return result.encoder_info.kind or result.encoder, *sorted(own.items())
