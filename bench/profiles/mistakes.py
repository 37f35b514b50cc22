"""A few real items that an encoder got wrong."""

from collections.abc import Iterator, Sequence

from bench.data.hashing import digest
from bench.leaderboard.sections.blocks import Term
from bench.profiles.findings import Finding
from bench.results.item_files import Item

_LONGEST = 110  # characters; a short item shows the fault at a glance
_NEARER = "“{text}” is nearer to “{prediction}” than to “{gold}”"
_WORDINGS = {
    "sts-b": "People rate “{text}” and “{other}” {gold:.1f} of 5, and their cosine is "
    "{prediction:.2f}.",
    "word-order": "The probe takes “{text}” for {prediction}, and it is {gold}.",
    "meaning-vs-form": _NEARER,
    "sugarcrepe": "“{text}” and “{gold}” mean the same, but one of them is nearer to "
    "“{prediction}”",
    "semantoneg": _NEARER,
}


def mistakes_of(findings: Sequence[Finding]) -> Iterator[Term]:
    """A short one of each task, drawn by lot, or a similarity task's worst. A tie is no mistake."""
    for finding in (finding for finding in findings if finding.name in _WORDINGS):
        result = finding.column.results[finding.row]
        wrong = (i for i in result.iter_items() if i["score"] is not None and i["score"] <= 0)
        if item := min(wrong, key=_precedence, default=None):
            yield Term(finding.name, _WORDINGS[finding.name].format_map(item))


def _precedence(item: Item) -> tuple[bool, float, str]:
    is_long = any(len(value) > _LONGEST for value in item.values() if isinstance(value, str))
    return is_long, item["score"], digest(item["text"])
