"""Each vector is what transformers gives for that sentence alone, whatever the architecture."""

import shutil
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
import sentencepiece
import transformers as hf
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from support import close, write
from tiny_transformers import (
    BART,
    IDS,
    SENTENCES,
    T5,
    TEXT,
    TOWERS,
    VISION,
    alone,
    build,
    drop_weights,
    edit_json,
    outputs_alone,
    save,
    tokenizer,
)

import bench

both = pytest.mark.parametrize("kind", ["bert", "st"])
GPT2 = IDS | {"n_embd": 16, "n_layer": 2, "n_head": 2}
OPT = TEXT | {"ffn_dim": 32, "word_embed_proj_dim": 16}
FSMT = BART | {"src_vocab_size": 32, "tgt_vocab_size": 32, "langs": ["de", "en"]}
del FSMT["vocab_size"]
CONVBERT = TEXT | {"embedding_size": 16}


def encode(spec, sentences=SENTENCES):
    return bench.load_encoder(spec).encode(sentences)


def refusal(spec):
    with pytest.raises(bench.BenchError) as caught:
        encode(spec)
    return str(caught.value)


@both
@pytest.mark.parametrize(
    ("name", "settings", "part"),
    [
        ("FNetModel", TEXT, "base_model"),
        ("ConvBertModel", CONVBERT, "base_model"),
        ("NystromformerModel", TEXT, "base_model"),
        ("OPTForCausalLM", OPT, "model"),
        ("BertForMaskedLM", TEXT, "bert"),
        ("T5EncoderModel", T5, "encoder"),
        ("MT5EncoderModel", T5, "encoder"),
        ("UMT5EncoderModel", T5, "encoder"),
        ("LongT5EncoderModel", T5, "encoder"),
        ("M2M100ForConditionalGeneration", BART, "model.encoder"),
        ("MarianMTModel", BART, "model.encoder"),
        ("PegasusModel", BART, "encoder"),
    ],
)
def test_a_vector_is_that_of_the_sentence_alone(kind, name, settings, part):
    model = build(name, settings)
    save(model)
    close(encode(f"{kind}:model"), alone(attrgetter(part)(model)), 1e-5)


@both
@pytest.mark.parametrize("name", ["M2M100Model", "MarianModel"])
def test_a_bare_encoder_as_sentence_transformers_saves_it(kind, name):
    encoder = build(name, BART).encoder
    save(encoder)
    close(encode(f"{kind}:model"), alone(encoder), 1e-5)


@pytest.mark.parametrize(
    ("name", "settings", "part"),
    [
        ("CLIPModel", TOWERS, "text_model"),
        ("SiglipModel", TOWERS, "text_model"),
        ("ChineseCLIPModel", TOWERS, "text_model"),
        ("BlipModel", TOWERS, "text_model"),
        ("AltCLIPModel", TOWERS | {"text_config": TEXT | {"project_dim": 16}}, "text_model"),
        ("BlipForImageTextRetrieval", TOWERS, "text_encoder"),
        ("FSMTModel", FSMT, "encoder"),
        ("CLIPTextModelWithProjection", TEXT, "text_model"),
        ("SiglipTextModel", TEXT, "base_model"),
        ("DPRContextEncoder", TEXT, "ctx_encoder.bert_model"),
        ("DPRQuestionEncoder", TEXT, "question_encoder.bert_model"),
        ("BartModel", BART | {"decoder_layers": 1}, "encoder"),
    ],
)
def test_bert_runs_the_part_that_reads_text(name, settings, part):
    model = build(name, settings)
    save(model)
    network = attrgetter(part)(model)
    close(encode("bert:model"), alone(network), 1e-5)
    views = bench.load_encoder("bert:model,layer=all").encode_views(SENTENCES)
    assert list(views) == ["layer0", "layer1", "layer2"]
    outputs = outputs_alone(network, output_hidden_states=True)
    close(views["layer1"], [out.hidden_states[1][0].mean(0) for out in outputs], 1e-5)


