"""What `bench run` shows in a terminal."""

import re

import pytest
from support import cli

import bench
from bench.leaderboard.formats.terminal import for_a_screen

pytestmark = pytest.mark.usefixtures("no_pictures")
ENCODERS = {"bow": "bow", "a\x1b[2J": "length", "position": "position"}


def test_rows_that_fit_are_all_shown_and_else_the_first_table(pairs):
    results = bench.run(ENCODERS, [pairs, "lee"])
    assert for_a_screen(results, 80, 7) == repr(results)
    shown = for_a_screen(results, 80, 6)
    assert "all 6 scores" in shown and "\x1b" not in shown and "Bold" not in shown
    (row,) = (line for line in shown.splitlines() if line.startswith("bow"))
    scores = {f"{result.score:.1f}" for result in results if result.encoder == "bow"}
    assert set(re.findall(r"-?[0-9]+\.[0-9]", row)) == scores


def test_a_pipe_gets_every_row_and_each_task_is_counted(pairs, monkeypatch):
    monkeypatch.setenv("LINES", "1")
    done = cli("run", "-e", "bow", "-t", pairs, "-t", "lee")
    assert "95% interval" in done.stdout
    assert f"[1/2] bow on {pairs}: done" in done.stderr and "[2/2] bow on lee: done" in done.stderr
