"""Runs in allennlp's environment: OPTIONS WEIGHTS SENTENCES.json OUT.npy. Prints its seconds."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import torch
from allennlp.modules.elmo import _ElmoBiLm, batch_to_ids


def main(options: str, weights: str, sentences_file: str, out: str) -> None:
    model, sentences = (
        _ElmoBiLm(options, weights).eval(),
        json.loads(Path(sentences_file).read_text()),
    )
    started, means = time.process_time(), {}
    # Sorted by length, which spares it most padding.
    rows = sorted(range(len(sentences)), key=lambda row: len(sentences[row]))
    for start in range(0, len(rows), 64):
        batch = rows[start : start + 64]
        model._elmo_lstm.reset_states()
        with torch.no_grad():
            layers = model(batch_to_ids([sentences[row] for row in batch]))["activations"]
        for row, states in zip(batch, torch.stack(layers).mean(dim=0)):  # noqa: B905 (Python 3.9)
            means[row] = states[1 : len(sentences[row]) + 1].mean(dim=0).numpy()
    print(time.process_time() - started)
    np.save(out, [means[row] for row in sorted(means)])


if __name__ == "__main__":
    main(*sys.argv[1:])
