"""A folder's own list of the rows and cells that it lacks, with the commands that fill them."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from bench.core.errors import BenchError

FILE = "not-measured.toml"
FORMAT_VERSION = 1
_MOST_BYTES = 2**20


class NotMeasured(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    reason: str
    commands: dict[str, str]  # by encoder


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format_version: int = FORMAT_VERSION
    missing: list[NotMeasured] = []


def read_not_measured(folder: Path) -> list[NotMeasured]:
    if not (path := folder / FILE).is_file():
        return []
    if path.stat().st_size > _MOST_BYTES:
        raise BenchError(f"{path} is larger than its limit of 1 MB. Shorten it.")
    try:
        content = _File.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        first = error.errors()[0]
        raise BenchError(
            f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}. "
            "Each [[missing]] needs a reason and a table of commands."
        ) from None
    except ValueError as error:
        raise BenchError(f"{path}: {error}. Mend it, and save it as TOML in UTF-8.") from None
    if content.format_version > FORMAT_VERSION:
        raise BenchError(f"{path} is in format {content.format_version}. Upgrade bench to read it.")
    return content.missing
