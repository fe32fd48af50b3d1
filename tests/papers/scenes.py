"""Small holograms of known objects, and small diffusion networks."""

import numpy as np
import torch
from diffusers import DDPMScheduler, UNet2DModel

from recon.capture import Capture, Frame
from recon.rig import Rig


def stained_discs(side=56, noise=0.05):
    """Return a one-colour capture of an absorbing object, and its amplitude."""
    wavelength_m, pitch_m, distance_m, grid = 532e-9, 1.12e-6, 100e-6, 256
    y, x = np.mgrid[:grid, :grid] - grid // 2
    amplitude = 1 - 0.7 * (np.hypot(y + 6, x + 5) < 9) - 0.5 * np.exp(-((y - 10) ** 2 + (x - 9) ** 2) / 40)
    f = np.fft.fftfreq(grid, pitch_m)
    axial = np.sqrt(wavelength_m**-2 - f[:, None] ** 2 - f**2)
    field = np.fft.ifft2(np.fft.fft2(amplitude) * np.exp(2j * np.pi * distance_m * axial))
    seen = (slice((grid - side) // 2, (grid + side) // 2),) * 2
    hologram = (abs(field[seen]) + np.random.default_rng(3).normal(0, noise, (side, side))) ** 2
    rig = Rig((wavelength_m,), pitch_m, distance_m)
    return Capture(rig, (Frame(hologram),), flat=np.ones((side, side))), amplitude[seen]


def amplitude_error(result, amplitude):
    return np.sqrt(np.mean((np.sqrt(result.intensity[0]) - amplitude) ** 2))


def save_prior(folder, channels=3, pipeline=False, **schedule):
    """Save a tiny network with random weights, as diffusers lays it out."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = UNet2DModel(
            sample_size=32,
            in_channels=channels,
            out_channels=channels,
            block_out_channels=(4, 4),
            down_block_types=("DownBlock2D",) * 2,
            up_block_types=("UpBlock2D",) * 2,
            layers_per_block=1,
            norm_num_groups=2,
            add_attention=False,
        )
    network.save_pretrained(folder / "unet" if pipeline else folder)
    DDPMScheduler(**schedule).save_pretrained(folder / "scheduler" if pipeline else folder)
    return str(folder)
