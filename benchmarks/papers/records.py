"""What is kept of a run: its figures, and not its weights."""

from pathlib import Path

from pydantic import BaseModel

from bench.data.files import write

PUBLISHED = Path("docs/findings")

Scores = dict[str, dict[str, list[float]]]  # by task and view; several where a task has repeats


class Stop(BaseModel):
    kept_step: int
    training_seconds: int  # by the wall clock
    development: dict[str, float]
    scores: Scores
    curve: Scores
    confusions: list[tuple[str, str, int]]  # of `prototypes`: a template, another, and how often


class Record(BaseModel):
    processor: str
    flags: list[str]
    stops: dict[int, Stop] = {}

    @property
    def last(self) -> Stop:
        return self.stops[max(self.stops)]

    def save(self, path: Path) -> None:
        write(path, self.model_dump_json().encode() + b"\n")


def read_record(path: Path) -> Record:
    return Record.model_validate_json(path.read_bytes())


def published_records() -> dict[str, Record]:
    return {path.stem: read_record(path) for path in sorted(PUBLISHED.glob("*.json"))}
