"""One stack of features for all splits, which each standardises by its own training rows."""

from collections.abc import Sequence

import numpy as np

from bench.core.contracts import Floats, Ints
from bench.tasks.probing.arrays import (
    Array,
    cast,
    device_of,
    library,
    put,
    put_as,
    row_blocks,
    take_rows,
    to_numpy,
    zeros,
)

_MEDIAN_OF = 15
# With these, no product of a feature and a weight overflows float32.
_FARTHEST, _LEAST_DEVIATION = 1e6, 1e-25


def safe_features(stack: Array, training: Ints) -> Array:
    """The columns that vary over `training`, shifted and scaled to where float32 is safe.

    Standardising undoes any shift and scale. A shift by the median leaves sparse counts sparse.
    """
    xp, device = library(stack), device_of(stack)
    sample = to_numpy(take_rows(stack, training[:: max(1, len(training) // _MEDIAN_OF)]))
    low = high = middle = np.sort(sample, axis=1)[:, sample.shape[1] // 2]
    for rows in row_blocks(stack, len(training)):
        block = take_rows(stack, training[rows])
        low = np.minimum(low, to_numpy(xp.amin(block, 1)))
        high = np.maximum(high, to_numpy(xp.amax(block, 1)))
    kept = np.flatnonzero((high > low).any(axis=0))
    if not len(kept):
        return zeros(stack, *stack.shape[:2], 1)
    spans = (high.astype(np.float64) - low)[:, None, kept]
    dtype = np.float32 if spans.max() < 1e38 else np.float64
    # A column may vary in one view and not in another, where it becomes 0.
    spans = put_as(np.where(spans > 0, spans, np.inf), dtype, device)
    shift = put_as(middle[:, None, kept], dtype, device)
    columns = put(kept, device) if len(kept) < stack.shape[2] else slice(None)
    scaled = zeros(stack, *stack.shape[:2], len(kept))
    with np.errstate(over="ignore"):
        for rows in row_blocks(stack, stack.shape[1]):
            block = stack[:, rows][..., columns] - shift
            block /= spans
            scaled[:, rows] = xp.clip(block, -_FARTHEST, _FARTHEST, out=block)
    return scaled


def row_shares(trainings: Sequence[Ints]) -> tuple[Ints, Floats]:
    """The rows that any of the sets has, and each row's weight in each set's mean."""
    union = np.flatnonzero(np.bincount(np.concatenate(trainings)))
    shares = np.zeros((len(trainings), len(union)))
    for own, rows in zip(shares, trainings, strict=True):
        own[np.searchsorted(union, rows)] = 1 / len(rows)
    return union, shares


def standardisation(features: Array, trainings: Sequence[Ints]) -> tuple[Array, Array]:
    """The means and inverse deviations, as (views, sets, width); 0 for a constant feature."""
    xp, (union, shares) = library(features), row_shares(trainings)
    shares = put_as(shares, np.float64, device_of(features))
    mean: Array = 0
    square: Array = 0
    for rows in row_blocks(features, len(union)):
        block = cast(take_rows(features, union[rows]), "float64")
        mean += shares[:, rows] @ block
        square += shares[:, rows] @ xp.square(block, out=block)
    variance = square - mean**2
    varies = variance > (1e-10 * square).clip(_LEAST_DEVIATION**2)
    inverse = xp.where(varies, variance, np.inf) ** -0.5
    return cast(mean, "float32"), cast(inverse, "float32")
