"""Items of `meaning-vs-form`, from our own grammar or the user's files."""

from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from random import Random
from typing import NamedTuple

from bench.core.columns import find_triples
from bench.core.errors import BenchError
from bench.core.files import only_member
from bench.core.pairs import picked_cells
from bench.core.tables import read_rows
from bench.tasks.lexicon import Item, Verb, nouns, pick, verbs, words

ITEMS_EACH = 150
FOILS = ("other words", "swapped roles")


class Triple(NamedTuple):
    sentence: str
    paraphrase: str  # its meaning, in another form
    foil: str  # its form, with another meaning
    kinds: tuple[str, ...] = ()


class _Scene(NamedTuple):
    first: str
    second: str
    acts: tuple[Verb, ...]
    thing: str
    link: str


def _passive(s: _Scene) -> tuple[str, str]:
    (act,) = s.acts
    return f"{s.first} {act.past} {s.second}", f"{s.second} was {act.participle} by {s.first}"


def _dative_shift(s: _Scene) -> tuple[str, str]:
    start = f"{s.first} {s.acts[0].past}"
    return f"{start} {s.thing} to {s.second}", f"{start} {s.second} {s.thing}"


def _clause_order(s: _Scene) -> tuple[str, str]:
    main, other = f"{s.first} {s.acts[0].past}", f"{s.link} {s.second} {s.acts[1].past}"
    return f"{main} {other}", f"{other}, {main}"


def _cleft(s: _Scene) -> tuple[str, str]:
    rest = f"{s.acts[0].past} {s.second}"
    return f"{s.first} {rest}", f"it was {s.first} who {rest}"


# Each says a scene in two ways, with so many verbs of that list.
_ALTERNATIONS: dict[str, tuple[Callable[[_Scene], tuple[str, str]], str, int]] = {
    "passive": (_passive, "verbs of people", 1),
    "dative shift": (_dative_shift, "verbs of giving", 1),
    "clause order": (_clause_order, "intransitive verbs", 2),
    "cleft": (_cleft, "verbs of people", 1),
}


def generate_triples() -> list[Triple]:
    """Half start from each of the two forms, so that neither is always the paraphrase."""
    rng, triples = Random(0), list[Triple]()
    for (alternation, (say, verb_list, count)), foil in product(_ALTERNATIONS.items(), FOILS):
        found: dict[str, Triple] = {}
        while len(found) < ITEMS_EACH:
            scene, other = _unrelated_scenes(rng, verb_list, count)
            if foil == "swapped roles":
                other = scene._replace(first=scene.second, second=scene.first)
            side = len(found) % 2
            texts = say(scene)[side], say(scene)[1 - side], say(other)[side]
            sentence, paraphrase, same_form = (f"{text.capitalize()}." for text in texts)
            found.setdefault(sentence, Triple(sentence, paraphrase, same_form, (alternation, foil)))
        triples += found.values()
    return triples


def _unrelated_scenes(rng: Random, verb_list: str, count: int) -> list[_Scene]:
    """Two of one shape, with no noun, verb or adjective in common."""
    people, things = _several(rng, nouns("people"), 4), _several(rng, nouns("things"), 2)
    qualities = _several(rng, words("adjectives of people"), 4)
    is_described = rng.random() < 0.4  # all or none, so that a swap keeps the tree
    names = [
        f"the {quality} {person.singular}" if is_described else f"the {person.singular}"
        for person, quality in zip(people, qualities, strict=True)
    ]
    acts = tuple(_several(rng, verbs(verb_list), 2 * count))
    link = pick(rng, ("because", "before", "after", "although"))
    return [
        _Scene(names[2 * i], names[2 * i + 1], acts[i::2], f"the {things[i].singular}", link)
        for i in range(2)
    ]


def _several(rng: Random, items: Sequence[Item], count: int) -> list[Item]:
    chosen: dict[Item, None] = {}
    while len(chosen) < count:
        chosen[pick(rng, items)] = None
    return list(chosen)


def read_triples(
    path: Path, columns: Sequence[str] | None, sheet: str | None, encoding: str | None
) -> list[Triple]:
    source = only_member(path)
    rows = list(read_rows(source, sheet, encoding))
    layout = find_triples(str(source), rows, columns)
    triples = []
    for line, (first, second, third, *kind) in picked_cells(source, rows[layout.start :], layout):
        if not (first and second and third):
            raise BenchError(f"{source}:{line}: a sentence is blank. Fill it, or remove the row.")
        triples.append(Triple(first, second, third, tuple(filter(None, kind))))
    if not triples:
        raise BenchError(f"{source} holds no triples. Add some below its header.")
    return triples


def read_exemplars(path: Path, references: Path, encoding: str | None) -> list[Triple]:
    """A reference has the meaning of its line's source, and the syntax of its exemplar."""
    inputs = list(read_rows(only_member(path), None, encoding))
    lines = enumerate(only_member(references).lines(encoding), 1)
    targets = [(number, line.strip()) for number, line in lines if line.strip()]
    if len(inputs) != len(targets) or not inputs:
        raise BenchError(
            f"{path} has {len(inputs):,} lines of text, and {references} has {len(targets):,}. "
            "Give each item a line in both, with no title or header."
        )
    both_have_gaps = min(inputs[-1].line, targets[-1][0]) > len(inputs)
    triples = []
    for (line, cells), (number, target) in zip(inputs, targets, strict=True):
        if both_have_gaps and line != number:
            raise BenchError(
                f"{path}:{line} would go with {references}:{number}, as the files have blank "
                "lines in different places. Fill or remove them."
            )
        if len(cells) < 2 or not all(cells[:2]) or any(cells[2:]):
            raise BenchError(
                f"{path}:{line}: expected a meaning source, a tab and a syntax exemplar, but "
                f"found {sum(map(bool, cells))} field(s). Correct the line."
            )
        if "\t" in target:
            raise BenchError(f"{references}:{number}: expected one sentence. Remove the tab.")
        triples.append(Triple(target, cells[0], cells[1]))
    return triples
