"""Compares a CUDA GPU with the CPU, within eight minutes and with no network."""

import argparse
import os
import platform
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from importlib import metadata
from pathlib import Path

from bench.core.devices import resolve_device
from bench.core.errors import BenchError
from benchmarks.gpu import algorithms, encoders, speed
from benchmarks.gpu.files import BERT, FOLDER, MINILM, PAIRS
from benchmarks.gpu.setting import Setting
from benchmarks.gpu.supervisor import FAILED, NOT_APPLICABLE, OK, Check, Row, supervise

REPORT = Path("gpu-report.txt")
SECONDS, SECONDS_EACH = 460, 150  # the rest of the eight minutes is for starting and ending
_LIBRARIES = ("sentence-bench", "torch", "transformers", "sentence-transformers", "numpy")


def checks(setting: Setting) -> dict[str, Check]:
    on_device = [name for name, takes_device in encoders.built_in().items() if takes_device]
    listed = {
        **{f"encoder {name}": partial(encoders.beside_the_cpu, name) for name in on_device},
        "encoder st, bfloat16": partial(encoders.in_16_bits, "bfloat16"),
        "encoder st, float16": partial(encoders.in_16_bits, "float16"),
        "packed architectures": encoders.packed_architectures,
        "neighbour search": algorithms.search,
        **{f"probe {name}": partial(algorithms.probe, name) for name in algorithms.PROBES},
        **{f"trainer {name}": partial(algorithms.trainer, name) for name in algorithms.TRAINERS},
        "speed of MiniLM": partial(speed.beside_the_peer, "st", MINILM, "float32"),
        "speed of MiniLM, float16": partial(speed.beside_the_peer, "st", MINILM, "float16"),
        "speed of bert-base": partial(speed.beside_the_peer, "bert", BERT, "float32"),
        "speed of bert-base, float16": partial(speed.beside_the_peer, "bert", BERT, "float16"),
        "time of the default run": partial(speed.minilm_command, "run"),
        "time of MiniLM's profile": partial(speed.minilm_command, "profile"),
        "time of probes on 25 layers": speed.layer_probes,
    }
    return {name: partial(check, setting) for name, check in listed.items()}


def _device() -> str:
    import torch

    resolve_device("cuda")
    card = torch.cuda.get_device_properties(0)
    return f"{card.name}, {card.total_memory / 2**30:.0f} GiB, CUDA {torch.version.cuda}"


def report(setting: Setting, device: str, seconds: float, words: list[str]) -> Iterator[Row | str]:
    yield f"Device: {device}"
    yield f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    yield ", ".join(f"{name} {metadata.version(name)}" for name in _LIBRARIES) + "\n"
    statuses, listed = [], checks(setting)
    chosen = {name: listed[name] for name in listed if not words or any(w in name for w in words)}
    for row in supervise(chosen, seconds, SECONDS_EACH):
        statuses.append(row.status)
        yield row
    others = [name for name, takes_device in encoders.built_in().items() if not takes_device]
    yield Row(NOT_APPLICABLE, "encoders with no device", ", ".join(others))
    where = "on a FAKE device, which says nothing about a GPU" if setting.is_fake else "on the GPU"
    ran = len(statuses) - statuses.count(NOT_APPLICABLE)
    yield f"\n{statuses.count(OK)} of {ran} checks passed {where}."


def main(arguments: list[str]) -> int | str:
    started = time.monotonic()
    parser = argparse.ArgumentParser("make gpu-check ARGS=", description=__doc__)
    parser.add_argument("--fake", action="store_true", help="use the tests' fake device")
    parser.add_argument("--twice", action="store_true", help="time MiniLM's commands again, warm")
    parser.add_argument("words", nargs="*", help="run only the checks whose names hold one")
    asked = parser.parse_args(arguments)
    is_fake = asked.fake
    try:
        device = (
            "FAKE. The CPU computed everything, and nothing is timed." if is_fake else _device()
        )
    except BenchError as error:
        return (
            f"There is no GPU to check: {str(error).rpartition('. ')[0]}.\n"
            "To try the check itself on a fake device, run make gpu-check ARGS=--fake."
        )
    if not (FOLDER / PAIRS).exists():
        return f"{FOLDER} is not prepared. Run make gpu-files first, where there is a network."
    has_failed = False
    with tempfile.TemporaryDirectory() as scratch, REPORT.open("w", encoding="utf-8") as file:
        os.environ.update(BENCH_HOME=f"{scratch}/home", BENCH_MIRROR=scratch, BENCH_OFFLINE="1")
        os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_PROGRESS_BARS="1")
        setting = Setting(FOLDER.absolute(), Path(scratch), is_fake, asked.twice)
        for line in report(setting, device, SECONDS - (time.monotonic() - started), asked.words):
            has_failed |= isinstance(line, Row) and line.status == FAILED
            for stream in (sys.stdout, file):
                print(line, file=stream, flush=True)
    print(f"The report is in {REPORT}.")
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
