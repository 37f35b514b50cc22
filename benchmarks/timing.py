"""Timing by CPU seconds, which other work on the machine hardly moves."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from bench.core import settings

Answer = TypeVar("Answer")
BIN = Path(sys.executable).parent
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
BERT = "google-bert/bert-base-uncased"


class Peak(NamedTuple):
    rate: float  # of the best matrix product, in operations a second
    useful: float  # the operations that the work needs
    target: float | None  # a share of that rate which will do where the ratio is out of reach


@dataclass(frozen=True)
class Ratio:
    work: str
    theirs: float  # seconds
    ours: float
    target: float | None = None  # the least that theirs / ours should be
    peak: Peak | None = None

    @property
    def is_missed(self) -> bool:
        if self.peak and self.peak.target and self._share(self.peak) >= self.peak.target:
            return False
        return self.target is not None and self.theirs / self.ours < self.target

    def _share(self, peak: Peak) -> float:
        return peak.useful / self.ours / peak.rate

    def __str__(self) -> str:
        ratio = self.theirs / self.ours
        shown = f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.2f}"
        line = f"{self.work}: {self.theirs:.4g} s / {self.ours:.4g} s = {shown}×"
        otherwise = ""
        if peak := self.peak:
            line += f", at {self._share(peak):.1%} of {peak.rate / 1e9:.0f} GFLOP/s"
            otherwise = f" or {peak.target:.0%}" if peak.target else ""
        verdict = "MISSED" if self.is_missed else "met"
        if self.target is None:
            return line
        return f"{line} (target {round(self.target, 2):,g}×{otherwise}: {verdict})"


def timed(
    work: Callable[[], Answer], repeats: int = 1, clock: Callable[[], float] = time.process_time
) -> tuple[float, Answer]:
    """The least time of `repeats` calls, and the answer."""
    seconds = []
    for _ in range(repeats):
        started = clock()
        answer = work()
        seconds.append(clock() - started)
    return min(seconds), answer


def agree(ours: ArrayLike, theirs: ArrayLike, tolerance: float = 0) -> None:
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, err_msg="the answers differ")


def long_texts(sentences: list[str], tokenizer: Any, count: int) -> list[str]:
    """Runs of the sentences, of 256 to 512 tokens each."""
    rng, texts = np.random.RandomState(0), []
    sizes = [len(ids) for ids in tokenizer(sentences, add_special_tokens=False)["input_ids"]]
    for wanted in rng.randint(256, 450, count):
        rows = rng.randint(len(sentences), size=wanted)
        enough = np.searchsorted(np.cumsum([sizes[row] for row in rows]), wanted)
        texts.append(" ".join(sentences[row] for row in rows[: enough + 1]))
    return texts


class Finished(NamedTuple):
    seconds: float
    gigabytes: float  # of memory, at the peak
    output: str


def command(*arguments: object, **variables: str) -> Finished:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        line = list(map(str, arguments))
        process = subprocess.Popen(line, stdout=output, stderr=errors, env=os.environ | variables)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        output.seek(0)
        errors.seek(0)
        if status:
            raise RuntimeError(f"{' '.join(line)} failed:\n{errors.read()}")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Finished(usage.ru_utime + usage.ru_stime, peak / 1e9, output.read())


class Side(NamedTuple):
    seconds: float
    answer: Any
    peak: float  # the best product's operations a second, while this side ran


def in_process(work: Callable[[], Any]) -> Callable[[], tuple[float, Any]]:
    return partial(timed, work)


def as_command(*arguments: object, **variables: str) -> Callable[[], tuple[float, str]]:
    return lambda: command(*arguments, **variables)[::2]


def together(*sides: Callable[[], tuple[float, Any]]) -> list[Side]:
    """Runs them at once on one core, with now and then a matrix product that measures the peak.

    A shared processor's speed can change by half within a second. This way all meet the same speed.
    """
    product, operations = _best_product()
    fork, samples = multiprocessing.get_context("fork"), []
    pipes = [fork.Pipe(duplex=False) for _ in sides]
    with _on_one_core(), ThreadPoolExecutor(len(sides)) as pool:
        for side, (_, end) in zip(sides, pipes, strict=True):
            fork.Process(target=lambda s=side, e=end: e.send(s()), daemon=True).start()
            end.close()  # so that a side which fails ends the wait
        futures = [pool.submit(lambda p=pipe: (p.recv(), len(samples))) for pipe, _ in pipes]
        while not samples or wait(futures, timeout=0.7).not_done:
            samples.append(timed(product, clock=time.thread_time)[0])
        return [
            Side(*result, operations * np.mean(1 / np.array(samples[: count or 1])))
            for result, count in (future.result() for future in futures)
        ]


@cache
def _best_product() -> tuple[Callable[[], object], int]:
    """The quickest of numpy's and of all that bench chooses from, and its operations."""
    import torch

    from bench.adapters.huggingface import products

    rows, weight = torch.randn(1024, 1536), torch.randn(1536, 1536)
    ways = [partial(way(weight, None), rows) for way in (products.by_torch, *products.available())]
    ways.append(partial(np.matmul, rows.numpy(), weight.numpy().T))
    rounds = np.array([[timed(way)[0] for way in ways] for _ in range(11)])
    best = np.median(rounds / rounds.mean(1, keepdims=True), axis=0).argmin()
    return ways[best], 2 * len(rows) * weight.numel()


@contextmanager
def _on_one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [max(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@contextmanager
def cold_home() -> Iterator[Path]:
    """A BENCH_HOME with the downloads, but no vectors, conversions or digests."""
    home, before = settings.home(), os.environ.get("BENCH_HOME", "")
    (home / "downloads").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home) as folder:
        Path(folder, "downloads").symlink_to(home.absolute() / "downloads")
        os.environ["BENCH_HOME"] = folder
        try:
            yield Path(folder)
        finally:
            os.environ["BENCH_HOME"] = before
