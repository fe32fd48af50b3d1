"""Open a hologram and its calibration frames, or a capture file, as a `Capture`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from recon.capture import Capture, Frame, Pixels, is_rgb
from recon.errors import InputError
from recon.files.bit_depth import padded_depth, to_counts
from recon.files.capture_file import is_capture_file, read_capture
from recon.files.colour_or_stack import settled
from recon.files.disk import AnyPath, Tell
from recon.files.images import Image, read_image, variables_in
from recon.files.other_optics import with_rig_file
from recon.files.rig_file import read_rig
from recon.files.shared_calibration import lost_note
from recon.files.tone_curve import ToneCurve
from recon.rig import Rig


class NeedsRig(InputError):
    """An image was opened with nothing to say what optics recorded it."""


class NeedsPage(InputError):
    """A stack was opened with nothing to say which of its pages is the hologram."""

    def __init__(self, message: str, pages: int = 0) -> None:
        super().__init__(message)
        self.pages = pages


def _pages_of(image: Image, path: Path, tell: Tell) -> Pixels:
    if image.lossy:
        tell(f"{path.name} is a JPEG, whose lossy compression distorts fringes; prefer TIFF or PNG.")
    if image.stacks_last and image.layers is not None:
        tell(f"{path.name} was read as one RGB picture. If it holds three frames, save each on its own.")
    return image.pages


def _curve_of(image: Image, path: Path, linear: bool, tell: Tell) -> ToneCurve | None:
    if linear:
        return None
    if image.curve:
        tell(
            f"{path.name} declares {image.curve}, which was undone. "
            "If its values are the camera's own counts, open it with --linear."
        )
    elif image.has_profile:
        tell(f"{path.name} has a colour profile, which was not undone; its values were taken as linear.")
    return image.curve


def _light(stored: Pixels, counts: Pixels, curve: ToneCurve | None, rig: Rig) -> Pixels:
    if curve is None:
        return counts
    return curve.undone(counts, 2 ** min(rig.bit_depth or 16, 8 * stored.itemsize) - 1)


def read_companion(path: AnyPath, role: str, hologram: AnyPath, variable: str | None) -> Image:
    """Read a dark, flat, background or further frame.

    Of several pictures in a .mat file it is `variable`, unless that is the hologram itself or is not
    there; then it is the one that is named for its `role`.
    """
    if len(names := variables_in(path)) < 2:
        return read_image(path)
    is_hologram = Path(path).resolve() == Path(hologram).resolve()
    if variable in names and not is_hologram:
        return read_image(path, variable=variable)
    if named := [name for name in names if name.lower() == role]:
        return read_image(path, variable=named[0])
    way = "save it on its own" if is_hologram else "choose it with --variable"
    raise InputError(f"{path} holds several pictures ({', '.join(names)}); name one {role}, or {way}.")


def _one_per_wavelength(pages: Pixels, rig: Rig) -> bool:
    return pages.ndim == 3 and len(pages) == len(rig.wavelengths_m)


def is_one_hologram(pages: Pixels, rig: Rig) -> bool:
    """Whether the pages of an image are one frame, or one plane per wavelength, as against a stack."""
    return len(pages) == 1 or (_one_per_wavelength(pages, rig) and rig.bayer_pattern is None)


def _hologram(path: Path, pages: Pixels, rig: Rig, page: int | None) -> Pixels:
    if page is not None:
        if not 1 <= page <= len(pages):
            raise InputError(f"{path} has no page {page}; its pages run from 1 to {len(pages)}.")
        return np.array(pages[page - 1])
    if not is_one_hologram(pages, rig):
        planes = _one_per_wavelength(pages, rig)
        other = "remove bayer_pattern if each is one wavelength" if planes else "solve all with duoholo batch"
        raise NeedsPage(
            f"{path} is a stack of {len(pages)} pages; choose one with --page, or {other}.", len(pages)
        )
    return pages[0] if len(pages) == 1 else pages


def _calibration(pages: Pixels, path: Path, hologram: Pixels, tell: Tell) -> Pixels:
    """A stack of calibration frames is averaged."""
    if is_rgb(hologram) and pages.ndim == 3:
        pages = np.repeat(pages[..., None], 3, axis=-1)  # a dark frame's colours may well be equal
    if pages.shape == hologram.shape:
        return pages
    if len(pages) == 1:
        return np.asarray(pages[0])
    if hologram.ndim == 3 and not is_rgb(hologram):
        raise InputError(f"{path} has {len(pages)} pages, but the hologram has one for each wavelength.")
    tell(f"The {len(pages)} pages of {path.name} were averaged.")
    return np.asarray(pages.mean(axis=0), np.float32)


def open_capture(
    path: AnyPath,
    rig: Rig | AnyPath | None = None,
    *,
    dark: AnyPath | None = None,
    flat: AnyPath | None = None,
    background: AnyPath | None = None,
    also: Sequence[tuple[AnyPath, float]] = (),
    page: int | None = None,
    variable: str | None = None,
    linear: bool = False,
    image: Image | None = None,
    check_distance: bool = True,
    tell: Tell = lambda note: None,
) -> Capture:
    """Open an image with its rig, or a capture file, in which whatever is given takes the stored one's place.

    `also` holds (file, distance_m) for further frames of the scene. `page` counts from 1.
    `linear` takes a PNG's values as counts, whatever curve it declares.
    `image` is the file as read already, which spares reading a stack again for each page.
    `check_distance` refuses one at which no fringes form; a scan passes through such distances.
    `tell` is called with each thing that the operator should know, such as that a file is lossy.
    """
    path = Path(path)
    if rig is not None and not isinstance(rig, Rig):
        rig = read_rig(rig)
    changes: dict[str, Any] = {}
    if is_capture_file(path):
        if page is not None:
            raise InputError(f"{path} is a capture file, which has no pages; leave out --page.")
        capture = read_capture(path)
        if rig is not None:
            capture = with_rig_file(capture, rig)
            if not math.isclose(first_m := capture.distances_m[0], rig.distance_m):
                tell(f"distance_mm is the stored rig's, so the stage's record stands: {first_m * 1e3:g} mm.")
        rig, frames = capture.rig, list(capture.frames)
        padded = "padded_bits" in capture.metadata
    else:
        capture, image = None, image or read_image(path, variable=variable)
        if rig is None:
            raise NeedsRig(f"{path} does not say what optics recorded it; give a rig file with --rig.")
        pixels = _hologram(path, _pages_of(settled(image, rig), path, tell), rig, page)
        changes["metadata"] = {"source": path.name} | ({"page": page} if page else {})
        bits = padded_depth(pixels, rig.bit_depth)
        padded = bits is not None
        if bits is not None:
            rig = replace(rig, bit_depth=bits)
            changes["metadata"]["padded_bits"] = 16 - bits
            tell(
                f"{path.name} holds {bits} bits at the top of 16; all frames were read as {bits}-bit counts."
            )
        if curve := _curve_of(image, path, linear, tell):
            # Its values are no longer integers, which would show where they clip.
            rig = replace(rig, bit_depth=min(rig.bit_depth or 16, 8 * pixels.itemsize))
            changes["metadata"]["curve_undone"] = str(curve)
        frames = [Frame(_light(pixels, to_counts(path, pixels, rig.bit_depth), curve, rig))]

    def counts(file: AnyPath, role: str = "frame") -> Pixels:
        other = read_companion(file, role, path, variable)
        # It is from the same camera, so in colour only if the hologram is.
        pages = _pages_of(other if is_rgb(frames[0].pixels) else other.as_stack(), Path(file), tell)
        shifted = to_counts(Path(file), pages, rig.bit_depth, like_padded=padded, lit=role != "dark")
        return _light(pages, shifted, _curve_of(other, Path(file), linear, tell), rig)

    frames += [Frame(_hologram(Path(file), counts(file), rig, None), distance_m) for file, distance_m in also]
    for name, file in {"flat": flat, "background": background, "dark": dark}.items():
        if file is not None:
            changes[name] = _calibration(counts(file, name), Path(file), frames[0].pixels, tell)

    if capture is None:
        name = path.stem if page is None else f"{path.stem} page {page}"
        capture = Capture(rig, tuple(frames), name=name, **changes)
    else:
        capture = replace(capture, rig=rig, frames=tuple(frames), **changes)
    if note := lost_note(capture):
        tell(note)
    for distance_m in capture.distances_m if check_distance else ():
        replace(rig, distance_m=distance_m).check_fringes(capture.shape)
    return capture
