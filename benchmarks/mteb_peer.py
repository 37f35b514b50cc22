"""mteb on STS12–16, with the pairs from a file: MODEL_FOLDER PAIRS.json. Prints its scores."""

import json
import sys
from pathlib import Path

import mteb
from datasets import Dataset, DatasetDict
from sentence_transformers import SentenceTransformer


def main(model: str, pairs_file: str) -> None:
    tasks = []
    for name, columns in json.loads(Path(pairs_file).read_text()).items():
        task = mteb.get_task(name)
        task.dataset = {"default": DatasetDict(test=Dataset.from_dict(columns))}
        task.data_loaded = True
        tasks.append(task)
    encoder = SentenceTransformer(model, device="cpu")
    results = mteb.evaluate(encoder, tasks, cache=None, co2_tracker=False, show_progress_bar=False)
    print(json.dumps({result.task_name: 100 * result.get_score() for result in results}))


if __name__ == "__main__":
    main(*sys.argv[1:])
