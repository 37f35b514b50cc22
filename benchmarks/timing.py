"""Timing by CPU seconds, which other work on the machine hardly moves."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from bench.core import settings

Answer = TypeVar("Answer")
BIN = Path(sys.executable).parent
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Ratio:
    work: str
    theirs: float  # seconds
    ours: float
    target: float | None = None  # the least that theirs / ours should be

    @property
    def is_missed(self) -> bool:
        return self.target is not None and self.theirs / self.ours < self.target

    def __str__(self) -> str:
        ratio = self.theirs / self.ours
        shown = f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.2f}"
        line = f"{self.work}: {self.theirs:.4g} s / {self.ours:.4g} s = {shown}×"
        verdict = "MISSED" if self.is_missed else "met"
        return line if self.target is None else f"{line} (target {self.target:,g}×: {verdict})"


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
