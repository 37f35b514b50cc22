"""Pinned files: from the mirror, an earlier download, or each of their addresses in turn."""

import hashlib
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from bench.core import settings
from bench.core.console import log, note, track
from bench.core.context import holding
from bench.core.errors import BenchError, UnavailableError
from bench.core.files import write, writing
from bench.core.hashing import file_digest

CONNECT_SECONDS = 4
READ_SECONDS = 30
_stocking = ContextVar("stocking", default=False)


@dataclass(frozen=True)
class RemoteFile:
    path: str  # where it lies in a mirror, and under the downloads folder
    urls: tuple[str, ...]
    sha256: str | None  # None where no hash is published
    licence: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def stored_at(self) -> Path:
        return settings.home() / "downloads" / self.path


class _BadTransferError(Exception):
    pass


def stocking() -> AbstractContextManager[None]:
    """Inside, files found in the mirror are also copied to the downloads folder."""
    return holding(_stocking, True)


def fetch(file: RemoteFile) -> Path:
    """The path of a whole, checked copy."""
    return _local_copy(file) or _download(file, announce=True)


def fetch_each(files: Sequence[RemoteFile]) -> list[Path]:
    """A model's few large files in turn. The error for one names the others that are missing."""
    paths = []
    for number, file in enumerate(files, 1):
        try:
            paths.append(fetch(file))
        except UnavailableError as error:
            absent = (other for other in files[number:] if not is_present(other))
            lines = (f"  Also needed there: {other.name}, from {other.urls[0]}" for other in absent)
            raise UnavailableError("\n".join([str(error), *lines]), error.what) from None
    return paths


def fetch_all(files: Sequence[RemoteFile], description: str) -> list[Path]:
    """Many small files at once."""
    paths = {file: _local_copy(file) for file in files}
    missing = [file for file, path in paths.items() if path is None]
    if missing:
        # The first goes alone, so that a missing network costs one attempt.
        _download(missing[0], announce=True)
        with track(f"downloading {description}", len(missing) - 1) as advance:
            pool = ThreadPoolExecutor(8)
            try:
                for _ in pool.map(_download, missing[1:]):
                    advance(1)
            finally:
                pool.shutdown(cancel_futures=True)
    return [paths[file] or file.stored_at for file in files]


def is_present(file: RemoteFile) -> bool:
    """Whether a copy lies here, checked or not."""
    return any(path.is_file() for path in _places(file))


def _places(file: RemoteFile) -> list[Path]:
    mirror = settings.mirror()
    return [mirror / file.path, file.stored_at] if mirror else [file.stored_at]


def _local_copy(file: RemoteFile) -> Path | None:
    for path in _places(file):
        if not path.is_file():
            continue
        if not _is_intact(file, path):
            log.warning(
                "%s is not used: its SHA-256 is %s, and should be %s.",
                *(path, file_digest(path), _expected_hash(file, path)),
            )
            continue
        if _stocking.get() and path != file.stored_at:
            with path.open("rb") as original, writing(file.stored_at) as copy:
                shutil.copyfileobj(original, copy)
            _record_hash(file, file_digest(path))
        return path
    return None


def _expected_hash(file: RemoteFile, path: Path) -> str | None:
    record = _hash_record(path)
    return file.sha256 or (record.read_text().strip() if record.is_file() else None)


def _is_intact(file: RemoteFile, path: Path) -> bool:
    seen = file_digest(path)
    expected = _expected_hash(file, path)
    if expected is None:
        note(f"{file.name} has no published hash. The SHA-256 of {path} is {seen}.")
    return expected in (None, seen)


def _hash_record(path: Path) -> Path:
    return path.with_name(path.name + ".sha256")


def _record_hash(file: RemoteFile, seen: str) -> None:
    if file.sha256 is None:
        write(_hash_record(file.stored_at), f"{seen}\n".encode())


def _download(file: RemoteFile, announce: bool = False) -> Path:
    if settings.offline():
        raise _unavailable(file, dict.fromkeys(file.urls, "not tried, as BENCH_OFFLINE is set"))
    import requests

    target = file.stored_at
    failures: dict[str, str] = {}
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_name(f".{file.name}.lock")):
            if target.is_file() and _is_intact(file, target):  # another run got it meanwhile
                return target
            for url in file.urls:
                try:
                    _transfer(file, url, announce)
                    return target
                except _BadTransferError as error:
                    failures[url] = str(error)
                except requests.exceptions.ChunkedEncodingError:
                    failures[url] = "the transfer was cut short"
                except requests.Timeout:
                    failures[url] = "no answer in time"
                except requests.exceptions.SSLError:
                    failures[url] = "its certificate was not accepted"
                except requests.RequestException:
                    failures[url] = "no connection"
    except OSError as error:
        raise BenchError(
            f"{target} can't be written: {error.strerror}. Set BENCH_HOME to a folder with room."
        ) from None
    raise _unavailable(file, failures)


def _transfer(file: RemoteFile, url: str, announce: bool) -> None:
    import requests
    from requests.adapters import HTTPAdapter, Retry

    busy = Retry(
        connect=0,
        read=0,
        other=0,
        status=3,
        status_forcelist=(429, 500, 502, 503, 504),
        backoff_factor=0.5,
        respect_retry_after_header=False,  # it can ask for hours
        raise_on_status=False,
    )
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=busy))
        response = session.get(url, stream=True, timeout=(CONNECT_SECONDS, READ_SECONDS))
        if response.status_code != 200:
            raise _BadTransferError(f"HTTP {response.status_code}")
        if file.sha256 is None and "text/html" in response.headers.get("Content-Type", ""):
            raise _BadTransferError("it sent a web page")
        if announce:
            note(f"downloading {url} (licence: {file.licence})")
        size = int(response.headers.get("Content-Length", 0)) or None
        if file.sha256 is None and size is None and "Transfer-Encoding" not in response.headers:
            raise _BadTransferError("it gave no length, so a cut could not be noticed")
        hasher = hashlib.sha256()
        with writing(file.stored_at) as stream, track(f"downloading {file.name}", size) as advance:
            for block in response.iter_content(2**20):
                stream.write(block)
                hasher.update(block)
                advance(len(block))
            seen = hasher.hexdigest()
            if file.sha256 not in (None, seen):
                raise _BadTransferError(f"wrong content, with SHA-256 {seen}")
            _record_hash(file, seen)
    if file.sha256 is None:
        log.warning("%s has no published hash. Recorded the SHA-256 seen: %s", file.name, seen)


def _unavailable(file: RemoteFile, failures: dict[str, str]) -> UnavailableError:
    lines = [
        f"{file.name} is not on this machine and could not be downloaded.",
        *(f"  from {url} ({reason})" for url, reason in failures.items()),
        f"  Get it elsewhere and put it at {file.stored_at},",
        f"  or at {file.path} in the folder that BENCH_MIRROR names.",
        f"  SHA-256: {file.sha256 or 'none published'}. Licence: {file.licence}.",
    ]
    return UnavailableError("\n".join(lines), file.name)
