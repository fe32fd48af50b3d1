"""OME-TIFF, with the scale where both Bio-Formats and plain ImageJ look for it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from recon.measure.study import Study


def description(study: Study, captions: Sequence[str]) -> str:
    about = {"map": ", ".join(captions)} | study.provenance
    return "; ".join(f"{key}: {text}" for key, text in about.items())


def write_ome(
    path: Path,
    study: Study,
    captions: Sequence[str],
    planes: Any,
    metadata: Mapping[str, Any],
    **options: Any,
) -> None:
    """`captions` name the channels. `metadata` must hold the `axes`; `options` go to tifffile."""
    import tifffile

    pitch_um = study.result.rig.sample_pitch_m * 1e6
    tifffile.imwrite(
        path,
        planes,
        ome=True,
        photometric="minisblack",
        # Plain ImageJ takes its scale from these tags, and Bio-Formats from the OME sizes.
        resolution=(1e4 / pitch_um,) * 2,
        resolutionunit="CENTIMETER",
        metadata={
            "Name": study.provenance.get("capture", ""),
            "Description": description(study, captions),
            "PhysicalSizeX": pitch_um,
            "PhysicalSizeXUnit": "µm",
            "PhysicalSizeY": pitch_um,
            "PhysicalSizeYUnit": "µm",
            "Channel": {"Name": list(captions)},
            **metadata,
        },
        **options,
    )
