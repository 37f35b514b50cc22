"""Everything that decides a multi-task run. The paper gives no sizes, so these are our own."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic.functional_validators import field_validator

from bench.vgvae.settings import RunSettings

# What each decoder writes. R's text is also the encoder's input.
SIDES = {"R": "english", "G": "german", "F": "french", "P": "tags"}


class MultitaskSettings(RunSettings):
    model: Literal["multitask"] = "multitask"
    decoders: str = "RGP"
    beta: NonNegativeFloat = 0  # the weight of the KL; 0 is a plain autoencoder, with no noise

    embedding_size: PositiveInt = 32
    lstm_size: PositiveInt = 160
    latent_size: PositiveInt = 128
    # The share of its previous symbols that a decoder is not shown, so that it needs the vector.
    blanking: float = Field(0.3, ge=0, le=1)

    batch_size: int = Field(32, ge=2)
    learning_rate: PositiveFloat = 1e-2
    max_steps: NonNegativeInt = 2500
    check_every: PositiveInt = 500
    max_characters: PositiveInt = 300  # longer training sentences are left out
    bfloat16: bool = False  # for a training step's products; weights and scores stay in float32

    @field_validator("decoders")
    @classmethod
    def _in_order(cls, letters: str) -> str:
        chosen = set(letters.upper())
        if "R" not in chosen or not chosen <= set(SIDES):
            raise ValueError("write R (English) and any of G (German), F (French) and P (tags)")
        return "".join(letter for letter in SIDES if letter in chosen)
