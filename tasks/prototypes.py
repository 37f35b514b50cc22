"""`prototypes`: do sentences of one template cluster together (Brunner et al. 2018)?"""

from pathlib import Path

import numpy as np

from bench.core.contracts import Embed, Ints, Metric, Outcomes, Signature, Vectors
from bench.core.errors import BenchError, UsageError
from bench.core.files import Source
from bench.core.hashing import digest
from bench.tasks.templates import fill, read_templates

VERSION = 1
SENTENCES_EACH = 100
RUNS = 100
REPEATS = 5  # further sets of sentences, which give the interval
MOST_TEMPLATES = 100  # k-means holds a table of every pair of sentences

_BUILT_IN = Path(__file__).parent / "data" / "templates.txt"


def prototypes(
    file: Path | None = None, *, normalize: bool = False, encoding: str | None = None
) -> "Prototypes":
    """k-means clustering error over 14 sentence templates, or a file's; lower is better."""
    if encoding and not file:
        raise UsageError("prototypes: encoding= is for your own file. Leave it out.")
    templates = read_templates(Source(file or _BUILT_IN), encoding)
    if len(templates) > MOST_TEMPLATES:
        raise BenchError(f"{file} has more than the limit of {MOST_TEMPLATES} templates. Split it.")
    return Prototypes(templates, file.name if file else "Brunner et al. (2018)", normalize)


class Prototypes:
    metrics = (
        Metric("clustering_error", higher_is_better=False),
        Metric("least_inertia_error", higher_is_better=False),
    )

    def __init__(self, templates: list[str], origin: str, normalize: bool) -> None:
        self._templates, self._normalize = templates, normalize
        self._sets = [fill(templates, SENTENCES_EACH, seed) for seed in range(1 + REPEATS)]
        self._truth = np.repeat(np.arange(len(templates)), SENTENCES_EACH)
        self.description = f"{len(templates)} templates from {origin}, each filled 100 times"
        self.fingerprint = Signature.of(
            "prototypes", VERSION, digest(self._sets), normalize=str(normalize).lower()
        )

    def run(self, embed: Embed) -> dict[str, Outcomes]:
        embed.expect(sum(map(len, self._sets)))
        scored, *repeats = (
            {view: self._mistakes(m) for view, m in embed(sentences, counted=number == 0).items()}
            for number, sentences in enumerate(self._sets)
        )
        return {
            view: Outcomes(mistakes, self._totals, repeats=[self._totals(r[view]) for r in repeats])
            for view, mistakes in scored.items()
        }

    def _totals(self, mistakes: np.ndarray) -> dict[str, float]:
        return dict(zip((m.name for m in self.metrics), mistakes.sum(axis=0), strict=True))

    def _mistakes(self, vectors: Vectors) -> np.ndarray:
        """For each sentence, whether it is misplaced in the best run and in the tightest."""
        from bench.tasks.kmeans import kmeans_runs

        points = vectors.astype(np.float64)
        if self._normalize:
            norms = np.linalg.norm(points, axis=1, keepdims=True)
            points /= np.where(norms == 0, 1, norms)
        clusters, inertias = kmeans_runs(points, len(self._templates), RUNS)
        mistakes = np.array([misplaced(run, self._truth) for run in clusters])
        return mistakes[[mistakes.sum(axis=1).argmin(), inertias.argmin()]].T


def misplaced(clusters: Ints, truth: Ints) -> np.ndarray:
    """Whether each item is not of its cluster's majority."""
    table = np.zeros((clusters.max() + 1, truth.max() + 1), np.int64)
    np.add.at(table, (clusters, truth), 1)
    is_wrong: np.ndarray = table.argmax(axis=1)[clusters] != truth
    return is_wrong
