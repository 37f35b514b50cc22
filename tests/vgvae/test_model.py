import numpy as np
import pytest
import torch
from torch import distributions
from torch.nn.utils.rnn import pack_sequence, unpack_sequence

from bench.core.ragged import Ragged
from bench.vgvae import gaussian, model
from bench.vgvae.corpus import PairCorpus
from bench.vgvae.encoders import BiLstm, build_encoders
from bench.vgvae.optimizer import Optimizer
from bench.vgvae.pair_training import PairTraining
from bench.vgvae.settings import PRESETS, Settings

WORDS = [f"w{i}" for i in range(300)]
ROWS = [[0, 1, 2], [3, 3, 4, 5, 6], [7], list(range(40))]


def build(**settings):
    torch.manual_seed(0)
    encoders = build_encoders(Settings(**settings), WORDS)
    return model.Vgvae(encoders), encoders.vocabulary.index(WORDS).batch(Ragged.of(ROWS), "cpu")


def rng():
    return np.random.RandomState(0)


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_has_its_losses_and_trains_all_its_parameters(preset):
    settings = Settings(**PRESETS[preset] | {"dpl_start": 0, "batch_size": 2})
    corpus = PairCorpus(WORDS, Ragged.of(ROWS), np.array([[0, 1], [2, 3]]), {})
    training = PairTraining(settings, corpus)
    total, parts = training.losses(0, rng())
    total.backward()
    elbo = {"reconstruction", "kl_semantic", "kl_syntax"} if settings.model == "vgvae" else set()
    assert set(parts) == elbo | {k for k in ("prl", "dpl", "wpl", "nwl") if PRESETS[preset].get(k)}
    assert total.item() == pytest.approx(
        sum(getattr(settings, k) * v.item() for k, v in parts.items())
    )
    assert [name for name, p in training.named_parameters() if p.grad is None] == []


@pytest.mark.parametrize("softmax", ["sampled", "exact"])
@pytest.mark.parametrize("preset", ["blstmavg", "all", "all-lstm-decoder", "shipped"])
def test_fused_kernels_give_the_plain_gradients(preset, softmax):
    def gradients(fused):
        torch.manual_seed(0)
        changes = {"dpl_start": 0, "batch_size": 2, "samples": 20, "softmax": softmax}
        corpus = PairCorpus(WORDS, Ragged.of(ROWS), np.array([[0, 1], [2, 3]]), {})
        training = PairTraining(Settings(**PRESETS[preset] | changes, fused=fused), corpus)
        training.losses(0, rng())[0].backward()
        return {name: each.grad.to_dense() for name, each in training.named_parameters()}

    torch.testing.assert_close(gradients(True), gradients(False))


def test_the_two_encoders_share_nothing():
    vgvae, batch = build(syntax_encoder="bilstm")
    vgvae.encoders(batch)["syntactic"].sum().backward()
    assert all(p.grad is None for p in vgvae.encoders.semantic.parameters())


def test_the_bilstm_is_torchs_own_on_packed_input():
    _, batch = build()
    ours, theirs = BiLstm(4, 3), torch.nn.LSTM(4, 3, bidirectional=True)
    lstms = zip(ours.directions, ("", "_reverse"), strict=True)
    theirs.load_state_dict(
        {k + end: v for lstm, end in lstms for k, v in lstm.state_dict().items()}
    )
    tokens = torch.randn(49, 4)
    packed = pack_sequence(tokens.split(batch.lengths.tolist()), enforce_sorted=False)
    torch.testing.assert_close(ours(tokens, batch), torch.cat(unpack_sequence(theirs(packed)[0])))


@pytest.mark.parametrize("decoder", ["bow", "lstm"])
def test_the_exact_softmax_is_the_papers_and_the_sampled_one_estimates_it(decoder):
    y, z = torch.randn(2, 4, 50, generator=torch.Generator().manual_seed(0))
    (exact, batch), (sampled, _) = (
        build(decoder=decoder, softmax=s, samples=64) for s in ("exact", "sampled")
    )
    table = exact.decoder.output.table
    sampled.decoder.output.table.data = table.data.normal_(0, 0.1)
    if decoder == "bow":
        inputs = exact.decoder.network(torch.cat([y[1], z[1]])).relu().expand(5, -1)
    else:
        inputs = torch.cat([exact.decoder.lstm(z[1].expand(5, -1))[0], y[1].expand(5, -1)], dim=1)
    expected = -distributions.Categorical(logits=inputs @ table[:, :-1].T + table[:, -1]).log_prob(
        torch.tensor(ROWS[1])
    )
    (found,) = exact.decoder([y], z, batch, rng())
    torch.testing.assert_close(found[3:8], expected)
    draws = rng()
    estimates = torch.stack([sampled.decoder([y], z, batch, draws)[0] for _ in range(100)])
    torch.testing.assert_close(estimates.mean(0), found, atol=0.03, rtol=0)


def test_prl_swaps_meaning_and_keeps_syntax():
    vgvae, batch = build(prl=1)
    seen = []
    vgvae.decoder.register_forward_pre_hook(lambda _, arguments: seen.extend(arguments[0]))
    vgvae(batch, None, rng())
    assert torch.equal(seen[1], seen[0][[2, 3, 0, 1]])


def test_wpl_chooses_among_a_sentences_own_positions():
    vgvae, batch = build(wpl=1)
    for parameter in vgvae.position.parameters():
        parameter.data.zero_()
    found = vgvae.word_position_loss(torch.zeros(49, 50), torch.zeros(4, 50), batch)
    assert found.tolist() == pytest.approx(
        [np.log(3), np.log(5), 0, np.log(32) * 32 / 40], abs=1e-5
    )


def test_the_gaussian_kl_is_torchs():
    mean, log_variance = torch.randn(2, 3, 5)
    posterior = distributions.Normal(mean, (log_variance / 2).exp())
    expected = distributions.kl_divergence(posterior, distributions.Normal(0, 1)).sum(1)
    torch.testing.assert_close(gaussian.kl_to_standard(mean, log_variance), expected)


def test_dpl_is_a_triplet_loss_against_the_nearest_other_sentence():
    angles = torch.tensor([0.0, 0.5, 0.0, 0.1, 2.0, 1.2])
    vectors, sentences = (
        torch.stack([angles.cos(), angles.sin()], 1),
        torch.tensor([7, 1, 7, 3, 4, 5]),
    )
    negatives = model.hardest_negatives(vectors, sentences)
    assert sentences[negatives].tolist() == [1, 3, 3, 1, 5, 1]
    expected = torch.nn.functional.triplet_margin_with_distance_loss(
        *(vectors, vectors[[3, 4, 5, 0, 1, 2]], vectors[negatives]),
        distance_function=lambda a, b: -torch.cosine_similarity(a, b),
        margin=0.4,
        reduction="none",
    )
    torch.testing.assert_close(
        model.discriminative_paraphrase_loss(vectors, vectors[negatives], 0.4), expected
    )


def test_sparse_gradients_give_ordinary_adams_weights():
    ours, theirs = (
        torch.nn.Embedding.from_pretrained(torch.ones(5, 2), False, sparse=s) for s in (True, False)
    )
    adam, reference = Optimizer(ours, 0.1), torch.optim.Adam(theirs.parameters(), 0.1)
    for rows in ([0, 0, 1], [2], [1, 3]):
        for table, optimizer in ((ours, adam), (theirs, reference)):
            table(torch.tensor(rows)).square().sum().backward()
            optimizer.step()
        reference.zero_grad()
    torch.testing.assert_close(ours.weight, theirs.weight)
