"""Exact t-SNE (van der Maaten and Hinton 2008), for the few hundred points of a picture.

At that size, whole matrices take a third of the time of scikit-learn's approximation.
"""

import numpy as np

from bench.core.contracts import Floats, Vectors

_STEPS, _EXAGGERATED_STEPS, _EXAGGERATION = 500, 250, 12
_LEAST_RATE, _LEAST_GAIN = 50, 0.01
_LOG_PRECISIONS, _BISECTIONS = (-20.0, 40.0), 24


def tsne(points: Floats, perplexity: float) -> Floats:
    """A place on the plane for each point."""
    wanted = affinities(points, perplexity).astype(np.float32)
    places = 1e-4 * np.random.RandomState(0).standard_normal((len(points), 2))
    rate = max(len(points) / _EXAGGERATION / 4, _LEAST_RATE)
    # At first the neighbours pull harder, so that clusters form and can pass each other.
    for target, momentum, steps in (
        (_EXAGGERATION * wanted, 0.5, _EXAGGERATED_STEPS),
        (wanted, 0.8, _STEPS - _EXAGGERATED_STEPS),
    ):
        move, gains = np.zeros_like(places), np.ones_like(places)
        for _ in range(steps):
            gradient = _gradient(target, places)
            gains = np.where(move * gradient < 0, gains + 0.2, gains * 0.8).clip(_LEAST_GAIN)
            move = momentum * move - rate * gains * gradient
            places += move
    return places


def affinities(points: Floats, perplexity: float) -> Floats:
    """How likely each two points are to be neighbours. Each has about `perplexity` of those."""
    centered = points - points.mean(axis=0)
    centered /= np.abs(centered).max() or 1
    norms = np.vecdot(centered, centered)
    squares = norms + norms[:, None] - 2 * centered @ centered.T
    is_other = ~np.eye(len(points), dtype=bool)
    others = squares[is_other].reshape(len(points), -1)
    others = (others - others.min(axis=1, keepdims=True)) / (others.mean() or 1)
    low, high = (np.full((len(points), 1), end) for end in _LOG_PRECISIONS)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        energies = np.minimum(others * np.exp(middle), 50)  # no weight gets too small for float32
        weights = np.exp(-energies)
        total = weights.sum(axis=1, keepdims=True)
        entropy = np.log(total) + np.vecdot(weights, energies)[:, None] / total
        is_too_wide = entropy > np.log(perplexity)
        low, high = np.where(is_too_wide, middle, low), np.where(is_too_wide, high, middle)
    chances = np.zeros_like(squares)
    chances[is_other] = (weights / total).ravel()
    return np.asarray((chances + chances.T) / (2 * len(points)))


def _gradient(target: Vectors, places: Floats) -> Floats:
    rough = places.astype(np.float32)
    x, y = np.ascontiguousarray(rough.T)
    nearness = 1 / (1 + np.square(x - x[:, None]) + np.square(y - y[:, None]))
    np.fill_diagonal(nearness, 0)
    forces = (target - nearness / nearness.sum()) * nearness
    return np.asarray(4 * (forces.sum(axis=1)[:, None] * rough - forces @ rough), np.float64)
