"""`bench train`: from options and a folder to a new or resumed run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import ValidationError

from bench.core.console import note
from bench.core.devices import resolve_device
from bench.core.errors import BenchError, UsageError, suggest
from bench.vgvae.checkpoint import RECORD, Checkpoint, read_checkpoint
from bench.vgvae.corpus import PairCorpus, PairFiles, prepare
from bench.vgvae.settings import DEFAULT_PRESETS, PRESETS, Settings


def train(
    model: str,
    out: Path,
    preset: str | None,
    changes: Mapping[str, Any],
    files: PairFiles,
    *,
    resume: bool,
    overwrite: bool,
    device: str,
    threads: int | None,
) -> Checkpoint:
    if resume and overwrite:
        raise UsageError("--resume and --overwrite exclude each other. Keep one.")
    _settings(model, preset, changes, None if not resume else _stored(out))  # before any folder
    device = resolve_device(device)
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".lock").acquire(blocking=False)
    except Timeout:
        raise BenchError(
            f"another run is training in {out}. Wait, or name another --out."
        ) from None
    with lock:
        if (out / RECORD).exists() and not (resume or overwrite):
            raise BenchError(
                f"{out} already holds a run. Add --resume, or --overwrite to replace it."
            )
        stored = _stored(out) if resume else None
        settings = _settings(model, preset, changes, stored)
        if stored and stored.step >= settings.max_steps:
            note(f"{out} has already reached step {stored.step}.")
            return stored
        if stored and not files.paths:
            given = stored.data["files"]
            files = PairFiles(list(map(Path, given["paths"])), given["columns"], given["encoding"])
        return _run(settings, files, out, stored, device, threads)


def _stored(out: Path) -> Checkpoint | None:
    return read_checkpoint(out) if (out / RECORD).exists() else None


def _settings(
    model: str, preset: str | None, changes: Mapping[str, Any], stored: Checkpoint | None
) -> Settings:
    if model not in DEFAULT_PRESETS:
        raise UsageError(f"unknown model {model!r}. {suggest(model, DEFAULT_PRESETS)}")
    own = [name for name, values in PRESETS.items() if values.get("model", "vgvae") == model]
    if preset and preset not in own:
        raise UsageError(f"{model} has no preset {preset!r}. {suggest(preset, own)}")
    keys = set(Settings.model_fields) - {"model"}
    for key in sorted(set(changes) - keys):
        raise UsageError(f"unknown setting {key}. {suggest(key, keys)}")
    base = stored.settings if stored and not preset else PRESETS[preset or DEFAULT_PRESETS[model]]
    try:
        settings = Settings(**{**base, **changes, "model": model})
    except ValidationError as error:
        first = error.errors()[0]
        subject = f"{first['loc'][0]}={first['input']}" if first["loc"] else "the settings"
        raise UsageError(f"{subject}: {first['msg'].removeprefix('Value error, ')}.") from None
    before = Settings(**stored.settings) if stored else settings
    for key, value in settings:
        if key != "max_steps" and value != getattr(before, key):
            raise UsageError(
                f"this run was started with {key}={getattr(before, key)}, not {value}. Only "
                "--max-steps can change on --resume; for other settings, name another --out."
            )
    return settings


def _run(
    settings: Settings,
    files: PairFiles,
    out: Path,
    stored: Checkpoint | None,
    device: str,
    threads: int | None,
) -> Checkpoint:
    import torch

    from bench.development import development_scorer, held_out_sentences
    from bench.vgvae import loop
    from bench.vgvae.pair_training import pair_job

    corpus = prepare(files, settings, set() if settings.keep_overlap else held_out_sentences())
    _report(corpus)
    if stored and stored.data["digest"] != corpus.report["digest"]:
        raise BenchError(
            f"these are not the pairs that {out} was started with. Give the same --pairs."
        )
    # Sums are split among the threads, so their number decides the last bits.
    torch.set_num_threads(threads or (stored.threads if stored else torch.get_num_threads()))
    # Adam's averages for a rare word decay into denormal numbers, which CPUs are slow with.
    torch.set_flush_denormal(True)
    given = vars(files) | {"paths": [str(path.absolute()) for path in files.paths]}
    checkpoint = stored or Checkpoint(
        settings={},
        data=corpus.report | {"files": given},
        threads=torch.get_num_threads(),
        vocabulary=corpus.words[: settings.vocabulary],
    )
    checkpoint.settings = settings.model_dump()
    try:
        loop.train(
            pair_job(settings, corpus, development_scorer(settings), device), out, checkpoint
        )
    finally:
        torch.set_flush_denormal(False)
    return checkpoint


def _report(corpus: PairCorpus) -> None:
    for name, counts in corpus.report["sources"].items():
        note(
            f"{name}: {counts['pairs']:,} pairs; dropped {counts['dropped']:,} for "
            f"{counts['overlapping_sentences']:,} sentences that are in an STS set"
        )
    note(f"training on {len(corpus.pairs):,} pairs, with {len(corpus.words):,} distinct words")
