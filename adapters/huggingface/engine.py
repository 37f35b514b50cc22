"""The one loop that runs a transformer over many sentences, on any device.

It sorts the sentences, cuts them into packs of a budget of tokens, and starts a pass for each.
A pack's vectors are handed over only once the next pass has begun, so a GPU need not wait while
the host tokenises, checks and stores.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto
from typing import TYPE_CHECKING

import numpy as np

from bench.adapters.huggingface.tokens import Tokens
from bench.core.console import log
from bench.core.contracts import Ints
from bench.core.devices import is_out_of_memory, no_memory_for, release_gpu_memory
from bench.core.errors import BenchError
from bench.core.memory import expect_large_blocks
from bench.core.ragged import Ragged

if TYPE_CHECKING:
    from torch import Tensor

    from bench.core.transfers import Download

# A CPU is quickest while a pack stays in its cache. Apple's GPU shares the host's memory.
TOKENS_AT_ONCE = {"cpu": 1024, "mps": 16384, "cuda": 65536}
_CHARACTERS_AT_ONCE = 2**18  # about one pack of a GPU
_CHARACTERS_OF_A_TEXT = 8  # for the tokens that the tokenizer adds


class Way(Enum):
    """How sentences share a pass."""

    PACKED = auto()  # end to end, in one row
    SHARED = auto()  # the same, and a decoder reads a common beginning once
    PADDED = auto()  # a row for each
    EQUAL = auto()  # a row for each, and all of one length

    @property
    def is_packed(self) -> bool:
        return self in (Way.PACKED, Way.SHARED)


Pass = Callable[[Tokens, Way], Mapping[str, "Tensor"]]
Finished = tuple[Tokens, dict[str, np.ndarray]]


def chunks(texts: Sequence[str]) -> list[slice]:
    """The texts that are tokenised together."""
    ends = np.cumsum([len(text) + _CHARACTERS_OF_A_TEXT for text in texts])
    starts = np.unique(ends // _CHARACTERS_AT_ONCE, return_index=True)[1].tolist()
    return [
        slice(start, end) for start, end in zip(starts, [*starts[1:], len(texts)], strict=False)
    ]


def one_ahead(tokenize: Callable[[slice], Tokens], parts: Sequence[slice]) -> Iterator[Tokens]:
    """While a chunk runs, another thread tokenises the next."""
    tokens = tokenize(parts[0])
    with ThreadPoolExecutor(1) as thread:
        for part in parts[1:]:
            upcoming = thread.submit(tokenize, part)
            yield tokens
            tokens = upcoming.result()
    yield tokens


class Engine:
    def __init__(self, name: str, device: str, way: Way) -> None:
        self._name, self.way = name, way
        self._budget = TOKENS_AT_ONCE[device.partition(":")[0]]
        expect_large_blocks()

    def run(self, batches: Iterable[Tokens], one_pass: Pass) -> Iterator[Finished]:
        """Each pack, with what `one_pass` made of it."""
        earlier = None
        for latest in self._started(batches, one_pass):
            if earlier:
                yield earlier[0], earlier[1].wait()
            earlier = latest
        if earlier:
            yield earlier[0], earlier[1].wait()

    def _started(
        self, batches: Iterable[Tokens], one_pass: Pass
    ) -> Iterator[tuple[Tokens, "Download"]]:
        for tokens in batches:
            order, shared = arrange(tokens.ids, self.way)
            lengths, done = tokens.ids.lengths[order], 0
            while done < len(order):
                size = pack_size(lengths[done:], shared[done:], self._budget, self.way)
                pack = tokens.take(order[done : done + size])
                if download := self._start(pack, one_pass):
                    done += size
                    yield pack, download

    def _start(self, pack: Tokens, one_pass: Pass) -> "Download | None":
        """None: memory ran out, and packs are now smaller."""
        from bench.core.transfers import Download

        try:
            return Download(run_pass(one_pass, pack, self.way))
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            if len(pack.rows) == 1:
                raise BenchError(no_memory_for(pack.texts[0])) from error
        release_gpu_memory()  # only here, as the error held on to the pass's tensors
        self._budget = max(1, min(self._budget, len(pack.ids.values)) // 2)
        log.warning("%s ran out of memory; a pass now has %d tokens.", self._name, self._budget)
        return None


def run_pass(one_pass: Pass, pack: Tokens, way: Way) -> Mapping[str, "Tensor"]:
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel

    # Not cuDNN's attention, which makes a slow plan for every new shape.
    kernels = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    with torch.inference_mode(), sdpa_kernel(kernels):
        return one_pass(pack, way)


def arrange(ids: Ragged, way: Way) -> tuple[Ints, Ints]:
    """The order of the sentences, and in that order, the tokens each shares with the one before."""
    if way is not Way.SHARED:  # the longest first, so that memory runs out early or never
        return np.argsort(-ids.lengths, kind="stable"), np.zeros_like(ids.lengths)
    spelt = [ids.row(row).tobytes() for row in range(len(ids.lengths))]
    order = np.array(sorted(range(len(spelt)), key=spelt.__getitem__))
    return order, common_beginnings(ids.take(order))


def common_beginnings(ids: Ragged) -> Ints:
    """How many of each sentence's first tokens are those of the sentence before it."""
    lengths, owners, positions = ids.lengths, ids.owners, ids.positions
    before = np.concatenate([[0], lengths[:-1]])  # that sentence's length
    common: Ints = np.minimum(lengths, before)
    differs = ids.values != ids.values[np.arange(len(owners)) - before[owners]]
    np.minimum.at(common, owners[differs], positions[differs])
    return common


def pack_size(lengths: Ints, shared: Ints, budget: int, way: Way) -> int:
    """How many of these sentences, from the first, go into one pass."""
    lengths, shared = lengths[:budget], shared[:budget]
    tokens = (lengths - shared).cumsum() + shared[0]
    padded = np.maximum.accumulate(lengths) * np.arange(1, len(lengths) + 1)
    padding = padded - lengths.cumsum()
    if way.is_packed:  # the padded size still bounds `st`'s pooling and the tables of places
        fits = (tokens <= budget) & (padded <= 4 * budget)
    elif way is Way.PADDED:  # past this much padding, a further pass is the cheaper
        fits = (padded <= budget) & (padding <= budget // 40)
    else:
        fits = (padded <= budget) & (padding == 0)
    return max(1, int(fits.sum()))
