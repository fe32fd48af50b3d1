"""Read the pixels of an image file at their full depth, whatever its container."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from recon.capture import Pixels
from recon.errors import InputError
from recon.files.disk import AnyPath, reading
from recon.files.ome import planes_of
from recon.files.tone_curve import ToneCurve, declared_curve

if TYPE_CHECKING:
    from tifffile import TiffFile, TiffPage

LONGEST_SIDE = 8192
MOST_VALUES = 2**30
"""In one file, over all of its pages and colours."""
SHORTEST_SIDE = 16

# The decoders' remarks on a damaged file belong in a log, not beside the operator's one sentence.
for _decoder in ("tifffile", "imagecodecs"):
    logging.getLogger(_decoder).addHandler(logging.NullHandler())


@dataclass(frozen=True, eq=False)
class Image:
    pages: Pixels
    """(page, y, x), or (page, y, x, 3) for colour. Grey saved as colour is grey again; alpha is dropped."""
    lossy: bool = False
    layers: Pixels | None = None
    """(3 or 4, y, x): the one page's colours, if the file would hold a stack of frames in the same way."""
    stacks_last: bool = False
    """The format's custom is to stack frames along the axis that also holds colours, as in MATLAB."""
    curve: ToneCurve | None = None
    """What the file says was done to the light. `pages` are as stored."""
    has_profile: bool = False
    """A PNG with an ICC colour profile, whose curve is not read."""

    def as_stack(self) -> "Image":
        """The same with its `layers`, if it has any, as its pages."""
        return self if self.layers is None else Image(_native(self.layers), self.lossy)


def _unmarked(pages: Pixels, *, stacks_last: bool = False) -> Image:
    """An image from (page, y, x, sample), whose file does not vouch that the samples are colours."""
    layers = np.moveaxis(pages[0], -1, 0) if len(pages) == 1 and pages.shape[-1] > 2 else None
    return Image(pages, layers=layers, stacks_last=stacks_last)


def _check_size(path: Path, rows: int, columns: int, values: int) -> None:
    if not SHORTEST_SIDE <= min(rows, columns) <= max(rows, columns) <= LONGEST_SIDE:
        raise InputError(
            f"{path} is {columns} × {rows} pixels, "
            f"but each side must be from {SHORTEST_SIDE} to {LONGEST_SIDE}."
        )
    if values > MOST_VALUES:
        raise InputError(f"{path} holds more than {MOST_VALUES:,} values; split it into smaller files.")


def _pages(array: Pixels, axes: str) -> Pixels:
    """Arrange an array with tifffile's axis letters as (page, y, x, sample)."""
    colour = "S" if "S" in axes else "C"
    if colour not in axes or (colour == "C" and array.shape[axes.index("C")] != 3):
        array, axes, colour = array[..., None], axes + "S", "S"
    array = np.moveaxis(array, [axes.index(axis) for axis in ("Y", "X", colour)], [-3, -2, -1])
    return array.reshape(-1, *array.shape[-3:])


def _tiff_pages(path: Path, tiff: "TiffFile") -> tuple["TiffPage", Pixels]:
    """The first page's description, and all pixels as (page, y, x, sample)."""
    # tifffile's series would follow these headers into other files, and make up the pages that are missing.
    of_a_set = tiff.is_ome or tiff.is_micromanager
    every: Iterable[Any] = tiff.pages if of_a_set else tiff.series
    parts = [one for one in every if not one.keyframe.is_reduced]
    first = parts[0].keyframe
    planes = planes_of(tiff.ome_metadata, len(parts))
    values = max(sum(one.size for one in parts), planes.claimed * first.size)
    _check_size(path, first.imagelength, first.imagewidth, values)
    if any(one.keyframe.shape != first.shape or one.dtype != first.dtype for one in parts):
        raise InputError(f"{path} holds pictures of different sizes or depths; save the hologram alone.")
    # tifffile reads what is left of a file that was cut short, and only logs the loss.
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise EOFError("the chain of pages does not end")
    if of_a_set:
        stack = np.stack([parts[index].asarray() for index in planes.order])
        return first, _pages(stack.reshape(*planes.shape, *first.shape), planes.axes + first.axes)
    pages = np.concatenate([_pages(one.asarray(), one.axes) for one in parts])
    if len(pages) * pages.shape[-1] < (tiff.imagej_metadata or {}).get("images", 1):
        raise EOFError("pages are missing")
    return first, pages


