"""Parsed corpora and built items, between runs."""

import os
from pathlib import Path

import numpy as np
import pytest
from golden_cases import probes

import bench
from bench.core import settings
from bench.core.console import log
from bench.data.kept import Kept, keeping_parsed, kept
from bench.tasks.corpora.loading import load_treebank

TASKS = ["pos-knn:toy.conllu", "ted-knn:toy.conllu", "probe:word-order,corpus=toy.conllu"]


def files():
    return sorted((settings.home() / "parsed-1").glob("*"))


def scores(cache=True):
    results = bench.run("position", TASKS, cache=cache, items=True)
    return [(r.signature, r.metrics, r.ci, r.counts, r.breakdowns, r.items()) for r in results]


def test_a_second_run_parses_nothing_and_a_changed_file_is_read_again(monkeypatch):
    probes.cases(monkeypatch)
    expected = scores(cache=False)
    assert not files() and scores() == expected
    with monkeypatch.context() as patch:
        patch.setattr("bench.tasks.corpora.loading.read_trees", None)
        patch.setattr("bench.tasks.knn.NeighborTask._compare_others", None)
        patch.setattr("bench.tasks.probes.draw_items", None)
        assert scores() == expected
    path = Path("toy.conllu")
    path.write_text(path.read_text().partition("\n\n")[2])
    assert expected != scores() == scores(cache=False)


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="needs a path for a pipe")
@pytest.mark.parametrize("is_keeping", [True, False])
def test_a_treebank_in_a_pipe_is_read_whole_and_never_kept(is_keeping):
    for word in ("dogs", "cats"):
        reader, writer = os.pipe()
        os.write(writer, f"(S (NP (NNS {word})) (VP (VBP run)))\n".encode())
        os.close(writer)
        with keeping_parsed(is_keeping):
            bank, _ = load_treebank(f"/dev/fd/{reader}", None)
        os.close(reader)
        assert [sentence.text for sentence in bank.sentences([0])] == [f"{word} run"]
    assert not files()


def built():
    return Kept({"text": "žluť \ud800"}, [np.arange(200)])


def test_any_damage_is_rebuilt():
    with keeping_parsed(True):
        kept("key", built)
        (path,) = files()
        whole = path.read_bytes()
        flips = (whole[:i] + bytes([whole[i] ^ 0x55]) + whole[i + 1 :] for i in range(len(whole)))
        for damaged in (b"", whole[:100], *flips):
            path.write_bytes(damaged)
            facts, (array,) = kept("key", built)
            assert facts == built().facts and array.tolist() == list(range(200))


def test_a_warning_comes_in_every_run(caplog):
    def with_warning():
        log.warning("odd")
        return built()

    with keeping_parsed(True):
        kept("key", with_warning)
        kept("key", with_warning)
    assert caplog.text.count("odd") == 2


@pytest.mark.parametrize(("gigabytes", "count"), [("0.00005", 2), ("0", 0)])
def test_they_take_a_tenth_of_the_caches_cap(gigabytes, count, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE_GB", gigabytes)
    with keeping_parsed(True):
        for key in range(5):
            kept(key, built)
        assert len(files()) == count
        if count:
            assert kept(4, None).facts == built().facts
