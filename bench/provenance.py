"""Digests of the code and files behind a plugin, so that an edit never meets old vectors."""

import ast
import inspect
import os
import sys
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib import import_module, metadata
from pathlib import Path

from bench.core.hashing import digest, file_digest, path_digest

_NUMERIC_LIBRARIES = (
    "numpy",
    "torch",
    "transformers",
    "tokenizers",
    "sentence-transformers",
    "nltk",
)
# What adapters import from outside their folder, and vectors depend on.
_SHARED_NUMERICS = ("bench.vgvae", "bench.core.words", "bench.core.precision", "bench.core.ragged")


def code_digest(thing: object) -> str:
    """Covers the file that defines `thing`, and what it imports from its folder, transitively."""
    thing = inspect.unwrap(thing) if inspect.isfunction(thing) else thing
    module = thing if inspect.ismodule(thing) else sys.modules.get(getattr(thing, "__module__", ""))
    file = getattr(module, "__file__", None)
    if not file or not file.endswith(".py") or not Path(file).is_file():
        return ""
    root = Path(file).resolve().parent
    seen, waiting = set(), [Path(file).resolve()]
    while waiting:
        if (path := waiting.pop()) not in seen:
            seen.add(path)
            # A module that lies loose in site-packages has every library for a neighbour.
            if root.name not in ("site-packages", "dist-packages"):
                waiting += _local_imports(path, root)
    return digest(sorted(file_digest(path) for path in seen))


def _local_imports(path: Path, root: Path) -> Iterator[Path]:
    for parts in _imported_names(path.read_bytes()):
        folders = {root, path.parent}
        if ".".join(parts).startswith(_SHARED_NUMERICS):
            parts, folders = parts[1:], {Path(__file__).parent}
        elif root.name in parts[:-1]:  # the folder's own package, by its full name
            parts = parts[parts.index(root.name) + 1 :]
        for folder in folders:
            for depth in range(1, len(parts) + 1):
                base = folder.joinpath(*parts[:depth])
                yield from filter(Path.is_file, [base.with_suffix(".py"), base / "__init__.py"])


@lru_cache(maxsize=256)
def _imported_names(source: bytes) -> list[list[str]]:
    try:
        nodes = ast.walk(ast.parse(source))
    except SyntaxError:  # then it can't have been imported
        return []
    return [
        [part for part in f"{getattr(node, 'module', None) or ''}.{alias.name}".split(".") if part]
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]


def with_content(value: object) -> object:
    """An option's value, joined by the content of the file or folder that it names, if any."""
    if isinstance(value, list | tuple):
        return [with_content(each) for each in value]
    if isinstance(value, str | Path) and str(value).strip("./") and os.path.exists(value):  # noqa: PTH110
        return [str(value), path_digest(Path(value))]
    return value


@cache
def library_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in _NUMERIC_LIBRARIES}


@cache
def installation_digest() -> str:
    """Of bench's own source, wherever and however it is installed."""
    parts = ("core", "adapters", "tasks", "vgvae")
    folders = [Path(import_module(f"bench.{part}").__path__[0]) for part in parts]
    files = [*Path(__file__).parent.glob("*.py"), *(f for d in folders for f in d.rglob("*.py"))]
    return digest(sorted(map(file_digest, files)))


@cache
def bench_version() -> str:
    return metadata.version("sentence-bench")
