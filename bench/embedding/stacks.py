"""Views as stacks on the device, for a task that scores many of them at once."""

from collections.abc import Iterator, Mapping

import numpy as np

from bench.core.contracts import Stack, Vectors
from bench.core.devices import free_memory

_BYTES_ON_THE_HOST, _BYTES_ON_GPU = 2**26, 2**30
_COPIES = 8  # that a task may make of a stack while it works


def blocks_of_views(widths: Mapping[str, int], sentences: int, device: str) -> Iterator[list[str]]:
    """As many views as the memory has room for, but at least one, with like widths together."""
    room = _BYTES_ON_THE_HOST
    if device.startswith("cuda"):
        room = min(_BYTES_ON_GPU, free_memory(device) // _COPIES)
    for width in dict.fromkeys(widths.values()):
        views = [view for view in widths if widths[view] == width]
        step = max(1, room // max(1, 4 * width * sentences))
        yield from (views[start : start + step] for start in range(0, len(views), step))


def stacks(matrices: dict[str, Vectors], device: str) -> Iterator[Stack]:
    """One for each width. It empties `matrices`, so that no view is held twice."""
    for shape in dict.fromkeys([matrix.shape for matrix in matrices.values()]):
        views = [view for view in matrices if matrices[view].shape == shape]
        yield Stack(views, _stacked([matrices.pop(view) for view in views], device))


def _stacked(matrices: list[Vectors], device: str) -> object:
    if device == "cpu":
        return matrices[0][None] if len(matrices) == 1 else np.stack(matrices)
    import torch

    return torch.stack([torch.from_numpy(matrix).to(device) for matrix in matrices])
