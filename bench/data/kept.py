"""What is slow to read, such as a corpus, kept for later runs as arrays and JSON, never as code."""

import json
import logging
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from bench.core import settings
from bench.core.console import log
from bench.core.context import holding
from bench.data.files import writing
from bench.data.hashing import digest, file_digest, files_under

_SHARE_OF_THE_CAP = 0.1
_READERS = ("adapters", "core", "data", "tasks")
_is_keeping = ContextVar("is_keeping", default=False)


class Kept(NamedTuple):
    facts: Any  # JSON
    arrays: list[np.ndarray]


def keeping_parsed(enabled: bool) -> AbstractContextManager[None]:
    """Outside, `kept` neither reads nor writes."""
    return holding(_is_keeping, enabled)


def kept(key: object, build: Callable[[], Kept]) -> Kept:
    """What `build` gives, now or earlier. `key` covers its files' content and its options."""
    if not _is_keeping.get():
        return build()
    path = settings.home() / "parsed-1" / f"{digest(key, _code_digest())[:32]}.npz"
    with suppress(Exception):  # it is missing, or damaged in one of a zip's many ways
        return _read(path)

    warnings: list[logging.LogRecord] = []

    def note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            warnings.append(record)
        return True

    log.addFilter(note)
    try:
        built = build()
    finally:
        log.removeFilter(note)
    # What came with a warning is read again each time, so that the warning comes again too.
    if not warnings and log.isEnabledFor(logging.WARNING):
        with suppress(OSError):  # the vector cache reports a folder that can't be written
            _write(path, built)
    return built


def _read(path: Path) -> Kept:
    with path.open("rb") as stream, np.load(stream, allow_pickle=False) as stored:
        if stored.zip.testzip():
            raise BadZipFile
        facts, count = json.loads(stored["arr_0"].tobytes())
        arrays = [stored[f"arr_{number + 1}"] for number in range(count)]
    with suppress(OSError):
        os.utime(path)
    return Kept(facts, arrays)


def _write(path: Path, built: Kept) -> None:
    """Removes what was used longest ago, if there is no room."""
    head = json.dumps([built.facts, len(built.arrays)]).encode()
    arrays = [np.frombuffer(head, np.uint8), *built.arrays]
    room = _SHARE_OF_THE_CAP * settings.cache_bytes() - sum(array.nbytes for array in arrays)
    if room < 0:
        return
    for other in sorted(path.parent.glob("*.npz"), key=lambda file: -file.stat().st_mtime):
        room -= other.stat().st_size
        if room < 0:
            other.unlink()
    with writing(path) as stream:
        np.savez(stream, *arrays)


@cache
def _code_digest() -> str:
    """Of the readers and the pinned files' hashes, so that no change of them needs a version."""
    folders = (import_module(f"bench.{part}").__path__[0] for part in _READERS)
    return digest([file_digest(file) for folder in folders for file in files_under(Path(folder))])
