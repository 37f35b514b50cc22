"""`make gpu-check`, on the fake device and with tiny models."""

import getpass
import json
import os
import platform
import re
import shutil
import time
from functools import partial
from importlib import import_module
from pathlib import Path

import pytest
import torch
from fake_gpu import FakeGpu
from support import PAIRS, ROOT, cli, write


@pytest.fixture
def gpu(monkeypatch):
    """The package, with all its modules."""
    monkeypatch.syspath_prepend(ROOT)
    import_module("benchmarks.gpu.__main__")
    return import_module("benchmarks.gpu")


@pytest.fixture
def checks(gpu, tiny_bert, monkeypatch):
    pairs = [(f"{a} {i}", f"{b} {i}", score) for i in "abcde" for a, b, score in PAIRS]
    write(".gpu-check/pairs.json", json.dumps(pairs))
    write(".gpu-check/sentences.json", json.dumps([pair[0] for pair in pairs]))
    for model, left_out in ((gpu.files.MINILM, "model.safetensors"), (gpu.files.BERT, None)):
        for path in tiny_bert.iterdir():
            if path.name != left_out:
                write(f".gpu-check/{model}/{path.name}", path.read_bytes())
    monkeypatch.setenv("BENCH_MIRROR", str(Path.cwd()))
    return gpu.__main__.checks(gpu.setting.Setting(Path(".gpu-check"), Path.cwd(), is_fake=True))


@pytest.mark.parametrize(
    "name",
    [
        "encoder st",
        "encoder st, bfloat16",
        "encoder st, float16",
        "encoder blstmavg",
        "neighbour search",
        "probe linear",
        "trainer wordavg",
    ],
)
def test_a_check_passes_and_then_fails_on_a_device_that_miscomputes(gpu, checks, name, monkeypatch):
    monkeypatch.setattr("bench.tasks.probing.logistic.MOST_STEPS", 12)  # a fault never converges
    assert gpu.supervisor.attempt(name, checks[name]).status == "ok"
    sound = FakeGpu.__torch_function__

    def faulty(self, function, *rest):
        output = sound(self, function, *rest)
        if function.__name__ in ("matmul", "linear", "embedding", "embedding_bag"):
            with torch.no_grad():
                output.copy_(output.roll(1, 0 if len(output) > 1 else -2))
        return output

    monkeypatch.setattr(FakeGpu, "__torch_function__", faulty)
    with pytest.raises(gpu.setting.Mismatch):
        checks[name]()


def test_every_trainer_has_a_check(gpu):
    flags = [" ".join(each) for each in gpu.algorithms.TRAINERS.values()]
    kinds = re.search(r"\{(.*?)\}", cli("train", "--help").stdout)[1].split("|")
    assert all(any(word in line for line in flags) for word in [*kinds, "--backbone"])


def test_a_stand_in_is_named_and_the_fake_device_is_not_timed(checks):
    assert checks["speed of MiniLM"]().endswith("; a random stand-in for all-MiniLM-L6-v2")
    line = checks["speed of bert-base"]()
    assert line.startswith("not timed") and line.endswith("; bert-base-uncased")


@pytest.mark.parametrize("times_twice", [False, True])
def test_a_command_is_timed_from_an_empty_cache(gpu, checks, times_twice, monkeypatch):
    write("mirror/data.txt", "")
    shutil.make_archive(".gpu-check/data", "xztar", "mirror")
    stand_in = """
import os, pathlib
home = pathlib.Path(os.environ["BENCH_HOME"])
assert (home / "downloads/data.txt").exists()
(home / "vectors-1").mkdir()
print("a table", 1.25e3)
"""
    monkeypatch.setattr(gpu.speed, "_AFTER_IMPORTS", stand_in)
    setting = gpu.setting.Setting(Path(".gpu-check"), Path.cwd(), False, times_twice)
    line = gpu.speed.minilm_command("run", setting)
    assert line.count("1250.0 s after the imports") == 1 + times_twice


def test_words_choose_the_checks(gpu, checks, monkeypatch, capsys):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(
        gpu.__main__,
        "supervise",
        lambda listed, *_: [gpu.supervisor.Row("ok", n, "") for n in listed],
    )
    assert gpu.__main__.main(["--fake", "time of", "neighbour"]) == 0
    assert "4 of 4 checks passed" in capsys.readouterr().out


def test_work_that_stays_on_the_cpu_fails(gpu, checks, monkeypatch):
    monkeypatch.setitem(gpu.encoders.SOURCES, "vgvae", lambda _: ("bow", ""))
    with pytest.raises(gpu.setting.Mismatch, match="nothing was computed"):
        checks["encoder vgvae"]()


def test_the_report_names_every_encoder_and_the_fake_device(gpu, checks, monkeypatch, capsys):
    def supervise(listed, *_):
        return [gpu.supervisor.Row("FAILED" if "elmo" in n else "ok", n, "") for n in listed]

    monkeypatch.setattr(gpu.__main__, "supervise", supervise)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    assert gpu.__main__.main(["--fake"]) == 1
    report = Path("gpu-report.txt").read_text()
    assert capsys.readouterr().out.startswith(report) and report.startswith("Device: FAKE.")
    assert f"{len(checks) - 1} of {len(checks)} checks passed on a FAKE device" in report
    assert set(gpu.encoders.Registry().names("encoder")) <= set(report.replace(",", "").split())


def test_without_a_gpu_it_says_so(gpu, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert gpu.__main__.main([]).startswith("There is no GPU to check")
    assert "make gpu-files" in gpu.__main__.main(["--fake"])
    assert not Path("gpu-report.txt").exists()


def test_an_error_a_crash_or_a_hang_stops_no_other_check(gpu):
    supervise, fine = gpu.supervisor.supervise, partial(str, "fine")
    listed = {"error": partial(int, "x"), "a": fine, "crash": partial(os._exit, 3), "b": fine}
    error, a, crash, b = supervise(listed, 120, 60)
    assert [row.status for row in (error, a, crash, b)] == ["FAILED", "ok", "FAILED", "ok"]
    assert error.detail.startswith("ValueError at benchmarks/") and "status 3" in crash.detail
    hang = partial(time.sleep, 60)
    assert [row.detail[:7] for row in supervise({"a": hang, "b": hang}, 60, 0.01)] == [
        "stopped"
    ] * 2
    assert [row.detail[:7] for row in supervise({"a": hang, "b": fine}, 0.1, 60)][1] == "not run"


def test_an_error_gives_away_no_path_or_name(gpu, monkeypatch):
    monkeypatch.setenv("HOME", "/home/Ann Lee")
    monkeypatch.setattr(getpass, "getuser", lambda: "alee")
    monkeypatch.setattr(platform, "node", lambda: "node7.lab.example")
    text = "alee@node7 lost /home/Ann Lee/a.so, '/data/Secret Plan/b' and C:\\Users\\x"
    assert gpu.supervisor.anonymous(text) == "NAME@NAME lost PATH PATH and PATH"
