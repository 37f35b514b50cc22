"""What `bert` and `st` share: careful loading, and batches with little padding."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import Any, Literal

from bench.adapters.hub import ModelFiles
from bench.core.devices import is_out_of_memory
from bench.core.errors import BenchError, describe

Dtype = Literal["float32", "bfloat16"]

BATCH_SIZE = 512  # sentences that are tokenised together, then grouped by their token counts
_TOKENS_AT_ONCE = {"cpu": 1024}
_TOKENS_AT_ONCE_ON_GPU = 16384


def details(files: ModelFiles, prompt: str, dtype: Dtype) -> dict[str, str | None]:
    found = {"model": files.name, "revision": files.revision, "prompt": prompt, "dtype": dtype}
    return found if dtype == "float32" else found | {"caveat": dtype}


@contextmanager
def loading(files: ModelFiles) -> Iterator[None]:
    """Silences the library's bars and reports; `refuse_*` checks what those would say."""
    from transformers.utils import logging

    library: Any = logging
    verbosity, had_bars = library.get_verbosity(), library.is_progress_bar_enabled()
    library.set_verbosity_error()
    library.disable_progress_bar()
    try:
        yield
    except BenchError:
        raise
    except Exception as error:
        if is_out_of_memory(error):
            raise BenchError(f"{files.name} does not fit in memory. Try another device.") from error
        if "trust_remote_code" in str(error):
            raise BenchError(
                f"{files.name} needs to run code of its own. If you have read that code and "
                "trust it, add trust_remote_code=true."
            ) from None
        reason = describe(error).partition("\n")[0]
        raise BenchError(f"{files.name} can't be loaded from {files.folder}: {reason}") from error
    finally:
        library.set_verbosity(verbosity)
        if had_bars:
            library.enable_progress_bar()


def refuse_random_weights(files: ModelFiles, report: dict[str, Any]) -> None:
    """transformers fills missing weights with random numbers, and only logs it."""
    unused = {"pooler", "decoder"}
    if missing := sorted(k for k in report["missing_keys"] if not unused & set(k.split("."))):
        raise BenchError(
            f"{files.name} lacks {len(missing)} of its weights, such as {missing[0]}, which "
            "would be random. Save the whole model with save_pretrained."
        )


def refuse_empty_tokenizer(files: ModelFiles, tokenizer: Any) -> None:
    """Without its files, a tokenizer loads all the same and knows no word."""
    if len(tokenizer) <= len(set(tokenizer.all_special_ids)) + 1:
        raise BenchError(f"{files.name} has no tokenizer files. Save the tokenizer beside it.")


def groups_of_like_length(lengths: Sequence[int], device: str) -> Iterator[list[int]]:
    """Row numbers, in groups that fit a budget of tokens once padded."""
    budget = _TOKENS_AT_ONCE.get(device, _TOKENS_AT_ONCE_ON_GPU)
    rows = sorted(range(len(lengths)), key=lambda row: -lengths[row])
    while rows:
        size = max(1, budget // max(1, lengths[rows[0]]))
        # Past this much padding, a further pass over the weights is the cheaper.
        padding = accumulate(lengths[rows[0]] - lengths[row] for row in rows[:size])
        size = sum(tokens <= budget // 40 for tokens in padding)
        yield rows[:size]
        rows = rows[size:]
