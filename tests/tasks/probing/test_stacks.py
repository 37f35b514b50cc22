"""Views that are fitted together on a device get the scores that each gets alone on the CPU."""

import numpy as np
import pytest
from fake_gpu import fake_gpu
from support import close, needs_gpu

import bench
from bench.embedding import stacks
from bench.tasks.probing import logistic, objective
from bench.tasks.probing.arrays import put
from bench.tasks.probing.items import LabelledItems
from bench.tasks.probing.task import Probe

COUNT = 300
TEXTS = [str(number) for number in range(COUNT)]


def problem(classes):
    """Views of unlike scales and signal. One has constant columns, and one is all zeros."""
    rng, labels = np.random.RandomState(0), np.arange(COUNT) % classes
    stack = rng.randn(4, COUNT, 12) + np.multiply.outer([2, 1, 0.5, 0], np.eye(12)[labels])
    stack *= np.array([1, 1e20, 1e-20, 0])[:, None, None]
    stack[1, :, 6:] = 3
    return Probe(LabelledItems.in_folds(TEXTS, labels, "abc")), stack.astype(np.float32)


def assert_as_alone(found, probe, stack):
    for together, vectors in zip(found, stack, strict=True):
        alone = probe.score(vectors)
        assert together.details == alone.details and together.counts == alone.counts
        close(together.values, alone.values, 5e-3)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [
        (logistic, "MOST_STEPS", logistic.MOST_STEPS),
        (logistic, "_WEIGHTS_AT_ONCE_ON_GPU", 400),  # a few views and one split at a time
        (logistic, "_WEIGHTS_AT_ONCE_ON_GPU", 5000),  # rounds are cut, and joined
        (logistic, "_SMALL_ON_GPU", 2000),  # only the later rounds are joined
        (objective, "_LOGITS_AT_ONCE_ON_GPU", 20_000),
    ],
)
def test_a_stack_in_any_pieces(classes, module, limit, value, monkeypatch):
    monkeypatch.setattr(module, limit, value)
    probe, stack = problem(classes)
    with fake_gpu():
        found = list(probe.score_views(put(stack, "cuda"), "cuda"))
    assert_as_alone(found, probe, stack)


@needs_gpu
def test_a_stack_on_a_gpu():
    probe, stack = problem(3)
    assert_as_alone(list(probe.score_views(put(stack, "cuda"), "cuda")), probe, stack)


def test_more_views_take_no_more_operations_or_reads():
    probe, stack = problem(2)
    costs = []
    for copies in (1, 6):
        with fake_gpu() as gpu:
            found = list(probe.score_views(put(np.tile(stack, (copies, 1, 1)), "cuda"), "cuda"))
        costs.append((gpu.operations, gpu.reads))
    assert_as_alone(found[-4:], probe, stack)
    assert costs[1] == pytest.approx(costs[0], rel=0.1)


@pytest.mark.parametrize(("memory", "sizes"), [(2**30, [3, 3]), (8 * 9000, [2, 1, 1, 1, 1])])
def test_stacked_gives_each_view_once_within_the_memory(memory, sizes, monkeypatch):
    matrices = dict(zip("abc", problem(2)[1], strict=False))

    def encode(texts):
        return {view: matrix[list(map(int, texts))] for view, matrix in matrices.items()}

    class Task:
        metrics = ("found",)

        def run(self, embed):
            seen.extend((views, stack.cpu().numpy()) for views, stack in embed.stacked(TEXTS))
            return {view: bench.Outcomes([1]) for view in embed([], counted=False)}

    seen, encoder = [], type("Encoder", (), {"encode": staticmethod(encode)})()
    monkeypatch.setattr(stacks, "free_memory", lambda _: memory)
    monkeypatch.setattr("bench.embedding.embedder.quick_check", lambda *_: None)
    with fake_gpu():
        bench.run(bench.load_encoder(encoder, device="cuda", dims=[3, 6]), Task(), device="cuda")
    assert [len(views) for views, _ in seen] == sizes
    for views, stack in seen:
        for name, found in zip(views, stack, strict=True):
            view, dims = name.split("-dims")
            assert (found == matrices[view][:, : int(dims)]).all()
