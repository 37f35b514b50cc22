"""`make gpu-files`: all that the check needs from the network, in one folder."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from unittest.mock import patch

import bench
from bench import api
from bench.adapters.huggingface.hub import find_model
from bench.core import settings
from bench.core.errors import BenchError
from bench.profiles.published import TASKS as PROFILE_TASKS
from bench.running.planning import DEFAULT_TASKS
from bench.tasks.corpora import sts_sets

FOLDER = Path(".gpu-check")
DATA, SENTENCES = "data.tar.xz", "sentences.json"
PAIRS = "pairs.json"  # written last, so it marks a whole folder
MINILM, BERT = "sentence-transformers/all-MiniLM-L6-v2", "google-bert/bert-base-uncased"
WEIGHTS = "model.safetensors"
# What the checks import, and a machine set up for sentence-transformers may well lack.
_LIBRARIES = ("bracex", "nltk", "platformdirs", "pydantic", "smart-open")


def prepare(folder: Path, has_weights: bool, python: str | None) -> None:
    pairs = [pair[:3] for pair in sts_sets.benchmark("test").pairs]
    models = [find_model(name, None, False) for name in (MINILM, BERT)]
    if folder.exists():
        shutil.rmtree(folder)
    for model in models:
        for path in model.read:
            if has_weights or path.name != WEIGHTS:
                copy = folder / model.name / path.relative_to(model.folder)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
    _gather_data(folder / DATA)
    (folder / SENTENCES).write_text(json.dumps(bench.sentences(["sts-b", "probes", "pos-knn"])))
    if python:
        _gather_libraries(folder / "libraries", python)
    (folder / PAIRS).write_text(json.dumps(pairs))


def _gather_data(archive: Path) -> None:
    """What the timed commands read, as a mirror."""
    source, failures = settings.mirror() or settings.home() / "downloads", list[object]()
    with tempfile.TemporaryDirectory() as home:
        with patch.dict(os.environ, BENCH_HOME=home, BENCH_MIRROR=str(source)):
            api.fetch(["bow"], [*DEFAULT_TASKS, *PROFILE_TASKS], (), failures.append)
        if failures:
            raise BenchError(str(failures[0]))
        shutil.make_archive(str(archive).removesuffix(".tar.xz"), "xztar", f"{home}/downloads")


def _gather_libraries(target: Path, python: str) -> None:
    pins = [f"{name}=={metadata.version(name)}" for name in _LIBRARIES]
    flags = ["--quiet", "--no-compile", "--only-binary=:all:", f"--python-version={python}"]
    pip = [sys.executable, "-m", "pip", "install", f"--target={target}", "--no-warn-conflicts"]
    if subprocess.run([*pip, *flags, *pins]).returncode:
        raise BenchError(f"pip can't get the libraries for Python {python}, for the reason above.")
    # bench runs from the clone, and finds its encoders and tasks through these files.
    ours = metadata.distribution("sentence-bench")
    (_record(ours, target) / "entry_points.txt").write_text(
        ours.read_text("entry_points.txt") or ""
    )
    # Of gensim, the default run needs only the data of `lee`.
    gensim, lee = metadata.distribution("gensim"), Path("gensim/test/test_data")
    _record(gensim, target)
    (target / lee).mkdir(parents=True)
    for name in ("lee.cor", "similarities0-1.txt"):
        shutil.copyfile(str(gensim.locate_file(lee / name)), target / lee / name)


def _record(distribution: metadata.Distribution, target: Path) -> Path:
    name, version = distribution.name, distribution.version
    record = target / f"{name.replace('-', '_')}-{version}.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    return record


def main() -> None:
    parser = argparse.ArgumentParser("make gpu-files ARGS=", description=__doc__)
    parser.add_argument("--small", action="store_true", help="leave out the models' weights")
    parser.add_argument(
        "--python",
        metavar="3.12.3",
        help="add libraries for a machine with this Python and no .venv",
    )
    asked = parser.parse_args()
    try:
        prepare(FOLDER, not asked.small, asked.python)
    except BenchError as error:
        sys.exit(f"error: {error}")
    size = sum(path.stat().st_size for path in FOLDER.rglob("*") if path.is_file())
    print(f"{FOLDER} is ready, and holds {size / 1e6:.0f} MB. Next, run make gpu-check.")


if __name__ == "__main__":
    main()
