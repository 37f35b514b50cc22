"""Trains one run, and scores it at each of its stops."""

import sys
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from subprocess import run as run_command

import torch
from safetensors.torch import load

import bench
from bench.data.files import write
from bench.vgvae.checkpoint import (
    read_checkpoint,
    read_tensor_file,
    write_checkpoint,
    write_tensors,
)
from benchmarks.papers.records import PUBLISHED, Record, Scores, Stop, read_record
from benchmarks.papers.runs import LEFT_OUT, ON_TWELVE, PROSE, TWELVE, WORK, Run


def measure(name: str, run: Run) -> None:
    """Only a whole run is published, so that no curve joins two machines' weights."""
    folder = WORK / name
    partial = folder / "figures.json"
    record = Record(processor=torch.cpu.get_capabilities()["cpu_name"], flags=list(run.flags))
    record = read_record(partial) if partial.exists() else record
    if str(PROSE) in run.flags and not PROSE.exists():
        texts = (each.text for corpus in ("gum", "ewt") for each in bench.read_treebank(corpus))
        write(PROSE, "\n".join(dict.fromkeys(texts)).encode())
    if ON_TWELVE in run.last_tasks:
        lines = (files("bench.tasks.generated") / "templates.txt").read_text("utf-8").splitlines()
        write(TWELVE, "\n".join(line for line in lines if line not in LEFT_OUT).encode())
    for step in run.stops:
        if step not in record.stops:
            _train(run, folder, step)
            record.stops[step] = _scored(run, folder)
            record.save(partial)
    record.save(PUBLISHED / f"{name}.json")


def _train(run: Run, folder: Path, step: int) -> None:
    command = [Path(sys.executable).with_name("bench"), "train", run.model, *run.flags]
    command += ["--out", folder, "--max-steps", str(step), "--threads", "1", "--resume"]
    run_command(list(map(str, command)), check=True)
    if (reached := read_checkpoint(folder).step) != step:
        raise bench.BenchError(f"{folder} is at step {reached}, past {step}. Remove it.")


def _scored(run: Run, folder: Path) -> Stop:
    checkpoint = read_checkpoint(folder)
    tasks = run.tasks_at(checkpoint.step)
    results = bench.run(f"{run.model}:{folder}", tasks) if tasks else ()
    curve = bench.run(f"{run.model}:{_latest(folder)}", run.curve_tasks) if run.curve_tasks else ()
    return Stop(
        kept_step=checkpoint.best_step,
        training_seconds=round(checkpoint.history[-1].seconds),
        development={key: round(value, 3) for key, value in checkpoint.best.scores.items()},
        scores=_scores(results),
        curve=_scores(curve),
        confusions=_confusions(results),
    )


def _confusions(results: Iterable[bench.Result]) -> list[tuple[str, str, int]]:
    """Of the last view, which is a VGVAE's syntactic one."""
    views = [result.details for result in results if result.task == "prototypes"]
    return [
        (view["templates"][each["template"]], view["templates"][each["with"]], each["sentences"])
        for view in views[-1:]
        for each in view["confusions"]
    ]


def _scores(results: Iterable[bench.Result]) -> Scores:
    scores: Scores = {}
    for result in results:
        estimate = result.estimates[result.metric]
        repeats = estimate.unpack() if estimate.method == "repeats" else ()
        if result.score is None:
            raise bench.BenchError(f"{result.encoder} has no score on {result.task}.")
        values = [round(float(value), 3) for value in (result.score, *repeats)]
        scores.setdefault(result.task, {})[result.view] = values
    return scores


def _latest(folder: Path) -> Path:
    """A folder whose encoders are those of the run's last step."""
    checkpoint, out, prefix = read_checkpoint(folder), folder / "latest", "model.encoders."
    state = load(read_tensor_file(folder, checkpoint.state))
    weights = {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}
    changes = {"weights": write_tensors(out, "weights", weights), "best_step": checkpoint.step}
    write_checkpoint(out, checkpoint.model_copy(update={**changes, "state": None}))
    return out
