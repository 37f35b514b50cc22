"""The environment variables that bench reads."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    return Path(os.environ.get("BENCH_HOME") or platformdirs.user_cache_dir("bench")).expanduser()


def mirror() -> Path | None:
    folder = os.environ.get("BENCH_MIRROR")
    return Path(folder).expanduser() if folder else None


def offline() -> bool:
    return os.environ.get("BENCH_OFFLINE", "").lower() not in ("", "0", "false", "no")
