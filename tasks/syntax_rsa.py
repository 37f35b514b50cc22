"""`syntax-rsa`: among sentences of one length, do cosines rank pairs as their trees do?"""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from pydantic import PositiveInt

from bench.core.contracts import Embed, Figures, Floats, Ints, Metric, Outcomes, Signature, Vectors
from bench.core.errors import BenchError, UsageError
from bench.core.statistics import within_groups
from bench.tasks.corpora import Split, load_treebank
from bench.tasks.neighbors import unit_vectors
from bench.tasks.ted_knn import check_tree_sizes
from bench.tasks.treebank import Treebank

VERSION = 1
# Of one length. With fewer, a correlation is mostly noise, and would count as much as any other.
FEWEST_SENTENCES, MOST_SENTENCES = 8, 50


def syntax_rsa(
    pool: str = "gum",
    *,
    split: Split | None = None,
    size: PositiveInt | None = None,
    encoding: str | None = None,
) -> "SyntaxRsa":
    """Rank correlation of cosine and tree similarity within each length. Pools as for pos-knn."""
    if split and pool != "gum":
        raise UsageError("split= chooses among GUM's splits. Leave it out.")
    bank, description = load_treebank(pool, encoding, split or "test", size)
    bank.require_trees("syntax-rsa")
    return SyntaxRsa(bank, pool, description)


class _Pairs(NamedTuple):
    """Every pair of the sampled sentences of each length."""

    lengths: Ints
    first: Ints  # places in the sample
    second: Ints


class SyntaxRsa:
    """Outcomes: the sentences' numbers. A resample weights each pair by its sentences' counts."""

    metrics = (Metric("spearman"),)

    def __init__(self, bank: Treebank, name: str, description: str) -> None:
        self._bank, self._name = bank, name
        self.description = f"Pairs of equal length from {description}"
        self._sample = _sample(bank)
        self._lengths = bank.words.lengths[self._sample]
        if len(self._sample) == 0:
            raise BenchError(
                f"{name} has no length with {FEWEST_SENTENCES} different sentences. Add more."
            )
        check_tree_sizes(bank, name, "syntax-rsa")
        self.fingerprint = Signature.of("syntax-rsa", VERSION, bank.digest())

    @cached_property
    def _gold(self) -> tuple[_Pairs, Ints]:
        """Without the lengths whose trees are all equally far apart: those have no order."""
        from bench.tasks.ted import TreeDistances

        first, second = np.nonzero(np.triu(self._lengths[:, None] == self._lengths, 1))
        lengths = self._lengths[first]
        distances = TreeDistances(self._bank, "unit").between(
            self._sample[first], self._sample[second]
        )
        ordered = [n for n in np.unique(lengths) if np.ptp(distances[lengths == n])]
        if not ordered:
            raise BenchError(
                f"in {self._name}, all trees of one length are equally far apart. Add others."
            )
        kept = np.isin(lengths, ordered)
        return _Pairs(lengths[kept], first[kept], second[kept]), distances[kept]

    def run(self, embed: Embed) -> dict[str, Outcomes]:
        pairs, _ = self._gold
        used = np.flatnonzero(np.isin(self._lengths, pairs.lengths))
        views = embed(self._bank.sentences(self._sample[used]))
        return {view: self._outcomes(used, vectors) for view, vectors in views.items()}

    def _outcomes(self, used: Ints, vectors: Vectors) -> Outcomes:
        (pairs, distances), unit = self._gold, unit_vectors(vectors)
        places = used.searchsorted(pairs.first), used.searchsorted(pairs.second)
        cosines = (unit @ unit.T)[places].round(9)  # so that noise does not order equal pairs
        lengths, groups = np.unique(pairs.lengths, return_inverse=True)
        levels = _levels(groups, cosines), _levels(groups, -distances)
        correlate = partial(_correlations, groups, levels, places, len(used))
        each = correlate(np.arange(len(used)))

        def reduce(rows: Floats) -> Figures:
            found = correlate(rows.astype(np.intp))
            # A length whose cosines are all equal shows no syntax; leaving it out would flatter.
            return {"spearman": None if np.isnan(found).all() else np.nan_to_num(found).mean()}

        by_length = {
            str(length): {"spearman": value, "n": (self._lengths == length).sum()}
            for length, value in zip(lengths, each, strict=True)
        }
        return Outcomes(
            np.arange(len(used)),
            reduce,
            within_groups(self._lengths[used]),
            breakdowns={"length": by_length},
            counts={"pairs": len(groups), "left_out": len(self._bank.words.lengths) - len(used)},
            undefined="all sentences of one length have the same cosine",
        )


def _sample(bank: Treebank) -> Ints:
    """Seeded, by length, and without repeats: any encoder would find a sentence's copy."""
    lengths, rng, sample = bank.words.lengths, np.random.RandomState(0), list[int]()
    for length in np.unique(lengths):
        distinct: dict[bytes, int] = {}
        for row in rng.permutation(np.flatnonzero(lengths == length)):
            distinct.setdefault(bank.words.row(row).tobytes(), row)
            if len(distinct) == MOST_SENTENCES:
                break
        if len(distinct) >= FEWEST_SENTENCES:
            sample += distinct.values()
    return np.array(sample, np.int64)


def _levels(groups: Ints, values: Floats | Ints) -> Ints:
    """Each value's place among the distinct values, by group and then by size."""
    levels: Ints = np.unique(np.column_stack([groups, values]), axis=0, return_inverse=True)[1]
    return levels.ravel()


def _correlations(
    groups: Ints, levels: tuple[Ints, Ints], places: tuple[Ints, Ints], size: int, drawn: Ints
) -> Floats:
    """Spearman's correlation in each group, over the pairs of different drawn sentences."""
    copies = np.bincount(drawn, minlength=size).astype(np.float64)
    weights = copies[places[0]] * copies[places[1]]
    totals = np.bincount(groups, weights)

    def centred_ranks(levels: Ints) -> Floats:
        counts = np.bincount(levels, weights)
        ranks: Floats = (counts.cumsum() - counts / 2)[levels] - (totals.cumsum() - totals / 2)[
            groups
        ]
        return ranks

    x, y = map(centred_ranks, levels)
    xy, xx, yy = (np.bincount(groups, weights * product) for product in (x * y, x * x, y * y))
    with np.errstate(invalid="ignore"):
        correlations: Floats = 100 * xy / np.sqrt(xx * yy)
    return correlations
