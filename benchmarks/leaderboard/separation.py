"""Which measure of syntax tells the published encoders apart better?"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import median

from scipy.stats import spearmanr

import bench
from bench.leaderboard.board import build_board
from bench.leaderboard.pictures import scored_in
from bench.leaderboard.views import without_inner_layers
from bench.results.significance import LEVEL, Score, holm, paired_test
from benchmarks.leaderboard.publish import PUBLISHED

TASKS = ("syntax-rsa", "pos-knn")


def separation(scores: Sequence[Score]) -> tuple[int, int, float]:
    """The pairs that differ after Holm's correction, all pairs, and the median gap in margins."""
    tests = [paired_test(*pair) for pair in combinations(scores, 2)]
    different = sum(p is not None and p < LEVEL for p in holm([test.p for test in tests]))
    gaps = [abs(test.value) / (test.ci[1] - test.value) for test in tests if test.value and test.ci]
    return different, len(tests), median(gaps)


def report() -> Iterator[str]:
    board = build_board(bench.load_results(PUBLISHED), tasks=TASKS)
    columns = board.of_kind(*TASKS)
    encoders = [row for row in scored_in(columns) if not row.is_control]
    groups = {
        "the encoders": without_inner_layers(encoders),
        "the layers": [row for row in encoders if row.layer is not None],
    }
    for name, rows in groups.items():
        for column in columns:
            different, pairs, gap = separation([column.scores[row] for row in rows])
            yield (
                f"{name}, {column.title}: {different} of {pairs} pairs differ; "
                f"the median gap is {gap:.1f} times its 95% margin"
            )
        values = ([column.scores[row].value for row in rows] for column in columns)
        yield f"{name}: Spearman between the two orders is {spearmanr(*values).statistic:.2f}"
