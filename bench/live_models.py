"""Models that live in the caller's process: what they hold, and leaving them as they were."""

import hashlib
import inspect
import random
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import CodeType
from typing import Any

import numpy as np

_DEEPEST = 5


class Holdings:
    """The torch modules, arrays and code that a function or object can reach."""

    def __init__(self, target: object) -> None:
        self.modules: list[Any] = []
        self._arrays: list[Any] = []
        self._code: list[CodeType] = []
        torch = sys.modules.get("torch")
        seen: dict[int, object] = {}
        level = [target]
        for _ in range(_DEEPEST):
            things, level = level, []
            for thing in things:
                if id(thing) in seen or isinstance(thing, str | bytes | int | float):
                    continue
                seen[id(thing)] = thing
                if torch and isinstance(thing, torch.nn.Module):
                    self.modules.append(thing)
                elif isinstance(thing, np.ndarray) or (torch and isinstance(thing, torch.Tensor)):
                    self._arrays.append(thing)
                else:
                    level += _references(thing)
        function = getattr(target, "encode", target)
        if code := getattr(getattr(function, "func", function), "__code__", None):
            self._code = list(_nested_code(code))

    def digest(self) -> str:
        hasher = hashlib.sha256()
        tensors = [t for module in self.modules for t in module.state_dict().values()]
        for array in [*tensors, *self._arrays]:
            hasher.update(_content(array))
        for code in self._code:
            constants = [c for c in code.co_consts if not isinstance(c, CodeType | frozenset)]
            hasher.update(code.co_code + ascii((constants, code.co_names)).encode())
        return hasher.hexdigest()

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """No dropout and no gradients inside; afterwards each module has its own mode again."""
        modes = [(part, part.training) for module in self.modules for part in module.modules()]
        with ExitStack() as stack:
            if self.modules:
                stack.enter_context(sys.modules["torch"].no_grad())
            try:
                for module in self.modules:
                    module.eval()
                yield
            finally:
                # Parents come first, so that a frozen child of a training parent stays frozen.
                for part, training in modes:
                    if part.training != training:
                        part.train(training)


@contextmanager
def keeping_random_state() -> Iterator[None]:
    python_state, numpy_state = random.getstate(), np.random.get_state()
    with ExitStack() as stack:
        stack.callback(random.setstate, python_state)
        stack.callback(np.random.set_state, numpy_state)
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            if torch.cuda.is_initialized():
                stack.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
            if torch.backends.mps.is_available():
                stack.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
        yield


def _references(thing: Any) -> Iterable[object]:
    if inspect.ismodule(thing) or inspect.isclass(thing):
        return []
    if inspect.ismethod(thing):
        return [thing.__self__, thing.__func__]
    if inspect.isfunction(thing):
        names = [name for code in _nested_code(thing.__code__) for name in code.co_names]
        used = [thing.__globals__[name] for name in names if name in thing.__globals__]
        cells = [value for cell in thing.__closure__ or () for value in _cell_value(cell)]
        return [*used, *cells, *(thing.__defaults__ or ()), *(thing.__kwdefaults__ or {}).values()]
    if isinstance(thing, partial):
        return [thing.func, *thing.args, *thing.keywords.values()]
    if isinstance(thing, dict):
        return list(thing.values())
    if isinstance(thing, list | tuple):
        return thing
    method = getattr(type(thing), "encode", None)
    return [*getattr(thing, "__dict__", {}).values(), *filter(inspect.isfunction, [method])]


def _cell_value(cell: Any) -> list[object]:
    try:
        return [cell.cell_contents]
    except ValueError:  # not assigned yet
        return []


def _nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested_code(constant)


def _content(array: Any) -> bytes:
    if isinstance(array, tuple):  # a quantised layer's packed weights
        return b"".join(map(_content, array))
    if hasattr(array, "detach"):
        if array.is_meta:
            return b""
        tensor = array.dequantize() if array.is_quantized else array.detach().to_dense()
        array = tensor.cpu().contiguous().reshape(-1).view(sys.modules["torch"].uint8).numpy()
    if not isinstance(array, np.ndarray) or array.dtype.hasobject:
        return b""
    return hashlib.sha256(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data).digest()
