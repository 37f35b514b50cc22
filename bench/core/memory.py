"""Tuning the process's memory management."""

import atexit
import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def collect_garbage_seldom() -> None:
    """Importing torch makes millions of objects, which Python would walk again and again."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # and once more on its way out


def keep_freed_memory() -> None:
    """glibc gives each layer's output back to the system, and faults the next one in again.

    That is a tenth of a small transformer's time on a CPU.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)  # the most that it allows
        mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)


def expect_large_blocks() -> None:
    """Most of that gain for a process that is not ours, whose settings we leave alone.

    Once glibc has seen one block of up to 32 MB freed, it keeps smaller ones (see `man mallopt`).
    """
    bytes(31 * 2**20)
