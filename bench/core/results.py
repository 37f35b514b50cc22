"""The result of one encoder, view and task, and its versioned file."""

import base64
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator

from bench.core.contracts import Floats
from bench.core.errors import BenchError
from bench.core.files import write
from bench.core.hashing import digest

FORMAT_VERSION = 1
SUMMARY_KEYS = (
    *("encoder", "task", "view", "metric", "score", "ci"),
    *("n", "metrics", "counts", "signature"),
)


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class EncoderInfo(_Record):
    identity: str  # a digest of weights, options and code; differs when the encoder changed
    options: dict[str, JsonValue]
    details: dict[str, JsonValue]
    views: list[str]  # all that this job scored
    dimensions: int | None
    device: str
    sentences_per_second: float | None  # None if nothing was timed


class Estimate(_Record):
    higher_is_better: bool
    ci: tuple[float, float] | None
    method: str  # "bootstrap" or "repeats"
    replicates: str = Field(repr=False)  # base64 of little-endian float32

    @staticmethod
    def pack(replicates: Floats) -> str:
        return base64.b64encode(replicates.astype("<f4").tobytes()).decode()

    def unpack(self) -> Floats:
        return np.frombuffer(base64.b64decode(self.replicates), "<f4").astype(np.float64)


class Result(_Record):
    """Scores are in the papers' units: correlations, accuracy and F1 times 100."""

    format_version: int = Field(default=FORMAT_VERSION, repr=False)
    encoder: str
    task: str
    view: str
    metric: str
    score: float | None
    ci: tuple[float, float] | None
    n: int
    metrics: dict[str, float | None]
    counts: dict[str, int]
    signature: str
    undefined: str | None = None  # the cause, where `score` is None
    description: str = Field(repr=False)
    breakdowns: dict[str, dict[str, dict[str, float | None]]] = Field(repr=False)
    details: dict[str, Any] = Field(repr=False)
    inputs: str | None = Field(repr=False)  # a digest by which a rerun knows it as its own
    encoder_info: EncoderInfo = Field(repr=False)
    created: str = Field(repr=False)
    bench_version: str = Field(repr=False)
    estimates: dict[str, Estimate] = Field(repr=False)

    @model_validator(mode="after")
    def _headline_agrees(self) -> "Result":
        if self.metric not in self.estimates or self.metrics.get(self.metric) != self.score:
            raise ValueError("the score disagrees with the metrics")
        for name, estimate in self.estimates.items():
            if name not in self.metrics or (estimate.ci and len(estimate.unpack()) < 2):
                raise ValueError("an estimate is incomplete")
        return self

    def summary(self) -> dict[str, Any]:
        """The object that `bench run --json` prints."""
        return self.model_dump(mode="json", include={*SUMMARY_KEYS, "undefined"})


def save_result(result: Result, folder: Path) -> Path:
    names = (result.encoder, result.view, result.task)
    # The digest keeps apart names that differ only in case or punctuation.
    slugs = (re.sub(r"[^A-Za-z0-9]+", "-", name)[-48:].strip("-") or "x" for name in names)
    path = folder / f"{'_'.join(slugs)}_{digest(*names)[:10]}.json"
    write(path, json.dumps(result.model_dump(mode="json"), separators=(",", ": ")).encode() + b"\n")
    return path


def load_result(path: Path) -> Result:
    try:
        content = json.loads(path.read_bytes())
        version = content["format_version"]
        if version > FORMAT_VERSION:
            raise BenchError(
                f"{path} is in result format {version}, and this bench reads up to "
                f"{FORMAT_VERSION}. Upgrade bench to see it."
            )
        return Result.model_validate(content)
    except (OSError, ValueError, ValidationError, KeyError, TypeError, RecursionError):
        raise BenchError(
            f"{path} is damaged or is no result. Run its encoder and task again, or remove it."
        ) from None


def load_folder(folder: Path) -> tuple[list[Result], list[str]]:
    """The results in a folder, and a message for each file that could not be read."""
    results, problems = [], []
    for path in sorted(folder.glob("[!.]*.json")):
        try:
            results.append(load_result(path))
        except BenchError as error:
            problems.append(str(error))
    return results, problems