def _read_tiff(path: Path, variable: str | None) -> Image:
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        first, pages = _tiff_pages(path, tiff)
        # tifffile saves a bare stack of three or four frames as colour planes, and ImageJ as channels.
        in_channels = first.samplesperpixel < pages.shape[-1]
        in_planes = in_channels or first.planarconfig == tifffile.PLANARCONFIG.SEPARATE
        if not tiff.is_imagej:  # ImageJ keeps the data as it is, and uses both tags for display only
            if first.photometric == tifffile.PHOTOMETRIC.PALETTE and first.colormap is not None:
                palette = first.colormap.T
                if first.bitspersample <= 8:
                    palette = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
                pages = palette[pages[..., 0]]
            elif first.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pages.dtype.kind == "u":
                pages = 2**first.bitspersample - 1 - pages
        if first.photometric == tifffile.PHOTOMETRIC.SEPARATED:
            raise InputError(f"{path} holds printing inks (CMYK), not camera pixels.")
        if pages.shape[-1] == 2 and tifffile.EXTRASAMPLE.UNSPECIFIED in first.extrasamples:
            pages = _pages(pages, "QYXQ")  # two planes, not grey with alpha
        lossy = "JPEG" in tifffile.COMPRESSION(first.compression).name.split("_")
        return replace(_unmarked(pages) if in_planes else Image(pages), lossy=lossy)


def _read_picture(path: Path, variable: str | None) -> Image:
    from PIL import BmpImagePlugin, JpegImagePlugin, PngImagePlugin

    # By class, since PIL.Image.open applies a size limit of its own before the header can be seen.
    opener = {".png": PngImagePlugin.PngImageFile, ".bmp": BmpImagePlugin.BmpImageFile}.get(
        path.suffix.lower(), JpegImagePlugin.JpegImageFile
    )
    with opener(path) as picture:
        count = getattr(picture, "n_frames", 1)
        _check_size(path, picture.height, picture.width, count * picture.height * picture.width)
        if picture.format == "PNG":
            import imagecodecs  # Pillow cuts 16-bit colour to 8 bits

            decode = imagecodecs.apng_decode if count > 1 else imagecodecs.png_decode
            pixels = decode(path.read_bytes())
        else:
            pixels = np.asarray(picture.convert("RGB"))
        image = Image(pixels.reshape(count, picture.height, picture.width, -1), picture.format == "JPEG")
        if picture.format == "PNG":
            return replace(
                image, curve=declared_curve(picture.info), has_profile="icc_profile" in picture.info
            )
        return image


def _array_axes(path: Path, shape: Sequence[int], pages_last: bool) -> str:
    """Name the axes of a bare array, and check its size. A last axis of 3 may be colour."""
    if len(shape) == 2:
        axes = "YX"
    elif len(shape) == 3 and shape[-1] in (3, 4) and not (pages_last and shape[-1] == 4):
        axes = "YXS"
    elif len(shape) == 3:
        axes = "YXQ" if shape[-1] < SHORTEST_SIDE or (pages_last and shape[0] >= SHORTEST_SIDE) else "QYX"
    elif len(shape) == 4 and shape[-1] == 3:
        axes = "QYXS"
    else:
        raise InputError(f"{path} holds an array of shape {tuple(shape)}, which is not a picture.")
    _check_size(path, shape[axes.index("Y")], shape[axes.index("X")], math.prod(shape))
    return axes


