"""Encoding beside sentence-transformers, and whole commands, by the wall clock."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np

import bench
from bench.core.contracts import Vectors
from benchmarks.gpu.files import BERT, DATA, MINILM
from benchmarks.gpu.setting import Mismatch, NotApplicable, Setting
from benchmarks.timing import long_texts, timed

# As a share of a vector's largest value. In float16, both sides round.
_TOLERANCES = {"float32": 1e-4, "float16": 2e-2}
_BERT_LARGE = {
    "hidden_size": 1024,
    "intermediate_size": 4096,
    "num_attention_heads": 16,
    "num_hidden_layers": 24,
}
# Runs bench, and prints the seconds that it took once the libraries were imported.
_AFTER_IMPORTS = """
import sys, time
from bench.core.memory import collect_garbage_seldom
collect_garbage_seldom()
import matplotlib.figure, nltk, numba, sentence_transformers, sklearn.manifold
import transformers.models.bert.modeling_bert
from bench.cli import main
started = time.perf_counter()
try:
    main()
finally:
    print(time.perf_counter() - started)
"""


def beside_the_peer(kind: str, model: str, dtype: str, setting: Setting) -> str:
    """Both sides hand back numpy arrays, and so wait for the GPU."""
    from sentence_transformers import SentenceTransformer

    weights, sentences = setting.provide(model), setting.task_sentences()
    sentences = sentences[: setting.size(len(sentences), 10)]
    with setting.gpu() as device:
        encoder = bench.load_encoder(f"{kind}:{model},dtype={dtype}", device=device)
        folder = str(setting.scratch / model)
        peer = SentenceTransformer(folder, device=device, model_kwargs={"dtype": dtype})
        long = long_texts(sentences, peer.tokenizer, setting.size(500, 2))
        race = partial(_race, setting, encoder.encode, peer.encode, _TOLERANCES[dtype])
        lines = [
            race("sentences", sentences, (256, 1024), repeats=2),
            race("long texts", long, (32, 128), repeats=3),
            race("sentences", sentences[:: len(sentences) // 10][:10], (32,), repeats=30),
        ]
    return "; ".join([*lines, weights])


def _race(
    setting: Setting,
    ours: Callable[..., Vectors],
    theirs: Callable[..., Vectors],
    tolerance: float,
    kind: str,
    texts: list[str],
    batch_sizes: tuple[int, ...],
    repeats: int,
) -> str:
    best = partial(timed, repeats=setting.size(repeats, 1), clock=perf_counter)
    ours(texts[:1])  # which loads the model
    seconds, found = best(partial(ours, texts))
    runs = {size: best(partial(theirs, texts, batch_size=size)) for size in batch_sizes}
    size = min(runs, key=lambda size: runs[size][0])
    peer_seconds, expected = runs[size]
    gap = (np.abs(found - expected).max(axis=1) / np.abs(expected).max(axis=1)).max()
    if not gap <= tolerance:
        raise Mismatch(f"on {len(texts):,} {kind}, vectors differ by {gap:.0e} from the peer's")
    if setting.is_fake:
        return f"not timed, {len(texts):,} {kind} within {gap:.0e}"
    return (
        f"{len(texts):,} {kind}: {peer_seconds / seconds:.2f} times ({peer_seconds:.3g} s in "
        f"batches of {size} / {seconds:.3g} s, within {gap:.0e})"
    )


def minilm_command(command: str, setting: Setting) -> str:
    """With an empty cache. A second run finds the corpora and compiled kernels, but no vectors."""
    _require_a_gpu(setting)
    weights = setting.provide(MINILM)
    arguments = ["profile", MINILM] if command == "profile" else ["run"]
    with tempfile.TemporaryDirectory(dir=setting.scratch) as home:
        took = _seconds(setting, home, arguments)
        if setting.times_twice:
            shutil.rmtree(Path(home, "vectors-1"))
            took += f"; again without vectors, {_seconds(setting, home, arguments)}"
    return f"{took}; {weights}"


def layer_probes(setting: Setting) -> str:
    _require_a_gpu(setting)
    setting.provide(BERT)
    folder = setting.written("bert-large", partial(_write_bert_large, setting.scratch / BERT))
    with tempfile.TemporaryDirectory(dir=setting.scratch) as home:
        took = _seconds(setting, home, ["run", "-e", f'bert:"{folder}",layer=all', "-t", "probes"])
    return f"{took}; a random stand-in for bert-large"


def _require_a_gpu(setting: Setting) -> None:
    if setting.is_fake:
        raise NotApplicable("the fake device is not timed")


def _write_bert_large(base: Path, folder: Path) -> None:
    import torch
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    torch.manual_seed(0)
    with torch.device("cuda"):  # which draws the weights sooner
        model = AutoModel.from_config(AutoConfig.from_pretrained(base, **_BERT_LARGE))
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(base).save_pretrained(folder)


def _seconds(setting: Setting, home: str, arguments: list[str]) -> str:
    shutil.unpack_archive(setting.prepared / DATA, Path(home, "downloads"), filter="data")
    flags = ["--device", "cuda", "--out", tempfile.mkdtemp(dir=home)]
    run = partial(
        subprocess.run,
        [sys.executable, "-c", _AFTER_IMPORTS, *arguments, *flags],
        env=os.environ | {"BENCH_HOME": home},
        capture_output=True,
        text=True,
    )
    whole, done = timed(run, clock=perf_counter)
    if done.returncode:
        raise RuntimeError(done.stderr[done.stderr.find("error") :])
    return f"{whole:.1f} s, or {float(done.stdout.split()[-1]):.1f} s after the imports"
