"""Running checks so that one's error, crash or hang does not stop the others."""

import getpass
import multiprocessing
import platform
import re
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from bench.core.console import printable
from bench.core.devices import resolve_device
from benchmarks.gpu.setting import ROOT, Mismatch, NotApplicable

Check = Callable[[], str]
OK, FAILED, NOT_APPLICABLE = "ok", "FAILED", "n/a"


class Row(NamedTuple):
    status: str
    name: str
    detail: str

    def __str__(self) -> str:
        return f"{self.status:8}{self.name:32}{self.detail}"


def supervise(checks: Mapping[str, Check], seconds: float, each: float) -> Iterator[Row]:
    """One process runs them in turn, and a new one goes on after any that ends or hangs it."""
    waiting, deadline = dict(checks), time.monotonic() + seconds
    context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
    while waiting and time.monotonic() < deadline:
        ours, theirs = context.Pipe(duplex=False)
        worker = context.Process(target=_work, args=(waiting, theirs))
        worker.start()
        theirs.close()
        try:
            for name in list(waiting):
                del waiting[name]
                row, goes_on = Row(FAILED, name, "stopped, as it ran out of time"), False
                try:
                    if ours.poll(max(0, min(each, deadline - time.monotonic()))):
                        row, goes_on = ours.recv()
                except EOFError:
                    worker.join(5)
                    row = Row(FAILED, name, f"its process died, with status {worker.exitcode}")
                yield row
                if not goes_on:
                    break
        finally:
            worker.kill()
            worker.join(5)
    yield from (Row(FAILED, name, "not run, as the time was up") for name in waiting)


def _work(checks: Mapping[str, Check], pipe: Connection) -> None:
    sys.stdout = sys.stderr  # the report has only our rows
    for name, check in checks.items():
        row = attempt(name, check)
        goes_on = row.status == OK or _gpu_is_sound()
        pipe.send((row, goes_on))
        if not goes_on:
            return


def _gpu_is_sound() -> bool:
    """After some errors, CUDA refuses all further work of that process."""
    torch = sys.modules.get("torch")
    with suppress(Exception):
        return not (torch and torch.cuda.is_initialized()) or bool(resolve_device("cuda"))
    return False


def attempt(name: str, check: Check) -> Row:
    try:
        return Row(OK, name, check())
    except Mismatch as error:
        return Row(FAILED, name, str(error))
    except NotApplicable as error:
        return Row(NOT_APPLICABLE, name, str(error))
    except Exception as error:
        traceback.print_exc()
        frames = traceback.extract_tb(error.__traceback__)
        last = [frame for frame in frames if _is_ours(Path(frame.filename))][-1]
        place = f"{Path(last.filename).relative_to(ROOT).as_posix()}:{last.lineno}"
        reason = anonymous(str(error).strip().partition("\n")[0])[:200]
        return Row(FAILED, name, f"{type(error).__name__} at {place}: {reason}")


def _is_ours(file: Path) -> bool:
    return file.is_relative_to(ROOT) and "site-packages" not in file.parts


def anonymous(text: str) -> str:
    """Without paths, and without the names of the user and the machine."""
    roots = {str(ROOT), str(Path.home()), tempfile.gettempdir(), sys.prefix}
    for root in sorted(roots, key=len, reverse=True):  # first, as these may hold spaces
        text = text.replace(root, "/")
    text = re.sub(r"""'[^']*[/\\][^']*'|"[^"]*[/\\][^"]*"|\S*[/\\]\S*""", "PATH", text)
    names = [platform.node(), platform.node().partition(".")[0]]
    with suppress(KeyError, OSError):  # a container's user may have no name
        names.append(getpass.getuser())
    for name in filter(None, names):
        text = re.sub(rf"\b{re.escape(name)}\b", "NAME", text)
    return printable(text)
