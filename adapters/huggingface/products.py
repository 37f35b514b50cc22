"""Dense layers by the device's quickest product that keeps float32's accuracy."""

from collections.abc import Callable
from functools import cache, partial
from time import thread_time
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import gelu, linear

from bench.adapters.huggingface.engine import TOKENS_AT_ONCE
from bench.adapters.huggingface.shortcuts import Shortcut

Dense = Callable[[Tensor], Tensor]
Product = Callable[[Tensor, Tensor | None], Dense]  # from a layer's weight and bias

_FULL_PASS = TOKENS_AT_ONCE["cpu"]
_CLEAR_LEAD = 1.15  # a closer race is noise, and would end differently from run to run
_FEWEST_WEIGHTS = 2**20  # a smaller model gains less than the race costs
_MOST_WEIGHTS_COPIED = 2**29  # 2 GB
# The A100, H100 and B200. Cheaper cards multiply float16 less than three times as fast as float32.
_CARDS_THAT_SPLIT = ((8, 0), (9, 0), (10, 0))
_NARROWEST_SPLIT = 512  # in a narrower layer, the splitting takes longer than it saves


def by_torch(weight: Tensor, bias: Tensor | None) -> Dense:
    return partial(linear, weight=weight, bias=bias)


def by_mkl(weight: Tensor, bias: Tensor | None) -> Dense:
    """torch's own product, but a full pass reads a copy of the weight that is laid out once."""
    mkl, plain = torch.ops.mkl, by_torch(weight, bias)
    laid_out = cache(lambda: mkl._mkl_reorder_linear_weight(weight.contiguous(), _FULL_PASS))

    def dense(rows: Tensor) -> Tensor:
        if rows.numel() != _FULL_PASS * weight.shape[1]:
            return plain(rows)
        product: Tensor = mkl._mkl_linear(rows, laid_out(), weight, bias, _FULL_PASS)
        return product

    return dense


def by_onednn(weight: Tensor, bias: Tensor | None) -> Dense:
    product, weight = torch.ops.mkldnn._linear_pointwise, weight.contiguous()
    plain = by_torch(weight, bias)
    return lambda rows: product(rows, weight, bias, "none", [], "") if rows.numel() else plain(rows)


def by_halves(weight: Tensor, bias: Tensor | None) -> Dense:
    """A float32 is the sum of a high and a low float16, so three float16 products give ours.

    They are one product of three times the depth, summed in float32. A value beyond float16's
    range gives NaN, and never a wrong number. The weight is split in each pass, to keep no copy.
    """

    def dense(rows: Tensor) -> Tensor:
        # Low times high, high times low, high times high: the small terms are summed first.
        left, right = _split(rows.flatten(0, -2), low_at=0), _split(weight, low_at=1)
        product = torch.mm(left, right.T, out_dtype=torch.float32)
        if bias is not None:
            product += bias
        return product.view(*rows.shape[:-1], -1)

    return dense


def _split(matrix: Tensor, low_at: int) -> Tensor:
    """Three float16 matrices side by side: the low half at one place, the high at the others."""
    parts = matrix.new_empty((len(matrix), 3, matrix.shape[1]), dtype=torch.float16)
    highs = parts[:, 1:] if low_at == 0 else parts[:, ::2]
    highs.copy_(matrix[:, None])
    torch.sub(matrix, parts[:, 2], out=parts[:, low_at])
    return parts.flatten(1)


def available() -> list[Product]:
    """On a CPU. The usual one comes first."""
    found: list[Product] = [by_mkl] if hasattr(torch.ops.mkl, "_mkl_linear") else [by_torch]
    if hasattr(torch.ops.mkldnn, "_linear_pointwise"):
        found.append(by_onednn)
    return found


@cache
def quickest() -> Product:
    """By a race, since MKL reaches only half of the peak on some processors that aren't Intel's."""
    rows, weight = torch.ones(_FULL_PASS, 384), torch.ones(384, 384)
    runners = available()
    layers = [product(weight, weight[0]) for product in runners]
    seconds = np.array([[_seconds(dense, rows) for dense in layers] for _ in range(9)])
    # Round by round, as a shared processor's speed drifts.
    leads = np.median(seconds[:, :1] / seconds, axis=0)
    return runners[leads.argmax() if leads.max() > _CLEAR_LEAD else 0]


def _seconds(dense: Dense, rows: Tensor) -> float:
    started = thread_time()
    dense(rows)
    return max(thread_time() - started, 1e-9)


def quick_layers(model: Any) -> Shortcut:
    """For a float32 model on the CPU."""
    from transformers.activations import NewGELUActivation

    # GPT-2 spells this function out in eight steps.
    in_one_step = partial(gelu, approximate="tanh")
    shortcut: Shortcut = {m: in_one_step for m in model.modules() if type(m) is NewGELUActivation}
    weights = _dense_weights(model)
    size = sum(weight.numel() for weight in weights.values())
    product = by_torch if size < _FEWEST_WEIGHTS else quickest()
    if product is by_torch or (product is by_mkl and size > _MOST_WEIGHTS_COPIED):
        return shortcut
    return shortcut | {layer: product(weight, layer.bias) for layer, weight in weights.items()}


def split_layers(model: Any, device: str) -> Shortcut:
    """For a float32 model on a CUDA GPU."""
    if torch.cuda.get_device_capability(device) not in _CARDS_THAT_SPLIT:
        return {}
    return {
        layer: by_halves(weight, layer.bias)
        for layer, weight in _dense_weights(model).items()
        if min(weight.shape) >= _NARROWEST_SPLIT
    }


def _dense_weights(model: Any) -> dict[Any, Tensor]:
    """Each is (outputs, inputs). A subclass of a layer keeps its own code."""
    from transformers.pytorch_utils import Conv1D  # GPT-2's, which is stored transposed

    return {
        layer: layer.weight.detach().T if type(layer) is Conv1D else layer.weight.detach()
        for layer in model.modules()
        if type(layer) in (torch.nn.Linear, Conv1D)
    }
