"""An encoder that is ready to run: who it is, and batches in and checked vectors out."""

import copy
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from typing import Any

from pydantic_core import to_jsonable_python

from bench.core.console import log
from bench.core.contracts import DEFAULT_VIEW, Encoded, Sentence, Vectors
from bench.core.devices import is_out_of_memory, release_gpu_memory
from bench.core.errors import BenchError, describe, quote
from bench.core.hashing import digest
from bench.functions import as_encoder
from bench.live_models import Holdings
from bench.plans import EncoderPlan, EncoderSettings
from bench.provenance import code_digest, library_versions, with_content
from bench.registry import Plugin
from bench.specs import parse_spec
from bench.vectors import checked, concatenate, shapes

DEFAULT_BATCH_SIZE = 64


class LoadedEncoder:
    """An encoder with its settings. Whatever it returns has been checked."""

    def __init__(self, plan: EncoderPlan, device: str) -> None:
        self.plan, self.settings, self.device = plan, plan.settings, device
        self._target = plan.build(device)
        self._encoder = as_encoder(self._target)
        self.is_builtin = bool(plan.plugin and plan.plugin.is_builtin)
        own_size = getattr(self._encoder, "batch_size", DEFAULT_BATCH_SIZE)
        self.batch_size: int = plan.settings.batch_size or own_size
        self.shapes: dict[str, int] | None = None
        self.is_checked = self.is_builtin
        # Read now: a later edit of the file does not change what runs.
        sources = [] if self.is_builtin else [self._target, getattr(plan.build, "module", None)]
        self._own_code = [code_digest(source) for source in sources if source is not None]

    def renamed(self, label: str) -> "LoadedEncoder":
        twin = copy.copy(self)
        twin.plan = replace(self.plan, label=label)
        return twin

    @property
    def details(self) -> dict[str, Any]:
        return dict(to_jsonable_python(getattr(self._encoder, "details", {}), fallback=str))

    @property
    def options(self) -> dict[str, Any]:
        options = self.plan.plugin.options if self.plan.plugin else []
        values = {option.name: option.default for option in options} | dict(self.plan.arguments)
        defaults = vars(EncoderSettings())
        settings = {k: v for k, v in vars(self.settings).items() if v != defaults[k]}
        return dict(to_jsonable_python(settings | values, fallback=str))

    def identify(self) -> tuple[str, str | None]:
        """A digest of the encoder as it is now, and the key of its cached vectors if it has one."""
        plugin, fingerprint = self.plan.plugin, self._encoder.fingerprint
        version = self.settings.version or (plugin.version if plugin else None)
        if plugin and self.is_builtin:  # its fingerprint covers its files, wherever they lie
            arguments = {k: v for k, v in self.options.items() if k not in _unkeyed(plugin)}
            parts: list[object] = [plugin.name, plugin.code, arguments]
        else:
            vars(self).pop("_holdings", None)
            parts = [
                plugin and (plugin.name, plugin.code),
                self._own_code,
                {key: with_content(value) for key, value in self.plan.arguments.items()},
                self._holdings.digest(),
                getattr(self._target, "__qualname__", type(self._target).__qualname__),
                isinstance(self.plan.source, str) and parse_spec(self.plan.source).value,
            ]
        identity = digest(parts, fingerprint, version, self.settings.blank)
        if fingerprint is None:
            return identity, version and identity
        return identity, digest(identity, library_versions(), self.device.partition(":")[0])

    def encode(self, batch: Sequence[Sentence]) -> Encoded:
        """Halves the batch, for good, whenever memory runs out."""
        parts: list[Encoded] = []
        start = 0
        while start < len(batch):
            part = batch[start : start + self.batch_size]
            if (encoded := self.encode_or_shrink(part)) is not None:
                parts.append(encoded)
                start += len(part)
        return concatenate(parts)

    def encode_or_shrink(self, batch: Sequence[Sentence]) -> Encoded | None:
        """One call to the encoder. None: memory ran out, and `batch_size` is now smaller."""
        try:
            with nullcontext() if self.is_builtin else self._holdings.evaluating():
                output = self._encoder.encode(list(batch))
        except BenchError:
            raise
        except (Exception, SystemExit) as error:
            if not is_out_of_memory(error):
                first = quote(batch[0].text)
                hint = "" if all(s.text.strip() for s in batch) else " Try blank=zero."
                raise BenchError(
                    f"{describe(error)}, in the batch that begins with {first}.{hint}"
                ) from error
            if len(batch) == 1:
                raise BenchError(
                    f"out of memory on the single sentence {quote(batch[0].text)}. "
                    "Use a device with more memory, or a smaller model."
                ) from error
        else:
            return self.consistent(checked(output, batch), batch[0])
        release_gpu_memory()
        self.batch_size = len(batch) // 2
        log.warning("%s ran out of memory; batches now hold %d.", self.plan.label, self.batch_size)
        return None

    def consistent(self, encoded: Encoded, example: Sentence) -> Encoded:
        found, declared = shapes(encoded), list(self._encoder.views)
        if declared and set(declared) != set(found):
            raise BenchError(f"it declares the views {declared}, but returned {list(found)}.")
        self.shapes = self.shapes or found
        if found != self.shapes:
            raise BenchError(
                f"its dimensions by view were {self.shapes}, but are {found} for "
                f"{quote(example.text)}. A vector must not depend on the rest of its batch."
            )
        return encoded

    def cut(self, views: Mapping[str, Vectors]) -> dict[str, Vectors]:
        """Applies `dims=`."""
        if not self.settings.dims:
            return dict(views)
        prefixes = {}
        for view, matrix in views.items():
            for size in self.settings.dims:
                if size > matrix.shape[1]:
                    raise BenchError(
                        f"dims={size} is more than the {matrix.shape[1]} dimensions of its "
                        f"{view} view. Ask for fewer."
                    )
                name = f"dims{size}" if view == DEFAULT_VIEW else f"{view}-dims{size}"
                prefixes[name] = matrix[:, :size]
        return prefixes

    @cached_property
    def _holdings(self) -> Holdings:
        return Holdings(self._target)


def _unkeyed(plugin: Plugin) -> set[str]:
    own = {option.name for option in plugin.options if not option.is_main}
    paths = {option.name for option in plugin.options if option.type_name == "PATH"}
    mains = {option.name for option in plugin.options if option.is_main}
    return paths | mains | (set(vars(EncoderSettings())) - own)
