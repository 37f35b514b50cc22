"""Every encoder on every task. A job that fails is recorded, and the others go on."""

import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from bench.checks import ContractError
from bench.core.console import log, note
from bench.core.contracts import Outcomes
from bench.core.devices import release_gpu_memory
from bench.core.errors import BenchError, UnavailableError, UsageError, describe
from bench.core.results import EncoderInfo, Estimate, Result, save_result
from bench.core.statistics import finite, summarize
from bench.embedding import Embedder
from bench.leaderboard.folder import rewrite_leaderboard
from bench.loaded_encoder import LoadedEncoder
from bench.plans import EncoderPlan, LoadedTask, TaskPlan, plan_encoder, plan_task
from bench.provenance import bench_version
from bench.registry import Registry

DEFAULT_ENCODERS = ("sentence-transformers/all-MiniLM-L6-v2", "random", "length", "bow", "position")
DEFAULT_TASKS = ("sts-b", "pos-knn", "parse-knn", "ted-knn", "prototypes", "lee")
# What the default run takes instead where GUM can't be had.
_WITHOUT_DOWNLOAD = {name: f"{name}:generated" for name in ("pos-knn", "parse-knn", "ted-knn")}

Named = Sequence[tuple[str | None, object]]  # what the user gave, each with its name if it has one
_Plan = TypeVar("_Plan", EncoderPlan, TaskPlan)


@dataclass(frozen=True)
class Failure:
    encoder: str | None
    task: str | None
    message: str
    error: BaseException | None = field(default=None, repr=False, compare=False)

    def __str__(self) -> str:
        job = " on ".join(filter(None, (self.encoder, self.task)))
        return f"{job}: {self.message}" if job else self.message


class Runner:
    """Making one plans the work, and raises `UsageError` if a spec is wrong."""

    def __init__(
        self,
        encoders: Named | None,
        tasks: Named | None,
        registry: Registry,
        on_failure: Callable[[Failure], None] = lambda _: None,
    ) -> None:
        self.results: list[Result] = []
        self.failures: list[Failure] = []
        self._registry, self._on_failure = registry, on_failure
        self._default_encoders, self._default_tasks = encoders is None, tasks is None
        self._ready: dict[object, LoadedEncoder] = {}
        for problem in registry.problems:
            self._fail(Failure(None, None, problem))

        encoder_plans, task_plans = [], []
        for name, given in [(None, s) for s in DEFAULT_ENCODERS] if encoders is None else encoders:
            with self._job(name or str(given), None, usage_stops=True):
                if isinstance(given, LoadedEncoder):
                    plan = replace(given.plan, source=id(given))
                    self._ready[plan.source] = given
                else:
                    plan = plan_encoder(given, registry)
                encoder_plans.append(replace(plan, label=name or plan.label))
        for name, given in [(None, s) for s in DEFAULT_TASKS] if tasks is None else tasks:
            with self._job(None, name or str(given), usage_stops=True):
                task_plans.append(plan_task(given, registry, name))
        self._encoders = _distinct(encoder_plans, "encoders")
        self._tasks = _distinct(task_plans, "tasks")

    def run(self, device: str, cache: bool, out: Path | None) -> None:
        tasks = self.load_tasks(device)
        # With no task left there is no work, but one report should name all that is missing.
        if not tasks and not any(isinstance(f.error, UnavailableError) for f in self.failures):
            return
        for encoder in self.load_encoders(device):
            saved = len(self.results)
            try:
                with self._job(encoder.plan.label, None):
                    self._run_encoder(Embedder(encoder, cache), tasks, out)
            finally:
                if out and len(self.results) > saved:
                    with self._job(None, None):
                        rewrite_leaderboard(out)
            del encoder  # before the next one loads
            release_gpu_memory()

    def load_tasks(self, device: str) -> list[LoadedTask]:
        loaded: dict[str, LoadedTask] = {}
        waiting = list(self._tasks)
        while waiting:
            plan = waiting.pop(0)
            with self._job(None, plan.label, usage_stops=True):
                try:
                    task = plan.load(device)
                except UnavailableError as error:
                    if not self._default_tasks:
                        raise
                    other = _WITHOUT_DOWNLOAD.get(plan.label)
                    _report_default(plan.label, error, other)
                    waiting[:0] = [plan_task(other, self._registry)] if other else []
                    continue
                if isinstance(task, list):
                    waiting[:0] = task
                elif loaded.setdefault(task.label, task).signature != task.signature:
                    raise UsageError(f"two tasks are named {task.label!r}. Give one another name=.")
        return list(loaded.values())

    def load_encoders(self, device: str) -> Iterator[LoadedEncoder]:
        for plan in self._encoders:
            ready = []
            with self._job(plan.label, None):
                try:
                    known = self._ready.get(plan.source)
                    ready.append(
                        known.renamed(plan.label) if known else LoadedEncoder(plan, device)
                    )
                except UnavailableError as error:
                    if not self._default_encoders:
                        raise
                    _report_default(plan.label, error, None)
            while ready:
                yield ready.pop()

    def _run_encoder(self, embed: Embedder, tasks: Sequence[LoadedTask], out: Path | None) -> None:
        label = embed.encoder.plan.label
        for task in tasks:
            started = time.monotonic()
            with self._job(label, task.label, passes=ContractError):
                with embed.serving(task.label):
                    outcomes = task.task.run(embed)
                if not isinstance(outcomes, Mapping) or not outcomes:
                    raise BenchError("the task must return a dict with Outcomes for each view.")
                for view, outcome in outcomes.items():
                    self.results.append(_result(embed, task, view, outcome))
                    if out:
                        save_result(self.results[-1], out)
                _warn_of_unknown_words(self.results[-1])
                note(f"{label} on {task.label}: done in {time.monotonic() - started:.1f} s")

    @contextmanager
    def _job(
        self,
        encoder: str | None,
        task: str | None,
        usage_stops: bool = False,
        passes: type[Exception] | tuple[()] = (),
    ) -> Iterator[None]:
        try:
            yield
        except passes:
            raise
        except (Exception, SystemExit) as error:
            if usage_stops and isinstance(error, UsageError):
                raise
            self._fail(Failure(encoder, task, describe(error), _without_locals(error)))

    def _fail(self, failure: Failure) -> None:
        self.failures.append(failure)
        self._on_failure(failure)


