"""The online code of Voita and Titov (2020), measured on held-out items.

The code sends the training labels in blocks that double in size, each under a classifier of all the
blocks before. We price each block on the test items instead of its own. That has the same mean,
but no group is on both sides, it holds for transfer, and each test item gets a length of its own.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bench.core.contracts import Floats, Ints
from bench.tasks.probing.fits import Answers, Fit, Round
from bench.tasks.probing.items import Split

MOST_HALVINGS = 10  # down to the paper's first block, of 0.1%
LEAST_BLOCK = 32
_ENOUGH_DEV_ITEMS = 2000
# Shares of the uniform code to mix in, for a classifier that is too sure of itself.
_DOUBTS = np.array([1, 0.75, 0.5, 0.25, 0.1, 0])


class OnlineCode:
    """It needs a fit for each split of its `rounds`, which each train on half as many items."""

    def __init__(self, splits: Sequence[Split], items: int, classes: int) -> None:
        # All splits take their rows in one order, so that their first blocks overlap.
        places = np.random.RandomState(0).permutation(items)
        splits = [
            Split(train[places[train].argsort()], dev[places[dev].argsort()], test)
            for train, dev, test in splits
        ]
        smallest, self._classes = min(len(split.train) for split in splits), classes
        self.rounds: list[Round] = []
        self._doubts: list[Floats] = []
        for halvings in range(1, MOST_HALVINGS + 1):
            size = smallest >> halvings
            if halvings > 1 and size < LEAST_BLOCK:
                break
            firsts = [
                Split(train[: len(train) >> halvings], dev[: max(size, _ENOUGH_DEV_ITEMS)], test)
                for train, dev, test in splits
            ]
            # Never less doubt than half an item of each class gives, so that lengths are finite.
            doubts = np.maximum(_DOUBTS, classes / (2 * size + classes))
            self.rounds.append(Round(firsts, partial(_merit, doubts, classes)))
            self._doubts.append(doubts)

    def lengths(self, fits: Sequence[Sequence[Fit]]) -> Floats:
        """Bits, as (views, test items)."""
        share, bits = 1.0, []
        for doubts, of_round in zip(self._doubts, fits, strict=True):
            share /= 2
            bits.append(share * np.hstack([self._test_bits(doubts, fit) for fit in of_round]))
        first_block = share * np.log2(self._classes)  # it goes uniformly
        return np.asarray(np.sum(bits, axis=0) + first_block)

    def _test_bits(self, doubts: Floats, fit: Fit) -> Floats:
        best = doubts[_mean_bits(doubts, self._classes, fit.dev).argmin(axis=0)]
        return _bits(best[:, None], self._classes, fit.test)


def _bits(doubt: float | Floats, classes: int, answers: Answers) -> Floats:
    likelihoods = answers.likelihoods
    return -np.log2(likelihoods + doubt * (1 / classes - likelihoods))


def _mean_bits(doubts: Floats, classes: int, answers: Answers) -> Floats:
    """(doubts, views, ...)"""
    return np.array([_bits(doubt, classes, answers).mean(axis=-1) for doubt in doubts])


def _merit(doubts: Floats, classes: int, answers: Answers, _labels: Ints) -> Floats:
    return np.asarray(-_mean_bits(doubts, classes, answers).min(axis=0))