@pytest.mark.parametrize("projection", [0, 8])
@pytest.mark.parametrize("name", ["DPRContextEncoder", "DPRQuestionEncoder"])
def test_cls_pooling_gives_dprs_own_vector_and_st_points_there(name, projection):
    model = build(name, TEXT | {"projection_dim": projection})
    save(model)
    own = [out.pooler_output[0] for out in outputs_alone(model)]
    close(encode("bert:model,pooling=cls"), own, 1e-5)
    assert "bert:model" in refusal("st:model")


POOLS = {
    "mean": lambda states: states.mean(0),
    "cls": lambda states: states[0],
    "lasttoken": lambda states: states[-1],
}


@both
@pytest.mark.parametrize(
    ("pooling", "settings"),
    [
        *[(pooling, {"padding_side": "left"}) for pooling in POOLS],
        ("mean", {"pad_token": None}),
        ("lasttoken", {"pad_token": None, "eos_token": None, "padding_side": "left"}),
        ("mean", {"model_input_names": ["input_ids"]}),
    ],
)
def test_the_tokenizers_way_of_padding_changes_nothing(kind, pooling, settings):
    model, words = build("GPT2Model", GPT2), tokenizer("$A", **settings)
    save(model, words=words, pooling=pooling)
    spec = "st:model" if kind == "st" else f"bert:model,pooling={pooling.removesuffix('token')}"
    close(encode(spec), alone(model, words, POOLS[pooling]), 1e-5)


@both
def test_a_sentence_of_no_tokens_is_a_zero_vector_in_any_batch(kind):
    save(build("GPT2Model", GPT2), words=tokenizer("$A"), pooling="cls")
    assert not encode(f"{kind}:model", [""]).any()
    assert encode(f"{kind}:model", ["", "town"]).any(axis=1).tolist() == [False, True]


@both
@pytest.mark.parametrize(("name", "pads"), [("DebertaV2Model", True), ("FNetModel", False)])
def test_only_a_model_that_lets_padding_in_goes_without(kind, name, pads, monkeypatch):
    save(build(name, TEXT))
    encoder = bench.load_encoder(f"{kind}:model")
    encoder.encode(["dog"])
    sizes, forward = [], getattr(hf, name).forward

    def counting(self, input_ids, **options):
        sizes.append(len(input_ids))
        return forward(self, input_ids, **options)

    monkeypatch.setattr(getattr(hf, name), "forward", counting)
    encoder.encode(["a dog", "the man", "the old man"])
    assert sizes == ([3] if pads else [1, 2])


@both
def test_a_long_text_is_cut_to_the_positions_that_roberta_can_use(kind):
    model, text = build("RobertaModel", TEXT), "the old dog walks " * 20
    save(model, words=tokenizer(model_max_length=None))
    ids = tokenizer()(text, truncation=True, max_length=39, return_tensors="pt")["input_ids"]
    close(encode(f"{kind}:model", [text]), model(ids).last_hidden_state.mean(1).detach(), 1e-5)


def test_st_runs_a_model_of_two_towers_as_the_library_does_on_one_sentence():
    build("SiglipModel", TOWERS).save_pretrained("model")
    words = tokenizer(model_input_names=["input_ids"])
    hf.SiglipProcessor(hf.SiglipImageProcessor(), words).save_pretrained("model")
    close(encode("st:model"), SentenceTransformer("model").encode(SENTENCES, batch_size=1), 1e-5)


def test_st_keeps_padding_from_a_convolution_over_word_vectors():
    words = sorted(set(" ".join(SENTENCES).split()))
    table = np.random.default_rng(0).normal(size=(len(words), 8)).astype("float32")
    splitter = modules.tokenizer.WhitespaceTokenizer(words, stop_words=[])
    parts = [modules.WordEmbeddings(splitter, table), modules.CNN(8, 4, [3]), modules.Pooling(4)]
    model = SentenceTransformer(modules=parts)
    model.save("model", create_model_card=False)
    close(encode("st:model"), model.encode(SENTENCES, batch_size=1), 1e-5)


