"""Keeping LEADERBOARD.md in step with its folder of results."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path

from filelock import FileLock

from bench.core.console import log, note
from bench.core.errors import BenchError
from bench.data.files import write
from bench.leaderboard.board import Board, build_board
from bench.leaderboard.formats.markdown import to_markdown
from bench.leaderboard.not_measured import read_not_measured
from bench.leaderboard.pictures import NAMES, PICTURES, Picture, pictures_of
from bench.leaderboard.sections import sections_of
from bench.results.stored import Result, load_folder

LEADERBOARD = "LEADERBOARD.md"
_KINDS = ("svg", "pdf")  # for the page, and for a paper


def prepare_folder(folder: Path) -> None:
    """Fails now, not after an hour of encoding."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise BenchError(
            f"results can't be written to {folder}: {error.strerror}. Choose another with --out."
        ) from None


def rewrite_leaderboard(
    folder: Path, lay_out: Callable[[list[Result]], Board] = build_board, draw: bool = True
) -> None:
    # Without the lock, the run that read the folder first could write last.
    with FileLock(folder / ".leaderboard.lock"):
        results, problems = load_folder(folder)
        for problem in problems if draw else ():
            log.warning("%s", problem)
        if results:
            board = replace(lay_out(results), not_measured=read_not_measured(folder))
            write_leaderboard(board, folder, draw)


def write_leaderboard(board: Board, folder: Path, draw: bool = True) -> None:
    pictures = pictures_of(board)
    stale = [picture for picture in pictures if not _is_drawn(picture, folder)]
    if not draw:
        pictures = [picture for picture in pictures if picture not in stale]
    for picture in stale if draw else ():
        note(f"drawing {PICTURES}/{picture.name}")
        for kind, content in picture.render(*_KINDS).items():
            write(folder / PICTURES / f"{picture.name}.{kind}", content)
    write(folder / LEADERBOARD, to_markdown(sections_of(board, pictures)).encode())
    for name, kind in product(set(NAMES) - {picture.name for picture in pictures}, _KINDS):
        (folder / PICTURES / f"{name}.{kind}").unlink(missing_ok=True)


def _is_drawn(picture: Picture, folder: Path) -> bool:
    paths = (folder / PICTURES / f"{picture.name}.{kind}" for kind in _KINDS)
    mark = picture.fingerprint.encode()
    return all(path.is_file() and mark in path.read_bytes() for path in paths)
