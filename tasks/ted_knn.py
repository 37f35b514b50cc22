"""`ted-knn`: the tree edit distance to the nearest pool sentence, of any length."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import PositiveInt

from bench.core.contracts import Figures, Floats, Ints, Metric, Signature
from bench.core.errors import BenchError
from bench.tasks.corpora import Corpus, Split, load_corpus
from bench.tasks.knn import NeighborTask, Protocol
from bench.tasks.tree_tops import top_levels
from bench.tasks.treebank import Treebank

if TYPE_CHECKING:
    from bench.tasks.ted import TreeDistances

VERSION = 1
DEPTHS = (2, 3)
# Time grows with up to the fourth power of the size. CRAFT's largest tree has under 800 nodes.
MAX_NODES = 2_000
MAX_LABELS = 10_000  # the cost of each renaming is kept in a table

Costs = Literal["unit", "characters"]


def ted_knn(
    pool: str = "gum",
    *,
    test: str | None = None,
    split: Split | None = None,
    size: PositiveInt | None = None,
    costs: Costs = "unit",
    function_tags: Literal["cut", "keep"] = "cut",
    engine: Literal["compiled", "zss"] = "compiled",
    protocol: Protocol = "default",
    encoding: str | None = None,
) -> "TedTask":
    """Tree edit distance to the nearest sentence; lower is better. Pools as for pos-knn."""
    corpus, description = load_corpus(pool, test, split, size, encoding, function_tags == "keep")
    corpus.bank.require_trees("ted-knn")
    check_tree_sizes(corpus.bank, pool, "ted-knn")
    # The engine is not part of it: both give the same distances.
    signature = Signature.of(
        "ted-knn",
        VERSION,
        corpus.digest,
        costs=costs,
        function_tags=function_tags,
        protocol=protocol,
    )
    return TedTask(corpus, description, protocol, signature, costs, engine == "zss")


def check_tree_sizes(bank: Treebank, pool: str, task: str) -> None:
    if (nodes := bank.labels.lengths.max()) > MAX_NODES:
        raise BenchError(
            f"{bank.largest}: this tree has {nodes:,} nodes, and {task}'s limit is "
            f"{MAX_NODES:,}. Remove it, or split it into sentences."
        )
    if (labels := len(bank.names)) > MAX_LABELS:
        raise BenchError(
            f"{pool} has {labels:,} different labels and tags, and {task}'s limit is "
            f"{MAX_LABELS:,}. Use coarser tags."
        )


class TedTask(NeighborTask):
    """Outcomes: the distance and, for an encoder's neighbours, whether the tops match."""

    metrics = (Metric("ted", False), *(Metric(f"template_match_{depth}") for depth in DEPTHS))

    def __init__(
        self,
        corpus: Corpus,
        description: str,
        protocol: Protocol,
        signature: Signature,
        costs: Costs,
        uses_zss: bool,
    ) -> None:
        super().__init__(corpus, description, protocol, same_length=False)
        self.fingerprint, self._costs, self._uses_zss = signature, costs, uses_zss

    @cached_property
    def _distances(self) -> "TreeDistances":
        from bench.tasks.ted import TreeDistances

        return TreeDistances(self.corpus.bank, self._costs)

    def compare(self, neighbors: Ints) -> Floats:
        return self._distances.between(self.test, neighbors)[:, None].astype(np.float64)

    def compare_chosen(self, neighbors: Ints) -> Floats:
        between = self._distances.between_by_zss if self._uses_zss else self._distances.between
        top = partial(top_levels, self.corpus.bank)
        pairs = zip(self.test, neighbors, strict=True)
        matches = [[100.0 * (top(a, d) == top(b, d)) for d in DEPTHS] for a, b in pairs]
        return np.column_stack([between(self.test, neighbors), matches])

    def best_possible(self) -> Floats:
        return self._distances.minima(self.test, self.pool)[:, None].astype(np.float64)

    def reduce(self, rows: Floats) -> Figures:
        return {metric.name: mean for metric, mean in zip(self.metrics, rows.mean(0), strict=False)}
