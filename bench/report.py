"""What `bench.run` returns."""

import html
from collections.abc import Iterable
from typing import Any

from rich.cells import cell_len

from bench.core.console import printable
from bench.core.results import Result

_HEADINGS = ("encoder", "view", "task", "metric", "score", "95% interval", "n")
_FIRST_NUMERIC = _HEADINGS.index("score")


class Results(tuple[Result, ...]):
    """A result for each encoder, view and task. Prints as a table."""

    def __new__(cls, results: Iterable[Result] = ()) -> "Results":
        return super().__new__(cls, results)

    def to_records(self) -> list[dict[str, Any]]:
        """Flat rows for `pandas.DataFrame`, with a column for each metric and count."""
        records = []
        for result in self:
            record = result.summary()
            record["ci_low"], record["ci_high"] = record.pop("ci") or (None, None)
            extras = record.pop("counts") | record.pop("metrics")
            records.append(record | {k: v for k, v in extras.items() if k not in record})
        return records

    def __repr__(self) -> str:
        rows = [list(_HEADINGS), *map(_cells, self)]
        widths = [max(cell_len(row[i]) for row in rows) for i in range(len(_HEADINGS))]
        lines = []
        for row in rows:
            gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
            cells = (
                cell + gap if i < _FIRST_NUMERIC else gap + cell
                for i, (cell, gap) in enumerate(zip(row, gaps, strict=True))
            )
            lines.append("  ".join(cells))
        return "\n".join([*lines, *self._notes()])

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        head = "".join(f"<th>{heading}</th>" for heading in _HEADINGS)
        rows = ("".join(f"<td>{html.escape(c)}</td>" for c in _cells(result)) for result in self)
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self._notes())
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{notes}"

    def _notes(self) -> list[str]:
        return [
            printable(f"{r.encoder} ({r.view}) on {r.task} is undefined: {r.undefined}.")
            for r in self
            if r.score is None
        ]


def _cells(result: Result) -> list[str]:
    arrow = "↑" if result.estimates[result.metric].higher_is_better else "↓"
    return [
        *map(printable, (result.encoder, result.view, result.task, f"{result.metric} {arrow}")),
        "undefined" if result.score is None else f"{result.score:.2f}",
        "" if result.ci is None else "{:.2f} to {:.2f}".format(*result.ci),
        str(result.n),
    ]
