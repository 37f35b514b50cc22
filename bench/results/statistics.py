"""Scores and 95% intervals from outcomes, for every task alike."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np

from bench.core.contracts import Figures, Floats, Ints, Metric, Outcomes
from bench.core.errors import BenchError

RESAMPLES = 1000
# With more undefined resamples than this, the others no longer describe the score.
_MOST_UNDEFINED = 0.025
LEAST_GROUPS = 5  # with fewer, resampling them says too little for an interval
_MOST_COUNTS = 2**24  # of resampled rows, held at once
_DRAWN_TOGETHER, _CACHED_COUNTS = 2**12, 2**17

Resample = Callable[[np.random.RandomState], Ints]


@dataclass(frozen=True)
class AtOnce:
    """A `reduce` with a quicker way through the resamples, whose `resample` never changes.

    `many` takes all the rows and, for each of some resamples, how often it holds each row.
    It gives NaN where a figure is undefined, and may divide by zero for that.
    """

    one: Callable[[Floats], Figures]
    many: Callable[[Floats, Ints], Mapping[str, Floats]]

    def __call__(self, rows: Floats) -> Figures:
        return self.one(rows)


@dataclass(frozen=True)
class Summary:
    n: int
    figures: dict[str, float | None]
    intervals: dict[str, tuple[float, float] | None]
    replicates: dict[str, Floats]  # each metric on each resample or repeat


def summarize(outcomes: Outcomes, metrics: Sequence[Metric]) -> Summary:
    values = np.asarray(outcomes.values, dtype=np.float64)
    if values.ndim == 0 or len(values) == 0:
        raise BenchError("the task gave no outcomes. Outcomes needs a value for each test item.")
    names = [metric.name for metric in metrics]
    reduce = outcomes.reduce or _column_means(names, values)
    figures = {name: finite(x) for name, x in {**reduce(values), **outcomes.figures}.items()}
    if missing := [name for name in names if name not in figures]:
        raise BenchError(f"the task declares the metric {missing[0]}, but gave no such figure.")

    if isinstance(reduce, AtOnce) and not outcomes.repeats and len(values) > 1:
        with np.errstate(invalid="ignore", divide="ignore"):
            parts = [reduce.many(values, part) for part in _copies(len(values), outcomes.resample)]
        replicates = {name: np.concatenate([part[name] for part in parts]) for name in names}
    else:
        samples = outcomes.repeats or _bootstrap(values, reduce, outcomes.resample)
        replicates = {name: np.array([s.get(name) for s in samples], np.float64) for name in names}
    intervals: dict[str, tuple[float, float] | None] = dict.fromkeys(names)
    for name, drawn in replicates.items():
        if (score := figures[name]) is not None:
            is_spread = bool(outcomes.repeats)
            intervals[name] = (
                _spread_interval(score, drawn) if is_spread else percentile_interval(drawn)
            )
    return Summary(len(values), figures, intervals, replicates)


def resampled_sums(copies: Ints, columns: Floats) -> Floats:
    """A line for each column, with its sum in each resample."""
    parts = np.array_split(copies, 1 + copies.size // _CACHED_COUNTS)
    return np.concatenate([part.astype(np.float64) @ columns for part in parts]).T


def finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


@lru_cache  # one function for a size, so that its resamples are found again
def _any_rows(size: int) -> Resample:
    return lambda rng: rng.randint(size, size=size)


def within_groups(groups: Ints) -> Resample:
    """A resampler that keeps each group's size."""
    members, sizes = groups.argsort(kind="stable"), np.unique(groups, return_counts=True)[1]
    if len(sizes) == 1:
        return _any_rows(len(groups))
    starts, ends = (sizes.cumsum() - sizes).repeat(sizes), sizes.cumsum().repeat(sizes)
    return lambda rng: members[rng.randint(starts, ends)]


