"""The quick ways through a model give what transformers gives for each sentence alone."""

from functools import partial

import numpy as np
import pytest
import torch
from fake_gpu import fake_gpu
from hypothesis import given, settings
from hypothesis import strategies as some
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from support import close
from tiny_transformers import (
    BART,
    IDS,
    SENTENCES,
    T5,
    TEXT,
    alone,
    build,
    edit_json,
    outputs_alone,
    save,
    tokenizer,
)
from transformers import AutoModel, AutoTokenizer
from transformers.pytorch_utils import Conv1D

from bench.adapters.bert import bert
from bench.adapters.huggingface import engine, packing, products, transformer
from bench.adapters.huggingface.engine import Way
from bench.adapters.huggingface.shortcuts import is_sound, taking
from bench.adapters.huggingface.states import token_states
from bench.adapters.huggingface.tokens import Tokens, tokenize
from bench.adapters.st import st
from bench.core.contracts import Sentence
from bench.core.errors import BenchError
from bench.core.ragged import Ragged

TOKENS_AT_ONCE = engine.TOKENS_AT_ONCE["cpu"]
both = pytest.mark.parametrize("adapter", [bert, st])
needs_out_dtype = pytest.mark.skipif(torch.__version__ < "2.8", reason="needs torch 2.8")
LIVELY = TEXT | {"initializer_range": 0.3}  # by default, attention hardly changes a state
GROUPED = LIVELY | {"num_key_value_heads": 1, "head_dim": 8}
GPT2 = IDS | {"n_embd": 16, "n_layer": 2, "n_head": 2, "initializer_range": 0.3}
WINDOWED = {"sliding_window": 6, "layer_types": ["sliding_attention", "full_attention"]}
KNOWN = {
    "AlbertModel": LIVELY | {"embedding_size": 8},
    "BertModel": LIVELY,
    "CamembertModel": LIVELY,
    "DistilBertModel": LIVELY | {"hidden_dim": 32},
    "ElectraModel": LIVELY | {"embedding_size": 8},
    "ModernBertModel": LIVELY | {"local_attention": 6, "cls_token_id": 2, "sep_token_id": 3},
    "MPNetModel": LIVELY,
    "RobertaModel": LIVELY,
    "XLMRobertaModel": LIVELY,
    "GemmaModel": GROUPED,
    "Gemma3TextModel": GROUPED | WINDOWED,
    "Gemma3TextModel, both ways": GROUPED | WINDOWED | {"use_bidirectional_attention": True},
    "GPT2Model": GPT2,
    "GPTNeoXModel": LIVELY,
    "LlamaModel": GROUPED,
    "MistralModel": GROUPED | {"sliding_window": 5},
    "Qwen2Model": GROUPED | WINDOWED | {"use_sliding_window": True},
    "Qwen3Model": GROUPED,
}


def encode(encoder, texts=SENTENCES, view="default"):
    return encoder.encode([Sentence(text) for text in texts])[view]


def known(name):
    return build(name.partition(",")[0], KNOWN[name])


def many_texts(count):
    words, random = " ".join(SENTENCES).split(), np.random.default_rng(0)
    return [" ".join(random.choice(words, random.integers(1, 25))) for _ in range(count)]


def tokens_read(encoder, texts):
    """The shape of each pass, as a hook on the table of embeddings sees it."""
    encode(encoder)
    shapes = []
    table = encoder._transformer.get_input_embeddings()
    table.register_forward_hook(lambda _, i, o: shapes.append(i[0].shape))
    encode(encoder, texts)
    return shapes


def test_every_model_that_is_packed_is_tested():
    assert {known(name).config.model_type for name in KNOWN} == {*packing.MODEL_TYPES}


@pytest.mark.parametrize("name", KNOWN)
@pytest.mark.parametrize("device", ["cpu", "cpu:0"])  # the second is laid out as a GPU is
@settings(max_examples=6)
@given(  # few distinct tokens, so that beginnings are shared; 0 or 1 is also the padding's
    some.lists(some.lists(some.sampled_from([0, 1, 5]), max_size=20), min_size=1).filter(any)
)
@torch.no_grad()
def test_each_packed_state_is_that_of_the_sentence_alone(name, device, sentences):
    model = known(name)
    way, ids = packing.way_of(model), Ragged.of(sentences)
    found = token_states(model, ids, way, device, filler=0, with_layers=True)
    for row, sentence in enumerate(sentences):
        places = found.places.row(row)
        assert len(places) == len(sentence)
        if sentence:
            each = model(input_ids=torch.tensor([sentence]), output_hidden_states=True)
            close(found.last[places], each.last_hidden_state[0], 2e-5)
            close(torch.stack(found.layers)[:, places], torch.cat(each.hidden_states), 1e-4)


