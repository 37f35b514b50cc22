"""Texts as numbered symbols: characters or, for the P decoder, whole tags."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from bench.core.contracts import Ints
from bench.core.ragged import Ragged

END, UNKNOWN = 0, 1  # END also starts a decoder, and pads
MOST_SYMBOLS = 1000


def split(text: str, decoder: str) -> Sequence[str]:
    return text.split() if decoder == "P" else text


def commonest(texts: Iterable[str], decoder: str) -> list[str]:
    counts = Counter(symbol for text in texts for symbol in split(text, decoder))
    return [symbol for symbol, _ in counts.most_common(MOST_SYMBOLS)]


class Alphabet:
    def __init__(self, symbols: Sequence[str], decoder: str) -> None:
        self._symbols, self._decoder = ["", "\ufffd", *symbols], decoder
        self._numbers = {symbol: number for number, symbol in enumerate(symbols, 2)}

    def __len__(self) -> int:
        return len(self._symbols)

    def number(self, texts: Sequence[str]) -> Ragged:
        rows = (split(text, self._decoder) for text in texts)
        return Ragged.of([[self._numbers.get(s, UNKNOWN) for s in row] for row in rows])

    def spell(self, numbers: Iterable[int]) -> str:
        return (" " if self._decoder == "P" else "").join(self._symbols[n] for n in numbers)


def padded(rows: Ragged, backwards: bool = False) -> Ints:
    """(steps, rows), with at least one END after each row."""
    places = rows.lengths[rows.owners] - 1 - rows.positions if backwards else rows.positions
    table = np.full((rows.lengths.max() + 1, len(rows.lengths)), END, np.int64)
    table[places, rows.owners] = rows.values
    return table
