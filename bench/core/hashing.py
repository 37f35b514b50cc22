"""SHA-256 digests of values, files and folders."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.files import is_hidden

# A smaller file can be rewritten within one tick of the file system's clock.
_REMEMBERED_FROM_BYTES = 256 * 2**20


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=repr).encode()).hexdigest()


def file_digest(path: Path) -> str:
    try:
        status = path.stat()
        if status.st_size < _REMEMBERED_FROM_BYTES:
            return _hash(path)
        return _hash_once(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except OSError as error:
        raise BenchError(f"{path}: {error.strerror}. Check the path.") from None


def path_digest(path: Path) -> str:
    """The digest of a file, or of the names and contents of a folder's visible files."""
    if not path.is_dir():
        return file_digest(path)
    return digest({f.relative_to(path).as_posix(): file_digest(f) for f in files_under(path)})


def files_under(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if not is_hidden(path.relative_to(folder)))
    return sorted(path for path in found if path.is_file() and "__pycache__" not in path.parts)


def _hash(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@lru_cache
def _hash_once(path: Path, *_status: int) -> str:
    return _hash(path)
