"""Lining up frames from several distances, since a stage never runs exactly along the axis."""

import torch
from torch import Tensor

from recon.compute.waves import fft2, ifft2
from recon.model.grid.filters import blur
from recon.model.instrument.microscope import Microscope

_MOST_SHIFT_PX = 24  # Further off, one object may be matched with its neighbour.


def shifts_px(model: Microscope) -> Tensor:
    """Return each later frame's (y, x) in sensor pixels, from the correlation of the refocused fringes."""
    seen = model.observation
    fringes = seen.planes - blur(seen.planes, 2 * seen.fresnel_px)
    spectra = fft2(seen.canvas.embed(fringes)) * model.transfer.conj()
    cross = (spectra[1:] * spectra[:1].conj()).sum(1)
    # Partial whitening sharpens the peak, which the broad twin image would otherwise pull aside.
    cross /= (cross.abs() + 1e-3 * cross.abs().mean()).sqrt()
    correlation = torch.fft.fftshift(ifft2(cross).real, (1, 2))
    rows, columns = seen.canvas.shape
    y, x = (torch.arange(n, device=seen.device) - n // 2 for n in (rows, columns))
    correlation.masked_fill_(y[:, None] ** 2 + x**2 > (_MOST_SHIFT_PX / seen.binning) ** 2, -torch.inf)
    peaks = correlation.flatten(1).argmax(1)
    return torch.stack([y[peaks // columns], x[peaks % columns]], 1) * seen.binning
