"""The probes' classifiers, beside scikit-learn's and SentEval's.

SENTEVAL names a clone of facebookresearch/SentEval.
"""

import inspect
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

import bench
from bench.core.contracts import Ints, Vectors
from bench.results.statistics import summarize
from bench.tasks.probing import logistic, objective
from bench.tasks.probing.fits import Round, accuracy
from bench.tasks.probing.items import LabelledItems
from bench.tasks.probing.samples import draw_sample
from bench.tasks.probing.task import Method, Probe
from benchmarks.timing import MINILM, Ratio, agree, command, timed

SAMPLE = 6000
ENCODERS = {
    "MiniLM": f"st:{MINILM}",
    "distilbert, layer 4": "bert:distilbert/distilbert-base-uncased,layer=4",
    "bow": "bow",
    "length": "length",
}
# Throw-away labels: whether a sentence has the mark. So many are drawn with it, and without.
MARKS = {
    "advcl": 953,
    "Tense=Past": 604,
    "Number=Plur": 380,
    "ccomp": 304,
    "aux:pass": 269,
    "mark": 1750,
    "cop": 1229,
    "amod": 1710,
}
ROOTS = ["VERB", "NOUN", "ADJ", "PROPN", "other"]
_STEPS_AT_SCALE = 1


class Parsed(NamedTuple):
    text: str
    document: str
    marks: set[str]  # its relations and features
    root: str  # the root's part of speech


def read_sample() -> list[Parsed]:
    found = {}
    for parse in draw_sample("ewt", SAMPLE, 0, None).parses:
        sentence = parse.sentence
        marks = {f"{key}={value}" for word in parse.words for key, value in word.features.items()}
        marks |= set(sentence.relations or ())
        text = " ".join(sentence.words)
        found[text] = Parsed(text, sentence.document or "", marks, parse.root.upos)
    return list(found.values())


def encode(spec: str, sample: list[Parsed]) -> Vectors:
    return bench.load_encoder(spec, device="cpu", cache=True).encode([s.text for s in sample])


def labelled(sample: list[Parsed], mark: str) -> tuple[Ints, LabelledItems]:
    has = np.array([mark in sentence.marks for sentence in sample])
    rows = np.sort([np.flatnonzero(has == side)[: MARKS[mark]] for side in (0, 1)], axis=None)
    texts, documents = [sample[row].text for row in rows], [sample[row].document for row in rows]
    return rows, LabelledItems.in_folds(texts, has[rows], ["no", "yes"], groups=documents)


def by_root(sample: list[Parsed]) -> LabelledItems:
    """Five classes, in one split."""
    labels = [ROOTS.index(s.root if s.root in ROOTS else "other") for s in sample]
    parts: Any = ["train"] * 4000 + ["dev"] * 1000 + ["test"] * (len(sample) - 5000)
    return LabelledItems.in_parts([s.text for s in sample], labels, ROOTS, parts)


def ours(vectors: Vectors, items: LabelledItems, **options: Any) -> float:
    (learn,) = Probe(items, method=Method(**options)).learners(vectors[None], "cpu")
    (fits,) = learn([Round(items.splits, accuracy)])
    assert options or not any(fit.unconverged[0] for fit in fits)
    return _score([fit.test.predictions[0] for fit in fits], items)


def scikit_learn(vectors: Vectors, items: LabelledItems) -> float:
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    labels, predictions = items.labels, []
    for split in items.splits:
        scaler = StandardScaler()
        train = scaler.fit_transform(vectors[split.train])
        dev, test = (scaler.transform(vectors[rows]) for rows in split[1:])
        models = [
            LogisticRegression(C=c, tol=objective.TOLERANCE, max_iter=logistic.MOST_STEPS)
            for c in objective.PENALTIES
        ]
        scores = [m.fit(train, labels[split.train]).score(dev, labels[split.dev]) for m in models]
        predictions.append(models[np.argmax(scores)].predict(test))
    return _score(predictions, items)


def beside_scikit_learn() -> Iterator[Ratio | str]:
    sample = read_sample()
    sets, totals = [labelled(sample, mark) for mark in MARKS], np.zeros(2)
    for name, spec in ENCODERS.items():
        vectors = encode(spec, sample)
        seconds, scores = np.sum([_both(vectors[rows], items) for rows, items in sets], axis=0).T
        agree(*scores / len(sets), 0.5)
        totals += seconds
        yield Ratio(f"scikit-learn, 200 fits of {name}", *seconds)
        whole = sum(timed(partial(_whole, vectors[rows], items), 2)[0] for rows, items in sets)
        yield f"  accuracy {_pair(scores / len(sets))}; with all metrics {whole:.2f} s"
        seconds, scores = _both(vectors, by_root(sample)).T
        agree(*scores, 0.5)
        yield f"  {Ratio('five classes, 5 fits', *seconds)}; accuracy {_pair(scores)}"
    yield Ratio("scikit-learn, the 800 fits", *totals, 4)


