"""How the autoencoder of `make longer` rebuilds Multi30k's short test sentences."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from nltk.metrics.distance import edit_distance

from bench.adapters.multitask import multitask
from bench.vgvae.multitask.corpus import multi30k, read_aligned

_SHORT = 40  # characters
_SHOWN = 8


def show() -> Iterator[str]:
    test, train = (
        read_aligned({"R": multi30k(part, "R")}, {})["R"] for part in ("test_2016_flickr", "train")
    )
    short = sorted({text for text in test if len(text) <= _SHORT} - set(train))
    model = multitask(Path("runs/longer")).model
    pairs = list(zip(short, model.decode(model.encode(short))["R"], strict=True))
    wrong = sum(edit_distance(*pair) for pair in pairs) / sum(map(len, short))
    exact = sum(text == rebuilt for text, rebuilt in pairs)
    yield f"{exact} of {len(short)} are exact; {wrong:.1%} of the characters need an edit"
    for row in np.random.RandomState(0).permutation(len(pairs))[:_SHOWN]:
        yield " → ".join(pairs[row])
