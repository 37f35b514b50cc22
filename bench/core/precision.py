"""Running the ported networks in full float32."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def exact_inference() -> Iterator[None]:
    """By default cuDNN rounds convolutions and recurrent layers to ten bits."""
    cudnn = torch.backends.cudnn
    with torch.inference_mode(), cudnn.flags(enabled=cudnn.enabled, allow_tf32=False):
        yield
