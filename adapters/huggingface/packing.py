"""Sentences as one row of tokens, with no padding, and with a decoder's shared beginnings once.

The model's own code runs. Only attention looks beyond a token, so only that is replaced.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from bench.adapters.huggingface.engine import TOKENS_AT_ONCE, Way, common_beginnings
from bench.adapters.huggingface.shortcuts import Shortcut, taking
from bench.adapters.huggingface.text_network import padding_position
from bench.core.contracts import Ints
from bench.core.ragged import Ragged
from bench.core.transfers import upload

# A few short sentences can't show that a model has no rule for long ones, so these were read.
# Gemma 2 is missing, as it caps its attention's scores, which torch's attention can't do.
MODEL_TYPES = (
    *("albert", "bert", "camembert", "distilbert", "electra", "modernbert", "mpnet"),
    *("roberta", "xlm-roberta"),
    *("gemma", "gemma3_text", "gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3"),
)
_ATTENTION = "bench_packed"
_FULL = TOKENS_AT_ONCE["cpu"]
_NEARLY_FULL = _FULL * 31 // 32  # filled up, as `products.by_mkl` gains more than that
_SMALL_ON_GPU = 8192  # padded tokens; in a smaller pass, each call costs more than the padding
_DECODER_STEP = 8  # its packs mix all lengths, so they are rounded up to make fewer blocks


class _Layout(NamedTuple):
    """Attention takes the tokens as blocks of sentences of one length, which need no mask."""

    blocks: list[tuple[int, int]]  # how many sentences, and their length
    is_causal: bool = False
    # Where blocks are padded: the places that they are filled from, the way back, and real keys.
    spread: Tensor | None = None
    collect: Tensor | None = None
    mask: Tensor | None = None


def way_of(model: Any) -> Way | None:
    """How it can be packed, if at all."""
    is_known = type(model).__module__.startswith("transformers.models.")
    if not is_known or model.config.model_type not in MODEL_TYPES:
        return None
    flags = {module.is_causal for module in model.modules() if hasattr(module, "is_causal")}
    is_decoder = flags == {True} and getattr(model.config, "is_causal", True)
    return Way.SHARED if is_decoder else Way.PACKED


def run(
    model: Any, ids: Ragged, is_decoder: bool, device: str, options: Mapping[str, Any]
) -> tuple[Any, Ragged]:
    """The model's output for the one row, and each token's place in that row."""
    places, firsts = _shared_places(ids) if is_decoder else _own_places(ids)
    spare = _FULL - len(firsts) if device == "cpu" and _NEARLY_FULL <= len(firsts) <= _FULL else 0
    firsts = np.concatenate([firsts, np.zeros(spare, np.int64)])
    lengths = ids.lengths
    if device != "cpu" and len(lengths) * lengths.max() <= _SMALL_ON_GPU:
        widths = np.where(lengths > 0, lengths.max(), 0)
        layout = _padded(places, firsts, widths, is_decoder, device)
    elif is_decoder:
        widths = lengths + -lengths % _DECODER_STEP
        layout = _padded(places, firsts, widths, is_decoder, device)
    else:
        layout = _Layout(_blocks(np.concatenate([lengths, np.ones(spare, np.int64)])))

    tokens, positions = upload(np.stack([ids.values, _positions(model, ids)])[:, firsts], device)
    inputs = {"input_ids": tokens[None], "position_ids": positions[None], **options}
    if model.config.model_type == "mpnet":
        return _run_mpnet(model, layout, inputs), places
    usual, model.config._attn_implementation = model.config._attn_implementation, _ATTENTION
    try:
        return type(model).forward(model, **inputs, use_cache=False, pack=layout), places
    finally:
        model.config._attn_implementation = usual


def _blocks(lengths: Ints) -> list[tuple[int, int]]:
    return [(len(list(same)), length) for length, same in groupby(lengths.tolist()) if length]


def _padded(places: Ragged, firsts: Ints, widths: Ints, is_decoder: bool, device: str) -> _Layout:
    """A block for each width. An encoder's sentences must all have one."""
    order = np.argsort(widths, kind="stable")
    starts = np.empty_like(widths)
    starts[order] = widths[order].cumsum() - widths[order]
    cells = starts[places.owners] + places.positions
    # Padding repeats a sentence's own first token, so that another's NaN can't reach it.
    spread = np.repeat(places.padded(0)[order, 0], widths[order])
    spread[cells] = places.values
    # A decoder never looks as far as the padding.
    is_key = places.padded(-1)[widths > 0, None, None] >= 0
    return _Layout(
        blocks=_blocks(widths[order]),
        is_causal=is_decoder,
        spread=upload(spread, device),
        collect=upload(cells[firsts], device),
        mask=None if is_decoder else upload(is_key, device),
    )


