"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def vectorized(function: Function) -> Function:
    """Sums may be reordered and divisions go unchecked, so that loops can use SIMD."""
    return compiled(function, fastmath={"reassoc", "contract"}, error_model="numpy")


def compiled(function: Function, **options: Any) -> Function:
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))
    except RuntimeError:  # no folder can be written to, so it is compiled in each run
        return cast(Function, numba.njit(nogil=True, **options)(function))
