"""Running the Python files that users name."""

import sys
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from bench.core.errors import BenchError, describe


@dataclass(frozen=True)
class _Import:
    folder: Path
    added_to_path: bool
    modules_before: frozenset[str]

    def undo(self) -> None:
        """Forget the file's neighbours: the next `import helper` may mean another or newer file."""
        if self.added_to_path:
            with suppress(ValueError):
                sys.path.remove(str(self.folder))
        for name in set(sys.modules) - self.modules_before:
            package = name.partition(".")[0]
            file = Path(getattr(sys.modules[name], "__dict__", {}).get("__file__") or "")
            home = self.folder / package
            is_neighbour = file == home.with_name(f"{package}.py") or home in file.parents
            if is_neighbour and package not in self.modules_before:
                del sys.modules[name]


_latest: list[_Import] = []


def import_file(file: Path) -> ModuleType:
    """Run a file afresh. It may import the files beside it, as a script does."""
    path = file.expanduser().resolve()
    if not path.is_file():
        raise BenchError(f"{file} does not exist. Check the path.")
    if _latest:
        _latest.pop().undo()
    folder = str(path.parent)
    _latest.append(_Import(path.parent, folder not in sys.path, frozenset(sys.modules)))
    if folder not in sys.path:
        sys.path.append(folder)  # last, so that it hides no installed package

    module = ModuleType(f"_bench_file_{uuid.uuid4().hex}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    # No bytecode is read or written: its cache misses an edit within the same second.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise BenchError(f"{file} failed to load: {describe(error)}") from error
    finally:
        sys.dont_write_bytecode = before
    return module
