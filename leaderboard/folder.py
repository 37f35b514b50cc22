"""Keeping LEADERBOARD.md in step with its folder of results."""

import tempfile
from pathlib import Path

from filelock import FileLock

from bench.core.console import log
from bench.core.errors import BenchError
from bench.core.files import write
from bench.core.results import load_folder
from bench.leaderboard.board import build_board
from bench.leaderboard.markdown import to_markdown

LEADERBOARD = "LEADERBOARD.md"


def prepare_folder(folder: Path) -> None:
    """Fails now, not after an hour of encoding."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise BenchError(
            f"results can't be written to {folder}: {error.strerror}. Choose another with --out."
        ) from None


def rewrite_leaderboard(folder: Path) -> None:
    # Without the lock, the run that read the folder first could write last.
    with FileLock(folder / ".leaderboard.lock"):
        results, problems = load_folder(folder)
        for problem in problems:
            log.warning("%s", problem)
        if results:
            write(folder / LEADERBOARD, to_markdown(build_board(results)).encode())
