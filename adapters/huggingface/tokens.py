"""From many texts to their tokens, in flat arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.contracts import Ints
from bench.core.ragged import Ragged


class Tokens(NamedTuple):
    """Some sentences of a batch."""

    rows: Ints  # their places in the batch
    texts: Sequence[str]
    ids: Ragged
    truncated: NDArray[np.bool] | None = None  # None where the model has no limit that we know
    special: Ragged | None = None  # 1 for each token that the tokenizer added

    def take(self, chosen: Ints) -> "Tokens":
        return Tokens(
            rows=self.rows[chosen],
            texts=[self.texts[place] for place in chosen.tolist()],
            ids=self.ids.take(chosen),
            truncated=None if self.truncated is None else self.truncated[chosen],
            special=None if self.special is None else self.special.take(chosen),
        )


def tokenize(
    tokenizer: Any, texts: Sequence[str], prompt: str, limit: int, marks_special: bool = False
) -> Tokens:
    """Each text follows the prompt, and keeps at most `limit` tokens."""
    prompted = [prompt + text for text in texts]
    ids, special = _encoded(tokenizer, prompted, limit, marks_special)
    truncated = ids.lengths >= limit
    if truncated.any():  # a text may also just fit
        full = [prompted[row] for row in np.flatnonzero(truncated)]
        truncated[truncated] = _encoded(tokenizer, full, limit + 1, False)[0].lengths > limit
    return Tokens(np.arange(len(texts)), texts, ids, truncated, special)


def _encoded(
    tokenizer: Any, texts: list[str], limit: int, marks_special: bool
) -> tuple[Ragged, Ragged | None]:
    options = {"truncation": True, "max_length": limit, "verbose": False}
    if marks_special or not _only_wraps_its_backend(tokenizer):
        found = tokenizer(texts, return_special_tokens_mask=marks_special, **options)
        special = Ragged.of(found["special_tokens_mask"]) if marks_special else None
        return Ragged.of(found["input_ids"]), special
    # The wrapper's own Python takes longer than the tokenising, so it only sets the options.
    tokenizer([""], **options)
    encodings = tokenizer.backend_tokenizer.encode_batch_fast(texts)
    return Ragged.of([encoding.ids for encoding in encodings]), None


def _only_wraps_its_backend(tokenizer: Any) -> bool:
    from transformers import PreTrainedTokenizerFast

    return all(
        getattr(type(tokenizer), method, None) is getattr(PreTrainedTokenizerFast, method)
        for method in ("__call__", "_encode_plus")
    )
