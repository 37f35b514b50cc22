"""Many sentences and trees in a few flat arrays."""

import hashlib
import json
from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Literal

import numpy as np

from bench.core.contracts import Sentence
from bench.core.errors import BenchError
from bench.core.ragged import Ragged
from bench.tasks.brackets import Tree

Tags = Literal["xpos", "upos"]


@dataclass(frozen=True)
class Treebank:
    vocabulary: list[str]
    names: list[str]  # of the labels and tags
    words: Ragged
    labels: Ragged  # in postorder
    leftmost: Ragged
    xpos: Ragged  # in brackets, the preterminals
    upos: Ragged
    # Places, as FILE:LINE, for messages.
    largest: str
    first_without: dict[str, str]  # by what is lacking: "tree", "xpos" or "upos"

    def sentences(self, rows: Iterable[int]) -> list[Sentence]:
        tokens = (tuple(self.vocabulary[w] for w in self.words.row(row).tolist()) for row in rows)
        return [Sentence(" ".join(words), words) for words in tokens]

    def tags(self, asked: Tags | None) -> tuple[Tags, Ragged]:
        has_xpos = "_" not in self.names or (self.xpos.values != self.names.index("_")).any()
        kind = asked or ("xpos" if has_xpos else "upos")
        if place := self.first_without.get(kind):
            other = "upos" if kind == "xpos" else "xpos"
            remedy = "Add the tags" if other in self.first_without else f"Use tags={other}"
            raise BenchError(f"{place}: a word here has no {kind.upper()} tag. {remedy}.")
        return kind, self.xpos if kind == "xpos" else self.upos

    def require_trees(self, task: str) -> None:
        if place := self.first_without.get("tree"):
            raise BenchError(
                f"{place}: this sentence has no constituency tree, and {task} compares phrases, "
                "which dependencies don't give. Use pos-knn, brackets, or CoNLL-U with a "
                "'# constituency =' comment."
            )

    def digest(self) -> str:
        hasher = hashlib.sha256(json.dumps([self.vocabulary, self.names]).encode())
        for column in (self.words, self.labels, self.leftmost, self.xpos, self.upos):
            for part in column:
                hasher.update(part.data)
        return hasher.hexdigest()


class TreebankBuilder:
    def __init__(self) -> None:
        self._vocabulary: dict[str, int] = defaultdict(count().__next__)
        self._names: dict[str, int] = defaultdict(count().__next__)
        self._columns = [(array("i"), array("q", [0])) for _ in range(5)]
        self._largest = (0, "")
        self._first_without: dict[str, str] = {}
        self.size = self.empty_trees = 0

    def add(self, trees: Iterable[Tree], source: str) -> None:
        word_id, name_id = self._vocabulary.__getitem__, self._names.__getitem__
        for tree in trees:
            if not tree.words:
                self.empty_trees += 1
                continue
            rows = (
                map(word_id, tree.words),
                map(name_id, tree.labels),
                tree.leftmost,
                map(name_id, tree.tags),
                map(name_id, tree.universal_tags or ()),
            )
            for (values, offsets), row in zip(self._columns, rows, strict=True):
                values.extend(row)
                offsets.append(len(values))
            self.size += 1
            if len(tree.labels) > self._largest[0]:
                self._largest = len(tree.labels), f"{source}:{tree.line}"
            lacks = {
                "tree": not tree.labels,
                "xpos": tree.universal_tags is not None and "_" in tree.tags,
                "upos": tree.universal_tags is None or "_" in tree.universal_tags,
            }
            for what, is_lacking in lacks.items():
                if is_lacking and what not in self._first_without:
                    self._first_without[what] = f"{source}:{tree.line}"

    def build(self) -> Treebank:
        words, labels, leftmost, xpos, upos = (
            Ragged(np.asarray(values), np.asarray(offsets)) for values, offsets in self._columns
        )
        return Treebank(
            *(list(self._vocabulary), list(self._names), words, labels, leftmost, xpos, upos),
            largest=self._largest[1],
            first_without=self._first_without,
        )
