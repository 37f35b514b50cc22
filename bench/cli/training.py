"""The command that trains models."""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli.common import Device, Encoding, command
from bench.core.errors import UsageError


def train(
    model: Annotated[str, typer.Argument(metavar="vgvae|wordavg|blstmavg")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the checkpoint goes.")],
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="A row of the paper, or `shipped`.")
    ] = None,
    pairs: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Repeatable. Default: Quora, Multi30k and ParaSCI."),
    ] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A+B", help="The pairs' columns, by name or number.")
    ] = None,
    encoding: Encoding = None,
    max_steps: Annotated[int | None, typer.Option(metavar="N", help="Default: 20,000.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Default: 0.")] = None,
    set_: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Repeatable. See docs/training.md."),
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with DIR's run, if any.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace DIR's run.")] = False,
    device: Device = "auto",
    threads: Annotated[int | None, typer.Option(min=1, metavar="N", help="CPU threads.")] = None,
) -> None:
    """Train VGVAE or one of its baselines on paraphrase pairs."""
    with command():
        from bench import training
        from bench.core.console import printable, showing_progress
        from bench.vgvae.corpus import PairFiles

        changes: dict[str, object] = {}
        for change in set_ or ():
            key, equals, value = change.partition("=")
            if not equals:
                raise UsageError(f"--set {change} has no value. Write --set KEY=VALUE.")
            changes[key] = value
        changes |= {k: v for k, v in (("max_steps", max_steps), ("seed", seed)) if v is not None}
        if (columns or encoding) and not pairs:
            raise UsageError("--columns and --encoding describe --pairs. Name a file.")
        files = PairFiles(pairs or (), columns.split("+") if columns else None, encoding)
        with showing_progress():
            checkpoint = training.train(
                *(model, out, preset, changes, files),
                resume=resume,
                overwrite=overwrite,
                device=device,
                threads=threads,
            )
        print(printable(f"Kept step {checkpoint.best_step}. Score it: bench run -e {model}:{out}"))
