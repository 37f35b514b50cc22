"""pos-knn and parse-knn at the first paper's scale."""

import json
from collections.abc import Iterator

from benchmarks.timing import BIN, Ratio, cold_home, command

SIZES = (500_000, 5_000_000)
MOST_GIGABYTES = 4


def growth() -> Iterator[Ratio | str]:
    seconds = []
    for size in SIZES:
        tasks = [f"--task={task}:generated,size={size}" for task in ("pos-knn", "parse-knn")]
        with cold_home() as home:
            arguments = "-e", "vgvae", *tasks, "--device", "cpu", "--out", home, "--json"
            done = command(BIN / "bench", "run", *arguments)
        scores = ", ".join(
            f"{r['view']} {r['metric']} {r['score']:.1f}" for r in json.loads(done.output)
        )
        yield f"{size:,} sentences: {done.seconds:.0f} s, {done.gigabytes:.2f} GB; {scores}"
        if done.gigabytes >= MOST_GIGABYTES:
            raise AssertionError(f"that is not under {MOST_GIGABYTES} GB")
        seconds.append(done.seconds)
    yield Ratio(
        "ten times the small run, against the large one", 10 * seconds[0], seconds[1], 10 / 12
    )
