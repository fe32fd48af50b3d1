"""The mean and the spread of several seeds' answers, kept as running sums."""

from dataclasses import replace

import torch
from torch import Tensor

from recon.compute.waves import squared_modulus
from recon.model.estimate import Estimate


class Ensemble:
    def __init__(self) -> None:
        self._count = 0

    def add(self, estimate: Estimate) -> None:
        """Sums are of differences from the first answer, which keeps their precision and avoids wraps."""
        if not self._count:
            self._first = estimate
            self._sums: list[Tensor | float] = [0.0] * 3
            self._squares: list[Tensor | float] = [0.0] * 3
        first = self._first
        differences = (
            estimate.phase - first.phase,
            (estimate.fields * first.fields.conj()).angle(),
            squared_modulus(estimate.fields) - squared_modulus(first.fields),
        )
        for index, difference in enumerate(differences):
            self._sums[index] += difference
            self._squares[index] += difference**2
        self._count += 1

    def mean(self) -> Estimate:
        first, count = self._first, self._count
        if count == 1:
            return first
        means = [torch.as_tensor(total) / count for total in self._sums]
        thickness, phase, intensity = (
            ((squares - count * mean**2) / (count - 1)).clamp_min(0).sqrt()
            for squares, mean in zip(self._squares, means, strict=True)
        )
        metres_per_rad = first.model.observation.rig.metres_per_rad
        modulus = (squared_modulus(first.fields) + means[2]).clamp_min(0).sqrt()
        return replace(
            first,
            fields=torch.polar(modulus, first.fields.angle() + means[1]),
            phase=first.phase + means[0],
            spread={
                "optical_thickness_m": thickness * metres_per_rad,
                "phase_rad": phase,
                "intensity": intensity,
            },
        )
