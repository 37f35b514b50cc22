"""The neighbour search, the probes and the trainers, beside the CPU."""

from functools import partial
from time import perf_counter
from unittest.mock import patch

import numpy as np
from typer.testing import CliRunner

from bench.cli import app
from bench.data.pairs import ScoredPairs
from bench.tasks.algorithms.neighbors import NearestNeighbors
from bench.tasks.algorithms.similarity import FACTS, Similarity
from bench.tasks.probing.arrays import put
from bench.tasks.probing.items import LabelledItems
from bench.tasks.probing.task import Method, Probe
from bench.vgvae.checkpoint import read_checkpoint
from benchmarks.gpu.files import MINILM
from benchmarks.gpu.setting import Mismatch, Setting
from benchmarks.timing import timed

PROBES = {"linear": Method(), "mlp": Method("mlp"), "senteval": Method(protocol="senteval")}
_PAIRS = ["--pairs={pairs}", "--set=dpl_start=0"]
TRAINERS = {
    "vgvae": ["vgvae", *_PAIRS],
    "vgvae (shipped)": ["vgvae", "--preset=shipped", "--set=syntax_dev=false", *_PAIRS],
    "vgvae (backbone)": ["vgvae", f"--backbone={MINILM}", "--pairs={pairs}", "--set=max_pairs=60"],
    "wordavg": ["wordavg", *_PAIRS],
    "blstmavg": ["blstmavg", *_PAIRS],
    # Any two sides will do, since the model is thrown away.
    "multitask": ["multitask", "--decoders=RG", "--beta=0.01", "--english={a}", "--german={b}"],
}


def search(setting: Setting) -> str:
    """Half the queries have four rows that float32 can hardly tell apart."""
    rng, count = np.random.default_rng(0), setting.size(3000, 100)
    queries, pool = (rng.standard_normal((n, 384), np.float32) for n in (count, 50 * count))
    near = np.repeat(queries[::2], 4, axis=0)
    pool[rng.permutation(len(pool))[: len(near)]] = near + 7e-4 * rng.standard_normal(near.shape)

    def nearest(device: str) -> np.ndarray:
        neighbors = NearestNeighbors(queries, device)
        neighbors.offer(pool, np.arange(len(pool)))
        return neighbors.neighbors()

    cpu, expected = timed(partial(nearest, "cpu"), 1, perf_counter)
    with setting.gpu() as device:
        gpu, found = timed(partial(nearest, device), setting.size(3, 1), perf_counter)
    if wrong := np.count_nonzero(found != expected):
        raise Mismatch(f"{wrong:,} of {count:,} neighbours differ")
    times = "" if setting.is_fake else f", in {gpu:.2f} s, where the CPU takes {cpu:.2f} s"
    return f"the same {count:,} neighbours among {len(pool):,} vectors{times}"


def probe(name: str, setting: Setting) -> str:
    """Three classes that overlap, so that a poor fit shows."""
    fifth, width = setting.size(500, 20), setting.size(128, 8)
    labels = np.arange(5 * fifth) % 3
    noise = np.random.default_rng(0).standard_normal((len(labels), width))
    vectors = (noise + 2 * np.eye(width)[labels]).astype(np.float32)
    parts = np.repeat(["train", "train", "train", "dev", "test"], fifth).tolist()
    items = LabelledItems.in_parts(list(map(str, range(len(labels)))), labels, "abc", parts)
    task = Probe(items, method=PROBES[name])
    stack = np.stack([vectors, vectors**2 + vectors])  # two views, which a GPU fits together

    def values(device: str) -> np.ndarray:
        return np.vstack([each.values for each in task.score_views(put(stack, device), device)])

    expected = values("cpu")
    with setting.gpu() as device:
        found = values(device)
    share = np.mean(found[:, 1] == expected[:, 1])
    gap = abs(found[:, 2].sum() / expected[:, 2].sum() - 1)
    line = f"{share:.1%} of predictions the same, and the code length within {gap:.2%}"
    # Rounding can move the step at which a network stops early.
    if not (share >= 0.99 and gap <= 0.01 if name == "linear" else share >= 0.95 and gap <= 0.05):
        raise Mismatch(f"only {line}")
    return line


def trainer(name: str, setting: Setting) -> str:
    pairs, steps = setting.pairs()[: setting.size(1000, 300)], setting.size(10, 2)
    columns = {"a": slice(0, 1), "b": slice(1, 2), "pairs": slice(0, 2)}
    files = {key: setting.scratch / f"{key}.txt" for key in columns}
    for key, path in files.items():
        path.write_text("".join("\t".join(pair[columns[key]]) + "\n" for pair in pairs), "utf-8")
    flags = [flag.format(**files) for flag in TRAINERS[name]]
    weights = f"; on {setting.provide(MINILM)}" if f"--backbone={MINILM}" in flags else ""
    flags += [f"--max-steps={steps}", "--set=keep_overlap=true", "--overwrite"]

    def losses(device: str) -> dict[str, float]:
        out = setting.scratch / "runs" / name / device
        development = Similarity(FACTS, {"": ScoredPairs(pairs[:50])})
        with patch("bench.tasks.sts.sts_dev", lambda: development):
            line = ["train", *flags, f"--out={out}", f"--device={device}"]
            done = CliRunner().invoke(app, line, catch_exceptions=False)
        if done.exit_code:
            raise RuntimeError(done.stderr[done.stderr.find("error") :])
        return read_checkpoint(out).history[-1].losses

    expected = losses("cpu")
    with setting.gpu() as device:
        found = losses(device)
    gaps = {key: abs(found[key] - loss) / max(abs(loss), 1e-3) for key, loss in expected.items()}
    for key, gap in gaps.items():
        if not gap <= 0.02:
            raise Mismatch(
                f"the loss {key} is {found[key]:.4g}, and {expected[key]:.4g} on the CPU"
            )
    return f"losses of {steps} steps within {max(gaps.values()):.2%}{weights}"
