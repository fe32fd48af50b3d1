"""Files whose headers say more than their pixels: tone curves, OME sets and MATLAB's variables."""

import struct
import tracemalloc
import zlib
from dataclasses import replace

import cv2
import numpy as np
import pytest
import scipy.io
import tifffile

from recon.errors import InputError
from recon.files.images import read_image
from recon.files.opening import open_capture
from recon.files.rig_file import read_rig
from recon.model.camera.mosaic import clipped
from tests.files.samples import MONO_RIG, SHAPE, speckle

LIGHT = np.linspace(0, 1, SHAPE[0] * SHAPE[1]).reshape(SHAPE)
SRGB = np.where(LIGHT <= 0.0031308, 12.92 * LIGHT, 1.055 * LIGHT ** (1 / 2.4) - 0.055)


def png(path, values, dtype, **chunks):
    pixels = np.round(values * np.iinfo(dtype).max).astype(dtype)
    content, added = cv2.imencode(".png", pixels)[1].tobytes(), b""
    for name, body in chunks.items():
        chunk = name.encode() + body
        added += struct.pack(">I", len(body)) + chunk + struct.pack(">I", zlib.crc32(chunk))
    path.write_bytes(content[:33] + added + content[33:])
    return pixels


def gamma(value):
    return struct.pack(">I", round(value * 1e5))


@pytest.mark.parametrize(("dtype", "within"), [(np.uint8, 5e-3), (np.uint16, 3e-5)])
@pytest.mark.parametrize(
    ("values", "chunks", "named"),
    [
        (SRGB, {"sRGB": b"\0", "gAMA": gamma(1 / 2.2)}, "sRGB"),
        (LIGHT ** (1 / 1.8), {"gAMA": gamma(1 / 1.8)}, "gamma of 1.8"),
    ],
)
def test_a_declared_curve_is_undone_unless_the_values_are_called_linear(
    tmp_path, dtype, within, values, chunks, named
):
    path, notes, white = tmp_path / "a.png", [], np.iinfo(dtype).max
    stored = png(path, values, dtype, **chunks)
    capture = open_capture(path, MONO_RIG, flat=path, tell=notes.append)
    for pixels in (capture.frames[0].pixels, capture.flat):
        np.testing.assert_allclose(pixels / white, LIGHT, atol=within)
        np.testing.assert_array_equal(clipped(pixels, capture.rig.bit_depth), stored == white)
    assert named in notes[0] and "--linear" in notes[0]
    as_stored = open_capture(path, MONO_RIG, linear=True, tell=pytest.fail)
    np.testing.assert_array_equal(as_stored.frames[0].pixels, stored, strict=True)


def test_twelve_bits_under_a_curve_come_back_as_twelve_bit_light(tmp_path):
    png(tmp_path / "a.png", np.round(SRGB * 4095) * 16 / 65535, np.uint16, sRGB=b"\0")
    pixels = open_capture(tmp_path / "a.png", replace(MONO_RIG, bit_depth=12)).frames[0].pixels
    np.testing.assert_allclose(pixels, LIGHT * 4095, atol=1.2)


def test_a_gamma_of_one_changes_nothing_and_a_colour_profile_is_named(tmp_path):
    path, notes = tmp_path / "a.png", []
    for chunks in ({"gAMA": gamma(1)}, {"iCCP": b"screen\0\0" + zlib.compress(bytes(200))}):
        stored = png(path, LIGHT, np.uint8, **chunks)
        pixels = open_capture(path, MONO_RIG, tell=notes.append).frames[0].pixels
        np.testing.assert_array_equal(pixels, stored, strict=True)
    assert ["colour profile" in note for note in notes] == [True]


def ome(path, pages, *images):
    """Each image is (SizeC, SizeT, its TiffData elements)."""
    size = f'SizeX="{SHAPE[1]}" SizeY="{SHAPE[0]}" SizeZ="1"'
    body = "".join(
        f'<Image ID="Image:{index}"><Pixels DimensionOrder="XYCZT" Type="uint16" {size} '
        f'SizeC="{channels}" SizeT="{times}">{data}</Pixels></Image>'
        for index, (channels, times, data) in enumerate(images)
    )
    header = (
        f'<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">{body}</OME>'
    )
    tifffile.imwrite(path, pages, description=header, metadata=None, photometric="minisblack")


def test_each_file_of_a_multi_position_set_holds_its_own_pages(tmp_path):
    files = {tmp_path / f"Pos{n}.ome.tif": speckle(shape=(2, *SHAPE), seed=n) for n in range(3)}
    plane = (
        '<TiffData FirstT="{0}" IFD="{0}" PlaneCount="1"><UUID FileName="{1}">urn:uuid:{1}</UUID></TiffData>'
    )
    images = [(1, 2, "".join(plane.format(time, path.name) for time in (0, 1))) for path in files]
    for path, pages in files.items():
        ome(path, pages, *images)
    for path, pages in files.items():  # the last one is read alone
        np.testing.assert_array_equal(read_image(path).pages, pages)
        path.unlink()


def test_an_ome_header_orders_the_pages_and_adds_none(tmp_path):
    path, pages = tmp_path / "a.ome.tif", speckle(shape=(2, *SHAPE))
    ome(path, pages, (2, 1, '<TiffData FirstC="1" IFD="0"/><TiffData FirstC="0" IFD="1"/>'))
    np.testing.assert_array_equal(read_image(path).pages, pages[::-1])
    ome(path, pages, (1, 5, "<TiffData/>"))  # a recording that was stopped
    np.testing.assert_array_equal(read_image(path).pages, pages)
    colours = speckle(shape=(2, 3, *SHAPE))
    tifffile.imwrite(path, colours, photometric="minisblack", metadata={"axes": "TCYX"})
    np.testing.assert_array_equal(read_image(path).pages, np.moveaxis(colours, 1, -1))


def test_a_huge_claim_or_key_is_refused_in_little_memory(tmp_path):
    ome(tmp_path / "a.ome.tif", speckle(), (1, 10**8, '<TiffData PlaneCount="100000000"/>'))
    (tmp_path / "rig.toml").write_text("a." * 40_000 + "a = 1")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="holds more than"):
            read_image(tmp_path / "a.ome.tif")
        with pytest.raises(InputError, match="more than 200 dots"):
            read_rig(tmp_path / "rig.toml")
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_the_variable_reaches_calibration_frames_but_never_makes_the_hologram_its_own_dark(tmp_path):
    hologram, dark, flat = (speckle(seed=seed) for seed in range(3))
    scipy.io.savemat(both := tmp_path / "a.mat", {"img": hologram, "Dark": dark})
    scipy.io.savemat(tmp_path / "flat.mat", {"mask": dark, "img": flat})
    scipy.io.savemat(tmp_path / "one.mat", {"other": flat})
    files = {"dark": both, "flat": tmp_path / "flat.mat", "background": tmp_path / "one.mat"}
    capture = open_capture(both, MONO_RIG, variable="img", **files)
    np.testing.assert_array_equal([capture.dark, capture.flat, capture.background], [dark, flat, flat])
    with pytest.raises(InputError, match="name one flat, or save it on its own"):
        open_capture(both, MONO_RIG, variable="img", flat=both)
