"""Which columns of a table hold the sentences and the score: by name, or else by content."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from bench.core.errors import BenchError, UsageError, quote, suggest
from bench.core.tables import Row

_STEMS = ("sentence", "sent", "s", "text", "question", "q", "word", "string", "phrase")
_SENTENCE_NAMES = [
    *((stem + a, stem + b) for stem in _STEMS for a, b in ("12", "ab")),
    *(("premise", "hypothesis"), ("source", "target"), ("src", "tgt"), ("first", "second")),
    *(("1string", "2string"), ("anchor", "positive"), ("sentence", "paraphrase")),
]
_SCORE_NAME = re.compile(
    "(gold|human|mean|avg|sts|similarity|relatedness)*"
    "(score|label|similarity|sim|relatedness|rating|gold|gs)|isduplicate|quality"
)
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", "?")
_NUMBER = re.compile(r"[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?")
_TRIPLE_NAMES = (
    {"sentence", "anchor", "original", "reference", "ref", "query"},
    {"paraphrase", "positive", "meaning", "samemeaning"},
    {"foil", "negative", "form", "sameform", "syntax", "samesyntax", "distractor", "exemplar"},
)
_KIND_NAMES = {"kind", "type", "category"}
_HEADER_WITHIN = 30


@dataclass(frozen=True)
class Layout:
    columns: list[int]  # the first sentence, the second and, if it is wanted, the score
    header: Row | None
    start: int  # the first row of data
    width: int


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def number_in(cell: str) -> float | None:
    """Also with a decimal comma, or marked as text in the ways that spreadsheets have."""
    text = cell.removeprefix("=").strip("'\" ").replace("−", "-").casefold()
    text = {"true": "1", "false": "0"}.get(text, text)
    if not _NUMBER.fullmatch(text):
        return None
    value = float(text.replace(",", "."))
    return value if math.isfinite(value) else None


def plain_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "", cell.casefold())


def find_layout(
    name: str, rows: Sequence[Row], asked: Sequence[str] | None, scored: bool
) -> Layout:
    roles = ["first sentence", "second sentence", *["score"] * scored]
    example = "+".join(role.split()[0].upper() for role in roles)
    if asked is not None and len(asked) != len(roles):
        raise UsageError(f"columns= takes {len(roles)} names or numbers: columns={example}.")
    place = _header_place(rows[:_HEADER_WITHIN], asked, len(roles))
    return _layout(name, rows, roles, example, place, asked, lambda table: table.guess(scored))


def find_triples(name: str, rows: Sequence[Row], asked: Sequence[str] | None) -> Layout:
    """A sentence, its paraphrase, its foil and, if there is such a column, the kind of item."""
    roles, example = ["sentence", "paraphrase", "foil"], "SENTENCE+PARAPHRASE+FOIL"
    if asked is not None and len(asked) not in (3, 4):
        raise UsageError(f"columns= takes 3 or 4 names or numbers: columns={example}[+KIND].")
    place = _triple_header_place(rows[:_HEADER_WITHIN], asked)
    return _layout(name, rows, roles, example, place, asked, _Table.triple)


def _triple_header_place(rows: Sequence[Row], asked: Sequence[str] | None) -> int | None:
    """The first row of three cells, if it holds names and no sentence."""
    wide = [place for place, row in enumerate(rows) if sum(map(bool, row.cells)) >= 3]
    if not wide:
        return None
    first = rows[wide[0]]
    known = set().union(*_TRIPLE_NAMES, (plain_name(a) for a in asked or () if not a.isdigit()))
    is_named = sum(plain_name(cell) in known for cell in first.cells) >= 2

    def words(row: Row) -> int:
        return max(len(cell.split()) + 2 * cell.endswith((".", "?", "!")) for cell in row.cells)

    looks_apart = len(wide) > 1 and words(first) <= 2 < min(words(rows[p]) for p in wide[1:])
    return wide[0] if first.line == 0 or is_named or looks_apart else None


def _layout(
    name: str,
    rows: Sequence[Row],
    roles: Sequence[str],
    example: str,
    place: int | None,
    asked: Sequence[str] | None,
    guess: Callable[["_Table"], list[int]],
) -> Layout:
    widths = Counter(len(row.cells) for row in rows if len(row.cells) >= len(roles))
    if not widths:
        where, found = (f"{name}:{rows[0].line}", len(rows[0].cells)) if rows else (name, 0)
        raise BenchError(
            f"{where}: expected {len(roles)} columns ({', '.join(roles)}), found {found}. "
            "Separate them with tabs, commas or semicolons."
        )
    header = None if place is None else rows[place]
    width = len(header.cells) if header else widths.most_common(1)[0][0]
    start = 0 if place is None else place + 1
    while header is None and start < len(rows) - 1 and sum(map(bool, rows[start].cells)) < 2:
        start += 1  # a title
    table = _Table(name, header, rows[start:], width, example)
    columns = [table.named(each) for each in asked] if asked else guess(table)
    if len(set(columns)) < len(columns):
        raise UsageError(f"{name}: columns= names one column twice. Write columns={example}.")
    return Layout(columns, header, start, width)


def _header_place(rows: Sequence[Row], asked: Sequence[str] | None, least: int) -> int | None:
    own = {plain_name(each) for each in asked or () if not each.isdigit()}
    for place, row in enumerate(rows):
        names = {plain_name(cell) for cell in row.cells}
        has_pair = any(names >= set(pair) for pair in _SENTENCE_NAMES)
        if row.line == 0 or (own and names >= own) or has_pair:
            return place
        # Below a row with a number, a sentence such as "Score" is data.
        if len(names) >= least and any(number_in(cell) is not None for cell in row.cells):
            return None
        if len(names) >= max(least, 3) and any(map(_SCORE_NAME.fullmatch, names)):
            return place
    return None


class _Table:
    def __init__(
        self, name: str, header: Row | None, rows: Sequence[Row], width: int, example: str
    ) -> None:
        self._name, self._example = name, example
        self._titles = header.cells if header else [""] * width
        self._names = list(map(plain_name, self._titles))
        self._cells = [
            [row.cells[i] for row in rows if i < len(row.cells) and row.cells[i]]
            for i in range(width)
        ]

    def named(self, asked: str) -> int:
        found = [i for i, title in enumerate(self._titles) if title == asked]
        found = found or [i for i, name in enumerate(self._names) if name == plain_name(asked)]
        if asked.isdecimal() and 1 <= int(asked) <= len(self._names):
            return int(asked) - 1
        if len(found) == 1:
            return found[0]
        titles = list(filter(None, self._titles))
        hint = f"{suggest(asked, titles)} " if titles and not found else ""
        raise BenchError(
            f"{self._name} has {len(found) or 'no'} column(s) named {asked!r}. {hint}"
            f"Columns can be given by number, from 1 to {len(self._names)}."
        )

    def guess(self, scored: bool) -> list[int]:
        sentences = self._sentences()
        return [*sentences, self._score(sentences)] if scored else sentences

    def triple(self) -> list[int]:
        named = [[i for i, x in enumerate(self._names) if x in names] for names in _TRIPLE_NAMES]
        kinds = [i for i, name in enumerate(self._names) if name in _KIND_NAMES][:1]
        if all(len(found) == 1 for found in named):
            return [found[0] for found in named] + kinds
        texts = [i for i, cells in enumerate(self._cells) if cells and not self._numbers(i)]
        texts = [i for i in texts if i not in kinds]
        if not any(self._names) and len(texts) == 4 and not self._is_prose(texts[3]):
            kinds = [texts.pop()]
        # The three roles look alike, so names that we don't know could stand in any order.
        is_numbered = [self._names[i][-1:] for i in texts] in (list("123"), list("abc"))
        if any(self._names) and not is_numbered:
            raise BenchError(
                f"{self._name}: can't tell the sentence, the paraphrase and the foil among "
                f"{', '.join(filter(None, self._titles))}. Choose with columns={self._example}."
            )
        return self._exactly(3, texts, "the three sentences") + kinds

    def _sentences(self) -> list[int]:
        pairs = [pair for pair in _SENTENCE_NAMES if set(pair) <= set(self._names)]
        found = [i for pair in pairs for n in pair for i, x in enumerate(self._names) if x == n]
        if not found:
            found = [
                i
                for i, cells in enumerate(self._cells)
                if cells and not self._numbers(i) and not _SCORE_NAME.fullmatch(self._names[i])
            ]
        if len(found) > 2 and not pairs:  # genres and labels are single words, or few
            found = [i for i in found if self._is_prose(i)] or found
        return self._exactly(2, found, "the sentences")

    def _score(self, sentences: Sequence[int]) -> int:
        others = [i for i in range(len(self._names)) if i not in sentences]
        named = [i for i in others if _SCORE_NAME.fullmatch(self._names[i])]
        found = [i for i in named if self._numbers(i)] or named
        if not found:
            numeric = [i for i in others if self._numbers(i) and not self._is_named_id(i)]
            found = [i for i in numeric if not self._is_id(i)]
            # In a few rows, the only numbers may rise by chance.
            found = found or [i for i in numeric if len(self._cells[i]) < 8]
        return self._exactly(1, found, "the score")[0]

    def _numbers(self, column: int) -> list[float]:
        """Empty unless most of the column's values are numbers."""
        cells = [cell for cell in self._cells[column] if not is_missing(cell)]
        numbers = [number for cell in cells if (number := number_in(cell)) is not None]
        return numbers if 2 * len(numbers) >= len(cells) else []

    def _is_named_id(self, column: int) -> bool:
        return bool(re.fullmatch(r"\w*id\d?|index\w*|idx|row|no|unnamed\d+", self._names[column]))

    def _is_id(self, column: int) -> bool:
        numbers = self._numbers(column)
        rises = all(a < b for a, b in pairwise(numbers))
        return all(n.is_integer() for n in numbers) and (rises or max(numbers) > 100)

    def _is_prose(self, column: int) -> bool:
        cells = self._cells[column]
        is_label = len(cells) >= 20 * len(set(cells)) and max(map(len, cells)) < 25
        return not is_label and 5 * sum(" " in cell or not cell.isascii() for cell in cells) > len(
            cells
        )

    def _exactly(self, count: int, found: list[int], what: str) -> list[int]:
        if len(found) == count:
            return found
        listed = ", ".join(
            f"{i + 1} ({quote(self._titles[i] or next(iter(self._cells[i]), ''), 30)})"
            for i in (found if len(found) > count else range(len(self._names)))
        )
        problem = (
            f"{what} could be in columns"
            if len(found) > count
            else f"can't find {what} among columns"
        )
        raise BenchError(
            f"{self._name}: {problem} {listed}. "
            f"Choose by name or number, with columns={self._example}."
        )
