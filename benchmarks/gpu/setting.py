"""The device and the files that every check works with."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from bench.data.pairs import Pair
from benchmarks.gpu.files import PAIRS, SENTENCES, WEIGHTS

ROOT = Path(__file__).parents[2]


class Mismatch(Exception):
    """A check ran to its end, and the GPU's answer is not good enough."""


class NotApplicable(Exception):
    """A check can't run with the files that were prepared."""


@dataclass(frozen=True)
class Setting:
    prepared: Path
    scratch: Path  # it is also the mirror, where a model is found by its name
    is_fake: bool
    times_twice: bool = False

    def size(self, real: int, fake: int) -> int:
        """The fake device is a slowed CPU, and gets less work."""
        return fake if self.is_fake else real

    def pairs(self) -> list[Pair]:
        return [Pair(*pair) for pair in json.loads((self.prepared / PAIRS).read_text())]

    def sentences(self, most: int) -> list[str]:
        """Spread over the whole set, whose later sentences are the longer."""
        texts = [text for pair in self.pairs() for text in pair[:2]]
        return texts[:: max(1, len(texts) // most)][:most]

    def task_sentences(self) -> list[str]:
        """Those of `sts-b`, `probes` and `pos-knn`."""
        return list(json.loads((self.prepared / SENTENCES).read_text()))

    def has_weights(self, model: str) -> bool:
        return (self.prepared / model / WEIGHTS).exists()

    def written(self, name: str, write: Callable[[Path], object]) -> Path:
        """A folder in the scratch space, filled when it is first asked for."""
        folder, draft = self.scratch / name, self.scratch / f"{name}.draft"
        if not folder.exists():
            draft.mkdir(parents=True, exist_ok=True)
            write(draft)
            draft.rename(folder)
        return folder

    def provide(self, model: str) -> str:
        """Puts a model in the mirror, and says which weights it has."""
        source, is_real = self.prepared / model, self.has_weights(model)

        def write(folder: Path) -> None:
            import torch
            from transformers import AutoConfig, AutoModel

            shutil.copytree(source, folder, dirs_exist_ok=True)
            if not is_real:
                torch.manual_seed(0)
                AutoModel.from_config(AutoConfig.from_pretrained(source)).save_pretrained(folder)

        self.written(model, write)
        name = model.partition("/")[2]
        return name if is_real else f"a random stand-in for {name}"

    @contextmanager
    def gpu(self) -> Iterator[str]:
        """Gives the device's name. Work that quietly stays on the CPU is a failure."""
        import torch

        if self.is_fake:
            if str(ROOT / "tests") not in sys.path:
                sys.path.append(str(ROOT / "tests"))
            with import_module("fake_gpu").fake_gpu() as fake:
                yield "cuda"
            was_used = fake.operations > 0
        else:
            before = torch.cuda.memory_stats().get("allocation.all.allocated", 0)
            yield "cuda"
            torch.cuda.synchronize()
            was_used = torch.cuda.memory_stats().get("allocation.all.allocated", 0) > before
        if not was_used:
            raise Mismatch("nothing was computed on the device")