def beside_senteval() -> Iterator[Ratio | str]:
    sample = read_sample()
    items = by_root(sample)
    for name in list(ENCODERS)[:2]:
        vectors = encode(ENCODERS[name], sample)
        for classifier, hidden in (("linear", 0), ("mlp", 50)):
            theirs, expected = timed(partial(_senteval, vectors, items, hidden))
            for protocol in ("senteval", "bench"):
                options = {"classifier": classifier, "protocol": protocol}
                seconds, score = timed(partial(ours, vectors, items, **options))
                if protocol == "senteval":
                    agree(score, expected, 0.5)
                ratio = Ratio(
                    f"SentEval, {name}, {classifier}, protocol={protocol}", theirs, seconds
                )
                yield f"{ratio}; accuracy {_pair([expected, score])}"


def memory() -> Iterator[str]:
    done = command(sys.executable, "-c", f"from {__spec__.name} import at_scale; at_scale()")
    yield (
        f"100,000 × 1,024 with 1,000 classes, stopped after {_STEPS_AT_SCALE} step of each fit: "
        f"{done.gigabytes:.2f} GB at the peak, {done.seconds:.0f} s"
    )
    assert done.gigabytes < 4


def at_scale() -> None:
    """SentEval's largest shape. The solver's arrays are all made and filled in its first step."""
    count, rng = 120_000, np.random.default_rng(0)
    parts: Any = (["train"] * 10 + ["dev", "test"]) * 10_000
    names = list(map(str, range(count)))
    items = LabelledItems.in_parts(names, rng.integers(1000, size=count), names[:1000], parts)
    with patch.object(logistic, "MOST_STEPS", _STEPS_AT_SCALE):
        _whole(rng.standard_normal((count, 1024), np.float32), items)


def _both(vectors: Vectors, items: LabelledItems) -> Any:
    """Seconds and accuracy: scikit-learn's, then ours. They take turns, as the load varies."""
    runs = [[timed(partial(fit, vectors, items)) for fit in (scikit_learn, ours)] for _ in range(2)]
    return np.min(runs, axis=0)


def _whole(vectors: Vectors, items: LabelledItems) -> None:
    summarize(Probe(items).score(vectors), Probe.metrics)


def _senteval(vectors: Vectors, items: LabelledItems, hidden: int) -> float:
    rows = dict(zip(("train", "valid", "test"), items.splits[0], strict=True))
    words = [len(sentence.text.split()) for sentence in items.sentences]
    rows["train"] = np.array(sorted(rows["train"], key=lambda r: (words[r], items.labels[r])))
    inputs, labels = ({k: each[r] for k, r in rows.items()} for each in (vectors, items.labels))
    config = {"nclasses": len(items.classes), "seed": 1111, "usepytorch": True}
    config |= {"cudaEfficient": True, "classifier": {"nhid": hidden}}  # moves data by .cuda() alone
    with _senteval_on_the_cpu() as classifier:
        return float(classifier(inputs, labels, config).run()[1])


@contextmanager
def _senteval_on_the_cpu() -> Iterator[Any]:
    """SentEval insists on CUDA, and on a function that Python 3.11 dropped."""
    import torch

    with ExitStack() as stack:
        for owner, name, value in (
            (sys, "path", [str(_path("SENTEVAL")), *sys.path]),
            (inspect, "getargspec", inspect.getfullargspec),
            (torch.Tensor, "cuda", lambda tensor: tensor),
            (torch.nn.Module, "cuda", lambda module: module),
        ):
            stack.enter_context(patch.object(owner, name, value, create=True))
        yield import_module("senteval.tools.validation").SplitClassifier


def _path(variable: str) -> Path:
    if variable not in os.environ:
        sys.exit(f"{variable} is not set.\n\n{__doc__}")
    return Path(os.environ[variable])


def _pair(scores: Any) -> str:
    return "{:.2f} / {:.2f}".format(*scores)


def _score(predictions: list[Ints], items: LabelledItems) -> float:
    return 100 * float(np.mean(np.concatenate(predictions) == items.labels[items.tested]))
