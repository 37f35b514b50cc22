"""Putting new vectors into the cache: a few batches to a file, and while the work goes on."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context

import numpy as np

from bench.core.contracts import Encoded
from bench.core.encoded import concatenate
from bench.embedding.cache import VectorCache
from bench.embedding.segments import Keys
from bench.embedding.vectors import shapes

_EVERY_SECONDS = 5.0
_EVERY_BYTES = 2**24
_LEAST_BYTES_OF_A_ROW = 4096


class Saver:
    """`at_once`: the vectors may have cost money, so nothing goes on until they are safe."""

    def __init__(self, at_once: bool) -> None:
        self._at_once = at_once
        self._unsaved: list[tuple[Keys, Encoded]] = []
        self._size, self._since = 0, 0.0
        self._writing: Future[None] | None = None

    def add(self, cache: VectorCache, keys: Keys, part: Encoded) -> None:
        if not self._unsaved:
            self._size, self._since = 0, time.monotonic()
        self._unsaved.append((keys, part))
        self._size += len(keys) * max(4 * sum(shapes(part).values()), _LEAST_BYTES_OF_A_ROW)
        is_due = time.monotonic() - self._since >= _EVERY_SECONDS or self._size >= _EVERY_BYTES
        if is_due or self._at_once:
            self.save(cache)

    def save(self, cache: VectorCache) -> None:
        """Begins to write all that was added."""
        if not self._unsaved:
            return
        self.wait()
        keys, parts = zip(*self._unsaved, strict=True)
        self._unsaved = []

        def store() -> None:
            cache.store(np.concatenate(keys), concatenate(parts))

        if self._at_once:
            return store()
        thread = ThreadPoolExecutor(1)
        self._writing = thread.submit(copy_context().run, store)
        thread.shutdown(wait=False)

    def wait(self) -> None:
        """The cache may be read only after this."""
        writing, self._writing = self._writing, None
        if writing:
            writing.result()
