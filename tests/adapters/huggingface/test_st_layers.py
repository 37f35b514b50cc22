"""`st:MODEL,layer=`."""

import numpy as np
import pytest

import bench

SENTENCES = ["a dog walks to the old town", "a man", "the man", ""]


@pytest.mark.parametrize("cut", [None, 5])
def test_it_keeps_its_own_vector_and_adds_the_layers_of_bert(tiny_bert, cut):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Normalize, Pooling, Transformer

    reader = Transformer(str(tiny_bert))
    modules = [reader, Pooling(reader.get_embedding_dimension(), "cls"), Normalize()]
    SentenceTransformer(modules=modules, truncate_dim=cut).save("model", create_model_card=False)
    found = bench.load_encoder("st:./model,layer=all").encode_views(SENTENCES)
    expected = bench.load_encoder(f"bert:{tiny_bert},layer=all").encode_views(SENTENCES)
    expected["default"] = SentenceTransformer("model").encode(SENTENCES)
    assert found.keys() == expected.keys() and len(found) == 4
    for view, matrix in expected.items():
        np.testing.assert_allclose(found[view], matrix, atol=1e-5)


def test_a_layer_that_it_lacks_is_refused(tiny_bert):
    with pytest.raises(bench.BenchError, match=r"no layer 9\. Choose from 0 to 2"):
        bench.load_encoder(f"st:{tiny_bert},layer=9").encode(SENTENCES)
