"""ELMo's character network and two LSTM stacks. Every sentence starts from a zero state."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bench.core.contracts import Vectors
from bench.core.errors import BenchError, describe
from bench.core.precision import exact_inference

_MARKS = {"<S>": 256, "</S>": 257}
_WORD_START, _WORD_END, _FILLER = 258, 259, 260
_WORDS_AT_ONCE = 512


class _Cell(NamedTuple):
    from_input: Tensor  # (projection, 4 × cells), the gates in the order i, j, f, o
    from_state: Tensor
    bias: Tensor
    projection: Tensor


class BiLanguageModel:
    def __init__(self, options: dict[str, Any], weights: Path, device: str) -> None:
        self._device = device
        try:
            with h5py.File(weights, "r") as file:
                self._read(options, file)
        except (OSError, KeyError, ValueError, TypeError) as error:
            raise BenchError(
                f"{weights} is damaged, or does not fit the options file beside it "
                f"({describe(error)}). Get both files of one model."
            ) from None

    def _read(self, options: dict[str, Any], file: Any) -> None:
        unread: set[str] = set()
        file.visititems(lambda k, item: unread.add(k) if isinstance(item, h5py.Dataset) else None)

        def read(name: str, *shape: int) -> Tensor:
            array = np.asarray(file[name], np.float32)
            if array.shape != shape:
                raise ValueError(f"{name} has the shape {array.shape}, not {shape}")
            unread.discard(name)
            return torch.from_numpy(array).to(self._device)

        chars, lstm = options["char_cnn"], options["lstm"]
        embedding, cells, width = chars["embedding"]["dim"], lstm["dim"], lstm["projection_dim"]
        features = sum(count for _, count in chars["filters"])
        self._word_length: int = chars["max_characters_per_token"]
        self._activation = {"relu": torch.relu, "tanh": torch.tanh}[chars["activation"]]
        self._cell_clip, self._state_clip = lstm.get("cell_clip"), lstm.get("proj_clip")
        self._has_residual = lstm.get("use_skip_connections", True)

        self._characters = read("char_embed", _FILLER + 1, embedding)
        self._filters = [
            (
                read(f"CNN/W_cnn_{i}", 1, span, embedding, count)[0].permute(2, 1, 0).contiguous(),
                read(f"CNN/b_cnn_{i}", count),
            )
            for i, (span, count) in enumerate(chars["filters"])
        ]
        self._highways = [
            [
                (
                    read(f"CNN_high_{k}/b_{part}", features),
                    read(f"CNN_high_{k}/W_{part}", features, features),
                )
                for part in ("carry", "transform")
            ]
            for k in range(chars["n_highway"])
        ]
        self._projection = read("CNN_proj/b_proj", width), read("CNN_proj/W_proj", features, width)

        def cell(direction: int, layer: int) -> _Cell:
            base = f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
            gates, bias = read(f"{base}/W_0", 2 * width, 4 * cells), read(f"{base}/B", 4 * cells)
            bias[2 * cells : 3 * cells] += 1  # TensorFlow's forget bias is not in the file
            return _Cell(gates[:width], gates[width:], bias, read(f"{base}/W_P_0", cells, width))

        self._stacks = [[cell(d, layer) for layer in range(lstm["n_layers"])] for d in (0, 1)]
        if left := sorted(name for name in unread if name.startswith(("CNN", "RNN"))):
            raise ValueError(f"the options leave {left[0]} unused")

    def __call__(self, sentences: Sequence[Sequence[str]]) -> Vectors:
        # Longest first, the sentences that are still running at any step are the first few.
        order = sorted(range(len(sentences)), key=lambda row: -len(sentences[row]))
        vocabulary: dict[str, int] = {}
        ids = [
            [
                vocabulary.setdefault(word, len(vocabulary))
                for word in ("<S>", *sentences[row], "</S>")
            ]
            for row in order
        ]
        lengths = np.array([len(row) for row in ids])
        steps, rows = np.nonzero(np.arange(lengths[0])[:, None] < lengths)  # by step, then row
        running = np.bincount(steps).tolist()
        # Both directions have a mark at their first and last step, so one average serves.
        average = np.zeros((len(ids), len(rows)), np.float32)
        is_word = (steps > 0) & (steps < lengths[rows] - 1)
        average[rows, np.arange(len(rows))] = is_word / (lengths[rows] - 2)

        with exact_inference():
            words = self._word_vectors(list(vocabulary))
            averaging = torch.from_numpy(average).to(self._device)
            halves = []
            for stack, positions in zip(self._stacks, (steps, -1 - steps), strict=True):
                states = words[[ids[r][p] for r, p in zip(rows, positions, strict=True)]]
                means = [averaging @ states]
                for depth, cell in enumerate(stack):
                    output = self._run(cell, states, running)
                    states = output + states if depth and self._has_residual else output
                    means.append(averaging @ states)
                halves.append(torch.stack(means, dim=1))
            return torch.cat(halves, dim=2).cpu().numpy()[np.argsort(order)]

    def _word_vectors(self, words: Sequence[str]) -> Tensor:
        codes = np.full((len(words), self._word_length), _FILLER)
        for row, word in zip(codes, words, strict=True):
            spelling = word.encode(errors="ignore")[: self._word_length - 2]
            inside = [_MARKS[word]] if word in _MARKS else list(spelling)
            row[: len(inside) + 2] = [_WORD_START, *inside, _WORD_END]
        vectors = []
        for chunk in torch.split(torch.from_numpy(codes).to(self._device), _WORDS_AT_ONCE):
            characters = self._characters[chunk].transpose(1, 2)  # (words, embedding, characters)
            peaks = [functional.conv1d(characters, *each).amax(dim=2) for each in self._filters]
            x = self._activation(torch.cat(peaks, dim=1))
            for (gate_bias, gate), (bias, transform) in self._highways:
                # Despite its name, the "carry" gate weights the transformed branch.
                x = x.lerp(
                    torch.addmm(bias, x, transform).relu(),
                    torch.addmm(gate_bias, x, gate).sigmoid(),
                )
            vectors.append(torch.addmm(self._projection[0], x, self._projection[1]))
        return torch.cat(vectors)

    def _run(self, cell: _Cell, inputs: Tensor, running: list[int]) -> Tensor:
        """torch's own LSTM has a projection, but can't clip."""
        memory = inputs.new_zeros(running[0], cell.projection.shape[0])
        state = inputs.new_zeros(running[0], cell.projection.shape[1])
        outputs = []
        for from_input in torch.split(torch.addmm(cell.bias, inputs, cell.from_input), running):
            count = len(from_input)
            i, j, f, o = torch.addmm(from_input, state[:count], cell.from_state).chunk(4, dim=1)
            memory = _clip(f.sigmoid() * memory[:count] + i.sigmoid() * j.tanh(), self._cell_clip)
            state = _clip((o.sigmoid() * memory.tanh()) @ cell.projection, self._state_clip)
            outputs.append(state)
        return torch.cat(outputs)


def _clip(values: Tensor, limit: float | None) -> Tensor:
    return values.clamp_(-limit, limit) if limit else values
