"""Arranging results in rows and columns, whatever the output format."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bench.core.errors import UsageError, suggest
from bench.core.hashing import digest
from bench.core.results import Result

REFERENCES = ("floor", "ceiling")


@dataclass(frozen=True)
class Column:
    """Scores of one signature, which alone may be ranked together."""

    title: str
    metric: str
    higher_is_better: bool
    signature: str
    description: str
    n: int
    references: dict[str, float]


@dataclass(frozen=True)
class Cell:
    score: float | None
    ci: tuple[float, float] | None
    is_best: bool


@dataclass(frozen=True)
class Row:
    encoder: str
    view: str
    cells: list[Cell | None]


@dataclass(frozen=True)
class Board:
    columns: list[Column]
    rows: list[Row]
    notes: list[str]


def build_board(results: Iterable[Result], metric: str | None = None) -> Board:
    """`metric` replaces the headline of each task that has it."""
    results = sorted(results, key=lambda r: (r.created, r.task, r.model_dump_json()))
    known = {name for result in results for name in result.estimates}
    if metric and metric not in known:
        raise UsageError(f"no result has the metric {metric!r}. {suggest(metric, known)}")
    labels, notes = _encoder_labels(results)
    grid: dict[str, dict[tuple[str, str], Result]] = defaultdict(dict)
    for result in results:  # of two names for one task, the later run stands
        label = labels[result.encoder, result.encoder_info.identity]
        grid[result.signature][label, result.view] = result

    columns = _columns(results, metric)
    keys = {key for column in grid.values() for key in column}
    cells = [_cells(grid[column.signature], column) for column in columns]
    rows = [
        Row(*key, [column.get(key) for column in cells])
        for key in sorted(keys, key=lambda key: [*map(_natural, key), key])
    ]
    for column in columns:
        for (encoder, view), result in sorted(grid[column.signature].items()):
            if result.metrics[column.metric] is None:
                cause = result.undefined or "the task gave no number"
                notes.append(f"{encoder} ({view}) on {column.title} is undefined: {cause}.")
    return Board(columns, rows, notes)


def _encoder_labels(results: Sequence[Result]) -> tuple[dict[tuple[str, str], str], list[str]]:
    """An encoder that changed between runs gets a row for each state: no row mixes them."""
    states: dict[str, dict[str, None]] = defaultdict(dict)
    for result in results:
        states[result.encoder].pop(result.encoder_info.identity, None)
        states[result.encoder][result.encoder_info.identity] = None
    labels, notes = {}, []
    for encoder, identities in sorted(states.items()):
        *older, latest = identities
        labels[encoder, latest] = encoder
        labels |= {(encoder, old): f"{encoder} (outdated, {old[:6]})" for old in older}
        if older:
            notes.append(
                f"The weights, options or code of {encoder} changed between runs. "
                "Run it again on the tasks of its outdated rows to replace them."
            )
    return labels, notes


def _columns(results: Sequence[Result], metric: str | None) -> list[Column]:
    by_signature: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        by_signature[result.signature].append(result)
    titles = {s: min((len(r.task), r.task) for r in group)[1] for s, group in by_signature.items()}
    columns = []
    for signature, group in by_signature.items():
        title, latest = titles[signature], group[-1]
        if list(titles.values()).count(title) > 1:
            title += f" ({digest(signature)[:6]})"
        shown = metric if metric in latest.estimates else latest.metric
        references = {
            name: value
            for name in REFERENCES
            if shown == latest.metric and (value := latest.metrics.get(name)) is not None
        }
        direction = latest.estimates[shown].higher_is_better
        columns.append(
            Column(title, shown, direction, signature, latest.description, latest.n, references)
        )
    # Similarity first, then the tasks with a floor and ceiling, then the rest.
    return sorted(
        columns,
        key=lambda c: (
            not c.signature.startswith("sts|"),
            "floor" not in by_signature[c.signature][-1].metrics,
            _natural(c.title),
            c.signature,
        ),
    )


def _cells(results: dict[tuple[str, str], Result], column: Column) -> dict[tuple[str, str], Cell]:
    scores = {key: result.metrics[column.metric] for key, result in results.items()}
    defined = [score for score in scores.values() if score is not None]
    best = (max if column.higher_is_better else min)(defined, default=0.0)
    return {
        key: Cell(
            score,
            results[key].estimates[column.metric].ci,
            score is not None and abs(score - best) < 1e-9,
        )
        for key, score in scores.items()
    }


def _natural(text: str) -> list[tuple[int, str]]:
    """Sorts layer2 before layer10."""
    pieces = re.findall(r"[0-9]{1,9}|[^0-9]", text.casefold())
    return [(int(p), "") if p[0] in "0123456789" else (10**9, p) for p in pieces]
