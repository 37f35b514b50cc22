"""Whole commands, from the start of the process to its end."""

import compileall
import json
import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import bench
from bench.adapters.huggingface.hub import find_model
from bench.profiles.published import TASKS as PROFILE_TASKS
from bench.tasks.corpora import sts_sets
from benchmarks.encoders import library, useful_operations
from benchmarks.timing import (
    BERT,
    BIN,
    MINILM,
    Finished,
    Peak,
    Ratio,
    agree,
    as_command,
    cold_home,
    command,
    in_process,
    timed,
    together,
)

# Runs bench, and fails if it has imported one of the modules that the first argument lists.
_WITHOUT = """
import sys
from bench.cli import main
banned = sys.argv.pop(1).split()
try:
    main()
finally:
    assert not set(banned) & set(sys.modules), set(banned) & set(sys.modules)
"""


def _bench(banned: str, *arguments: object) -> Finished:
    return command(BIN / "python", "-c", _WITHOUT, banned, *arguments)


def _run(out: Path, encoder: str, *tasks: str, banned: str = "") -> Finished:
    flags = [flag for task in tasks for flag in ("-t", task)]
    return _bench(banned, "run", "-e", encoder, *flags, "--device", "cpu", "--out", out, "--json")


def beside_mteb() -> Iterator[Ratio]:
    model, years = find_model(MINILM, None, False).folder, {}
    for year in sts_sets.YEARS:
        pairs = [pair[:3] for domain in sts_sets.semeval(year).values() for pair in domain.pairs]
        columns = zip(*pairs, strict=True)
        years[f"STS{year % 100}"] = dict(
            zip(("sentence1", "sentence2", "score"), columns, strict=True)
        )
    tasks = [name.lower() for name in years]
    script = Path(__file__).with_name("mteb_peer.py")
    with cold_home() as home:
        (pairs := home / "pairs.json").write_text(json.dumps(years))
        peer, cold = together(
            as_command(BIN / "python", "-P", script, model, pairs, HF_HUB_OFFLINE="1"),
            lambda: _run(home / "results", MINILM, *tasks)[::2],
        )
        rerun = _run(home / "results", MINILM, *tasks, banned="transformers sentence_transformers")
    expected = json.loads(peer.answer.splitlines()[-1])
    for output in (cold.answer, rerun.output):
        found = [result["metrics"]["spearman_pooled"] for result in json.loads(output)]
        agree(found, [expected[name] for name in years], 0.01)
    sentences = [s for year in years.values() for s in year["sentence1"] + year["sentence2"]]
    peak = Peak(cold.peak, useful_operations(library(MINILM), sentences), 0.85)
    yield Ratio("mteb, MiniLM on STS12–16 from cold", peer.seconds, cold.seconds, 2, peak)
    yield Ratio("our cold run, against a rerun with no model", cold.seconds, rerun.seconds, 10)


def profile() -> Iterator[Ratio]:
    """The model is loaded and the sentences are read before the other side's clock starts."""
    texts, encoder = bench.sentences(list(PROFILE_TASKS)), bench.load_encoder(MINILM, device="cpu")
    encoder.encode(texts[:8])
    with cold_home() as home:
        line = ("profile", MINILM, "--device", "cpu", "--out", home / "results")
        encoding, cold = together(
            in_process(lambda: len(encoder.encode(texts))), lambda: _bench("", *line)[::2]
        )
        rerun = _bench("transformers sentence_transformers", *line)
    yield Ratio(
        f"encoding {len(texts):,} sentences, against their profile",
        encoding.seconds,
        cold.seconds,
        1 / 1.5,
    )
    yield Ratio("the profile, against its rerun", cold.seconds, rerun.seconds, 10)


def cores(*arguments: str) -> Iterator[Ratio]:
    """The default run, by the wall clock, with the threads that each library chooses itself."""
    first, second, *_ = sorted(os.sched_getaffinity(0))
    unset = [f"--unset={name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "RAYON")]
    if not arguments:
        _bench("", "fetch")
    seconds, scores = [], []
    for allowed in (f"{first}", f"{first},{second}"):
        with cold_home() as home:
            line = ["env", *unset, "taskset", "-c", allowed, BIN / "bench", "run", *arguments]
            line += ["--device", "cpu", "--out", home / "results", "--json"]
            took, done = timed(partial(command, *line), clock=time.perf_counter)
        seconds.append(took)
        scores.append(_scores(done))
    # Another number of threads rounds differently, which can turn a probe's choice of penalty.
    is_probe = np.array([result["task"].startswith("probe") for result in json.loads(done.output)])
    agree(*(each[~is_probe] for each in scores), 0.01)
    agree(*(each[is_probe] for each in scores), 0.5)
    yield Ratio("the default run on one core, against two", *seconds, 1.75)


def overhead(
    model: str = "sentence-transformers/all-MiniLM-L12-v2", *tasks: str
) -> Iterator[Ratio]:
    """The second run scores anew from cached vectors. The encoder is what only the first does."""
    spec = f"bert:{model},layer=all"
    find_model(model, None, False)
    with cold_home() as home:
        cold, cached = (_run(home / out, spec, *tasks) for out in ("cold", "cached"))
    agree(_scores(cached), _scores(cold), 1e-6)
    encoder = cold.seconds - cached.seconds
    yield Ratio(
        "the encoder, against all else on its cached layers", encoder, cached.seconds, 1 / 0.15
    )


def control() -> Iterator[Ratio]:
    """The second run finds the vectors, corpora and items in the cache, and scores anew."""
    with cold_home() as home:
        cold, cached = (_run(home / out, "bow", "probes", "pos-knn") for out in ("cold", "cached"))
    agree(_scores(cached), _scores(cold))
    yield Ratio("bow on probes and pos-knn, against a second run", cold.seconds, cached.seconds)


def _scores(done: Finished) -> np.ndarray:
    return np.array([result["score"] for result in json.loads(done.output)], float)


def layers() -> Iterator[Ratio]:
    find_model(BERT, None, False)
    with cold_home() as home:
        one, every = (
            _run(home / layer, f"bert:{BERT},layer={layer}", "pos-knn:ptb-sample")
            for layer in ("12", "all")
        )
    scores = {result["view"]: result["score"] for result in json.loads(every.output)}
    agree([len(scores), scores["layer12"]], [13, json.loads(one.output)[0]["score"]])
    yield Ratio("one layer of bert-base, against all 13", one.seconds, every.seconds, 1 / 1.3)


def start() -> Iterator[Ratio]:
    # pip compiles what it installs, as it did mteb, but not a checkout.
    compileall.compile_dir(Path(bench.__file__).parent, quiet=1)
    for part in ("adapters", "tasks", "vgvae"):
        compileall.compile_dir(Path(bench.__file__).parent.parent / part, quiet=1)
    theirs = min(command(BIN / "mteb", "--help").seconds for _ in range(3))
    for argument in ("--help", "list"):
        ours = min(_bench("torch scipy numba", argument).seconds for _ in range(3))
        yield Ratio(f"mteb --help, against bench {argument}", theirs, ours, 10)