def test_st_checks_and_counts_inside_a_router():
    model = build("ConvBertModel", CONVBERT)
    save(model, "plain")
    routes = [[modules.Transformer("plain"), modules.Pooling(16)] for _ in range(2)]
    router = modules.Router.for_query_document(*routes)
    SentenceTransformer(modules=[router]).save("model", create_model_card=False)
    close(encode("st:model"), alone(model), 1e-5)
    write("long.tsv", f"{'a ' * 31}\tthe dog\t1\nold man\ttown\t2\n")
    assert bench.run("st:model", "sts:long.tsv")[0].counts["truncated"] == 1
    drop_weights("model/document_0_Transformer", "layer.1.")
    assert "of its weights" in refusal("st:model")


@both
@pytest.mark.parametrize(
    ("name", "settings", "part"),
    [
        ("OPTModel", OPT, "layers.1."),
        ("T5EncoderModel", T5, "block.1."),
        ("T5Model", T5, "shared"),
        ("M2M100Model", BART, "encoder.layers.1."),
        ("DPRContextEncoder", TEXT, "layer.1."),
    ],
)
def test_missing_weights_are_never_random(kind, name, settings, part):
    save(build(name, settings))
    drop_weights("model", part)
    message = refusal(f"{kind}:model")
    assert "of its weights, such as" in message
    assert part in message or part == "shared"


def test_missing_weights_are_found_in_a_modules_own_folder():
    save(build("BertModel", TEXT), inside="0_Transformer")
    assert "Use st:model" in refusal("bert:model")
    drop_weights("model/0_Transformer", "layer.1.")
    assert "lacks 16 of its weights" in refusal("st:model")


def test_a_missing_decoder_matters_only_where_it_runs():
    model = build("BartModel", BART)
    save(model)
    drop_weights("model", "decoder.")
    close(encode("bert:model"), alone(model.encoder), 1e-5)
    assert "would be random. Use bert:model" in refusal("st:model")


@both
def test_a_sentencepiece_file_is_tokenizer_enough(kind):
    model = build("DebertaV2Model", TEXT | {"vocab_size": 40})
    model.save_pretrained("model")
    with Path("model/spm.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(SENTENCES),
            model_writer=file,
            vocab_size=28,
            num_threads=1,
            minloglevel=2,
        )
    close(encode(f"{kind}:model"), alone(model, hf.AutoTokenizer.from_pretrained("model")), 1e-5)
    Path("model/spm.model").write_bytes(b"\xff\x00 cut short")
    assert "damaged SentencePiece file, spm.model" in refusal(f"{kind}:model")


@both
def test_a_broken_folder_is_blamed_for_what_is_wrong_with_it(kind):
    save(build("BertModel", TEXT), "sizes")
    shutil.copytree("sizes", "pointer")
    edit_json("sizes/config.json", intermediate_size=8)
    assert "other sizes than its config.json" in refusal(f"{kind}:sizes")
    write("pointer/model.safetensors", "version https://git-lfs.github.com/spec/v1\n")
    assert "pointer in place of model.safetensors" in refusal(f"{kind}:pointer")
    save(build("BertModel", TEXT | {"vocab_size": 8}), "words")
    assert "embeddings for 8 tokens" in refusal(f"{kind}:words")


@both
def test_a_model_that_reads_no_text_is_named_as_such(kind):
    build("ViTModel", VISION).save_pretrained("model")
    hf.ViTImageProcessor().save_pretrained("model")
    assert "name a text model" in refusal(f"{kind}:model").lower()


def test_layers_that_are_not_one_state_a_token_are_refused():
    save(
        build(
            "FunnelModel", IDS | {"d_model": 16, "n_head": 2, "d_inner": 8, "block_sizes": [1, 1]}
        )
    )
    assert "Leave out layer=" in refusal("bert:model,layer=-1")


def test_a_model_that_needs_more_than_text_is_named_as_such():
    save(
        build(
            "LxmertModel",
            TEXT | {"l_layers": 1, "x_layers": 1, "r_layers": 1, "num_hidden_layers": None},
        )
    )
    message = refusal("bert:model")
    assert "bench can't read model" in message
    assert "FILE.py:NAME" in message