def whole_groups(groups: Ints) -> Resample:
    """A resampler that draws groups, each with all its items. Of too few groups it draws none."""
    labels, numbers = np.unique(groups, return_inverse=True)
    count, rows = len(labels), np.arange(len(groups))

    def draw(rng: np.random.RandomState) -> Ints:
        if count < LEAST_GROUPS:
            return rows[:0]
        return rows.repeat(np.bincount(rng.randint(count, size=count), minlength=count)[numbers])

    return draw


def by_ends(ends: Ints, groups: Ints | None = None) -> Resample:
    """A resampler for pairs that share their texts: it draws the texts, within any groups."""
    _, first, numbers = np.unique(ends.ravel(), return_index=True, return_inverse=True)
    texts = within_groups(np.zeros_like(first) if groups is None else groups[first // 2])

    def draw(rng: np.random.RandomState) -> Ints:
        copies = np.bincount(texts(rng), minlength=len(first))[numbers]
        return np.arange(len(ends)).repeat(copies[::2] * copies[1::2])

    return draw


def _column_means(names: Sequence[str], values: Floats) -> Callable[[Floats], Figures]:
    if values.size != len(values) * len(names):
        raise BenchError(
            f"the task has {len(names)} metric(s), but its outcomes have the shape {values.shape}. "
            "Give a column for each metric, or a `reduce` function."
        )
    return lambda rows: dict(zip(names, rows.reshape(len(rows), -1).mean(axis=0), strict=True))


def _draws(size: int, resample: Resample | None) -> Iterator[Ints]:
    # One seed and a generator that numpy never changes: results of one signature share their
    # resamples, so that a paired comparison is a subtraction.
    rng, lines = np.random.RandomState(0), max(1, _DRAWN_TOGETHER // size)
    while True:
        yield from [resample(rng)] if resample else rng.randint(size, size=(lines, size))


def _bootstrap(
    values: Floats, reduce: Callable[[Floats], Figures], resample: Resample | None
) -> list[Figures]:
    if len(values) < 2:
        return []
    draws = islice(_draws(len(values), resample), RESAMPLES)
    return [reduce(values[rows]) if len(rows) else {} for rows in draws]


def _copies(size: int, resample: Resample | None) -> Iterator[Ints]:
    """Tables with a line for each resample, which says how often it holds each row."""
    if size * RESAMPLES <= _MOST_COUNTS:
        yield _all_copies(size, resample, RESAMPLES)
        return
    draws, step = _draws(size, resample), max(1, _MOST_COUNTS // size)
    for start in range(0, RESAMPLES, step):
        yield _counted(draws, size, min(step, RESAMPLES - start))


@lru_cache(maxsize=16)  # every view of every encoder has the same resamples of a task
def _all_copies(size: int, resample: Resample | None, resamples: int) -> Ints:
    return _counted(_draws(size, resample), size, resamples)


def _counted(draws: Iterator[Ints], size: int, resamples: int) -> Ints:
    lines = (np.bincount(rows, minlength=size) for rows in draws)
    return np.fromiter(lines, np.dtype((np.int16, (size,))), resamples)


def percentile_interval(replicates: Floats) -> tuple[float, float] | None:
    defined = replicates[np.isfinite(replicates)]
    if len(defined) == 0 or len(defined) < (1 - _MOST_UNDEFINED) * len(replicates):
        return None
    low, high = np.percentile(defined, [2.5, 97.5])
    return float(low), float(high)


def _spread_interval(score: float, repeats: Floats) -> tuple[float, float] | None:
    """Student's interval for one observation, whose spread independent repeats estimate."""
    if len(repeats) < 2 or not np.isfinite(repeats).all():
        return None
    from scipy.special import stdtrit

    reach = float(stdtrit(len(repeats) - 1, 0.975) * repeats.std(ddof=1))
    lowest = 0.0 if min(score, repeats.min()) >= 0 else -math.inf  # a count stays a count
    return max(lowest, score - reach), score + reach
