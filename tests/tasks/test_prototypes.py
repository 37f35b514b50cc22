import re

import inflect
import nltk
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lemminflect import getAllInflections, getInflection
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics.cluster import contingency_matrix
from support import write

import bench
from bench.tasks.algorithms import kmeans
from bench.tasks.generated import lexicon
from bench.tasks.generated.grammar import generate_trees
from bench.tasks.generated.templates import fill
from bench.tasks.prototypes import majorities, prototypes

NOUNS = lexicon.nouns(*lexicon.NOUN_LISTS)
OTHER_VERBS = ("intransitive verbs", "verbs of giving", "verbs of saying", "verbs of wanting")


def test_the_word_lists_are_long_enough_and_repeat_nothing():
    lists = [NOUNS, lexicon.verbs("verbs"), lexicon.words("adjectives"), lexicon.words("adverbs")]
    for entries, least in zip(lists, (200, 100, 100, 30), strict=True):
        assert len(set(entries)) == len(entries) >= least


def test_inflections_agree_with_lemminflect():
    assert [n for n in NOUNS if n.plural not in getInflection(n.singular, "NNS")] == []
    for verb in lexicon.verbs("verbs", *OTHER_VERBS):
        known = getAllInflections(verb.base, "VERB")
        for tag, form in zip(("VBZ", "VBD", "VBN", "VBG"), verb[1:], strict=True):
            assert form in known.get(tag, known["VBD"]), verb


def test_articles_agree_with_inflect():
    texts = [text for each in prototypes()._sets for text in each]
    texts += [" ".join(nltk.Tree.fromstring(tree).leaves()) for tree in generate_trees(2000)]
    found = set(re.findall(r"\b(an?) (\w+)", "\n".join(texts).lower()))
    assert {("an", "hour"), ("a", "university"), ("an", "honest"), ("a", "useful")} <= found
    assert [pair for pair in found if inflect.engine().a(pair[1]).split()[0] != pair[0]] == []


def test_filling_is_seeded_and_tells_the_adjective_from_the_article():
    sentences = fill(["A Ns V a N.", "<spaces>"], 3, seed=0)
    assert (
        sentences
        == fill(["A Ns V a N.", "<spaces>"], 3, 0)
        != fill(["A Ns V a N.", "<spaces>"], 3, 1)
    )
    assert all(s.split()[0].lower() in lexicon.words("adjectives") for s in sentences[:3])
    assert sentences[3:] == [" ", "  ", "   "]


@given(st.integers(0, 999))
def test_from_the_same_seeds_lloyd_ends_where_scikit_learn_does(seed):
    points, _ = make_blobs(80, 5, centers=4, cluster_std=6, random_state=seed)
    clusters, inertia = kmeans.lloyd(points @ points.T, np.ones(80), np.arange(4))
    expected = KMeans(4, init=points[:4], n_init=1, tol=0).fit(points)
    assert (clusters.tolist(), inertia) == (
        expected.labels_.tolist(),
        pytest.approx(expected.inertia_),
    )


def test_many_runs_are_as_tight_as_scikit_learns_also_with_repeated_points():
    points, _ = make_blobs(300, 20, centers=14, cluster_std=5, random_state=0)
    points = np.vstack([points, np.zeros((50, 20))])
    _, inertias = kmeans.kmeans_runs(points, 14, 40)
    theirs = [KMeans(14, n_init=1, random_state=seed).fit(points).inertia_ for seed in range(40)]
    assert [inertias.min(), inertias.mean()] == pytest.approx(
        [min(theirs), np.mean(theirs)], rel=0.02
    )


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1))
def test_the_error_counts_what_is_not_of_its_clusters_majority(items):
    clusters, truth = np.array(items).T
    purity = contingency_matrix(truth, clusters).max(axis=0).sum()
    assert (majorities(clusters, truth) != truth).sum() == len(items) - purity


def test_one_vector_for_all_misplaces_all_but_one_template():
    (result,) = bench.run(lambda sentences: np.ones((len(sentences), 2)), "prototypes")
    assert (result.score, result.n, result.metrics["least_inertia_error"]) == (1300, 1400, 1300)
    assert result.details["confusions"] == [
        {"template": i, "with": 0, "sentences": 100} for i in range(1, 14)
    ]


@pytest.mark.usefixtures("no_pictures")
def test_own_templates_of_different_lengths_are_told_apart_by_length():
    write("mine.txt", "# mine\nThe N Ved.\n\nThe A N was Ven D.\n<spaces>\n")
    by_length, by_words = bench.run(["length", "bow"], "prototypes:mine.txt")
    assert (by_length.score, by_length.ci, by_length.n) == (0, (0, 0), 300)
    assert by_words.counts["zero_vectors"] == 100


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("The N.\nMy templates\n", ":2: .* no slot"),
        ("The N.\nThe  N.\n", ":2: the same"),
        ("The N.", "least 2"),
    ],
)
def test_bad_templates_give_their_line(text, message):
    with pytest.raises(bench.BenchError, match=message):
        prototypes(write("mine.txt", text))


def test_an_endless_template_is_refused():
    write("long.txt", "The N Vs.\n" + "N " * 501)
    with pytest.raises(bench.BenchError, match=r"long\.txt:2: .* limit of 1,000 characters"):
        bench.run("random", "prototypes:long.txt")


def test_only_the_views_that_a_picture_shows_are_laid_out(tiny_bert):
    results = bench.run(f"bert:{tiny_bert},layer=all,name=m", "prototypes:sample=56")
    assert ["tsne" in result.details for result in results] == [False, False, True]
    assert "The prototypes" in results.leaderboard(out="whole")
    assert "The prototypes" not in results.leaderboard(encoders="m@layer1", out="inner")
