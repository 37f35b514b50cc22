"""Choosing where to compute."""

import re
import sys

from bench.core.errors import BenchError, UsageError


def resolve_device(asked: str) -> str:
    """`auto` as the best device here; any other name once it is known to exist."""
    asked = asked.lower()
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", asked):
        raise UsageError(f"unknown device {asked!r}. Choose from: auto, cpu, cuda, cuda:N, mps.")
    if asked == "cpu":
        return asked
    import torch

    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    has_mps = torch.backends.mps.is_available()
    if asked == "auto":
        return "cuda" if gpus else "mps" if has_mps else "cpu"
    if has_mps if asked == "mps" else int(asked.partition(":")[2] or 0) < gpus:
        return asked
    seen = "no Apple GPU" if asked == "mps" else f"{gpus or 'no'} CUDA GPU(s)"
    raise BenchError(
        f"device {asked} is not available: torch {torch.__version__} sees {seen}. "
        "Use --device auto or --device cpu."
    )


def is_out_of_memory(error: BaseException) -> bool:
    # torch reports it as a RuntimeError, in other words on each kind of device.
    return (
        isinstance(error, MemoryError)
        or type(error).__name__ == "OutOfMemoryError"
        or (
            isinstance(error, RuntimeError)
            and bool(re.search("out of memory|allocate memory|ALLOC_FAILED", str(error)))
        )
    )


def release_gpu_memory() -> None:
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        torch.cuda.empty_cache()