@pytest.mark.parametrize("name", ["BertModel", "LlamaModel"])
@pytest.mark.parametrize("excess", [-40, -1, 0, 1, 500])
@torch.no_grad()
def test_one_text_may_be_longer_than_a_pass(name, excess):
    model = build(name, KNOWN[name] | {"max_position_embeddings": 2 * TOKENS_AT_ONCE})
    sentence = np.random.default_rng(0).integers(4, 32, TOKENS_AT_ONCE + excess).tolist()
    way, ids = packing.way_of(model), Ragged.of([sentence])
    found = token_states(model, ids, way, "cpu", filler=0, with_layers=False)
    expected = model(input_ids=torch.tensor([sentence])).last_hidden_state[0]
    close(found.last[found.places.row(0)], expected, 2e-5)


@both
@pytest.mark.parametrize("name", KNOWN)
def test_every_known_model_passes_the_check_at_load_time(adapter, name):
    save(known(name))
    encoder = adapter("model")
    expected = alone(AutoModel.from_pretrained("model"), AutoTokenizer.from_pretrained("model"))
    close(encode(encoder), expected, 2e-5)
    assert encoder._engine.way.is_packed


@both
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
@pytest.mark.parametrize("name", ["BertModel", "GPT2Model"])
def test_a_gpu_is_waited_for_once_a_pack_and_only_after_the_next_has_begun(
    adapter, dtype, name, monkeypatch
):
    monkeypatch.setitem(engine.TOKENS_AT_ONCE, "cuda", 256)
    monkeypatch.setattr(engine, "_CHARACTERS_AT_ONCE", 1000)
    monkeypatch.setattr(packing, "_SMALL_ON_GPU", 200)
    save(build(name, KNOWN[name] | {"initializer_range": 0.1}))
    texts, reads = many_texts(60), []
    expected = encode(adapter("model"), texts)
    with fake_gpu() as gpu:
        encoder = adapter("model", dtype=dtype, device="cuda")
        encode(encoder)
        table, gpu.reads = encoder._transformer.get_input_embeddings(), 0
        table.register_forward_hook(lambda *_: reads.append(gpu.reads))
        found = encode(encoder, texts)
    close(found, expected, {"float32": 1e-5, "bfloat16": 5e-2, "float16": 1e-2}[dtype])
    assert encoder._engine.way.is_packed and len(reads) > 3
    assert reads == [0, *range(len(reads) - 1)] and gpu.reads == len(reads)


@both
def test_a_pack_that_runs_out_of_memory_is_halved(adapter, caplog):
    save(known("BertModel"))
    texts, encoder, most = many_texts(100), adapter("model"), 200
    expected = encode(encoder, texts)

    def refuse(_module, inputs):
        if inputs[0].numel() > most:
            raise torch.OutOfMemoryError

    encoder._transformer.get_input_embeddings().register_forward_pre_hook(refuse)
    close(encode(encoder, texts), expected, 1e-5)
    assert caplog.text.count("ran out of memory") == 3
    most = 20
    with pytest.raises(BenchError, match="out of memory on the single sentence"):
        encode(encoder, texts)


@needs_out_dtype
@given(some.integers(-4, 4), some.booleans())
def test_the_halves_give_a_float32_product(exponent, has_bias):
    torch.manual_seed(0)
    rows, weight = torch.randn(2, 9, 64) * 5.0**exponent, torch.randn(7, 64) / 20
    bias = torch.randn(7) * 5.0**exponent if has_bias else None
    expected = rows.double() @ weight.double().T + (bias if has_bias else 0)
    with fake_gpu():
        found = products.by_halves(weight, bias)(rows)
    close(found / expected.abs().max(), expected / expected.abs().max(), 2e-5)


def overflowing(name="BertModel"):
    """Only the last of the sentences' words has a state beyond float16, and no trial has it."""
    model, words = known(name), tokenizer()
    words.add_tokens(["huge"])
    with torch.no_grad():
        table = model.get_input_embeddings().weight
        table[:, 0], table[words.convert_tokens_to_ids("huge"), 0] = 0, 1000
        model.embeddings.position_embeddings.weight[:, 0] = 0
        model.embeddings.LayerNorm.weight[0] = 20_000
    save(model, words=words)
    return [*many_texts(40), "the huge dog"]


@needs_out_dtype
@pytest.mark.parametrize("pooling", ["mean", "max"])
def test_halves_that_overflow_give_way_to_float32(pooling, monkeypatch):
    monkeypatch.setattr(products, "_NARROWEST_SPLIT", 1)
    monkeypatch.setattr(transformer, "_FEWEST_TOKENS_SPLIT", 1)
    monkeypatch.setitem(transformer._ROUNDING, "float32", 1e-2)  # such states round badly
    texts = overflowing()
    expected = encode(bert("model", pooling=pooling), texts)
    with fake_gpu():
        encoder = bert("model", pooling=pooling, device="cuda")
        encode(encoder, texts[:-1])
        assert "halves" in encoder._shortcuts
        close(encode(encoder, texts), expected, 1e-2)
        assert "halves" not in encoder._shortcuts


