"""What the instrument adds to a frame, beyond its rig file."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from recon.model.observation import Observation

BENCH_DEGREE = 2
BENCH_TERMS = 6


class Bench(NamedTuple):
    """The polynomials' terms are those of `Polynomials`."""

    arm_rad: Tensor
    """(frame, wavelength, term): the reference arm's phase."""
    power: Tensor
    """(frame, wavelength, term): the logarithm of the illumination over its calibrated value."""
    placement: Tensor
    """(frame, 3): the relative error of the distance, then the shift in y and x in sensor pixels."""

    @classmethod
    def ideal(cls, observation: Observation) -> "Bench":
        frames, wavelengths = observation.planes.shape[:2]
        zeros = observation.planes.new_zeros
        return cls(
            zeros(frames, wavelengths, BENCH_TERMS), zeros(frames, wavelengths, BENCH_TERMS), zeros(frames, 3)
        )

    @classmethod
    def by_colour(cls, benches: Sequence["Bench"], choice: Sequence[int]) -> "Bench":
        """Take each colour's arm and power from the bench that `choice` gives it."""
        picks = [(benches[index], colour) for colour, index in enumerate(choice)]
        arm_rad = torch.stack([bench.arm_rad[:, colour] for bench, colour in picks], 1)
        power = torch.stack([bench.power[:, colour] for bench, colour in picks], 1)
        return cls(arm_rad, power, benches[0].placement)
