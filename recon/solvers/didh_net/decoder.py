"""Heckel and Hand's deep decoder: too few weights to draw noise, so that it needs no training."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from recon.model.grid.propagate import Shape


class Decoder(nn.Module):
    """Blocks of [1 × 1 convolution, bilinear × 2, ReLU, batch norm], then one that keeps its size."""

    def __init__(
        self, shape: Shape, channels: int, doublings: int, outputs: int, generator: torch.Generator
    ) -> None:
        """`generator` is on the CPU, so that a seed gives the same decoder on every device."""
        super().__init__()
        self.shape = shape

        def mixer(count: int) -> nn.Parameter:
            return nn.Parameter(
                (2 * torch.rand(count, channels, 1, 1, generator=generator) - 1) / channels**0.5
            )

        self.mixers = nn.ParameterList(mixer(channels) for _ in range(doublings + 1))
        self.norms = nn.ModuleList(nn.BatchNorm2d(channels, track_running_stats=False) for _ in self.mixers)
        self.head = mixer(outputs)
        sides = (max(math.ceil(side / 2**doublings), 2) for side in shape)
        self.code = nn.Buffer(0.1 * torch.rand(1, channels, *sides, generator=generator))

    def forward(self) -> Tensor:
        """Return (output, y, x), before any sigmoid."""
        features = self.code.contiguous(memory_format=torch.channels_last)
        for index, (mixer, norm) in enumerate(zip(self.mixers, self.norms, strict=True), 1):
            features = functional.conv2d(features, mixer)
            if index < len(self.mixers):
                features = functional.interpolate(features, scale_factor=2, mode="bilinear")
            features = norm(features.relu_())
        return functional.conv2d(features, self.head)[0, :, : self.shape[0], : self.shape[1]].contiguous()