@both
def test_float16_that_overflows_is_an_error(adapter):
    texts = overflowing()
    with pytest.raises(BenchError, match=r"overflows float16.*Use dtype=bfloat16"):
        encode(adapter("model", dtype="float16"), texts)


@both
def test_so_is_an_overflow_that_the_model_would_clamp_in_silence(adapter):
    model = build("T5EncoderModel", T5)
    with torch.no_grad():
        model.encoder.block[0].layer[0].SelfAttention.o.weight.fill_(60_000)
        model.encoder.block[0].layer[0].SelfAttention.v.weight.mul_(100)
    save(model)
    assert np.isfinite(alone(model.half())).all()
    with pytest.raises(BenchError, match="overflows float16"):
        encode(adapter("model", dtype="float16"))


@both
@pytest.mark.parametrize(("name", "tokens"), [("BertModel", 5 + 6 + 7), ("GPT2Model", 5 + 3 + 3)])
def test_no_padding_is_read_and_a_decoder_reads_a_shared_beginning_once(adapter, name, tokens):
    save(build(name, KNOWN[name]))
    texts = ["the dog", "the old man", "the old dog walks"]
    assert tokens_read(adapter("model", prompt="a "), texts) == [(1, tokens)]


@both
@pytest.mark.parametrize("name", ["BertModel", "GPT2Model"])
def test_full_passes_by_the_quick_product_keep_the_order(adapter, name, monkeypatch):
    monkeypatch.setattr(products, "_FEWEST_WEIGHTS", 0)
    save(model := build(name, KNOWN[name]))
    texts = many_texts(200)
    with torch.no_grad():
        ids = tokenizer()(texts[::9])["input_ids"]
        expected = [model(torch.tensor([each])).last_hidden_state[0].mean(0) for each in ids]
    encoder = adapter("model")
    close(encode(encoder, texts)[::9], np.array(expected), 1e-5)
    assert list(encoder._shortcuts) == ["products"]
    assert (1, TOKENS_AT_ONCE) in tokens_read(encoder, texts)


@given(
    some.lists(some.tuples(some.integers(0, 2), some.integers(0, 1500)), min_size=1),
    some.sampled_from(Way),
)
def test_packs_hold_each_row_once_and_fit_a_pass(shapes, way):
    ids = [[token] * length for token, length in shapes]
    tokens = Tokens(np.arange(len(ids)), [""] * len(ids), Ragged.of(ids))
    passes = engine.Engine("", "cpu", way).run([tokens], lambda *_: {"": torch.zeros(1)})
    packs = [pack.rows.tolist() for pack, _ in passes]
    assert sorted(row for pack in packs for row in pack) == list(range(len(ids)))
    for pack in (pack for pack in packs if len(pack) > 1):
        owners = {row: way is Way.SHARED or row for row in pack}
        places = {(token, n, owners[row]) for row in pack for n, token in enumerate(ids[row])}
        assert len(places) <= TOKENS_AT_ONCE
        assert way is not Way.EQUAL or len({len(ids[row]) for row in pack}) == 1


@given(
    some.lists(
        some.sampled_from(["", "town", "the dog", "a b c", " the old man walks "]), min_size=1
    )
)
def test_tokens_are_the_tokenizers_own(texts):
    words = tokenizer(truncation_side="left")
    found = tokenize(words, texts, "a ", 5)
    expected = words(["a " + text for text in texts], truncation=True, max_length=5)["input_ids"]
    assert [found.ids.row(row).tolist() for row in range(len(texts))] == expected
    assert found.truncated.tolist() == [len(text.split()) > 2 for text in texts]


@both
def test_a_window_of_attention_is_kept(adapter):
    save(model := build("MistralModel", GROUPED | {"sliding_window": 11}))
    encoder = adapter("model")
    close(encode(encoder), alone(model), 1e-5)
    assert encoder._engine.way.is_packed


@both
@pytest.mark.parametrize("fault", [lambda *_: 1 / 0, lambda _, ids: ids.positions + 1])
def test_a_shortcut_that_fails_or_differs_gives_way(adapter, fault, monkeypatch):
    monkeypatch.setattr(packing, "_positions", fault)
    save(model := build("BertModel", LIVELY))
    encoder = adapter("model")
    close(encode(encoder), alone(model), 1e-5)
    assert encoder._engine.way is Way.PADDED


def test_a_shortcut_that_gives_nan_gives_way():
    expected = {"view": np.ones((1, 2))}
    assert is_sound("", expected.copy, expected, 0)
    assert not is_sound("", lambda: {"view": np.array([[1, np.nan]])}, expected, 1)


