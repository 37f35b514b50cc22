"""Threads for work that leaves Python's lock, such as a compiled kernel's."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


def usable_cores() -> int:
    """Those that this process may run on, or fewer if the numeric libraries are told so."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(asked)) if asked.isdecimal() and int(asked) else cores


@contextmanager
def on_all_cores() -> Iterator[ThreadPoolExecutor]:
    """After an error or Ctrl-C, the work that has not begun is dropped."""
    threads = ThreadPoolExecutor(usable_cores())
    try:
        yield threads
    finally:
        threads.shutdown(cancel_futures=True)
