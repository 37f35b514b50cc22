"""Turning what an encoder returns into checked float32 matrices."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bench.core.contracts import DEFAULT_VIEW, Encoded, Sentence, Vectors
from bench.core.errors import BenchError, quote


def checked(output: object, batch: Sequence[Sentence], copy: bool = True) -> Encoded:
    """`copy`, unless the encoder is known never to reuse its buffer."""
    views = output if isinstance(output, Mapping) and output else {DEFAULT_VIEW: output}
    counts = output.counts if isinstance(output, Encoded) else {}
    return Encoded({str(view): _matrix(m, batch, copy) for view, m in views.items()}, counts)


def shapes(encoded: Mapping[str, Vectors]) -> dict[str, int]:
    return {view: matrix.shape[1] for view, matrix in encoded.items()}


def _matrix(output: Any, batch: Sequence[Sentence], copy: bool) -> Vectors:
    where = f"for the batch of {len(batch)} that begins with {quote(batch[0].text)}"
    remedy = "Return one vector of numbers for each sentence, all of one length."
    if isinstance(output, list | tuple) and len(output) == len(batch):
        output = [_array(row) for row in output]
        for sentence, row in zip(batch, output, strict=True):
            if row.shape != output[0].shape:
                raise BenchError(
                    f"the vector of {quote(sentence.text)} has the shape {row.shape}, and that of "
                    f"{quote(batch[0].text)} has {output[0].shape}. {remedy}"
                )
    array = _array(output)
    if array.dtype.kind not in "biuf":
        raise BenchError(f"it returned a {type(output).__name__} of no numbers {where}. {remedy}")
    if array.ndim != 2 or len(array) != len(batch) or array.shape[1] == 0:
        raise BenchError(f"it returned the shape {array.shape} {where}. {remedy}")
    with np.errstate(over="ignore"):
        matrix = array.astype(np.float32, copy=copy)
    if (broken := ~np.isfinite(matrix).all(axis=1)).any():
        text = batch[int(broken.argmax())].text
        hint = "Return zeros where there is nothing to read." if text.strip() else "Try blank=zero."
        raise BenchError(f"the vector of {quote(text)} holds NaN or infinity. {hint}")
    return matrix


def _array(output: Any) -> np.ndarray:
    if hasattr(output, "detach"):  # a torch tensor
        output = output.detach().cpu().to_dense().float().numpy()
    elif hasattr(output, "toarray"):  # a scipy sparse matrix
        output = output.toarray()
    try:
        return np.asarray(output)
    except (ValueError, TypeError, RuntimeError):
        return np.asarray(None)
