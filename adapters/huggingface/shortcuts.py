"""Quicker ways through a model. Each is kept only if it gives the plain way's vectors."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from bench.core.console import log
from bench.core.contracts import Vectors

# What to run in place of some modules' `forward`. Their weights and hooks stay as they are.
Shortcut = dict[Any, Callable[..., Any]]
Views = Mapping[str, Vectors]


@contextmanager
def taking(shortcut: Shortcut, method: str = "forward") -> Iterator[None]:
    replaced = {module: module.__dict__.get(method) for module in shortcut}
    for module, replacement in shortcut.items():
        module.__dict__[method] = replacement
    try:
        yield
    finally:
        for module, earlier in replaced.items():
            del module.__dict__[method]
            if earlier:
                module.__dict__[method] = earlier


def is_sound(name: str, trial: Callable[[], Views], expected: Views, tolerance: float) -> bool:
    """`tolerance` is a share of a vector's largest value. A doubt is a no, and costs only time."""
    try:
        found = trial()
        return all(
            (np.abs(found[view] - vectors).max(1) <= tolerance * np.abs(vectors).max(1)).all()
            for view, vectors in expected.items()
        )
    except Exception as error:
        log.debug("%s failed: %r", name, error)
        return False


def stopping_early(model: Any, depth: int, needed: int) -> Shortcut:
    """The layers after the needed ones only repeat its output, in whatever form the model has."""
    from torch.nn import ModuleList

    lists = (module for module in model.modules() if isinstance(module, ModuleList))
    layers, needed = next((each for each in lists if len(each) == depth), None), max(needed, 1)
    if layers is None or needed >= depth:
        return {}
    last, output = layers[needed - 1], None

    def remember(*arguments: Any, **options: Any) -> Any:
        nonlocal output
        return (output := type(last).forward(last, *arguments, **options))

    return {last: remember} | dict.fromkeys(layers[needed:], lambda *_, **__: output)