def _own_places(ids: Ragged) -> tuple[Ragged, Ints]:
    """Each token's place in the row, and each place's first token."""
    return Ragged(np.arange(len(ids.values)), ids.offsets), np.arange(len(ids.values))


def _shared_places(ids: Ragged) -> tuple[Ragged, Ints]:
    """As a decoder's state depends only on the tokens up to it, equal beginnings share places."""
    is_new = ids.positions >= common_beginnings(ids)[ids.owners]
    new_places = Ragged(np.where(is_new, is_new.cumsum() - 1, -1), ids.offsets).padded(-1)
    # Places rise, so the highest so far in a column is that of the last sentence which was new.
    places = np.maximum.accumulate(new_places)[ids.owners, ids.positions]
    return Ragged(places, ids.offsets), np.flatnonzero(is_new)


def _positions(model: Any, ids: Ragged) -> Ints:
    pad = padding_position(model)
    if pad is None:
        return ids.positions
    # RoBERTa skips its padding token even inside a text.
    is_counted = ids.values != pad
    positions = np.full(len(ids.values), pad)
    positions[is_counted] += ids.where(is_counted).positions + 1
    return positions


def _attention(
    layout: _Layout,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *,
    scale: float | None = None,
    window: int | None = None,
    bias: Tensor | None = None,
) -> Tensor:
    """All are (tokens, heads, width). A token sees those that are less than `window` away."""
    heads, width = query.shape[1:]

    def in_blocks(states: Tensor) -> Iterator[Tensor]:
        """Each is (sentences, heads, length, width)."""
        if layout.spread is not None:
            states = _rows(states, layout.spread)
        if states.shape[1] < heads:  # on a GPU, float32 has no quick kernel for shared heads
            states = states.repeat_interleave(heads // states.shape[1], dim=1)
        (token, head, column), start = states.stride(), states.storage_offset()
        for count, length in layout.blocks:
            shape, strides = (count, heads, length, width), (length * token, head, token, column)
            yield states.as_strided(shape, strides, start)
            start += count * length * token

    outputs = []
    for (_, length), queries, keys, values in zip(
        layout.blocks, *map(in_blocks, (query, key, value)), strict=True
    ):
        mask = layout.mask
        if window and length > window:
            near = query.new_ones((length, length), dtype=torch.bool).triu(1 - window)
            near = near.tril(0 if layout.is_causal else window - 1)
            mask = near if mask is None else mask & near
        if bias is not None:
            added = bias[..., :length, :length]
            mask = added.contiguous() if mask is None else added.where(mask, -torch.inf)
        is_causal = layout.is_causal and mask is None
        output = scaled_dot_product_attention(
            queries, keys, values, mask, is_causal=is_causal, scale=scale
        )
        outputs.append(output.transpose(1, 2).flatten(0, 1))
    joined = torch.cat(outputs) if len(outputs) > 1 else outputs[0]
    return joined if layout.collect is None else _rows(joined, layout.collect)


def _rows(states: Tensor, places: Tensor) -> Tensor:
    rows = states.flatten(1).index_select(0, places)  # whole rows are copied quickest
    return rows.view(-1, *states.shape[1:])


def _as_transformers_attention(
    _module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    _mask: None,
    *,
    pack: _Layout,
    scaling: float | None = None,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """From (1, heads, tokens, width) to (1, tokens, heads, width)."""
    query, key, value = (states[0].transpose(0, 1) for states in (query, key, value))
    return _attention(pack, query, key, value, scale=scaling, window=sliding_window)[None], None


AttentionInterface.register(_ATTENTION, _as_transformers_attention)


def _run_mpnet(model: Any, layout: _Layout, inputs: Mapping[str, Any]) -> Any:
    """It has an attention of its own, with a bias for each distance between two tokens."""
    encoder, longest = model.encoder, max(length for _, length in layout.blocks)
    bias = encoder.compute_position_bias(inputs["input_ids"][:, :longest])

    def attend(module: Any, states: Tensor, *_: Any, **__: Any) -> tuple[Tensor]:
        shape = (module.num_attention_heads, -1)
        parts = (dense(states)[0].unflatten(1, shape) for dense in (module.q, module.k, module.v))
        return (module.o(_attention(layout, *parts, bias=bias).flatten(1)[None]),)

    modules = [layer.attention.attn for layer in encoder.layer]
    attentions: Shortcut = {module: partial(attend, module) for module in modules}
    # Left alone, it would make a bias for every two tokens of the whole row.
    with taking(attentions), taking({encoder: lambda *_: None}, "compute_position_bias"):
        return type(model).forward(model, **inputs)
