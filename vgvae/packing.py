"""Runs an LSTM over a batch's sentences. Shapes are as in encoders.py."""

import heapq
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.core.precision import bfloat16_if
from bench.vgvae.settings import Settings
from bench.vgvae.text import Batch

_SHUT = -1e4  # a gate's sigmoid is exactly 0 here
_ROUND_TO = 4  # oneDNN builds a kernel for each new shape


def lstm_states(
    lstm: nn.LSTM, tokens: Tensor, positions: Tensor, batch: Batch, settings: Settings
) -> Tensor:
    """Each token's state, (T, size), when its sentence is read in the order of `positions`."""
    with bfloat16_if(settings.bfloat16 and torch.is_grad_enabled(), tokens.device):
        states = (_packed if settings.packed else _padded)(lstm, tokens, positions, batch)
    return states.to(tokens.dtype)


def _padded(lstm: nn.LSTM, tokens: Tensor, positions: Tensor, batch: Batch) -> Tensor:
    steps, sentences = int(batch.lengths.max()), len(batch.lengths)
    cells = positions * sentences + batch.owners  # (T,): each token's place in L × B
    grid = tokens.new_zeros(steps * sentences, tokens.shape[1]).index_copy(0, cells, tokens)
    states: Tensor = lstm(grid.view(steps, sentences, -1))[0]  # (L, B, size)
    return states.flatten(0, 1).index_select(0, cells)


def _packed(lstm: nn.LSTM, tokens: Tensor, positions: Tensor, batch: Batch) -> Tensor:
    """Sentences lie end to end in a few columns, so that little of the grid is padding.

    One more input marks the blank between two sentences. Its weights shut the gates, and so
    clear the state.
    """
    steps, columns, starts = _layout(batch.lengths.tolist())
    cells = positions * columns + positions.new_tensor(starts)[batch.owners]  # (T,)
    grid = tokens.new_zeros(steps * columns, tokens.shape[1] + 1)
    grid[:, -1] = 1
    grid = grid.index_copy(0, cells, functional.pad(tokens, (0, 1)))
    from_input, *others = lstm.parameters()
    states, _, _ = torch.lstm(
        grid.view(steps, columns, -1),
        [tokens.new_zeros(1, columns, lstm.hidden_size)] * 2,
        [functional.pad(from_input, (0, 1), value=_SHUT), *others],
        has_biases=True,
        num_layers=1,
        dropout=0.0,
        train=lstm.training,
        bidirectional=False,
        batch_first=False,
    )
    return states.flatten(0, 1).index_select(0, cells)


def _layout(lengths: Sequence[int]) -> tuple[int, int, list[int]]:
    """The grid's steps and columns, and the cell at which each sentence starts."""
    columns = _rounded_up((sum(lengths) + len(lengths)) // (max(lengths) + 1))
    free = list(range(columns))  # a heap of each column's first free cell
    starts = [0] * len(lengths)
    for sentence in sorted(range(len(lengths)), key=lambda each: -lengths[each]):
        starts[sentence] = heapq.heapreplace(free, free[0] + (lengths[sentence] + 1) * columns)
    return _rounded_up(max(free) // columns - 1), columns, starts


def _rounded_up(number: int) -> int:
    return number + -number % _ROUND_TO
