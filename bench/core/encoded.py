"""Joining and picking the rows of encoded sentences, in every view at once."""

from collections.abc import Container, Sequence

import numpy as np

from bench.core.contracts import Encoded, Ints


def concatenate(parts: Sequence[Encoded]) -> Encoded:
    first = parts[0]
    if len(parts) == 1:
        return first
    return Encoded(
        {view: np.concatenate([part[view] for part in parts]) for view in first},
        {name: np.concatenate([part.counts[name] for part in parts]) for name in first.counts},
    )


def take(
    encoded: Encoded, rows: Sequence[int] | Ints, views: Container[str] | None = None
) -> Encoded:
    index = np.asarray(rows, np.intp)
    return Encoded(
        {view: m[index] for view, m in encoded.items() if views is None or view in views},
        {name: column[index] for name, column in encoded.counts.items()},
    )


def in_order(parts: Sequence[tuple[Ints, Encoded]]) -> Encoded:
    """From parts that each come with their rows' numbers."""
    rows, encoded = zip(*parts, strict=True)
    return take(concatenate(encoded), np.concatenate(rows).argsort())
