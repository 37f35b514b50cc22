"""Encoding, beside each model's own library. Loading a network is not timed."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import bench
from bench.adapters.huggingface.hub import find_model
from bench.adapters.word_vectors.table import open_word_vectors
from bench.core.contracts import Sentence, Vectors
from bench.data.hashing import keeping_digests
from bench.data.words import words_of
from bench.tasks.corpora import sts_sets
from benchmarks import stand_ins
from benchmarks.timing import (
    BERT,
    BIN,
    MINILM,
    Peak,
    Ratio,
    agree,
    cold_home,
    command,
    in_process,
    long_texts,
    timed,
    together,
)

_PEER_BATCHES = 8, 32, 128
_ALLENNLP = Path(".venv-allennlp/bin/python")
_LATER_LOAD = """
import sys, time
from pathlib import Path
from bench.adapters.word_vectors.table import open_word_vectors
started = time.process_time()
table, _ = open_word_vectors(Path(sys.argv[1]))
rows = table.matrix[[table.rows[f"w{word}"] for word in range(0, 200_000, 10)]]
print(time.process_time() - started, rows.sum(dtype=float))
"""


def sts_sentences() -> list[str]:
    return [sentence for pair in sts_sets.benchmark("test").pairs for sentence in pair[:2]]


def _loaded(spec: str) -> bench.SentenceEncoder:
    encoder = bench.load_encoder(spec, device="cpu")
    encoder.encode_views(["Now the weights are read."])
    return encoder


def _warm(spec: str) -> bench.SentenceEncoder:
    """A full pass ends the loading, as it lays out the weights."""
    encoder = _loaded(spec)
    encoder.encode([f"{number} and one more" for number in range(400)])
    return encoder


def minilm() -> Iterator[Ratio]:
    sentences = sts_sentences()
    yield _beside_its_library("STS-B", MINILM, MINILM, sentences, 2, 0.85)
    long = long_texts(sentences, library(MINILM).tokenizer, 100)
    yield _beside_its_library("100 long texts", MINILM, MINILM, long, 1)
    ten = sentences[:: len(sentences) // 10][:10]
    yield _beside_its_library("ten sentences, 100 times", MINILM, MINILM, ten, 1, repeats=100)


def mpnet() -> Iterator[Ratio]:
    sentences, model = (
        _some_batches(sts_sentences(), 4, 192),
        "sentence-transformers/all-mpnet-base-v2",
    )
    yield _beside_its_library(
        f"MPNet, {len(sentences)} sentences of STS-B", model, model, sentences, 1
    )


def bert_base() -> Iterator[Ratio]:
    sentences = _some_batches(sts_sentences(), 4, 192)
    work = f"bert-base, {len(sentences)} sentences of STS-B"
    yield _beside_its_library(work, f"bert:{BERT}", BERT, sentences, 2, 0.85)


def decoder(model: str = "distilbert/distilgpt2") -> Iterator[Ratio]:
    asked: set[str] = set()

    def listen(texts: list[str]) -> Vectors:
        asked.update(texts)
        return np.array([[1, len(text)] for text in texts], np.float32)

    bench.run(listen, ["pos-knn", "probes"], device="cpu")  # the 1-NN tasks share their sentences
    sentences = _some_batches(asked, 4, 512)
    work = f"{model}, {len(sentences):,} of {len(asked):,} sentences of the 1-NN tasks and probes"
    yield _beside_its_library(work, f"bert:{model}", model, sentences, 1.5)


def early_layer() -> Iterator[Ratio]:
    sentences = _some_batches(sts_sentences(), 4, 128)
    every, fourth = (_warm(f"bert:{BERT}{layer}") for layer in ("", ",layer=4"))
    whole, early = together(
        in_process(lambda: every.encode(sentences)),
        in_process(lambda: [fourth.encode(sentences) for _ in range(3)][-1]),  # to last as long
    )
    unstopped = _loaded(f"bert:{BERT},layer=4+12").encode(sentences[:20], "layer4")
    agree(early.answer[:20], unstopped, 1e-4)
    yield Ratio("all of bert-base, against layer=4", whole.seconds, early.seconds / 3, 1 / 0.45)


def _some_batches(texts: Iterable[str], count: int, size: int) -> list[str]:
    """From short to long. A random sample would need more padding than the whole does."""
    ranked = sorted(texts, key=lambda text: (len(text), text))
    starts = ((np.arange(count) + 0.5) * len(ranked) // count - size // 2).astype(int)
    return [text for start in starts for text in ranked[start : start + size]]


def library(model: str) -> Any:
    from sentence_transformers import SentenceTransformer

    peer = SentenceTransformer(str(find_model(model, None, False).folder), device="cpu")
    peer.tokenizer.pad_token = peer.tokenizer.pad_token or peer.tokenizer.eos_token
    return peer


def useful_operations(peer: Any, sentences: list[str]) -> float:
    """Those of the products for each distinct sentence's tokens, without padding."""
    model = peer[0].auto_model
    weights = sum(
        weight.numel()
        for name, weight in model.named_parameters()
        if weight.dim() == 2 and any(part.isdigit() for part in name.split("."))  # in a layer
    )
    ids = peer.tokenizer(list(set(sentences)), truncation=True)["input_ids"]
    attention = 2 * model.config.num_hidden_layers * model.config.hidden_size
    return 2.0 * sum(len(each) * (weights + len(each) * attention) for each in ids)


