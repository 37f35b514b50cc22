"""What a probe asks of a GPU, counted on the tests' fake device. The count stands for the time."""

import sys
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import numpy as np

import bench
from bench.tasks.probes import probe
from bench.tasks.probing.arrays import put
from bench.tasks.probing.task import Probe

_MODEL = "bert:sentence-transformers/all-MiniLM-L12-v2,layer=all"


def of_a_probe() -> Iterator[str]:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    task = probe("copula")
    assert isinstance(task, Probe)
    encoder = bench.load_encoder(_MODEL, device="cpu")
    layers = list(encoder.encode_views(task.items.sentences).values())
    between = [(lower + upper) / 2 for lower, upper in pairwise(layers)]
    for views in (layers[-1:], layers, layers + between):
        with import_module("fake_gpu").fake_gpu() as gpu:
            list(task.score_views(put(np.stack(views), "cuda"), "cuda"))
        yield f"copula, {len(views)} view(s): {gpu.operations:,} operations, {gpu.reads} reads"
