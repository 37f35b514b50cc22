"""One HTML page that needs no other file."""

import base64
import html
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from itertools import accumulate

from bench.core.console import printable
from bench.leaderboard.pictures import Picture
from bench.leaderboard.sections.blocks import Cell, Section, Table, Term


def to_html(sections: Sequence[Section]) -> str:
    """The first section's title is the page's."""
    first, *rest = sections
    parts = [f"<h1>{_escape(first.title)}</h1>", _chooser(sections), *_blocks(first)]
    for section in rest:
        parts += [f"<h2>{_escape(section.title)}</h2>", *_blocks(section)]
    style, script = (
        files(__package__).joinpath(f"webpage.{kind}").read_text("utf-8") for kind in ("css", "js")
    )
    body = "\n".join(parts)
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width">\n'
        f"<title>{_escape(first.title)}</title>\n<style>\n{style}</style>\n"
        f"{body}\n<script>\n{script}</script>\n</html>\n"
    )


def _escape(text: str) -> str:
    return html.escape(printable(text))


def _chooser(sections: Sequence[Section]) -> str:
    tables = [block for each in sections for block in each.blocks if isinstance(block, Table)]

    def boxes(kind: str, names: Iterable[str]) -> str:
        labels = (
            f'<label><input type="checkbox" name="{kind}" value="{name}" checked> {name}</label>'
            for name in map(_escape, dict.fromkeys(filter(None, names)))
        )
        buttons = "<button>all</button><button>none</button>"
        return f"<fieldset><legend>{kind}s</legend>{buttons}{' '.join(labels)}</fieldset>"

    encoders = (row[0].encoder for table in tables for group in table.groups for row in group)
    tasks = (column.title for table in tables for column in table.columns)
    return (
        "<details><summary>Choose encoders and tasks</summary>"
        f"{boxes('encoder', encoders)}{boxes('task', tasks)}"
        "<p>This hides rows and columns of the tables. Ranks, bold and pictures stay those of "
        "them all.</p></details>"
    )


def _blocks(section: Section) -> Iterator[str]:
    caption = ""
    for block in section.blocks:
        if isinstance(block, Table):
            if block.caption != caption:
                yield f"<p>{_escape(caption := block.caption)}</p>"
            yield _table(block)
        elif isinstance(block, Picture):
            image = base64.b64encode(block.render("svg")["svg"]).decode()
            source = f"data:image/svg+xml;base64,{image}"
            yield f'<div class="picture"><img alt="{_escape(block.title)}" src="{source}"></div>'
            yield f"<p>{_escape(block.caption)}</p>"
        elif isinstance(block, str):
            yield f"<p>{_escape(block)}</p>"
        else:
            yield f"<ul>{''.join(map(_term, block))}</ul>"


def _term(term: Term) -> str:
    code = f" <code>{_escape(term.code)}</code>" * bool(term.code)
    kind = ' class="inner"' * term.is_inner
    return f"<li{kind}><b>{_escape(term.name)}</b>: {_escape(term.text)}{code}</li>\n"


def _table(table: Table) -> str:
    texts, width = table.text_columns, len(table.headings)
    starts = list(accumulate((count for *_, count in table.spans), initial=texts))[:-1]
    marks = [""] * texts + [
        f' class="figure{" first" * (i in starts)}"' for i in range(texts, width)
    ]
    for place, column in enumerate(table.columns, texts):
        marks[place] += f' data-task="{_escape(column.title)}"'
    head = ""
    if table.spans:
        spans = (f'<th class="span" colspan="{n}">{text}</th>' for text, _, n in table.spans)
        head = f"<tr>{'<th></th>' * texts}{''.join(spans)}</tr>"
    headings = (
        f'<th{marks[i]} data-span="{sum(start <= i for start in starts) - 1}">{text}</th>'
        for i, text in enumerate(map(_heading if table.is_sortable else _escape, table.headings))
    )
    groups = []
    for number, rows in enumerate(table.groups):
        lines = [_row(row, marks) for row in rows]
        if rows and number in table.labels:
            label = _row([Cell(table.labels[number], italic=True), *[Cell()] * (width - 1)], marks)
            lines.insert(0, label.replace("<tr", '<tr class="label"'))
        groups.append(f"<tbody>\n{''.join(lines)}</tbody>" if rows else "")
    kind = ' class="wraps"' * table.wraps + " data-low-is-best" * table.low_is_best
    return (
        f'<div class="scroll"><table{kind}><thead>{head}<tr>{"".join(headings)}</tr></thead>'
        f"{''.join(groups)}</table></div>"
    )


def _heading(text: str) -> str:
    parted = re.sub(r" (\(\S+) ([↑↓]\))$", r" <br>\1&nbsp;\2", _escape(text))
    return f"<button>{parted}</button>"


def _row(cells: Sequence[Cell], marks: Sequence[str]) -> str:
    owner = f' data-encoder="{_escape(cells[0].encoder)}"' * bool(cells[0].encoder)
    return f"<tr{owner}>{''.join(map(_cell, cells, marks))}</tr>\n"


def _cell(cell: Cell, marks: str) -> str:
    text = _escape(cell.text)
    text = f"<b>{text}</b>" if cell.bold else f"<i>{text}</i>" if cell.italic else text
    if cell.value is not None:
        marks += f' data-value="{cell.value:.6f}"'
    if cell.rank:
        marks += f' data-rank="{cell.rank.place}" data-ties="{cell.rank.tied_with}"'
    return f"<td{marks}>{text}{f' <small>{cell.small}</small>' if cell.small else ''}</td>"
