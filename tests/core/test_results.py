from pathlib import Path

import pytest

import bench
from bench.leaderboard.board import build_board
from bench.leaderboard.formats import FORMATS

STORED = Path(__file__).parent / "format-1"


def test_results_of_format_1_still_open_whole():
    """Never regenerate this file: it stands for those that users keep."""
    (result,) = results = bench.load_results(STORED)
    assert (result.encoder, result.task, result.n) == ("bow", "lee", 1225)
    assert result.score == pytest.approx(16.93, abs=0.005)
    assert result.estimates["pearson"].unpack().mean() == pytest.approx(result.score, abs=1)
    assert all("16.9" in write(build_board(results)) for write in FORMATS.values())
