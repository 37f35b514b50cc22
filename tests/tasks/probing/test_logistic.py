import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import close

from bench.tasks.probing import logistic, objective
from bench.tasks.probing.arrays import products
from bench.tasks.probing.fits import Round, accuracy
from bench.tasks.probing.items import Split
from bench.tasks.probing.lbfgs import minimise
from bench.tasks.probing.logistic import Logistic
from bench.tasks.probing.objective import PENALTIES

ROWS = np.arange(240)
SPLITS = [Split(*np.split(np.roll(ROWS, 80 * fold), [120, 160])) for fold in range(3)]


def problem(classes=2, width=20, is_sparse=False):
    rng = np.random.RandomState(0)
    vectors = rng.randn(len(ROWS), width) @ rng.randn(width, width) + 5
    if is_sparse:
        vectors = rng.poisson(0.02, vectors.shape)
    logits = StandardScaler().fit_transform(vectors) @ rng.randn(width, classes)
    return vectors.astype(np.float32), (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def fit(vectors, labels, splits=SPLITS):
    training = np.unique([split.train for split in splits])
    return Logistic(vectors.astype(np.float32)[None], labels, training)([Round(splits, accuracy)])[
        0
    ]


def likelihoods(fits):
    return np.concatenate([each.test.likelihoods[0] for each in fits])


@pytest.mark.parametrize("shape", [(2, 20), (4, 20), (2, 200), (9, 30), (2, 150, True)])
def test_every_fit_and_the_choice_are_scikit_learns(shape, monkeypatch):
    monkeypatch.setattr(objective, "TOLERANCE", 1e-6)
    vectors, labels = problem(*shape)
    solver = Logistic(vectors[None], labels, ROWS)
    weights, biases, solved = solver.solve([[split.train for split in SPLITS]])
    assert solved.all()
    exact = vectors.astype(np.float64)
    for own, ((train, dev, test), found) in enumerate(
        zip(SPLITS, fit(vectors, labels), strict=True)
    ):
        models = [
            make_pipeline(StandardScaler(), LogisticRegression(C=c, tol=1e-9, max_iter=999))
            for c in PENALTIES
        ]
        scores = [m.fit(exact[train], labels[train]).score(exact[dev], labels[dev]) for m in models]
        expected = [m.predict_proba(exact[test])[range(80), labels[test]] for m in models]
        close(solver.answers(weights[:, own], biases[:, own], test).likelihoods[0], expected, 1e-3)
        assert found.penalties == PENALTIES[np.argmax(scores)]
        assert (found.test.predictions == models[np.argmax(scores)].predict(exact[test])).all()


def test_the_smallest_c_wins_a_tie():
    labels = ROWS % 2
    assert {each.penalties[0] for each in fit(labels[:, None], labels)} == {1e-4}


@pytest.mark.parametrize("classes", [2, 3])
def test_a_folds_test_items_do_not_touch_its_fit_though_other_folds_train_on_them(classes):
    vectors, labels = problem(classes)
    before, test = fit(vectors, labels)[0], SPLITS[0].test
    vectors[test], labels[test] = 1e12 * vectors[test] ** 2, (labels[test] + 1) % classes
    after = fit(vectors, labels)[0]
    assert (after.penalties, after.unconverged) == (before.penalties, 0)
    close(after.dev.likelihoods, before.dev.likelihoods, 1e-3)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * 1e-38,
        lambda x: x / abs(x).max(axis=0) * 3e38,
        lambda x: x + 2**20,
        lambda x: x * np.logspace(-30, 30, 20),
        lambda x: np.hstack([x, np.full((len(x), 3), [0, 0.1, 1e30])]),
    ],
)
def test_scales_shifts_and_constant_features_change_nothing(change):
    vectors, labels = problem()
    vectors = vectors.round().astype(np.float64)
    close(likelihoods(fit(change(vectors), labels)), likelihoods(fit(vectors, labels)), 5e-3)


def test_zero_vectors_give_the_training_shares():
    labels = (ROWS % 4 == 0).astype(int)
    close(likelihoods(fit(np.zeros((240, 8)), labels))[:4], [0.25, 0.75, 0.75, 0.75])


def test_a_class_that_a_fold_never_trains_on_is_never_predicted():
    vectors, labels = problem(3)
    labels[SPLITS[0].test[:9]] = 3
    first = fit(vectors, labels)[0]
    assert first.unconverged == 0 and 3 not in first.test.predictions


def test_working_in_pieces_gives_the_same(monkeypatch):
    vectors, labels = problem(3)
    whole = fit(vectors, labels)
    monkeypatch.setattr(logistic, "_WEIGHTS_AT_ONCE", 1)
    monkeypatch.setattr(objective, "_LOGITS_AT_ONCE", 999)
    monkeypatch.setattr(objective, "_MOST_REARRANGED", 0)
    close(likelihoods(fit(vectors, labels)), likelihoods(whole), 5e-3)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(1, 700), st.integers(1, 200), st.integers(1, 120), st.sampled_from([0.01, 1]))
def test_the_quick_products_are_the_plain_ones(rows, width, count, density):
    rng = np.random.RandomState(0)
    matrix = (rng.randn(rows, width) * (rng.rand(rows, width) < density)).astype(np.float32)
    project, combine = products(matrix[None], count, True)
    weights, factors = (rng.randn(1, count, size).astype(np.float32) for size in (width, rows))
    close(project(weights), weights @ matrix.T, 1e-3)
    close(combine(factors), factors @ matrix, 1e-3)


def test_the_search_survives_steps_that_overshoot_and_a_loss_that_rounding_blurs():
    rng = np.random.RandomState(0)
    centres, slopes = rng.randn(2, 3, 6), np.logspace(0, 1.5, 6)

    def evaluate(point, columns):
        both = np.stack([away := (point - centres[:, columns]) * slopes, -away])
        gradient = (2 * softmax(both, axis=0)[0] - 1) * slopes
        loss = np.logaddexp(*both).sum(axis=2) + 1e-3 * rng.randn(*point.shape[:2])
        return loss, gradient, abs(gradient).max(axis=2) < 1e-3

    minima, reached = minimise(evaluate, centres.shape, "cpu", 500)
    assert reached.all()
    close(minima, centres, 2e-3)
