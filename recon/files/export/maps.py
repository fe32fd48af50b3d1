"""Maps as data: OME-TIFF for Fiji, Simple Field for Gwyddion, X3P for metrology and npz for scripts."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from recon.errors import InputError
from recon.files.disk import AnyPath, suffix_among, writing
from recon.files.export.figures import FIGURE_SUFFIXES, write_map_figure
from recon.files.export.objects.pictures import OBJECT_MAPS, export_object_map
from recon.files.export.ome_tiff import description, write_ome
from recon.measure.layers import Layer, layer
from recon.measure.study import Study
from recon.version import __version__


def _write_tiff(path: Path, study: Study, shown: Layer) -> None:
    planes, axes = (shown.shown, "CYX") if len(shown.planes) > 1 else (shown.shown[0], "YX")
    write_ome(path, study, shown.captions, planes, {"axes": axes})


def _write_gwyddion(path: Path, study: Study, shown: Layer) -> None:
    import gsffile

    if len(shown.planes) > 1:
        wavelengths = study.provenance["wavelengths"]
        raise InputError(f"A Gwyddion file holds one map; choose between {wavelengths} with --wavelength.")
    rows, columns = shown.planes[0].shape
    about = study.provenance
    text = about | {"Title": f"{about.get('capture', '')}: {shown.labels[0]}, {about['method']}"}
    header = {
        "XReal": columns * study.surface.pitch_m,
        "YReal": rows * study.surface.pitch_m,
        "XYUnits": "m",
        **({"ZUnits": shown.si_unit} if shown.si_unit else {}),
        # The writer forbids "=" in a value; its full-width twin reads the same.
        **{key: value.replace("=", "＝") for key, value in text.items()},
    }
    gsffile.write_gsf(path, shown.planes[0], header)


def _write_x3p(path: Path, study: Study, shown: Layer) -> None:
    import x3pio

    if shown.name != "height":
        raise InputError("X3P holds heights only; export the height map, with both refractive indices.")
    metadata = x3pio.Metadata.for_software("DuoHolo", __version__, date=study.time or study.result.created)
    metadata.comment = description(study, shown.captions)
    pitch_m = study.surface.pitch_m
    x3pio.write(
        path,
        shown.planes[0, ::-1],  # X3P is right-handed: y runs up the picture, so the bottom row comes first
        x_scale=pitch_m,
        y_scale=pitch_m,
        z_type=x3pio.DataType.FLOAT32,
        metadata=metadata,
        revision=x3pio.Revision.ISO5436_2000,  # common readers refuse the newer one
    )


def _write_npz(path: Path, study: Study, shown: Layer) -> None:
    key = "spread_of_" * shown.is_spread + ("optical_thickness" if shown.name == "thickness" else shown.name)
    arrays: dict[str, Any] = {
        f"{key}_{shown.si_unit}".rstrip("_"): shown.planes[0] if shown.si_unit == "m" else shown.planes,
        "labels": shown.labels,
        "trusted": study.result.trust_of(shown.name),
        "sample_pitch_m": study.surface.pitch_m,
        "wavelengths_m": study.result.rig.wavelengths_m,
        "about": json.dumps(study.provenance, ensure_ascii=False),
    }
    np.savez(path, **arrays)


_WRITERS = {
    ".tif": _write_tiff,
    ".tiff": _write_tiff,
    ".gsf": _write_gwyddion,
    ".x3p": _write_x3p,
    ".npz": _write_npz,
    **dict.fromkeys(FIGURE_SUFFIXES, write_map_figure),
}
MAP_SUFFIXES = tuple(_WRITERS)


def export_map(
    study: Study,
    path: AnyPath,
    name: str | None = None,
    *,
    wavelength_m: float | None = None,
    spread: bool = False,
    keep_untrusted: bool = False,
    overwrite: bool = False,
) -> None:
    """Write one map, as data or as a figure. By default it is the thickness, or for X3P the height."""
    if name in OBJECT_MAPS:
        export_object_map(study, path, name, overwrite=overwrite)
        return
    suffix = suffix_among(path, MAP_SUFFIXES, "a map")
    name = name or ("height" if suffix == ".x3p" else "thickness")
    if wavelength_m is not None and name in ("thickness", "height", "uncertainty", "residual"):
        raise InputError(
            f"There is one {name} map for all wavelengths; only phase and intensity have one each."
        )
    shown = layer(study, name, wavelength_m=wavelength_m, spread=spread, keep_untrusted=keep_untrusted)
    with writing(path, overwrite=overwrite) as scratch:
        _WRITERS[suffix](scratch, study, shown)
