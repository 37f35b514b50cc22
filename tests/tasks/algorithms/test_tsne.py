import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE
from sklearn.manifold._t_sne import _joint_probabilities, _kl_divergence

from bench.tasks.algorithms.tsne import affinities, tsne

POINTS = load_digits().data[:150]
THEIRS = _joint_probabilities(squareform(pdist(POINTS, "sqeuclidean")), 20, 0)


@pytest.mark.parametrize("scale", [1, 1e-30, 1e30])
def test_the_affinities_are_scikit_learns_at_any_scale(scale):
    found = squareform(affinities(POINTS * scale, 20), checks=False)
    np.testing.assert_allclose(found, THEIRS, rtol=1e-3, atol=1e-7)


def test_the_layout_is_as_faithful_as_scikit_learns():
    peer = TSNE(perplexity=20, init="random", max_iter=500, random_state=0, method="exact")
    divergence, _ = _kl_divergence(tsne(POINTS, 20).ravel(), THEIRS, 1, len(POINTS), 2)
    assert divergence < 1.05 * peer.fit(POINTS).kl_divergence_


@pytest.mark.parametrize("points", [np.zeros((8, 3)), np.eye(4).repeat(10, axis=0), np.eye(4)])
def test_equal_points_and_equal_distances_have_a_place(points):
    assert np.isfinite(tsne(points, len(points) / 4)).all()
