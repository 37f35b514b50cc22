"""Files of the official formats and sizes that hold random numbers. They serve timing only."""

import json
from itertools import product
from pathlib import Path

import h5py
import numpy as np


def write_elmo(folder: Path) -> tuple[Path, Path]:
    filters = [[1, 32], [2, 32], [3, 64], [4, 128], [5, 256], [6, 512], [7, 1024]]
    options = {
        "lstm": {"dim": 4096, "projection_dim": 512, "n_layers": 2, "use_skip_connections": True}
        | {"cell_clip": 3, "proj_clip": 3},
        "char_cnn": {"embedding": {"dim": 16}, "filters": filters, "n_highway": 2}
        | {"activation": "relu", "n_characters": 262, "max_characters_per_token": 50},
    }
    shapes = {"char_embed": (261, 16), "CNN_proj/W_proj": (2048, 512), "CNN_proj/b_proj": (512,)}
    for i, (span, count) in enumerate(filters):
        shapes |= {f"CNN/W_cnn_{i}": (1, span, 16, count), f"CNN/b_cnn_{i}": (count,)}
    for k, part in product(range(2), ("carry", "transform")):
        shapes |= {f"CNN_high_{k}/W_{part}": (2048, 2048), f"CNN_high_{k}/b_{part}": (2048,)}
    for direction, layer in product(range(2), range(2)):
        cell = f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
        shapes |= {
            f"{cell}/W_0": (1024, 16384),
            f"{cell}/B": (16384,),
            f"{cell}/W_P_0": (4096, 512),
        }
    paths = folder / "options.json", folder / "weights.hdf5"
    paths[0].write_text(json.dumps(options))
    rng = np.random.default_rng(0)
    with h5py.File(paths[1], "w") as file:
        for name, shape in shapes.items():
            scale = 1 if name == "char_embed" else 0.03
            file[name] = scale * rng.standard_normal(shape, np.float32)
    return paths


def write_glove(path: Path, words: int = 200_000, width: int = 300) -> None:
    rng = np.random.default_rng(0)
    numbers = np.array([f"{x:.5g}" for x in rng.normal(0, 0.4, 100_000)], object)
    with path.open("w") as stream:
        for word in range(words):
            stream.write(f"w{word} {' '.join(numbers[rng.integers(len(numbers), size=width)])}\n")
