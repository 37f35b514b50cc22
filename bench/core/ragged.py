"""Rows of different lengths, end to end in one array."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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

    def where(self, is_kept: NDArray[np.bool]) -> "Ragged":
        """The same rows, with only the values that are marked."""
        kept_before = np.concatenate([[0], is_kept.cumsum()])
        return Ragged(self.values[is_kept], kept_before[self.offsets])

    def padded(self, filler: int) -> Ints:
        """A matrix of at least one column, with the filler after each row's end."""
        lengths = self.lengths
        matrix = np.full((len(lengths), lengths.max(initial=1)), filler, np.int64)
        matrix[np.arange(matrix.shape[1]) < lengths[:, None]] = self.values
        return matrix
