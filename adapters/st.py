"""A sentence-transformers model, with its own pooling."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import NonNegativeInt

from bench.adapters.huggingface import packing, padding
from bench.adapters.huggingface.hub import ModelFiles, find_model, read_json
from bench.adapters.huggingface.st_layers import LayerTap
from bench.adapters.huggingface.st_modules import load_whole
from bench.adapters.huggingface.text_network import count_layers
from bench.adapters.huggingface.transformer import SHORTCUT_TEXTS, Dtype, TransformerEncoder
from bench.adapters.huggingface.untrained import draw_new_weights
from bench.adapters.layers import Layer, NoLayersError
from bench.core.contracts import DEFAULT_VIEW, Encoded, Sentence, Vectors
from bench.core.errors import BenchError, suggest

VERSION = 1
_LONGEST_IN_ONE_TABLE = 4096  # characters; a whole batch of tokens is padded to its longest text
# The Hub's oldest models have no owner. The library lists them, but importing it takes seconds.
_OWNERLESS = re.compile(
    r"albert-\w+-v\d|(distil)?bert-(base|large)-((un)?cased|chinese|german|multilingual).*"
    r"|(distil|xlm-)?roberta-(base|large)(-mnli|-openai-detector|-finetuned-conll.*)?"
    r"|(distil)?gpt2(-\w+)?|t5-\w+|xlm-[cm]lm-.*|xlnet-\w+-cased"
    r"|camembert-base|ctrl|openai-gpt|transfo-xl-wt103",
    re.IGNORECASE,
)


class SentenceTransformerEncoder(TransformerEncoder):
    """A sentence-transformers model or folder, with its own pooling."""

    batch_size = 2 * TransformerEncoder.batch_size  # these models are small; more to sort pads less

    def __init__(
        self,
        model: str = "sentence-transformers/all-MiniLM-L6-v2",
        *,
        layer: Layer = None,
        prompt: str | None = None,
        prompt_name: str | None = None,
        revision: str | None = None,
        dtype: Dtype = "float32",
        untrained: NonNegativeInt | None = None,
        trust_remote_code: bool = False,
        device: str = "cpu",
    ) -> None:
        if prompt is not None and prompt_name is not None:
            raise BenchError("prompt= and prompt_name= both set the prompt. Keep one.")
        if not ("/" in model or _OWNERLESS.fullmatch(model) or Path(model).expanduser().is_dir()):
            model = f"sentence-transformers/{model}"
        files = find_model(model, revision, trust_remote_code)
        if prompt is None:
            prompt = _stored_prompt(files, prompt_name)
        super().__init__(files, prompt, dtype, untrained, device)
        self._otherwise = f"try bert:{files.name}, or {self._otherwise}"
        # Which layers there are is known only once the model is loaded.
        self._layer, self.views = layer, () if layer else (DEFAULT_VIEW,)

    def encode(self, batch: Sequence[Sentence]) -> Encoded:
        texts = [sentence.text for sentence in batch]
        network, tap = getattr(self._reader, "auto_model", self._model), self._tap
        with self._running(network, lambda: self._ids(texts)):
            is_short = max(map(len, texts)) <= _LONGEST_IN_ONE_TABLE
            found = (self._can_pack and is_short and self._packed(texts)) or self._encode(texts)
        return Encoded(tap.split(found[DEFAULT_VIEW]), found.counts) if tap else found

    @cached_property
    def _tap(self) -> LayerTap | None:
        if not self._layer:
            return None
        if (depth := self._reader and count_layers(self._reader.auto_model.config)) is None:
            raise NoLayersError(self._files.name)
        return LayerTap(self._model, self._reader, self._layer, depth, self._files.name)

    def _packed(self, texts: list[str]) -> Encoded | None:
        """Tokenises once, and hands the model its rows. None if a sentence has no tokens."""
        import torch

        features = self._model.preprocess(texts, prompt=self._prompt)
        real = features["attention_mask"].bool()
        lengths = real.sum(1).tolist()
        if not all(lengths):
            return None
        ids = [each.tolist() for each in features["input_ids"][real].split(lengths)]
        groups, parts = list(packing.groups(ids, packing.is_decoder(self._reader.auto_model))), []
        for rows in groups:
            used = real[rows].any(0)
            part = {k: v[rows][:, used] if torch.is_tensor(v) else v for k, v in features.items()}
            with torch.inference_mode():
                parts.append(self._model(part)["sentence_embedding"][:, : self._model.truncate_dim])
        vectors = np.concatenate(parts)[np.argsort(np.concatenate(groups))]
        limit, longest = self._reader.max_seq_length or np.inf, max(lengths)
        truncated = [
            length == longest and len(self._ids([text])[0]) > limit
            for text, length in zip(texts, lengths, strict=True)
        ]
        return Encoded({DEFAULT_VIEW: vectors}, {"truncated": truncated})

    @cached_property
    def _can_pack(self) -> bool:
        if "packing" not in self._shortcuts:
            return False
        try:
            found, expected = self._packed(SHORTCUT_TEXTS), self._in_one_pass(SHORTCUT_TEXTS)
            return found is not None and padding.differ_by_rounding(found[DEFAULT_VIEW], expected)
        except Exception:  # the library's own `encode` may do more for a model than we do
            return False

    @cached_property
    def _shortcuts(self) -> list[str]:
        return self._take_shortcuts(self._model, getattr(self._reader, "auto_model", None))

    def _encode(self, texts: list[str]) -> Encoded:
        lengths, counts = [1] * len(texts), {}
        if tokenizer := getattr(self._reader, "tokenizer", None):
            whole = [len(ids) for ids in self._ids(texts)]
            limit = self._reader.max_seq_length or max(whole)
            counts["truncated"] = [length > limit for length in whole]
            lengths = [min(length, limit) for length in whole]
        lengths = [
            length if length and self._may_pad else self._count_tokens(text)
            for text, length in zip(texts, lengths, strict=True)
        ]
        found: dict[int, Vectors] = {}
        for group in padding.groups_of_like_length(lengths, self._device, self._may_pad):
            # A transformer can't run on no tokens, so such a sentence is a zero vector.
            if rows := [row for row in group if lengths[row] or not tokenizer]:
                vectors = self._in_one_pass([texts[row] for row in rows])
                found.update(zip(rows, vectors, strict=True))
        some = found.values() or self._in_one_pass(padding.TRIAL_TEXTS[:1])
        zero = np.zeros_like(next(iter(some)))
        return Encoded(
            {DEFAULT_VIEW: np.stack([found.get(row, zero) for row in range(len(texts))])}, counts
        )

    def _ids(self, texts: list[str]) -> list[list[int]]:
        prompted = [self._prompt + text for text in texts]
        return list(self._reader.tokenizer(prompted, verbose=False)["input_ids"])

    def _in_one_pass(self, texts: list[str]) -> Vectors:
        vectors: Vectors = self._model.encode(
            texts, prompt=self._prompt, batch_size=len(texts), show_progress_bar=False
        )
        return vectors

    def _count_tokens(self, text: str) -> int:
        """Slower than the tokenizer, but with whatever the model adds, such as a chat template."""
        ids = self._model.preprocess([text], prompt=self._prompt).get("input_ids")
        return 1 if ids is None else int(ids.shape[-1])

    @cached_property
    def _reader(self) -> Any:
        """The transformer that gets the text. None where there is none, as in static embeddings."""
        first = self._model[0]
        while hasattr(first, "sub_modules"):  # a Router
            first = first.sub_modules[first._resolve_route(modality="text")][0]
        return first if hasattr(first, "auto_model") else None

    @cached_property
    def _model(self) -> Any:
        with self._loading():
            model = load_whole(self._files, self._dtype, self._device)
            if self._untrained is not None:
                draw_new_weights(model, self._untrained, self._files.name)
        return model


st = SentenceTransformerEncoder  # the entry point


def _stored_prompt(files: ModelFiles, name: str | None) -> str:
    path = files.folder / "config_sentence_transformers.json"
    config = read_json(path) if path.is_file() else {}
    prompts: dict[str, str] = config.get("prompts") or {}
    if name is not None and name not in prompts:
        hint = suggest(name, prompts) if prompts else "It has none: give the text with prompt=."
        raise BenchError(f"{files.name} has no prompt named {name!r}. {hint}")
    return prompts.get(name or config.get("default_prompt_name") or "") or ""
