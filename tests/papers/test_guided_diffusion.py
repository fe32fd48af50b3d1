"""A small random model in the layout of `256x256_diffusion_uncond.pt`, run here without diffusers."""

import datetime
import math

import numpy as np
import pytest
import torch
from torch.nn import functional

from recon.errors import InputError
from recon.methods import reconstruct
from recon.settings import Settings
from recon.solvers.paddh import published
from recon.solvers.paddh.priors.guided_diffusion import converted
from recon.solvers.paddh.priors.prior import load_prior
from tests.papers.scenes import stained_discs

WIDTHS, ATTENDS, DEPTH = (32, 64, 128), (False, True, True), 2


class Reference:
    """Dhariwal and Nichol's U-Net. A layer's weights are drawn when it is first run."""

    def __init__(self):
        self.weights, self._generator = {}, torch.Generator().manual_seed(0)

    def _layer(self, name, *shape):
        for kind, size, scale in (("weight", shape, math.prod(shape[1:]) ** -0.5), ("bias", shape[:1], 0.1)):
            self.weights.setdefault(f"{name}.{kind}", scale * torch.randn(size, generator=self._generator))
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def _linear(self, name, x, width):
        return functional.linear(x, *self._layer(name, width, x.shape[1]))

    def _conv(self, name, x, width, size=3):
        convolve = functional.conv2d if x.ndim == 4 else functional.conv1d
        return convolve(x, *self._layer(name, width, x.shape[1], *[size] * (x.ndim - 2)), padding=size // 2)

    def _norm(self, name, x):
        return functional.group_norm(x, 32, *self._layer(name, x.shape[1]))

    def _residual(self, name, x, width, resample=lambda x: x):
        h = self._conv(
            f"{name}.in_layers.2", resample(functional.silu(self._norm(f"{name}.in_layers.0", x))), width
        )
        scale, shift = self._linear(f"{name}.emb_layers.1", self._time, 2 * width)[..., None, None].chunk(
            2, 1
        )
        h = functional.silu(self._norm(f"{name}.out_layers.0", h) * (1 + scale) + shift)
        kept = resample(x) if x.shape[1] == width else self._conv(f"{name}.skip_connection", x, width, 1)
        return kept + self._conv(f"{name}.out_layers.3", h, width)

    def _attention(self, name, x):
        flat, width = x.flatten(2), x.shape[1]
        by_head = self._conv(f"{name}.qkv", self._norm(f"{name}.norm", flat), 3 * width, 1).unflatten(
            1, (-1, 192)
        )
        query, key, value = by_head.chunk(3, 2)
        mixed = value @ (query.mT @ key / 8).softmax(-1).mT
        return x + self._conv(f"{name}.proj_out", mixed.flatten(1, 2), width, 1).view_as(x)

    def __call__(self, x, steps):
        angles = steps[:, None] * 1e4 ** (-torch.arange(16) / 16)
        time = functional.silu(self._linear("time_embed.0", torch.cat([angles.cos(), angles.sin()], 1), 128))
        self._time = functional.silu(self._linear("time_embed.2", time, 128))
        skips = [self._conv("input_blocks.0.0", x, WIDTHS[0])]
        for width, attends in zip(WIDTHS, ATTENDS, strict=True):
            for _ in range(DEPTH):
                h = self._residual(f"input_blocks.{len(skips)}.0", skips[-1], width)
                skips.append(self._attention(f"input_blocks.{len(skips)}.1", h) if attends else h)
            if width != WIDTHS[-1]:
                skips.append(
                    self._residual(f"input_blocks.{len(skips)}.0", skips[-1], width, torch.nn.AvgPool2d(2))
                )
        h = self._attention("middle_block.1", self._residual("middle_block.0", skips[-1], WIDTHS[-1]))
        h = self._residual("middle_block.2", h, WIDTHS[-1])
        for block in range(len(skips)):
            level, name = len(WIDTHS) - 1 - block // (DEPTH + 1), f"output_blocks.{block}"
            h = self._residual(f"{name}.0", torch.cat([h, skips.pop()], 1), WIDTHS[level])
            if ATTENDS[level]:
                h = self._attention(f"{name}.1", h)
            if level and block % (DEPTH + 1) == DEPTH:
                h = self._residual(
                    f"{name}.{1 + ATTENDS[level]}", h, WIDTHS[level], torch.nn.Upsample(scale_factor=2)
                )
        return self._conv("out.2", functional.silu(self._norm("out.0", h)), 6)


@pytest.fixture(scope="module")
def reference():
    network = Reference()
    network(torch.zeros(1, 3, 16, 16), torch.zeros(1))
    return network


def test_the_converted_network_computes_the_same_as_the_original(reference):
    x, steps = torch.randn(2, 3, 16, 16, generator=torch.Generator().manual_seed(1)), torch.tensor([3, 700])
    network, scheduler = converted(reference.weights)
    assert torch.allclose(network(x, steps).sample, reference(x, steps), atol=1e-3)
    assert scheduler.config.variance_type == "learned_range"


def test_the_paper_preset_runs_from_such_a_file(reference, tmp_path, monkeypatch):
    torch.save(reference.weights, tmp_path / "uncond.pt")
    monkeypatch.setattr(published, "STEPS", 2)
    settings = Settings("paddh", "paper", "absorbing", prior=str(tmp_path / "uncond.pt"))
    result = reconstruct(stained_discs()[0], settings)
    assert np.isfinite(result.intensity).all()
    assert result.details["prior"] == settings.prior


@pytest.mark.parametrize("spoil", ["object", "missing", "labels", "list", "text"])
def test_a_file_of_anything_else_is_refused(reference, tmp_path, spoil):
    file = tmp_path / "other.pt"
    contents = {
        "object": {**reference.weights, "made": datetime.date(2021, 7, 1)},
        "missing": {k: v for k, v in reference.weights.items() if k != "middle_block.0.in_layers.2.bias"},
        "labels": {**reference.weights, "label_emb.weight": torch.zeros(10, 128)},
        "list": [torch.zeros(3)],
    }
    if spoil == "text":
        file.write_text("<html>Not found</html>")
    else:
        torch.save(contents[spoil], file)
    with pytest.raises(InputError, match="plain weights"):
        load_prior(file, torch.device("cpu"))
