"""The command line. Each command imports what it needs, so that `--help` is instant."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from bench.core.errors import BenchError, UsageError, describe

app = typer.Typer(
    help="Find out what a sentence encoder captures: meaning, syntax, or both.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_SPEC = "NAME[:VALUE][,KEY=VALUE]...; see `bench list`."
Encoders = Annotated[
    list[str] | None, typer.Option("--encoder", "-e", metavar="SPEC", help=f"Repeatable. {_SPEC}")
]
Tasks = Annotated[
    list[str] | None, typer.Option("--task", "-t", metavar="SPEC", help=f"Repeatable. {_SPEC}")
]
Device = Annotated[str, typer.Option(metavar="auto|cpu|cuda[:N]|mps", help="Where to compute.")]
Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE.py", help="A file of your own encoders or tasks."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON list and nothing else.")]


class Listed(StrEnum):
    ENCODERS = "encoders"
    TASKS = "tasks"
    DATA = "data"


class Format(StrEnum):
    MD = "md"


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"bench {version('sentence-bench')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None: ...


class _Problems:
    """Reports each as it happens. Any one makes the exit status 1."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, problem: object) -> None:
        from bench.core.console import say

        self.count += 1
        say(f"error: {problem}")


@contextmanager
def _command() -> Iterator[_Problems]:
    """Turns errors into messages and an exit status."""
    from bench.core.console import ConsoleHandler, log, say

    problems, handler = _Problems(), ConsoleHandler()
    log.addHandler(handler)
    propagate, log.propagate = log.propagate, False
    try:
        yield problems
    except KeyboardInterrupt:
        say("Interrupted. What was finished is kept; run the command again to go on.")
        raise typer.Exit(130) from None
    except BrokenPipeError:
        raise
    except Exception as error:
        problems(describe(error))
        raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None
    finally:
        log.removeHandler(handler)
        log.propagate = propagate
    if problems.count:
        raise typer.Exit(1)


def _aside() -> redirect_stdout[Any]:
    """Keeps what users' code prints out of the results."""
    return redirect_stdout(sys.stderr)


@app.command()
def run(
    encoder: Encoders = None,
    task: Tasks = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where results and LEADERBOARD.md go.")
    ] = Path("results"),
    device: Device = "auto",
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Score encoders on tasks, and rewrite the leaderboard.

    Without -e: all-MiniLM-L6-v2 and the controls. Without -t: sts-b, the three 1-NN tasks,
    prototypes and lee.
    """
    with _command() as problems:
        from bench import api
        from bench.core.console import say
        from bench.leaderboard.folder import LEADERBOARD

        with _aside():
            results = api.run(
                encoder or None,
                task or None,
                out=out,
                cache=True,
                device=device,
                plugins=plugin or (),
                progress=True,
                on_failure=problems,
            )
        if as_json:
            print(json.dumps([result.summary() for result in results], indent=2))
        elif results:
            print(results, flush=True)
        if results and (out / LEADERBOARD).is_file():
            say(f"Leaderboard: {out / LEADERBOARD}")


@app.command("list")
def list_(
    what: Annotated[Listed | None, typer.Argument(case_sensitive=False)] = None,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Show the encoders and tasks with their options, and the data."""
    with _command() as problems:
        from bench import listing
        from bench.registry import KINDS, Registry

        entries: list[listing.Entry] = []
        with _aside():
            registry = Registry(plugin or ())
            for kind in KINDS:
                if what in (None, f"{kind}s"):
                    entries += listing.plugin_entries(registry, kind)
        if what in (None, Listed.DATA):
            entries += listing.data_entries()
        print(json.dumps(entries, indent=2) if as_json else listing.as_text(entries), flush=True)
        for problem in [*registry.problems, *(e["error"] for e in entries if "error" in e)]:
            problems(problem)


@app.command()
def embed(
    sentences: Annotated[Path, typer.Argument(metavar="SENTENCES.txt", help="One a line.")],
    encoder: Annotated[str, typer.Option("--encoder", "-e", metavar="SPEC", help=_SPEC)],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.npy")],
    view: Annotated[str | None, typer.Option(metavar="NAME", help="Where it has several.")] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="If not UTF-8.")] = None,
    device: Device = "auto",
    plugin: Plugins = None,
) -> None:
    """Write a matrix with one row for each line, in order."""
    with _command(), _aside():
        import numpy as np

        from bench import api
        from bench.core.console import say
        from bench.core.files import Source, writing

        if output.resolve() == sentences.resolve():
            raise UsageError(f"{output} is the input, and would be lost. Name another output.")
        source = Source(sentences, encoding_option="--encoding")
        if not (lines := [line.removesuffix("\n") for line in source.lines(encoding)]):
            raise BenchError(f"{sentences} is empty. Put one sentence on each line.")
        with writing(output) as stream:
            loaded = api.load_encoder(
                encoder, device=device, cache=True, plugins=plugin or (), progress=True
            )
            matrix = loaded.encode(lines, view)
            np.save(stream, matrix)
        say(f"{output}: {matrix.shape[0]} rows of {matrix.shape[1]} dimensions")


@app.command()
def check(
    spec: Annotated[str, typer.Argument(metavar="SPEC", help=_SPEC)],
    tolerance: Annotated[
        float | None,
        typer.Option(help="How far a cosine may fall below 1 (default 1e-4, or tolerance=)."),
    ] = None,
    device: Device = "auto",
    plugin: Plugins = None,
) -> None:
    """Test whether an encoder keeps the contract."""
    with _command() as problems:
        from bench.checks import full_check
        from bench.core.console import printable, showing_progress
        from bench.core.devices import resolve_device
        from bench.loaded_encoder import LoadedEncoder
        from bench.plans import plan_encoder
        from bench.registry import Registry

        with _aside(), showing_progress():
            registry = Registry(plugin or ())
            for problem in registry.problems:
                problems(problem)
            options = {} if tolerance is None else {"tolerance": tolerance}
            plan = plan_encoder(spec, registry, **options)
            findings = list(full_check(LoadedEncoder(plan, resolve_device(device))))
        for found in findings:
            line = (
                f"FAIL  {found.check}: {found.problem}" if found.problem else f"ok    {found.check}"
            )
            print(printable(line), flush=True)
        if failed := [finding.check for finding in findings if finding.problem]:
            problems(f"{plan.label} does not keep the contract: {', '.join(failed)}.")


@app.command()
def fetch(encoder: Encoders = None, task: Tasks = None, plugin: Plugins = None) -> None:
    """Get weights and data now, so that the same run works with BENCH_OFFLINE=1.

    As in `bench run`, the defaults stand in for a missing -e or -t.
    """
    with _command() as problems, _aside():
        from bench import api

        api.fetch(encoder or None, task or None, plugin or (), problems)


@app.command()
def leaderboard(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("results"),
    format_: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.MD,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="Show it for the tasks that have it.")
    ] = None,
) -> None:
    """Print the leaderboard of a folder of results."""
    with _command() as problems:
        from bench.core.results import load_folder
        from bench.leaderboard.board import build_board
        from bench.leaderboard.markdown import to_markdown

        results, unreadable = load_folder(folder)
        for problem in unreadable:
            problems(problem)
        if not results:
            raise BenchError(f"{folder} holds no results. Make some with: bench run --out {folder}")
        print(to_markdown(build_board(results, metric)), end="")


def main() -> None:
    # A console that lacks "↑" should not cost the results.
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")
    app(prog_name="bench")
