"""Lining up frames from several distances, since a stage never runs exactly along the axis."""

import torch

from recon.model.bench import Bench
from recon.model.filters import blur
from recon.model.forward import ForwardModel

_MOST_SHIFT_PX = 24  # Further off, one object may be matched with its neighbour.


def registered(model: ForwardModel, benches: list[Bench]) -> list[Bench]:
    """Give each bench the frames' sideways shifts, from the correlation of their back-propagated fields."""
    seen = model.observation
    if len(seen.distances_m) == 1:
        return benches
    fringes = seen.planes - blur(seen.planes, 2 * seen.fresnel_px)
    spectra = torch.fft.fft2(seen.canvas.embed(fringes)) * model.at(Bench.ideal(seen)).transfer.conj()
    cross = (spectra * spectra[:1].conj()).sum(1)
    # Partial whitening sharpens the peak, which the broad twin image would otherwise pull aside.
    cross /= (cross.abs() + 1e-3 * cross.abs().mean()).sqrt()
    correlation = torch.fft.fftshift(torch.fft.ifft2(cross).real, (1, 2))
    rows, columns = seen.canvas.shape
    y, x = (torch.arange(n, device=seen.device) - n // 2 for n in (rows, columns))
    correlation.masked_fill_(y[:, None] ** 2 + x**2 > (_MOST_SHIFT_PX / seen.binning) ** 2, -torch.inf)
    peaks = correlation.flatten(1).argmax(1)
    placement = torch.zeros_like(benches[0].placement)
    placement[1:, 1] = (peaks[1:] // columns - rows // 2) * seen.binning
    placement[1:, 2] = (peaks[1:] % columns - columns // 2) * seen.binning
    return [bench._replace(placement=placement) for bench in benches]
