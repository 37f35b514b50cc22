"""The tables and the picture of the two pages of findings."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev

from matplotlib.figure import Figure

from benchmarks.papers.records import Record, Stop
from benchmarks.papers.runs import (
    AUTOENCODER_STOPS,
    CURVE_TASKS,
    LONG,
    PRESETS,
    RUNS,
    VGVAE_TASKS,
)

VIEWS = ("semantic", "syntactic")
_LOWER_IS_BETTER = ("ted-knn", "prototypes")

Records = Mapping[str, Record]


def tables(records: Records) -> list[str]:
    return [table for make in (_vgvae, _gaps, _autoencoders) if (table := make(records))]


def draw_curves(record: Record, path: Path) -> None:
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    for axes, task in zip(figure.subplots(1, 2), CURVE_TASKS, strict=True):
        for view, style in zip(VIEWS, ("o-", "s--"), strict=True):
            scores = [stop.curve[task][view][0] for stop in record.stops.values()]
            axes.plot([step / 1000 for step in record.stops], scores, style, label=view)
        axes.set(title=task, xlabel="thousands of steps")
    axes.legend()
    figure.savefig(path, metadata={"Date": None})


def _vgvae(records: Records) -> str:
    def cell(stops: Sequence[Stop], view: str, task: str) -> str:
        return _spread([stop.scores[task][view][0] for stop in stops], int(task != "prototypes"))

    rows = [
        [f"`{name}`", str(len(stops)), view, *(cell(stops, view, task) for task in VGVAE_TASKS)]
        for name, stops in _last_stops(records).items()
        for view in VIEWS
    ]
    tasks = (f"`{task}`{' ↓' * (task in _LOWER_IS_BETTER)}" for task in VGVAE_TASKS)
    return _table(["model", "seeds", "view", *tasks], rows)


def _gaps(records: Records) -> str:
    def cell(stops: Sequence[Stop], task: str) -> str:
        sign = 1 if task.startswith("sts") or task in _LOWER_IS_BETTER else -1
        pairs = ([stop.scores[task][view][0] for view in VIEWS] for stop in stops)
        return _spread([sign * (semantic - syntactic) for semantic, syntactic in pairs], 1)

    tasks = [task for task in VGVAE_TASKS if task != "prototypes"]
    rows = [
        [f"`{name}`", *(cell(stops, task) for task in tasks)]
        for name, stops in _last_stops(records).items()
    ]
    return _table(["gap", *(f"`{task}`" for task in tasks)], rows)


def _last_stops(records: Records) -> dict[str, list[Stop]]:
    groups = {name: _seeds(records, name) for name in (*PRESETS, LONG)}
    return {name: [record.last for record in group] for name, group in groups.items() if group}


def _autoencoders(records: Records) -> str:
    def errors(stop: Stop) -> list[float]:
        return stop.scores["prototypes"]["default"]

    def cell(group: Sequence[Record], step: int) -> str:
        means = [fmean(errors(record.stops[step])) for record in group if step in record.stops]
        return _spread(means, 0) if means else ""

    def row(name: str, group: Sequence[Record]) -> list[str]:
        last = [error for record in group for error in errors(record.last)]
        wrong = [each for record in group for each in record.last.confusions]
        spaces = sum(count for template, _, count in wrong if template == "<spaces>")
        twelve = [r.last.scores["twelve"]["default"] for r in group if "twelve" in r.last.scores]
        return [
            name,
            str(len(group)),
            *(cell(group, step) for step in AUTOENCODER_STOPS),
            f"{min(last):.0f} to {max(last):.0f}",
            f"{spaces} of {sum(count for _, _, count in wrong)}",
            _spread(list(map(fmean, twelve)), 1) if twelve else "",
        ]

    names = (name.partition("_")[0] for name, run in RUNS.items() if run.model == "multitask")
    rows = [row(name, group) for name in dict.fromkeys(names) if (group := _seeds(records, name))]
    steps = (f"{step:,} steps" for step in AUTOENCODER_STOPS)
    return _table(["model", "seeds", *steps, "single sets", "runs of spaces", "12 templates"], rows)


def _seeds(records: Records, model: str) -> list[Record]:
    return [record for name, record in records.items() if name.partition("_")[0] == model]


def _spread(values: Sequence[float], digits: int) -> str:
    deviation = f" ± {stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{fmean(values):.{digits}f}{deviation}".replace("-", "−")


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (headings, *rows)]
    rule = "|---|" + "".join("---|" if each == "view" else "--:|" for each in headings[1:])
    return "\n".join([lines[0], rule, *lines[1:]]) if lines[1:] else ""
