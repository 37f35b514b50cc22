import json
from pathlib import Path

import pytest
from support import RELEASED, cli, write

import bench
from bench.leaderboard.board import build_board
from bench.leaderboard.formats import FORMATS

STORED = RELEASED / "results-1"


def test_results_of_format_1_still_open_whole():
    """Never regenerate this file: it stands for those that users keep."""
    results = bench.load_results(STORED)
    result = results[0]
    for each, path in zip(results, sorted(STORED.glob("*.json")), strict=True):
        assert each.model_dump(mode="json", exclude_unset=True) == json.loads(path.read_bytes())
    assert (result.encoder, result.task, result.n) == ("bow", "lee", 1225)
    assert result.score == pytest.approx(16.93, abs=0.005)
    assert result.estimates["pearson"].unpack().mean() == pytest.approx(result.score, abs=1)
    assert all("16.9" in write(build_board(results)) for write in FORMATS.values())


def test_a_result_of_a_newer_format_is_never_overwritten(pairs):
    cli("run", "-e", "bow", "-t", pairs)
    (path,) = Path("results").glob("*.json")
    newer = path.read_text().replace('"format_version": 1', '"format_version": 2')
    path.write_text(newer)
    done = cli("run", "-e", "bow", "-e", "length", "-t", pairs)
    assert (done.exit_code, path.read_text()) == (1, newer)
    assert f"{path} is in result format 2" in done.stderr and "--out" in done.stderr
    assert "bow" in done.stdout and len(list(Path("results").glob("length*"))) == 1


def test_a_large_stray_file_is_named_without_being_read(pairs, monkeypatch):
    cli("run", "-e", "bow", "-t", pairs)
    write("results/stray.json", "[" + '{"a":1},' * 1_100_000 + "0]")
    read = []
    monkeypatch.setattr(json, "load", lambda f: read.append(f.name) or json.loads(f.read()))
    done = cli("leaderboard")
    assert "stray.json is damaged or is no result" in done.stderr and "| bow " in done.stdout
    assert len(read) == 1
