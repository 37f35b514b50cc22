"""A sentence-transformers model's own modules, around a packed pass through its transformer."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from bench.adapters.huggingface.engine import Way
from bench.adapters.huggingface.shortcuts import taking
from bench.adapters.huggingface.states import token_states
from bench.core.ragged import Ragged
from bench.core.transfers import upload


def packed_vectors(
    model: Any, transformer: Any, features: Mapping[str, Any], ids: Ragged, way: Way, device: str
) -> Tensor:
    with_layers = transformer.config.output_hidden_states
    states = token_states(transformer, ids, way, device, filler=0, with_layers=with_layers)
    # The modules expect a row for each sentence.
    grid, is_token = states.places.padded(0), states.places.padded(-1) >= 0
    # Padding repeats a sentence's own first token, so that another's NaN can't reach it.
    places = upload(np.where(is_token, grid, grid[:, :1]).ravel(), device)

    def padded(matrix: Any) -> Any:
        return matrix.index_select(0, places).unflatten(0, grid.shape)

    layers: Any = tuple(map(padded, states.layers)) or None
    output = BaseModelOutput(last_hidden_state=padded(states.last), hidden_states=layers)
    inputs = {**features, "attention_mask": upload(is_token, device).long()}
    with taking({transformer: lambda **_: output}):
        vectors: Tensor = model(inputs)["sentence_embedding"]
    return vectors[:, : model.truncate_dim]
