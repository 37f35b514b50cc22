"""What the autoencoders in runs/ can do, beside clustering."""

from collections.abc import Iterator
from itertools import permutations, product
from pathlib import Path

import numpy as np
from nltk.metrics.distance import edit_distance
from scipy.stats import spearmanr

import bench
from bench.adapters.multitask import multitask
from bench.vgvae.multitask.corpus import multi30k, read_aligned

_SHORT = 40  # characters
_SHOWN = 8
_SUBJECTS = ("man", "woman", "boy", "girl", "dog")
_ACTIONS = ("running", "sitting", "jumping", "walking")


def algebra() -> Iterator[str]:
    """Does s1 − s2 + s3 decode right more often in a model whose clustering error is lower?"""
    sums = [
        [f"A {who} is {what}." for who, what in ((a, x), (a, y), (b, y), (b, x))]
        for (a, b), (x, y) in product(permutations(_SUBJECTS, 2), permutations(_ACTIONS, 2))
    ]
    *terms, answers = zip(*sums, strict=True)
    errors = {result.encoder: result.score for result in bench.load_results("runs/results")}
    rates = {}
    for decoders, beta in product(("R", "RF", "RGF", "RG", "RP", "RGP"), ("0", "0.001")):
        name = f"{decoders}_{beta}_0"
        model = multitask(Path("runs", name)).model
        first, second, third = map(model.encode, terms)
        decoded = model.decode(first - second + third)["R"]
        rates[name] = np.mean(np.array(decoded) == answers)
        yield f"{name}: {rates[name]:.0%} of {len(sums)} are exact"
    found = spearmanr([errors[name] for name in rates], list(rates.values()))
    yield f"Spearman with the clustering error: {found.statistic:.2f}, p = {found.pvalue:.2f}"


def rebuilt() -> Iterator[str]:
    """Multi30k's short test sentences, through the models of `make longer`."""
    test, train = (
        read_aligned({"R": multi30k(part, "R")}, {})["R"] for part in ("test_2016_flickr", "train")
    )
    short = sorted({text for text in test if len(text) <= _SHORT} - set(train))
    for name in ("longer", "longer-vae"):
        model = multitask(Path("runs", name)).model
        pairs = list(zip(short, model.decode(model.encode(short))["R"], strict=True))
        wrong = sum(edit_distance(*pair) for pair in pairs) / sum(map(len, short))
        exact = sum(text == decoded for text, decoded in pairs)
        yield f"{name}: {exact} of {len(short)} are exact; {wrong:.1%} of characters need an edit"
        for row in np.random.RandomState(0).permutation(len(pairs))[:_SHOWN]:
            yield " → ".join(pairs[row])
