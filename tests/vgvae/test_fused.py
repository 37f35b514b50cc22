"""The compiled kernels, against torch's own operations."""

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch.nn import functional
from torch.nn.utils.rnn import pack_sequence, unpack_sequence

from bench.core.ragged import Ragged
from bench.vgvae.encoders import BiLstm
from bench.vgvae.fused.softmax import summed_cross_entropy
from bench.vgvae.fused.table_adam import TableAdam
from bench.vgvae.settings import Settings
from bench.vgvae.text import Vocabulary


@settings(deadline=None, max_examples=30)
@given(st.lists(st.integers(1, 20), min_size=1, max_size=20), st.sampled_from([1, 30]))
@example([100, *[1] * 59], 1)
def test_the_bilstm_and_its_gradients_are_torchs(lengths, scale):
    torch.manual_seed(0)
    rows = Ragged.of([[0] * length for length in lengths])
    batch = Vocabulary(["a"], Settings()).index(["a"]).batch(rows, "cpu")
    ours, theirs = BiLstm(4, 19, fused=True), torch.nn.LSTM(4, 19, bidirectional=True)
    lstms = zip(ours.directions, ("", "_reverse"), strict=True)
    theirs.load_state_dict(
        {k + end: v for lstm, end in lstms for k, v in lstm.state_dict().items()}
    )
    tokens, slopes = torch.randn(sum(lengths), 4, requires_grad=True), torch.randn(sum(lengths), 38)
    packed = pack_sequence((scale * tokens).split(lengths), enforce_sorted=False)
    found, expected = ours(scale * tokens, batch), torch.cat(unpack_sequence(theirs(packed)[0]))
    torch.testing.assert_close(found, expected, atol=2e-6, rtol=0)
    torch.testing.assert_close(
        torch.autograd.grad(found, [tokens, *ours.parameters()], slopes),
        torch.autograd.grad(expected, [tokens, *theirs.parameters()], slopes),
        atol=1e-4 * scale,
        rtol=1e-4,
    )


@settings(deadline=None, max_examples=30)
@given(st.integers(0, 2**16), st.integers(1, 2), st.integers(1, 70), st.sampled_from([1, 300]))
def test_the_summed_cross_entropy_and_its_gradients_are_torchs(seed, choices, words, scale):
    torch.manual_seed(seed)
    from_z = (scale * torch.randn(9, words)).requires_grad_()
    from_ys = (10 * torch.randn(choices, 4, words)).requires_grad_()
    owners, targets = torch.randint(4, [9]), torch.randint(words, [9])
    slopes = torch.randn(choices, 9)
    logits = (from_z.double() + from_y[owners] for from_y in from_ys)
    plain = [functional.cross_entropy(each, targets, reduction="none") for each in logits]
    expected, found = (
        (losses, torch.autograd.grad(losses, [from_z, from_ys], slopes))
        for losses in (
            torch.stack(plain).float(),
            summed_cross_entropy(from_z, from_ys, owners, targets),
        )
    )
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("kind", ["embeddings", "sampled"])
def test_table_adam_is_torchs_also_for_rows_that_rest_for_long(kind):
    rng = np.random.RandomState(0)
    ours, theirs = (torch.nn.Parameter(torch.zeros(40, 19)) for _ in range(2))
    adam = TableAdam(**{"embeddings": [], "sampled": [], kind: [ours]}, learning_rate=1e-3)
    reference = (torch.optim.SparseAdam if kind == "sampled" else torch.optim.Adam)([theirs], 1e-3)
    for _ in range(900):
        rows = torch.from_numpy(rng.zipf(1.7, 4).clip(max=39))
        # The smallest show whether epsilon is in its place.
        slopes = rng.standard_normal((4, 19)) * np.logspace(-8, 0, 19)
        for table in (ours, theirs):
            is_sparse = table is ours or kind == "sampled"
            table.grad = None
            functional.embedding(rows, table, sparse=is_sparse).backward(table.new_tensor(slopes))
        adam.step()
        reference.step()
    torch.testing.assert_close(ours, theirs, atol=1e-6, rtol=1e-5)
