"""The runs that put the two papers' claims on trial."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

WORK = Path("runs/findings")
PROSE = WORK / "prose.txt"  # English that is no captions
# `prototypes` without the template that we had to guess, and the one that no training text is like.
TWELVE = WORK / "twelve.txt"
ON_TWELVE = f"prototypes:{TWELVE},name=twelve"
LEFT_OUT = ("The N Vs the N.", "<spaces>")
PRESETS = ("base", "dpl", "all", "all-lstm-decoder")
LONG = "all-lstm-decoder-long"
SEEDS = (0, 1, 2)
VGVAE_TASKS = ("sts-b", "sts12-16", "ted-knn", "parse-knn", "pos-knn", "prototypes")
CURVE_TASKS = ("sts-dev", "pos-knn:split=dev")
AUTOENCODER_STOPS = (2500, 5000, 10_000)
_FUSED = ("--device", "cpu", "--set", "fused=true")


@dataclass(frozen=True)
class Run:
    model: str
    flags: Sequence[str]  # of `bench train`
    stops: Sequence[int]  # the steps at which it is scored
    tasks: Sequence[str]  # for the checkpoint that training keeps
    curve_tasks: Sequence[str] = ()  # for the latest weights, which may be worse
    last_tasks: Sequence[str] = ()  # further ones for the last stop

    def tasks_at(self, step: int) -> Sequence[str]:
        """Between its ends, a run that has a curve is scored on that alone."""
        if step == self.stops[-1]:
            return [*self.tasks, *self.last_tasks]
        return () if self.curve_tasks and step > self.stops[0] else self.tasks


def _set(*settings: str) -> list[str]:
    return [word for setting in settings for word in ("--set", setting)]


def _autoencoder(decoders: str, *flags: str, stops: Sequence[int] = AUTOENCODER_STOPS) -> Run:
    flags = ("--decoders", decoders, *_set("bfloat16=true"), *flags)
    return Run("multitask", flags, stops, ["prototypes"], last_tasks=[ON_TWELVE])


RUNS = {
    # An epoch has 12,580 steps.
    LONG: Run(
        "vgvae",
        ("--preset", "all-lstm-decoder", *_FUSED, *_set("samples=256", "check_every=5000")),
        range(10_000, 190_001, 20_000),
        VGVAE_TASKS,
        CURVE_TASKS,
    ),
    **{
        f"{preset}_{seed}": Run(
            "vgvae", ("--preset", preset, "--seed", str(seed)), [10_000], VGVAE_TASKS
        )
        for preset in PRESETS
        for seed in SEEDS
    },
    **{
        f"{decoders}_{seed}": _autoencoder(decoders, "--seed", str(seed))
        for decoders, seeds in {"R": SEEDS, "RG": [0], "RP": [0], "RGP": SEEDS}.items()
        for seed in seeds
    },
    "RP-prose_0": _autoencoder("RP", "--english", str(PROSE), stops=AUTOENCODER_STOPS[:2]),
    "RP-unblanked_0": _autoencoder("RP", *_set("blanking=0"), stops=AUTOENCODER_STOPS[:2]),
}
