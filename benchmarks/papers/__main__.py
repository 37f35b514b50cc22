"""python -m benchmarks.papers [--left | RUN...]

Measures the runs that are named. Without a name, it prints the tables of the published runs,
and draws the long run's curves. With --left, it names the runs that are not published yet.
"""

import sys
from collections.abc import Sequence

from bench import BenchError
from benchmarks.papers.records import PUBLISHED, published_records
from benchmarks.papers.runs import LONG, RUNS


def main(names: Sequence[str]) -> None:
    if names == ["--left"]:
        done = published_records()
        print(*(name for name in RUNS if name not in done))
    elif unknown := set(names) - set(RUNS):
        sys.exit(f"error: unknown run {min(unknown)}. Choose from: {', '.join(RUNS)}.")
    elif names:
        from benchmarks.papers.measuring import measure

        for name in names:
            measure(name, RUNS[name])
    else:
        from benchmarks.papers.tables import draw_curves, tables

        records = published_records()
        print(*tables(records), sep="\n\n")
        if LONG in records:
            draw_curves(records[LONG], PUBLISHED / f"{LONG}.svg")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except BenchError as error:
        sys.exit(f"error: {error}")
