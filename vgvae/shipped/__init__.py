"""The encoders that a bare `vgvae` loads. MODEL_CARD.md describes them."""
