"""Copies between the host and a device, which on CUDA leave neither waiting for the other."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor


def upload(array: np.ndarray, device: str | torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    if torch.device(device).type == "cuda":
        # A copy from ordinary memory would first wait for all of the device's earlier work.
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


class Download:
    """Begins to copy some tensors to the host. Work that is queued later does not delay them."""

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        device = next(iter(tensors.values())).device
        is_cuda = device.type == "cuda"
        self._copies = {
            name: tensor.to("cpu", non_blocking=is_cuda) for name, tensor in tensors.items()
        }
        self._arrival = torch.cuda.current_stream(device).record_event() if is_cuda else None

    def wait(self) -> dict[str, np.ndarray]:
        if self._arrival:
            self._arrival.synchronize()
        return {name: copy.numpy() for name, copy in self._copies.items()}
