"""What the user chooses for a reconstruction."""

from dataclasses import dataclass
from typing import NamedTuple

from recon.errors import InputError

METHODS = ("joint", "didh-net", "paddh", "cs", "backprop")
PRESETS = ("default", "paper")
SAMPLES = ("mixed", "phase", "absorbing")
MOST_REPEATS = 64


class Region(NamedTuple):
    """A rectangle in sensor pixels, from the top-left corner."""

    x: int
    y: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)


@dataclass(frozen=True)
class Settings:
    method: str = "joint"
    preset: str = "default"
    sample: str = "mixed"
    """`phase` only delays, `absorbing` only absorbs, `mixed` may do both."""
    seed: int = 0
    region: Region | None = None
    device: str | None = None
    """`cpu`, `cuda` or `cuda:N`; None takes the GPU when there is one."""
    prior: str | None = None
    """PadDH's prior: a diffusers folder or the authors' .pt file; None is the default prior."""
    repeats: int = 1
    """Seeds that PadDH averages; more than one also gives a spread map."""

    def __post_init__(self) -> None:
        for name, choices in (("method", METHODS), ("preset", PRESETS), ("sample", SAMPLES)):
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"The {name} {value!r} is not one of {', '.join(choices)}.")
        if self.preset == "paper" and self.method not in ("didh-net", "paddh"):
            raise InputError(f"Only didh-net and paddh have a paper preset; {self.method} has none.")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"The seed must lie between 0 and {2**32 - 1}, not {self.seed}.")
        if not 1 <= self.repeats <= MOST_REPEATS:
            raise InputError(f"Repeats must lie between 1 and {MOST_REPEATS}, not {self.repeats}.")
        if self.region and (min(self.region[:2]) < 0 or min(self.region[2:]) < 16):
            raise InputError("A region must start inside the frame and be at least 16 × 16 pixels.")
