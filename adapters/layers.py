"""The `layer=` option."""

from typing import Literal

from bench.core.errors import BenchError

Layer = list[int] | Literal["all"] | None


def layer_views(layer: Layer, count: int) -> dict[str, int]:
    """The layers that were asked for, by view. Layer 0 is the embeddings; -1 is the last."""
    numbers = range(count) if layer == "all" else layer or []
    for number in numbers:
        if not -count <= number < count:
            raise BenchError(f"there is no layer {number}. Choose from 0 to {count - 1}, or all.")
    return {f"layer{number % count}": number % count for number in numbers}
