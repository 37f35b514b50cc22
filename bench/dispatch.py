"""A run on a cluster, from the client's side: it plans the jobs, and writes what comes back."""

import uuid
from collections.abc import Iterable
from pathlib import Path

from bench.cluster import Cluster
from bench.core.console import log, note, track
from bench.core.errors import BenchError, UsageError
from bench.core.results import save_result
from bench.jobs import Job, Setting
from bench.leaderboard.folder import rewrite_leaderboard
from bench.provenance import installation_digest
from bench.reuse import results_in
from bench.runner import Failure, Runner


def dispatch(
    runner: Runner, cluster: Cluster, plugins: Iterable[str | Path], cache: bool, out: Path | None
) -> None:
    encoders = {plan.label: _spec(plan.label, plan.source) for plan in runner.encoder_plans}
    # Loading them here finds wrong usage first, and downloads their data once.
    tasks = tuple((t.label, _spec(t.label, t.spec), t.signature) for t in runner.load_tasks("cpu"))
    if not tasks or not encoders:
        return
    paths = tuple(Path(file).expanduser().absolute() for file in plugins)
    setting = Setting(
        uuid.uuid4().hex,
        Path.cwd(),
        paths,
        tasks,
        cache,
        installation_digest(),
        runner.default_encoders,
    )
    stored = results_in(out)
    jobs = [
        Job(label, spec, setting, [result for result in stored if result.encoder == label])
        for label, spec in encoders.items()
    ]
    warned = set[str]()
    with track("encoders", len(jobs)) as advance:
        for job, report in cluster.reports(jobs):
            advance(1)
            if isinstance(report, BenchError):
                runner.fail(Failure(job.label, None, str(report)))
                continue
            for warning in report.warnings:
                if warning not in warned:
                    warned.add(warning)
                    log.warning("%s", warning)
            for failure in report.failures:
                runner.fail(failure)
            runner.results += report.results
            if out:
                with runner.job(job.label, None):
                    for result in report.results:
                        save_result(result, out)
                    rewrite_leaderboard(out, draw=False)
            note(f"{job.label}: {len(report.results)} result(s)")
    runner.results.sort(key=lambda result: list(encoders).index(result.encoder))
    runner.finish(out)


def _spec(label: str, source: object) -> str:
    if not isinstance(source, str):
        raise UsageError(
            f"{label} lives in this process, and workers are sent only specs. "
            "Put it in a file, and name that as FILE.py:NAME or as a plugin."
        )
    return source