def _read_npy(path: Path, variable: str | None) -> Image:
    mapped = np.load(path, mmap_mode="r")
    axes = _array_axes(path, mapped.shape, pages_last=False)
    return _unmarked(_pages(np.array(mapped), axes))


def _pictures(shapes: dict[str, Sequence[int]]) -> list[str]:
    return [name for name, shape in shapes.items() if sum(side >= SHORTEST_SIDE for side in shape) >= 2]


def _mat_shapes(path: Path) -> dict[str, Sequence[int]]:
    import h5py
    import scipy.io

    if not h5py.is_hdf5(path):
        return {name: shape for name, shape, _ in scipy.io.whosmat(path)}
    with path.open("rb") as stream, h5py.File(stream) as file:  # MATLAB's -v7.3, whose axes are reversed
        return {name: item.shape[::-1] for name, item in file.items() if isinstance(item, h5py.Dataset)}


def variables_in(path: AnyPath) -> list[str]:
    """The names of the pictures in a .mat file. Other images have none."""
    if (path := Path(path)).suffix.lower() != ".mat":
        return []
    with reading(path, "a .mat image"):
        return _pictures(_mat_shapes(path))


def _choose_variable(path: Path, variable: str | None) -> tuple[str, str]:
    names = _pictures(shapes := _mat_shapes(path))
    if not names:
        raise InputError(f"{path} holds no array that could be a picture.")
    if len(names) > 1 and variable not in names:
        raise InputError(f"{path} holds several pictures ({', '.join(names)}); choose one with --variable.")
    if variable not in (None, *names):
        raise InputError(f"{path} holds no picture named {variable}, only {names[0]}.")
    name = variable or names[0]
    return name, _array_axes(path, shapes[name], pages_last=True)


def _read_mat(path: Path, variable: str | None) -> Image:
    import h5py
    import scipy.io

    name, axes = _choose_variable(path, variable)
    if h5py.is_hdf5(path):
        with path.open("rb") as stream, h5py.File(stream) as file:
            return _unmarked(_pages(file[name][()].T, axes), stacks_last=True)
    return _unmarked(_pages(scipy.io.loadmat(path, variable_names=[name])[name], axes), stacks_last=True)


_READERS: dict[str, Callable[[Path, str | None], Image]] = {
    ".tif": _read_tiff,
    ".tiff": _read_tiff,
    ".png": _read_picture,
    ".bmp": _read_picture,
    ".jpg": _read_picture,
    ".jpeg": _read_picture,
    ".npy": _read_npy,
    ".mat": _read_mat,
}
IMAGE_SUFFIXES = tuple(_READERS)


def _native(pixels: Pixels) -> Pixels:
    return np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))


def read_image(path: AnyPath, *, variable: str | None = None) -> Image:
    """Read every page. `variable` names the array in a .mat file that holds several."""
    path = Path(path)
    suffix = path.suffix.lower()
    with reading(path, f"a {suffix} image" if suffix in _READERS else "an image"):
        if suffix not in _READERS:
            raise InputError(f"{path} is not an image that DuoHolo opens ({', '.join(IMAGE_SUFFIXES)}).")
        image = _READERS[suffix](path, variable)
        pages = image.pages
        if pages.dtype.kind not in "uif":
            raise InputError(f"{path} holds values of type {pages.dtype.name}, not a camera's intensities.")
        if pages.shape[-1] > 4:
            raise InputError(f"{path} holds {pages.shape[-1]} values per pixel, not grey or RGB.")
        grey = pages.shape[-1] < 3 or all(
            np.array_equal(pages[..., 0], pages[..., colour], equal_nan=True) for colour in (1, 2)
        )
        pages = pages[..., 0] if grey else pages[..., :3]
        return replace(image, pages=_native(pages), layers=None if grey else image.layers)
