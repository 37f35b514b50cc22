"""Rows of different lengths, end to end in one array."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from bench.core.contracts import Ints


class Ragged(NamedTuple):
    values: Ints
    offsets: Ints  # one more than there are rows

    @staticmethod
    def of(rows: Sequence[Sequence[int]]) -> "Ragged":
        values = np.fromiter(chain.from_iterable(rows), np.int64)
        return Ragged(values, np.cumsum([0, *map(len, rows)]))

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def owners(self) -> Ints:
        """Each value's row."""
        return np.repeat(np.arange(len(self.offsets) - 1), self.lengths)

    @property
    def positions(self) -> Ints:
        """Each value's place in its row."""
        return np.arange(len(self.values)) - np.repeat(self.offsets[:-1], self.lengths)

    def row(self, index: int) -> Ints:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def take(self, rows: Ints) -> "Ragged":
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        offsets = np.concatenate([[0], lengths.cumsum()])
        places = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Ragged(self.values[places], offsets)