def _without_locals(error: BaseException) -> BaseException:
    """A kept traceback would keep the failed model in memory while the next one runs."""
    cause: BaseException | None = error
    while cause is not None:
        traceback.clear_frames(cause.__traceback__)
        cause = cause.__cause__
    return error


def _distinct(plans: Sequence[_Plan], kind: str) -> list[_Plan]:
    by_label: dict[str, _Plan] = {}
    for plan in plans:
        if by_label.setdefault(plan.label, plan).source != plan.source:
            raise UsageError(
                f"two {kind} are named {plan.label!r}. Give one another name=, "
                "or from Python pass a dict of names."
            )
    return list(by_label.values())


def _report_default(label: str, error: UnavailableError, instead: str | None) -> None:
    action = f"running {instead} instead" if instead else "left out"
    log.warning("%s: %s can't be downloaded; %s.", label, error.what or "a file", action)


def _warn_of_unknown_words(result: Result) -> None:
    words, unknown = result.counts.get("words", 0), result.counts.get("unknown_words", 0)
    if 2 * unknown > words > 0:
        log.warning(
            "%s on %s: %.0f%% of the words are unknown to it. Are these the right vectors?",
            *(result.encoder, result.task, 100 * unknown / words),
        )


def _result(embed: Embedder, task: LoadedTask, view: str, outcomes: Outcomes) -> Result:
    if not isinstance(outcomes, Outcomes):
        raise BenchError(
            f"the task returned a {type(outcomes).__name__}. Wrap it in Outcomes(...)."
        )
    summary = summarize(outcomes, task.metrics)
    headline = task.metrics[0].name
    score = summary.figures[headline]
    encoder, seconds = embed.encoder, embed.encoding_seconds
    return Result(
        encoder=encoder.plan.label,
        task=task.label,
        view=view,
        metric=headline,
        score=score,
        ci=summary.intervals[headline],
        n=summary.n,
        metrics=summary.figures,
        counts={**outcomes.counts, **embed.counts(view)},
        signature=task.signature,
        undefined=(outcomes.undefined or "the task gave no number") if score is None else None,
        description=task.description,
        breakdowns={
            name: {
                str(group): {key: finite(value) for key, value in figures.items()}
                for group, figures in groups.items()
            }
            for name, groups in outcomes.breakdowns.items()
        },
        encoder_info=EncoderInfo(
            identity=embed.identity,
            options=encoder.options,
            details=encoder.details,
            dimensions=embed.dimensions.get(view),
            device=embed.device,
            sentences_per_second=embed.encoded_sentences / seconds if seconds else None,
        ),
        created=datetime.now(UTC).isoformat(),
        bench_version=bench_version(),
        estimates={
            metric.name: Estimate(
                higher_is_better=metric.higher_is_better,
                ci=summary.intervals[metric.name],
                method="repeats" if outcomes.repeats else "bootstrap",
                replicates=Estimate.pack(summary.replicates[metric.name]),
            )
            for metric in task.metrics
        },
    )
