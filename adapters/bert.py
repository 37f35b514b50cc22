"""A Hugging Face text encoder or decoder, pooled over its tokens."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from bench.adapters.huggingface import packing, padding
from bench.adapters.huggingface.hub import find_model
from bench.adapters.huggingface.shortcuts import stopping_early
from bench.adapters.huggingface.text_network import TextNetwork, count_layers, load_text_network
from bench.adapters.huggingface.transformer import Dtype, TransformerEncoder, refuse_empty_tokenizer
from bench.adapters.layers import Combine, Layer, NoLayersError, combined, layer_views, view_names
from bench.core.contracts import DEFAULT_VIEW, Encoded, Sentence, Vectors
from bench.core.errors import BenchError

if TYPE_CHECKING:
    from torch import Tensor

VERSION = 1
Pooling = Literal["mean", "cls", "max", "last"]
_FALLBACK_MAX_LENGTH = 512


class PooledTransformer(TransformerEncoder):
    """A Hugging Face text model, pooled; by default the mean of bert-large-uncased's last layer."""

    def __init__(
        self,
        model: str = "google-bert/bert-large-uncased",
        *,
        layer: Layer = None,
        combine: Combine = None,
        pooling: Pooling = "mean",
        special: bool = True,
        prompt: str = "",
        revision: str | None = None,
        max_length: PositiveInt | None = None,
        dtype: Dtype = "float32",
        untrained: NonNegativeInt | None = None,
        trust_remote_code: bool = False,
        device: str = "cpu",
    ) -> None:
        if pooling == "cls" and not special:
            raise BenchError("pooling=cls reads the token that special=false leaves out. Drop one.")
        files = find_model(model, revision, trust_remote_code)
        if not (files.folder / "config.json").is_file():
            raise BenchError(
                f"{model} is a sentence-transformers model with no transformer at its top. "
                f"Use st:{model}, or name the folder inside it that holds one."
            )
        super().__init__(files, prompt, dtype, untrained, device)
        self._pooling, self._special, self._max_length = pooling, special, max_length
        self._layers = layer_views(layer, self._depth + 1) if layer else {}
        self.views, self._combine = view_names(self._layers, combine), combine

    def encode(self, batch: Sequence[Sentence]) -> Encoded:
        model = self._network.module
        texts = [sentence.text for sentence in batch]
        tokens = self._tokenize(texts)
        lengths = [len(ids) for ids in tokens["input_ids"]]
        if "packing" in self._shortcuts:
            groups = list(packing.groups(tokens["input_ids"], packing.is_decoder(model)))
        else:
            groups = list(padding.groups_of_like_length(lengths, self._device, self._may_pad))
        truncated = [
            length >= self._limit and self._count_all_tokens(text) > length
            for text, length in zip(texts, lengths, strict=True)
        ]
        with self._running(model, lambda: tokens["input_ids"]):
            parts = [self._vectors(tokens, rows) for rows in groups]
        back = np.argsort(np.concatenate(groups))
        return Encoded(
            {view: np.concatenate([part[view] for part in parts])[back] for view in self.views},
            {"truncated": truncated},
        )

    def _tokenize(self, texts: list[str]) -> Any:
        return self._tokenizer(
            [self._prompt + text for text in texts],
            truncation=True,
            max_length=self._limit,
            return_special_tokens_mask=True,
        )

    def _vectors(self, tokens: Any, rows: Sequence[int]) -> dict[str, Vectors]:
        """One pass over these rows, padded on the right."""
        import torch
        from torch.nn.utils.rnn import pad_sequence

        def padded(column: str, value: int) -> "Tensor":
            # A sentence of no tokens still needs one position, which the pooling leaves out.
            sequences = [torch.tensor(tokens[column][row] or [value]) for row in rows]
            return pad_sequence(sequences, True, value).to(self._device)

        ids = padded("input_ids", self._tokenizer.pad_token_id or 0)  # (sentences, tokens)
        lengths = [len(tokens["input_ids"][row]) for row in rows]
        counts = torch.tensor(lengths, device=self._device)[:, None]
        positions = torch.arange(ids.shape[1], device=self._device)
        read = positions < counts
        if not self._special:
            read &= padded("special_tokens_mask", 1) == 0
        with torch.inference_mode():
            states = self._states(ids, (positions < counts.clamp(min=1)).long())
            pooled = {
                view: _pool(state.float(), read, self._pooling).cpu().numpy()
                for view, state in states.items()
            }
        return combined(pooled, self._combine)

    def _states(self, ids: "Tensor", mask: "Tensor") -> dict[str, "Tensor"]:
        model, projection = self._network
        output = model(
            input_ids=ids,
            attention_mask=mask,
            output_hidden_states=bool(self._layers),
            return_dict=True,
        )
        if not self._layers:
            last = output.last_hidden_state
            return {
                DEFAULT_VIEW: projection(last) if projection and self._pooling == "cls" else last
            }
        layers = output.hidden_states or ()
        if len(layers) != self._depth + 1 or any(
            getattr(layers[number], "shape", ())[:2] != ids.shape
            for number in self._layers.values()
        ):
            raise NoLayersError(self._files.name)
        return {view: layers[number] for view, number in self._layers.items()}

    def _in_one_pass(self, texts: list[str]) -> Vectors:
        return np.hstack(list(self._vectors(self._tokenize(texts), range(len(texts))).values()))

    def _count_tokens(self, text: str) -> int:
        return len(self._tokenize([text])["input_ids"][0])

    def _count_all_tokens(self, text: str) -> int:
        return len(self._tokenizer(self._prompt + text, verbose=False)["input_ids"])

    @cached_property
    def _shortcuts(self) -> list[str]:
        model, layers = self._network.module, self._layers.values()
        stop = stopping_early(model, self._depth, max(layers)) if layers else {}
        return self._take_shortcuts(model, model, stopping=stop)

    @cached_property
    def _depth(self) -> int:
        from transformers import AutoConfig

        with self._loading():
            config = AutoConfig.from_pretrained(self._files.folder, **self._files.options)
            depth = count_layers(config)
        if depth is None:
            raise NoLayersError(self._files.name)
        return depth

    @cached_property
    def _network(self) -> TextNetwork:
        with self._loading():
            network = load_text_network(
                self._files, self._files.folder, self._dtype, self._untrained
            )
            for part in filter(None, network):
                part.to(self._device).eval()
        return network

    @cached_property
    def _tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        with self._loading():
            tokenizer = AutoTokenizer.from_pretrained(self._files.folder, **self._files.options)
        refuse_empty_tokenizer(self._files, tokenizer)
        return tokenizer

    @cached_property
    def _limit(self) -> int:
        """The most tokens that a sentence keeps."""
        model = self._network.module
        positions = getattr(model.config, "max_position_embeddings", None)
        table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
        if positions and getattr(table, "padding_idx", None) is not None:
            positions -= getattr(table, "padding_idx", 0) + 1  # RoBERTa counts from past it
        positions = positions if positions and positions > 0 else None
        if self._max_length and positions and self._max_length > positions:
            raise BenchError(
                f"max_length={self._max_length} is more than its {positions} positions."
            )
        stated = [n for n in (positions, self._tokenizer.model_max_length) if n and n < 10**9]
        return int(self._max_length or min(stated, default=_FALLBACK_MAX_LENGTH))


bert = PooledTransformer  # the entry point


def _pool(states: "Tensor", read: "Tensor", pooling: Pooling) -> "Tensor":
    """states: (sentences, tokens, width). read: (sentences, tokens), true where a token counts."""
    import torch

    mask = read[..., None]
    if pooling == "mean":
        pooled = states.masked_fill(~mask, 0).sum(1) / mask.sum(1)
    elif pooling == "max":
        pooled = states.masked_fill(~mask, -torch.inf).amax(1)
    elif pooling == "cls":
        pooled = states[:, 0]
    else:
        last = (read * torch.arange(read.shape[1], device=read.device)).amax(1)
        pooled = states[torch.arange(len(states), device=states.device), last]
    return pooled.masked_fill(~mask.any(1), 0)