def _beside_its_library(
    work: str,
    spec: str,
    model: str,
    sentences: list[str],
    target: float,
    share: float | None = None,
    repeats: int = 1,
) -> Ratio:
    """The library gets the best of three batch sizes."""
    encoder, peer = _warm(spec), library(model)
    peer.encode(sentences[:64])

    def side(encode: Callable[..., Vectors], **options: int) -> Callable[[], tuple[float, Any]]:
        return in_process(lambda: [encode(sentences, **options) for _ in range(repeats)][-1])

    ours, *peers = together(
        side(encoder.encode), *(side(peer.encode, batch_size=size) for size in _PEER_BATCHES)
    )
    theirs = min(peers, key=lambda each: each.seconds)
    # GPT-2's values reach hundreds, where 1e-4 is only a few steps of float32.
    largest = np.abs(theirs.answer).max()
    agree(ours.answer, theirs.answer, 1e-4 if largest < 20 else 1e-5 * largest)
    useful = repeats * useful_operations(peer, sentences)
    return Ratio(
        f"sentence-transformers, {work} (within {np.abs(ours.answer - theirs.answer).max():.0e})",
        *(theirs.seconds, ours.seconds, target, Peak(ours.peak, useful, share)),
    )


def bfloat16() -> Iterator[Ratio | str]:
    full, half = (_loaded(f"{MINILM},dtype={kind}") for kind in ("float32", "bfloat16"))
    theirs, (exact,) = timed(lambda: bench.run(full, "sts-b", device="cpu"))
    ours, (rough,) = timed(lambda: bench.run(half, "sts-b", device="cpu"))
    agree(rough.score, exact.score, 0.1)
    yield Ratio("our float32, MiniLM on sts-b", theirs, ours)
    yield f"the score moves from {exact.score:.3f} to {rough.score:.3f}"


def elmo() -> Iterator[Ratio]:
    texts = list(dict.fromkeys(sts_sentences()))[::2]
    sentences = [Sentence(text, (*words_of(Sentence(text), "treebank"),)) for text in texts]
    with cold_home() as home:
        files = stand_ins.write_elmo(home)
        encoder = _loaded(f"elmo:{home}")
        ours, found = timed(lambda: encoder.encode(sentences))
        listed, saved = home / "sentences.json", home / "vectors.npy"
        listed.write_text(json.dumps([sentence.tokens for sentence in sentences]))
        done = command(
            _ALLENNLP, "-I", Path(__file__).with_name("allennlp_peer.py"), *files, listed, saved
        )
        agree(found, np.load(saved), 1e-4)
    yield Ratio(f"allennlp, {len(texts):,} distinct sentences", float(done.output), ours, 1.5)


def glove() -> Iterator[Ratio]:
    from gensim.models import KeyedVectors

    with cold_home() as home, keeping_digests():
        stand_ins.write_glove(path := home / "vectors.txt")
        theirs, peer = timed(lambda: KeyedVectors.load_word2vec_format(path, no_header=True))

        def load() -> tuple[dict[str, int], Vectors]:
            table, _ = open_word_vectors(path)
            return table.rows, table.matrix

        first, (rows, matrix) = timed(load)
        agree(matrix[[rows[word] for word in peer.index_to_key]], peer.vectors)
        runs = [command(BIN / "python", "-c", _LATER_LOAD, path).output.split() for _ in range(3)]
    later, total = min(tuple(map(float, run)) for run in runs)
    agree(total, peer.vectors[::10].sum(dtype=float), 1e-6)
    yield Ratio("gensim, 200,000 × 300 as text, against our first load", theirs, first, 8)
    yield Ratio("the same, against a later load of 20,000 rows", theirs, later, 400)
