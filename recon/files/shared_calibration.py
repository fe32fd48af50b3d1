"""Calibration frames that a folder holds once for all of its captures, each in a file of its own."""

import io
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py

from recon.capture import Capture
from recon.errors import InputError
from recon.files import layout
from recon.files.disk import write_bytes

_LOST = "lost_calibration"


def share(folder: Path, capture: Capture) -> layout.Loans:
    """Save those of a capture's calibration frames that the folder lacks, and say where each one is."""
    loans = {}
    for name, pixels in layout.calibration_of(capture).items():
        checksum = layout.checksum(pixels)
        path = folder / f"{name}-{checksum:08x}.calibration"
        if not path.exists():
            with h5py.File(image := io.BytesIO(), "w") as file:
                layout.put_calibration(file, {name: pixels})
            write_bytes(path, image.getbuffer(), overwrite=True)
        loans[name] = path.name, checksum
    return loans


def completed(capture: Capture, folder: Path, loans: layout.Loans) -> Capture:
    """The capture with the frames that its neighbours hold. `lost_note` names any that they do not."""
    found: dict[str, Any] = {}
    for name, (lender, checksum) in loans.items():
        with suppress(InputError), layout.opened(folder / Path(lender).name) as file:
            if (dataset := file["calibration"][name]).attrs["crc32"] == checksum:
                found[name] = layout.get_array(dataset)
    if lost := {name: lender for name, (lender, _) in loans.items() if name not in found}:
        found["metadata"] = {**capture.metadata, _LOST: lost}
    return replace(capture, **found)


def lost_note(capture: Capture) -> str:
    """A sentence on the calibration frames that were recorded with a capture but are gone, or none."""
    held = layout.calibration_of(capture)
    lost = {name: file for name, file in capture.metadata.get(_LOST, {}).items() if name not in held}
    if not lost:
        return ""
    return (
        f"This capture lacks its calibration ({', '.join(lost)}), which may put the maps in error; "
        f"put the original {', '.join(dict.fromkeys(lost.values()))} beside it."
    )
