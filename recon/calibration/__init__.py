"""Measuring a microscope from its own frames. The two fits load torch when they are first named."""

import importlib
from typing import TYPE_CHECKING, Any

from recon.errors import DuoHoloError

if TYPE_CHECKING:
    from recon.calibration.fringes import fit_fringes
    from recon.calibration.scan import ScanFit, fit_scan

__all__ = ["NoDrift", "PoorTarget", "ScanFit", "fit_fringes", "fit_scan"]
_HOMES = {"fit_fringes": "fringes", "fit_scan": "scan", "ScanFit": "scan"}


class PoorTarget(DuoHoloError):
    """The scanned sample cannot measure the optics."""


class NoDrift(DuoHoloError):
    """The reference's phase has moved too little between the backgrounds."""


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
