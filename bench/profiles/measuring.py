"""One encoder on a profile's tasks, with its layers, and whom to set it beside."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench.adapters.layers import NoLayersError
from bench.core.console import note
from bench.core.errors import BenchError, UsageError
from bench.embedding.embedder import Embedder
from bench.embedding.loaded_encoder import LoadedEncoder
from bench.plugins.plans import EncoderPlan, LoadedTask, plan_encoder
from bench.plugins.registry import Registry
from bench.plugins.specs import with_options
from bench.plugins.sweeps import expand_spec
from bench.profiles.published import CONTROLS, PROBES, TASKS, published
from bench.results.names import select_tasks
from bench.results.stored import Result, items_problem, load_folder
from bench.running import runner
from bench.running.averages import Average, averages
from bench.running.planning import RunPlan
from bench.running.scoring import builtin_inputs, reusable
from bench.tasks.probing.task import Probe


def plan_one(given: object, registry: Registry) -> EncoderPlan:
    if isinstance(given, LoadedEncoder):
        return given.plan
    specs = expand_spec("encoder", given, None, registry) if isinstance(given, str) else []
    if len(specs) > 1:
        raise UsageError(f"{given} is {len(specs)} encoders. Profile one, or use bench run.")
    return plan_encoder(specs[0][1] if specs else given, registry)


@dataclass(frozen=True)
class Measurer:
    registry: Registry
    device: str
    cache: bool
    folder: Path | None

    def with_layers(self, plan: EncoderPlan, given: object) -> tuple[list[Result], list[Result]]:
        """Its results, and those of its layers on the probes."""
        is_plain = not (plan.settings.dims or plan.settings.post or "layer" in plan.arguments)
        is_builtin = isinstance(given, str) and plan.plugin and plan.plugin.is_builtin
        kind = plan.plugin.name if plan.plugin and is_builtin and is_plain else None
        layered = partial(self._layered, plan)
        # `pooling=cls` may add a projection to the last layer, and ELMo's vector mixes its layers.
        is_apart = kind == "elmo" or (kind == "bert" and plan.arguments.get("pooling") == "cls")
        results = layered(TASKS, self.folder) if kind in ("st", "bert") and not is_apart else []
        if not results:
            encoder = (
                given if isinstance(given, LoadedEncoder) else LoadedEncoder(plan, self.device)
            )
            results = self._scores(encoder, plan.label, TASKS, self.folder)
        return results, layered([PROBES], self._inside("layers")) if is_apart else results

    def others(self, own: Sequence[Result]) -> list[Result]:
        """Published results of the same signatures. Without those, the controls are run here."""
        signatures = {result.signature for result in own}
        found = [result for result in published() if result.signature in signatures]
        if signatures <= {result.signature for result in found}:
            return found
        controls = self._run([(None, name) for name in CONTROLS], TASKS, self._inside("controls"))
        return [*controls, *(result for result in found if result.encoder not in CONTROLS)]

    def _inside(self, name: str) -> Path | None:
        return self.folder and self.folder / name

    def _layered(self, plan: EncoderPlan, tasks: Sequence[str], out: Path | None) -> list[Result]:
        """Empty for a model whose layers can't be read."""
        spec = with_options(str(plan.source), {"layer": "all"})
        try:
            encoder = LoadedEncoder(plan_encoder(spec, self.registry), self.device)
            return self._scores(encoder, plan.label, tasks, out)
        except NoLayersError:
            note(f"{plan.label}: its layers can't be read, so the profile has none.")
            return []

    def _scores(
        self, encoder: LoadedEncoder, label: str, tasks: Sequence[str], out: Path | None
    ) -> list[Result]:
        encoder = encoder.renamed(label)
        kept = _unchanged(Embedder(encoder, self.cache), tasks, out) if out else []
        return kept or self._run([(label, encoder)], tasks, out)

    def _run(
        self, encoders: Sequence[tuple[str | None, object]], tasks: Sequence[str], out: Path | None
    ) -> list[Result]:
        plan = RunPlan(encoders, [(None, task) for task in tasks], self.registry, keeps_items=True)
        results = runner.run(plan, self.device, self._measure, out, has_leaderboard=False)
        for failure in plan.failures:
            if isinstance(failure.error, NoLayersError):
                raise failure.error
        if plan.failures:
            causes = {failure.message: str(failure) for failure in reversed(plan.failures)}
            raise BenchError("\n  ".join(reversed(causes.values()))) from plan.failures[0].error
        return results

    def _measure(
        self, plan: RunPlan, tasks: Sequence[LoadedTask], stored: Sequence[Result]
    ) -> Iterator[list[Result]]:
        lean = list(map(_without_compression, tasks))
        return runner.measure(plan, lean, stored, device=self.device, cache=self.cache)


def _without_compression(task: LoadedTask) -> LoadedTask:
    """A profile never shows it."""
    if not isinstance(task.task, Probe):
        return task
    probe = task.task.without_compression()
    return replace(task, task=probe, metrics=probe.metrics)


def _unchanged(embed: Embedder, tasks: Sequence[str], folder: Path) -> list[Result]:
    """The published signatures are those of today's tasks, so no corpus is read to learn them."""
    if not (stored := [result for result in load_folder(folder)[0] if not items_problem(result)]):
        return []
    wanted = select_tasks([r for r in published() if r.encoder == CONTROLS[0]], tasks, True)
    means = [result for result in wanted if "members" in result.details]
    jobs = [
        reusable(stored, builtin_inputs(embed, result.task, result.signature))
        for result in wanted
        if result not in means
    ]
    if not all(jobs):
        return []
    results = [result for job in jobs for result in job]
    groups = [
        Average(r.task, {task: task for task in r.details["members"]}, {}, False) for r in means
    ]
    return [*results, *(mean for made in averages(groups, results) for mean in made)]
