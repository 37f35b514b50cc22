"""Classifiers that Adam trains, and development items stop: ours, and SentEval's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.functional import cross_entropy

from bench.core.contracts import Ints, Vectors
from bench.core.errors import BenchError
from bench.core.precision import full_precision
from bench.tasks.probing.arrays import blocks, put
from bench.tasks.probing.features import safe_features, standardisation
from bench.tasks.probing.fits import Answers, Classes, Fit, Merit, Round
from bench.tasks.probing.items import Split

BATCH = 64
SEED = 1111
MOST_CHECKS = 51
MOST_MISSES = 6  # checks that are no better than the best; a better one does not reset the count
_VALUES_AT_ONCE = 2**22


@dataclass(frozen=True)
class Recipe:
    hidden: int  # 0: linear
    dropout: float
    is_senteval: bool

    @property
    def decays(self) -> tuple[float, ...]:
        """The first wins a tie."""
        return (1e-5, 1e-4, 1e-3, 1e-2) if self.is_senteval else (1e-1, 1e-2, 1e-3)

    def passes_between_checks(self, items: int) -> int:
        # A pass over a few items is too short to show progress.
        return 4 if self.is_senteval else math.ceil(25 / math.ceil(items / BATCH))


class Networks:
    """For one view, a network for each weight decay. They start alike and see the same batches."""

    def __init__(
        self, vectors: Vectors, labels: Ints, training: Ints, device: str, recipe: Recipe
    ) -> None:
        self._classes, self._device, self._recipe = Classes(labels, training), device, recipe
        self._features = vectors[None]
        if not recipe.is_senteval:
            self._features = safe_features(self._features, training)
        with torch.inference_mode(False):
            self._matrix, self._codes = self._put(self._features[0]), self._put(self._classes.codes)
        self._scaling: list[Tensor] = []

    def __call__(self, rounds: Sequence[Round]) -> list[list[Fit]]:
        with torch.inference_mode(False), torch.enable_grad(), full_precision():
            return [[self._fit(split, merit) for split in splits] for splits, merit in rounds]

    def _fit(self, split: Split, merit: Merit) -> Fit:
        if not self._recipe.is_senteval:
            mean, inverse = standardisation(self._features, [split.train])
            self._scaling = [self._put(mean[0]), self._put(inverse[0])]
        order, noise = np.random.RandomState(SEED), torch.Generator().manual_seed(SEED)
        layers, count = self._initial(noise), len(self._recipe.decays)
        kept = [layer.detach().clone() for layer in layers]
        decays = self._put(np.array(self._recipe.decays))[:, None, None]
        adam = torch.optim.Adam(layers, fused=self._device == "cpu")
        best, misses = np.full(count, -np.inf), np.zeros(count, int)
        for _ in range(MOST_CHECKS):
            for _ in range(self._recipe.passes_between_checks(len(split.train))):
                shuffled = self._put(split.train[order.permutation(len(split.train))])
                for rows in shuffled.split(BATCH):  # type: ignore[no-untyped-call]
                    logits = self._logits(layers, rows, noise)
                    loss = count * cross_entropy(logits, self._codes[rows].expand(count, -1))
                    for layer, slope in zip(layers, torch.autograd.grad(loss, layers), strict=True):
                        layer.grad = slope.contiguous().addcmul_(decays, layer.detach())
                    adam.step()
            (merits,) = merit(self._answers(layers, split.dev), self._classes.labels[split.dev])
            is_better = (merits > best) & (misses < MOST_MISSES)
            best, misses = np.where(is_better, merits, best), misses + ~is_better
            for network in np.flatnonzero(is_better).tolist():
                for copy, layer in zip(kept, layers, strict=True):
                    copy[network] = layer.detach()[network]
            if (misses >= MOST_MISSES).all():
                break
        chosen = int(best.argmax())
        winner = [layer[chosen, None] for layer in kept]
        only = np.zeros(1, int)
        dev, test = (self._answers(winner, rows).of(only) for rows in (split.dev, split.test))
        unconverged = (misses < MOST_MISSES).sum(keepdims=True)
        return Fit(dev, test, np.array([self._recipe.decays[chosen]]), unconverged)

    def _initial(self, noise: torch.Generator) -> list[Tensor]:
        """Weights and biases in turn, drawn as torch draws a dense layer's."""
        hidden = [self._recipe.hidden] if self._recipe.hidden else []
        widths, layers = [self._matrix.shape[1], *hidden, self._classes.count], []
        for inputs, outputs in pairwise(widths):
            for shape in ((outputs, inputs), (outputs, 1)):
                drawn = torch.empty(shape, dtype=torch.float32, device="cpu")
                drawn.uniform_(-(inputs**-0.5), inputs**-0.5, generator=noise)
                copies = drawn.repeat(len(self._recipe.decays), 1, 1)
                layers.append(copies.to(self._device).requires_grad_())
        return layers

    def _logits(
        self, layers: Sequence[Tensor], rows: Tensor, noise: torch.Generator | None = None
    ) -> Tensor:
        """(networks, classes, rows). With `noise`, as in training."""
        inputs = self._matrix.index_select(0, rows)
        if self._scaling:
            inputs.sub_(self._scaling[0]).mul_(self._scaling[1])
        first = (layers[0].flatten(0, 1) @ inputs.T).view(len(layers[0]), -1, len(rows)) + layers[1]
        if not self._recipe.hidden:
            return first
        if noise is not None and (rate := self._recipe.dropout):
            mask = torch.empty(len(rows), self._recipe.hidden, dtype=torch.float32, device="cpu")
            if self._recipe.is_senteval:  # as torch's dropout, whose draws differ between builds
                mask.bernoulli_(1 - rate, generator=noise)
            else:
                mask.uniform_(generator=noise).ge_(rate)
            first = first * mask.T.to(self._device) / (1 - rate)
        hidden = first.sigmoid() if self._recipe.is_senteval else first.relu()
        return torch.baddbmm(layers[3], layers[2], hidden)

    @torch.no_grad()
    def _answers(self, layers: Sequence[Tensor], rows: Ints) -> Answers:
        width = self._matrix.shape[1] + layers[1].numel() + layers[-1].numel()

        def logits(rows: Ints) -> Vectors:
            found = self._logits(layers, self._put(rows))[None].cpu().numpy()
            if not np.isfinite(found).all():
                raise BenchError(
                    "the vectors' values are so large that the classifier overflowed. Scale them."
                )
            return found

        parts = blocks(len(rows), width, _VALUES_AT_ONCE)
        return self._classes.answers((rows[part], logits(rows[part])) for part in parts)

    def _put(self, array: ArrayLike) -> Tensor:
        return torch.from_numpy(put(array, "cpu")).to(self._device)