@pytest.mark.parametrize("pooling", ["mean", "weightedmean", "max", "cls", "lasttoken"])
def test_a_packed_model_keeps_the_librarys_prompt_pooling_and_truncation(pooling):
    save(build("LlamaModel", GROUPED), words=tokenizer(padding_side="left"), pooling=pooling)
    edit_json("model/1_Pooling/config.json", include_prompt=False)
    edit_json("model/tokenizer_config.json", model_max_length=9)
    encoder = st("model", prompt="the old ")
    found = encoder.encode([Sentence(text) for text in SENTENCES])
    expected = SentenceTransformer("model").encode(SENTENCES, prompt="the old ", batch_size=1)
    close(found["default"], expected, 1e-5)
    assert encoder._engine.way.is_packed
    assert found.counts["truncated"].tolist() == [0, 1, 0, 0, 0, 1]


def test_a_packed_model_keeps_the_librarys_chat_template():
    template = "{% for m in messages %}town {{ m['content'] }} river{% endfor %}"
    save(build("LlamaModel", GROUPED), words=tokenizer(chat_template=template))
    reading = {"method": "forward", "method_output_name": "last_hidden_state"}
    reader = modules.Transformer(
        "model",
        modality_config={"text": reading, "message": reading | {"format": "flat"}},
        module_output_name="token_embeddings",
    )
    library = SentenceTransformer(modules=[reader, modules.Pooling(16)])
    library.save("chat", create_model_card=False)
    encoder = st("chat")
    close(encode(encoder), library.encode(SENTENCES, batch_size=1), 1e-5)
    assert encoder._engine.way.is_packed and not encoder._only_tokenizes


@pytest.mark.parametrize("layer", [0, 2])
@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("BertModel", LIVELY | {"num_hidden_layers": 4}),
        ("GPT2Model", GPT2 | {"n_layer": 4}),  # which normalises after its last layer
        ("T5EncoderModel", T5 | {"num_layers": 4}),
        ("MPNetModel", LIVELY | {"num_hidden_layers": 4}),
        ("BartModel", BART | {"encoder_layers": 4}),
    ],
)
def test_no_layer_runs_after_the_last_that_was_asked_for(name, sizes, layer):
    save(model := build(name, sizes))
    outputs = outputs_alone(
        model.encoder if name == "BartModel" else model, output_hidden_states=True
    )
    encoder = bert("model", layer=[layer])
    expected = [output.hidden_states[layer][0].mean(0) for output in outputs]
    close(encode(encoder, view=f"layer{layer}"), np.array(expected), 1e-5)
    parts, ran = encoder._network.module.modules(), set()
    layers = next(module for module in parts if isinstance(module, torch.nn.ModuleList))
    for number, each in enumerate(layers):
        for part in list(each.modules())[1:]:
            part.register_forward_hook(lambda *_, number=number: ran.add(number))
    encode(encoder, view=f"layer{layer}")
    assert ran == set(range(max(layer, 1)))


@pytest.mark.parametrize("product", products.available())
@pytest.mark.parametrize("shape", [(4,), (0, 4), (2, 1, 3, 4), (1, TOKENS_AT_ONCE, 4)])
def test_a_product_gives_a_dense_layers_output_and_leaves_others_alone(product, shape, monkeypatch):
    class Negated(torch.nn.Linear):
        def forward(self, input):
            return -super().forward(input)

    monkeypatch.setattr(products, "_FEWEST_WEIGHTS", 0)
    monkeypatch.setattr(products, "quickest", lambda: partial(product))
    torch.manual_seed(0)
    layers = [torch.nn.Linear(4, 6), Conv1D(5, 6), torch.nn.Linear(5, 5, False), Negated(5, 2)]
    torch.nn.init.normal_(layers[1].weight)
    torch.nn.init.normal_(layers[1].bias)
    model, rows = torch.nn.Sequential(*layers), torch.randn(shape)
    expected, shortcut = model(rows), products.quick_layers(model)
    assert list(shortcut) == layers[:3]
    with taking(shortcut), torch.inference_mode():
        torch.testing.assert_close(model(rows), expected)
    assert not any("forward" in vars(layer) for layer in layers)


@pytest.mark.parametrize(("usual_takes", "winner"), [(0.5, 0), (1.1, 0), (2, 1)])
def test_the_usual_product_is_left_only_for_a_clearly_quicker_one(usual_takes, winner, monkeypatch):
    spent = []
    runners = [lambda *_, cost=cost: lambda _: spent.append(cost) for cost in (usual_takes, 1)]
    monkeypatch.setattr(products, "available", lambda: runners)
    monkeypatch.setattr(products, "thread_time", lambda: sum(spent))
    assert products.quickest.__wrapped__() is runners[winner]
