"""`python -m bench.vgvae.export RUN OUT`: a run's best encoders alone, in half precision."""

import sys
from pathlib import Path

from safetensors.torch import load

from bench.core.errors import BenchError
from bench.vgvae.checkpoint import (
    RECORD,
    read_checkpoint,
    read_tensor_file,
    write_checkpoint,
    write_tensors,
)


def export(run: Path, out: Path) -> None:
    checkpoint = read_checkpoint(run)
    if (out / RECORD).exists() and read_checkpoint(out).state:
        raise BenchError(f"{out} holds a training run, which would be lost. Name another folder.")
    weights = load(read_tensor_file(run, checkpoint.weights))
    name = write_tensors(out, "weights", {key: value.half() for key, value in weights.items()})
    write_checkpoint(out, checkpoint.model_copy(update={"weights": name, "state": None}))


if __name__ == "__main__":
    export(*map(Path, sys.argv[1:]))
