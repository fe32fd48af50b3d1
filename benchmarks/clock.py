"""What the timings share."""

import torch

from recon.solvers.timing import seconds_for

CPU = torch.device("cpu")


def round_trip_s(device=CPU):
    """Return the yardstick: two 640² complex planes propagated forward and back in plain torch."""
    planes, transfer = torch.randn(2, 2, 640, 640, dtype=torch.complex64, device=device)

    def ten_trips():
        for _ in range(10):
            there = torch.fft.ifft2(torch.fft.fft2(planes) * transfer)
            torch.fft.ifft2(torch.fft.fft2(there) * transfer.conj())

    return seconds_for(ten_trips, device, 8) / 10
