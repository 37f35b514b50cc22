"""The three questions that bench answers, and the tasks and controls behind them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from bench.leaderboard.board import Column, Row


class Question(NamedTuple):
    text: str
    short: str
    kinds: tuple[str, ...]


DOMINATES = Question(
    "What dominates the vector?",
    "dominant",
    ("sts", "pos-knn", "parse-knn", "ted-knn", "syntax-rsa", "prototypes", "translation"),
)
READABLE = Question(
    "What can be read from it?", "readable", ("probe", "probes", "senteval", "blimp")
)
MEANING = Question(
    "Does it follow meaning when the words mislead?",
    "meaning",
    ("meaning-vs-form", "sugarcrepe", "semantoneg", "paws", "costra"),
)
OTHER = Question("Other tasks", "other", ())
QUESTIONS = DOMINATES, READABLE, MEANING, OTHER

WORD_ORDER = "probe:word-order"  # the one probe that no set of words can pass
CONTROLS = {
    "bow": "Counts which words occur, and knows no order.",
    "position": "Counts which word stands at which place.",
    "length": "Knows only how many words a sentence has.",
    "random": "Draws a random vector for each sentence.",
    "untrained": "The model's architecture and tokeniser, with random weights.",
}
_CHANCE = {"sts": 0.0, "syntax-rsa": 0.0, "meaning-vs-form": 50.0}  # where no floor is stored
_LANGUAGE = re.compile(r"(.*\b)(pud-[a-z]{2})\b(.*)")


def question_of(column: Column) -> Question:
    kind = re.split("[:,]", column.members[0])[0] if column.members else column.kind
    return next((question for question in QUESTIONS if kind in question.kinds), OTHER)


def floor_of(column: Column) -> float | None:
    """What an encoder that knows nothing would get."""
    return column.references.get("floor", _CHANCE.get(column.kind))


def strongest_control(column: Column) -> Row | None:
    sign = 1 if column.higher_is_better else -1
    values = {
        row: sign * score.value
        for row, score in column.scores.items()
        if row.is_control and score.value is not None
    }
    return max(values, key=values.__getitem__, default=None)


def asks(column: Column) -> str:
    """What its task asks, in a sentence. A task that does not say gives its description."""
    if column.title.startswith(WORD_ORDER):
        return "Can a trained classifier tell whether two neighbouring words were swapped?"
    stated = (result.facts.question for result in column.results.values() if result.facts)
    if question := next(filter(None, stated), ""):
        return question
    if column.members and question_of(column) == READABLE:
        return (
            "Can a trained classifier read syntax from the vectors? "
            f"The mean of {len(column.members)} probes."
        )
    return column.description and f"{column.description}."


def by_language(columns: Iterable[Column]) -> dict[str, dict[str, Column]]:
    """Tasks that were run on several of PUD's languages, each with its column by corpus."""
    tasks: dict[str, dict[str, Column]] = defaultdict(dict)
    for column in columns:
        if (found := _LANGUAGE.fullmatch(column.title)) and not column.by_language:
            tasks[f"{found[1]}pud-*{found[3]}"][found[2]] = column
    return {task: each for task, each in tasks.items() if len(each) > 1}


def without_languages(columns: list[Column]) -> list[Column]:
    apart = {column for each in by_language(columns).values() for column in each.values()}
    return [column for column in columns if column not in apart]
