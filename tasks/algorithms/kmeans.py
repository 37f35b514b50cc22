"""Many runs of k-means (greedy k-means++, then Lloyd) on one table of inner products.

scikit-learn's would take over ten times as long here, as each of its steps costs every dimension.
"""

import math
from functools import partial

import numpy as np

from bench.core.compiled import compiled
from bench.core.contracts import Floats, Ints
from bench.core.cores import on_all_cores

_MOST_STEPS = 300


def kmeans_runs(points: Floats, k: int, runs: int) -> tuple[Ints, Floats]:
    """Each run's cluster for each point, and its inertia."""
    # Equal points become one weighted point, so that rounding can never part them.
    rows: dict[bytes, int] = {}
    distinct = np.array([rows.setdefault((point + 0.0).tobytes(), len(rows)) for point in points])
    _, firsts, counts = np.unique(distinct, return_index=True, return_counts=True)
    centered = points[firsts] - points.mean(axis=0)
    products, weights = centered @ centered.T, counts.astype(np.float64)

    k = min(k, len(firsts))
    draws = np.random.RandomState(0).random_sample((runs, k, 2 + int(math.log(k))))
    with on_all_cores() as threads:
        found = list(threads.map(partial(_one_run, products, weights), draws))
    return np.array([clusters[distinct] for clusters, _ in found]), np.array([i for _, i in found])


def _one_run(products: Floats, weights: Floats, draws: Floats) -> tuple[Ints, float]:
    return lloyd(products, weights, _seeds(products, weights, draws))


@compiled
def _seeds(products: Floats, weights: Floats, draws: Floats) -> Ints:
    """Of a few points drawn by squared distance, each seed is the one that helps most."""
    size, norms = len(weights), np.diag(products)
    seeds = np.empty(len(draws), np.int64)
    nearest = np.full(size, np.inf)
    for number in range(len(draws)):
        odds = (weights * nearest).cumsum() if number else weights.cumsum()
        least, best = np.inf, nearest
        tries = draws.shape[1] if number else 1
        for draw in draws[number, :tries]:
            point = min(int(np.searchsorted(odds, draw * odds[-1], side="right")), size - 1)
            distances = np.minimum(
                nearest, np.maximum(norms + norms[point] - 2 * products[point], 0)
            )
            total = (weights * distances).sum()
            if total < least:
                least, best, seeds[number] = total, distances, point
        nearest = best
    return seeds


@compiled
def lloyd(products: Floats, weights: Floats, seeds: Ints) -> tuple[Ints, float]:
    size, k = len(weights), len(seeds)
    # A centre is a cluster's sum over its mass. `sums[c, i]` is that sum's product with point i.
    sums, masses = products[seeds], np.ones(k)
    squares = np.diag(products)[seeds]
    clusters = np.full(size, -1, np.int64)
    for step in range(_MOST_STEPS):
        nearest, choice = np.full(size, np.inf), np.zeros(size, np.int64)
        for c in np.flatnonzero(masses):
            offset, scale = squares[c] / masses[c] ** 2, 2 / masses[c]
            for i in range(size):
                distance = offset - scale * sums[c, i]
                is_nearer = distance < nearest[i]
                nearest[i] = distance if is_nearer else nearest[i]
                choice[i] = c if is_nearer else choice[i]
        moved = np.flatnonzero(choice != clusters)
        if len(moved) == 0:
            break
        if step == 0:
            sums[:], masses[:] = 0, 0
        for point in moved:
            for c, weight in ((clusters[point], -weights[point]), (choice[point], weights[point])):
                if c >= 0:
                    masses[c] += weight
                    for j in range(size):
                        sums[c, j] += weight * products[point, j]
        clusters = choice
        squares[:] = 0
        for i in range(size):
            squares[clusters[i]] += weights[i] * sums[clusters[i], i]
    inertia = (weights * np.diag(products)).sum() - (squares / np.maximum(masses, 1)).sum()
    return clusters, inertia
