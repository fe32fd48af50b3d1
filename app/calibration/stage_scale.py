"""How far the light really travels per unit of the stage's count, from the frames of a scan alone.

One field must explain every frame, which it can do only with the right distances between them. That needs
neither the focus nor a model of the sample, whereas focusing each frame is biased by thick objects.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import optimize

from app.calibration.focus_curve import ScanPoint
from recon.model.grid.propagate import Canvas, axial_per_m
from recon.rig import Rig

SCALES = np.geomspace(0.45, 2.2, 11)
MOST_FRAMES = 6
STEPS = 40
MOST_MISFIT = 0.15
"""The share of the change between frames that may stay unexplained. Drift or a strong lens leaves 0.3."""


def stage_scale(points: Sequence[ScanPoint], rig: Rig, pitch_m: float) -> float | None:
    """Return distance over stage travel, or None where no field fits. `pitch_m` is that of the planes."""
    points = [
        points[round(index)] for index in np.linspace(0, len(points) - 1, min(len(points), MOST_FRAMES))
    ]
    intensities = torch.from_numpy(np.array([point.centre for point in points])).clamp_min(0)
    amplitudes = (intensities / intensities.mean((1, 2), keepdim=True)).sqrt()
    change = float((amplitudes - amplitudes.mean(0)).square().sum())
    canvas = Canvas.around((amplitudes.shape[1], amplitudes.shape[2]), 32)
    axial = axial_per_m(canvas.shape, pitch_m, rig)[0]
    positions_m = torch.tensor([point.position_m for point in points], dtype=torch.float64)
    phases_rad = 2 * np.pi * (positions_m - positions_m.mean())[:, None, None] * axial.nan_to_num()

    def misfit(scale: float) -> float:
        """Fit the field midway along the scan to the amplitudes, by gradient descent with momentum."""
        transfer = (torch.exp(1j * scale * phases_rad) * axial.isfinite()).to(torch.complex64)
        spectrum = ahead = torch.fft.fft2(torch.ones(canvas.shape))
        for step in range(STEPS):
            fields = canvas.crop(torch.fft.ifft2(ahead * transfer))
            excess = fields - amplitudes * fields.sgn()
            better = ahead - (torch.fft.fft2(canvas.embed(excess)) * transfer.conj()).mean(0)
            spectrum, ahead = better, better + step / (step + 3) * (better - spectrum)
        return float(excess.abs().square().sum())

    best = int(np.argmin([misfit(scale) for scale in SCALES]))
    if best in (0, len(SCALES) - 1):
        return None
    found = optimize.minimize_scalar(misfit, bounds=SCALES[[best - 1, best + 1]], options={"xatol": 2e-3})
    return float(found.x) if found.fun < MOST_MISFIT * change else None
