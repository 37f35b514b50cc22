"""One encoder's vectors, by sentence: on disk between runs, or in memory for one run.

A segment is an immutable `.npz` file that appears by renaming, so runs that share a folder
need no lock, also on a network disk. The zip's checksums reveal damage.
"""

import hashlib
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.console import log
from bench.core.contracts import Encoded, Sentence
from bench.core.files import write, writing
from bench.vectors import take

MEMORY_BYTES = 2 * 2**30
_KEY_BYTES = 16


def sentence_key(sentence: Sentence) -> bytes:
    content = ascii((sentence.text, sentence.tokens)).encode()
    return hashlib.blake2b(content, digest_size=_KEY_BYTES).digest()


class VectorCache:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._segments: list[Path | Encoded] = []
        self._places: dict[bytes, tuple[int, int]] = {}  # segment and row
        self._memory_left = MEMORY_BYTES
        for path in sorted(folder.glob("*.npz")) if folder else ():
            if (content := _read(path, keys_only=True)) is not None:
                self._add(path, [key.tobytes() for key in content["keys"]])

    def find(self, keys: Sequence[bytes]) -> Iterator[tuple[list[int], Encoded]]:
        """The vectors that are here, in groups, each with its positions in `keys`."""
        wanted: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for position, key in enumerate(keys):
            if place := self._places.get(key):
                wanted[place[0]].append((position, place[1]))
        for number, pairs in wanted.items():
            segment = self._segments[number]
            if (encoded := _load(segment) if isinstance(segment, Path) else segment) is not None:
                yield [position for position, _ in pairs], take(encoded, [row for _, row in pairs])

    def store(self, keys: Sequence[bytes], encoded: Encoded) -> None:
        if self._folder:
            path = self._folder / f"{uuid.uuid4().hex}.npz"
            arrays: dict[str, Any] = {
                "keys": np.frombuffer(b"".join(keys), np.uint8).reshape(-1, _KEY_BYTES),
                "views": np.array(list(encoded), str),
                "counts": np.array(list(encoded.counts), str),
            }
            try:
                with writing(path) as stream:
                    np.savez(stream, *encoded.values(), *encoded.counts.values(), **arrays)
                return self._add(path, keys)
            except OSError as error:
                log.warning(
                    "%s can't be written (%s), so new vectors are not kept for later runs. "
                    "Set BENCH_HOME to a folder with room.",
                    *(self._folder, error.strerror),
                )
                self._folder = None
        size = sum(matrix.nbytes for matrix in encoded.values())
        if size <= self._memory_left:
            self._memory_left -= size
            self._add(encoded, keys)

    def remembers(self, fact: str) -> bool:
        return self._folder is not None and (self._folder / fact).exists()

    def remember(self, fact: str) -> None:
        if self._folder:
            with suppress(OSError):  # storing vectors will report it
                write(self._folder / fact, b"")

    def _add(self, segment: Path | Encoded, keys: Sequence[bytes]) -> None:
        number = len(self._segments)
        self._segments.append(segment)
        self._places.update((key, (number, row)) for row, key in enumerate(keys))


def _load(path: Path) -> Encoded | None:
    if (content := _read(path)) is None:
        return None
    columns = (content[f"arr_{number}"] for number in range(len(content)))
    views = {str(view): next(columns) for view in content["views"]}
    return Encoded(views, {str(name): next(columns) for name in content["counts"]})


def _read(path: Path, keys_only: bool = False) -> dict[str, np.ndarray] | None:
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
            if keys_only:
                return {"keys": archive["keys"]}
            # Reading an array checks its sum only if its header, which gives its size, is whole.
            if archive.zip.testzip() is None:
                columns = len(archive["views"]) + len(archive["counts"])
                names = ["views", "counts", *(f"arr_{number}" for number in range(columns))]
                return {name: archive[name] for name in names}
    except FileNotFoundError:
        return None
    except MemoryError:
        raise
    except Exception:  # zipfile and numpy have many names for damage
        pass
    log.warning("%s is damaged. Its sentences will be encoded again.", path)
    with suppress(OSError):
        path.unlink()
    return None
