"""Finding a Hugging Face model's files, without loading it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from bench.core import settings
from bench.core.console import draws_bars, log, note
from bench.core.downloads import CONNECT_SECONDS
from bench.core.errors import BenchError, UnavailableError
from bench.core.hashing import digest, file_digest, files_under

# The defaults stay the same model, whatever is pushed to them.
PINNED = {
    "google-bert/bert-large-uncased": "6da4b6a26a1877e173fca3225479512db81a5e5b",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
_SETTINGS = ["*.json", "*.txt", "*.model", "*.codes", "*.jinja", "*.tiktoken"]
_SAFE_WEIGHTS = ["*.safetensors"]
_OLD_WEIGHTS = ["*pytorch_model*.bin"]  # transformers reads these with weights_only=True
_IGNORED = ["onnx/*", "openvino/*", "coreml/*", "checkpoint-*/*", "original/*", "eval/*"]


@dataclass(frozen=True)
class ModelFiles:
    name: str
    folder: Path
    revision: str | None  # the commit; None for a folder
    fingerprint: str


def find_model(name: str, revision: str | None, trust_remote_code: bool) -> ModelFiles:
    """A folder, a folder of that name in the mirror, or a snapshot from the Hub."""
    patterns = _SETTINGS + (["*.py"] if trust_remote_code else [])
    folder, mirror, commit = Path(name).expanduser(), settings.mirror(), None
    if folder.is_dir():
        if revision:
            raise BenchError(f"{name} is a folder, which has no revisions. Leave out revision=.")
    elif not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name):
        raise BenchError(f"{name} is neither a folder nor a model's name (OWNER/MODEL).")
    elif mirror and not revision and (mirror / name / "config.json").is_file():
        folder = mirror / name
    else:
        folder = _snapshot(name, revision or PINNED.get(name), patterns)
        commit = folder.name

    files = {path.relative_to(folder).as_posix(): path for path in files_under(folder)}
    if not {"config.json", "modules.json"} & set(files):
        raise BenchError(f"{name} has no config.json. Name a folder that holds a saved model.")
    used = {
        relative: file_digest(path)
        for relative, path in files.items()
        if _matches(relative, patterns + _SAFE_WEIGHTS + _OLD_WEIGHTS + ["adapter_model.bin"])
        and not _matches(relative, _IGNORED)
    }
    return ModelFiles(name, folder, commit, digest(used))


def _matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def _snapshot(name: str, revision: str | None, patterns: list[str]) -> Path:
    from huggingface_hub import constants, errors, model_info, snapshot_download

    cached = _cached(name, revision, patterns)
    is_commit = bool(re.fullmatch("[0-9a-f]{40}", revision or ""))
    offline = settings.offline() or constants.HF_HUB_OFFLINE
    if cached and (is_commit or offline):
        return cached
    if offline:
        raise _unavailable(name, "not tried, as BENCH_OFFLINE or HF_HUB_OFFLINE is set")
    try:
        # One quick question first: the download itself retries for a long time.
        info = model_info(name, revision=revision, timeout=CONNECT_SECONDS * 2)
        listed = [f.rfilename for f in info.siblings or () if not _matches(f.rfilename, _IGNORED)]
        if not cached or cached.name != info.sha:
            note(f"downloading {name} (licence: see https://huggingface.co/{name})")
        with _quiet_unless_terminal():
            return Path(
                snapshot_download(
                    name,
                    revision=revision,
                    allow_patterns=patterns + _weights_among(listed),
                    ignore_patterns=_IGNORED,
                )
            )
    except errors.RevisionNotFoundError:
        raise BenchError(f"{name} has no revision {revision}. Check revision=.") from None
    except Exception as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        reason = f"HTTP {status}" if status else f"no connection: {type(error).__name__}"
        if isinstance(error, OSError) and error.strerror:
            reason = error.strerror
        if status in (401, 403, 404):
            reason += "; check the name, and log in if the model is private or gated"
        if not cached:
            raise _unavailable(name, reason) from None
        log.warning("%s: using the copy here, revision %s (%s).", name, cached.name[:12], reason)
        return cached


def _weights_among(files: list[str]) -> list[str]:
    """Each module's safetensors, or its older file where it has none."""
    safe = [file for file in files if _matches(file, _SAFE_WEIGHTS)]
    served = {Path(file).parent for file in safe}
    return safe + [f for f in files if _matches(f, _OLD_WEIGHTS) and Path(f).parent not in served]


def _cached(name: str, revision: str | None, patterns: list[str]) -> Path | None:
    from huggingface_hub import snapshot_download

    for weights in (_SAFE_WEIGHTS, _OLD_WEIGHTS):
        try:
            folder = snapshot_download(
                name,
                revision=revision,
                allow_patterns=patterns + weights,
                ignore_patterns=_IGNORED,
                local_files_only=True,
            )
        except (OSError, ValueError):
            continue
        if any(_matches(path.name, weights) for path in Path(folder).iterdir()):
            return Path(folder)
    return None


@contextmanager
def _quiet_unless_terminal() -> Iterator[None]:
    from huggingface_hub import utils

    silence = not draws_bars() and not utils.are_progress_bars_disabled()  # type: ignore[attr-defined]
    if silence:
        utils.disable_progress_bars()  # type: ignore[attr-defined]
    try:
        yield
    finally:
        if silence:
            utils.enable_progress_bars()  # type: ignore[attr-defined]


def _unavailable(name: str, reason: str) -> UnavailableError:
    return UnavailableError(
        f"the model {name} is not on this machine and could not be downloaded.\n"
        f"  from https://huggingface.co/{name} ({reason})\n"
        f"  Get it elsewhere (hf download {name} --local-dir FOLDER) and name that folder,\n"
        f"  or put it at {name} in the folder that BENCH_MIRROR names.",
        "the model",
    )
