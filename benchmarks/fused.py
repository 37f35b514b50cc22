"""A step of VGVAE's training with the `fused` kernels, against one with torch's own operations."""

import time
from collections.abc import Iterator

import numpy as np
import torch

from bench.vgvae.corpus import PairFiles, prepare
from bench.vgvae.optimizer import Optimizer
from bench.vgvae.pair_training import pair_setup
from bench.vgvae.settings import PRESETS, Settings
from benchmarks.timing import Ratio

_UNMEASURED, _MEASURED = 130, 50  # the tables' Adam reaches its full cost only after 128 steps


def compare() -> Iterator[Ratio]:
    """The two take turns, so that a busy machine slows both."""
    torch.set_flush_denormal(True)
    corpus, runs, seconds = prepare(PairFiles(), Settings(), set()), [], []
    for fused in (False, True):
        settings = Settings(**PRESETS["all-lstm-decoder"], dpl_start=0, fused=fused)
        setup = pair_setup(settings, corpus, lambda _: {}, "cpu")
        adam = Optimizer(setup.model, settings.learning_rate, setup.sampled, fused=setup.fused)
        runs.append((setup, adam))
    for step in range(_UNMEASURED + _MEASURED):
        for setup, adam in runs:
            started = time.process_time()
            setup.losses(step, np.random.RandomState(step))[0].backward()
            adam.step()
            seconds.append(time.process_time() - started)
    plain, quick = np.median(np.reshape(seconds, (-1, 2))[_UNMEASURED:], axis=0)
    yield Ratio("torch's own operations, one step", plain, quick)
