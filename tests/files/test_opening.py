import struct
import sys
import zlib
from dataclasses import replace

import cv2
import h5py
import numpy as np
import pytest
import scipy.io
import tifffile
from PIL import Image

from recon.errors import DuoHoloError, InputError
from recon.files.capture_file import write_capture
from recon.files.images import read_image
from recon.files.opening import NeedsPage, NeedsRig, open_capture
from tests.files.samples import MONO_RIG, RIG, SHAPE, make_capture, speckle

GREY8, GREY12, RGB8 = speckle(np.uint8, 255), speckle(), speckle(np.uint8, 255, (*SHAPE, 3))
RGB16, FLOAT, PLANES = speckle(shape=(*SHAPE, 3)), speckle(np.float32) / 7, speckle(shape=(2, *SHAPE))
TWELVE_BIT_RIG = replace(MONO_RIG, bit_depth=12)


def tiff(**options):
    return lambda path, pixels: tifffile.imwrite(path, pixels, **options)


def pillow(mode=None):
    return lambda path, pixels: Image.fromarray(pixels).convert(mode).save(path)


def opencv(path, pixels):
    path.write_bytes(
        cv2.imencode(path.suffix, pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes()
    )


def shuffled_palette(path, pixels):
    order = np.random.default_rng(0).permutation(256).astype(np.uint8)
    picture = Image.fromarray(np.argsort(order).astype(np.uint8)[pixels])
    picture.putpalette(np.repeat(order, 3).tobytes())
    picture.save(path)


def matlab(path, pixels):
    scipy.io.savemat(path, {"hologram": pixels, "pixel_size": 5.5}, do_compression=True)


def matlab_73(path, pixels):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["hologram"] = pixels.T


def page_by_page(path, pixels):
    for page in pixels:
        tifffile.imwrite(path, page, append=True)


CONTAINERS = {
    "8.tif": (GREY8, tiff()),
    "16 é.TIFF": (GREY12, tiff()),
    "float.tif": (FLOAT, tiff(compression="zlib", predictor=True)),
    "big-endian.tif": (GREY12, tiff(byteorder=">")),
    "lzw.tif": (GREY12, tiff(compression="lzw", predictor=True)),
    "tiled big.tif": (GREY12, tiff(tile=(16, 16), bigtiff=True, compression="zstd")),
    "pillow.tif": (GREY12, pillow()),
    "opencv.tif": (GREY12, opencv),
    "white is zero.tif": (
        GREY8,
        lambda path, pixels: tifffile.imwrite(path, ~pixels, photometric="miniswhite"),
    ),
    "palette.tif": (GREY8, shuffled_palette),
    "false colour.tif": (GREY8, tiff(imagej=True, colormap=speckle(highest=65535, shape=(3, 256)))),
    "grey and alpha.tif": (GREY8, pillow("LA")),
    "rgb.tif": (RGB16, tiff(photometric="rgb")),
    "planar.tif": (
        RGB16,
        lambda path, pixels: tiff(photometric="rgb", planarconfig="separate")(
            path, pixels.transpose(2, 0, 1)
        ),
    ),
    "planes.tif": (PLANES, tiff(photometric="minisblack")),
    "appended.tif": (PLANES, page_by_page),
    "imagej.tif": (PLANES, tiff(imagej=True)),
    "planes.ome.tif": (PLANES, tiff(ome=True, metadata={"axes": "CYX"})),
    "8.PNG": (GREY8, pillow()),
    "16.png": (GREY12, opencv),
    "rgb16.png": (RGB16, opencv),
    "palette.png": (GREY8, shuffled_palette),
    "grey as rgb.png": (GREY8, pillow("RGB")),
    "grey and alpha.png": (GREY8, pillow("LA")),
    "rgba.png": (RGB8, pillow("RGBA")),
    "grey.bmp": (GREY8, pillow()),
    "palette.bmp": (GREY8, shuffled_palette),
    "rgb.bmp": (RGB8, opencv),
    "grey.npy": (FLOAT, np.save),
    "big-endian.npy": (GREY12, lambda path, pixels: np.save(path, np.asfortranarray(pixels, ">u2"))),
    "planes.npy": (PLANES, np.save),
    "grey.MAT": (GREY12, matlab),
    "rgb.npy": (RGB8, np.save),
    "planes.mat": (PLANES, lambda path, pixels: matlab(path, pixels.transpose(1, 2, 0))),
    "v73.mat": (FLOAT, matlab_73),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_lossless_container_gives_the_same_pixels_and_a_cut_one_is_refused(tmp_path, name):
    pixels, write = CONTAINERS[name]
    path = tmp_path / name
    write(path, pixels)
    notes = []
    capture = open_capture(path, RIG if pixels is PLANES else MONO_RIG, tell=notes.append)
    np.testing.assert_array_equal(capture.frames[0].pixels, pixels, strict=True)
    assert not notes

    whole = path.read_bytes()
    for share in (0.01, 0.3, 0.55, 0.9):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(InputError, match="damaged, cut short"):
            read_image(path)


def saved(folder, **images):
    for name, pixels in images.items():
        tifffile.imwrite(folder / f"{name}.tif", pixels, photometric="minisblack")
    return {name: folder / f"{name}.tif" for name in images}


@pytest.mark.parametrize("rig", [MONO_RIG, TWELVE_BIT_RIG])
@pytest.mark.parametrize("pad", [lambda v: v << 4, lambda v: v << 4 | v >> 8], ids=["shifted", "stretched"])
def test_twelve_bits_at_the_top_of_sixteen_become_counts(tmp_path, rig, pad):
    mean_dark = (speckle(highest=40) + 1000).astype(np.uint16)  # averaged after shifting
    files = saved(tmp_path, path=pad(GREY12), flat=pad(speckle(seed=1)), dark=mean_dark)
    capture = open_capture(rig=rig, **files)
    assert capture.rig.bit_depth == 12
    np.testing.assert_array_equal(capture.frames[0].pixels, GREY12, strict=True)
    np.testing.assert_array_equal(capture.flat, speckle(seed=1))
    np.testing.assert_array_equal(capture.dark, mean_dark / 16)


def test_frames_may_be_aligned_differently(tmp_path):
    flat = speckle(seed=1) // 2 + 2000
    files = saved(tmp_path, top=GREY12 << 4, bottom=GREY12, flat_top=flat << 4, flat_bottom=flat)
    for hologram, other in (("top", "flat_bottom"), ("bottom", "flat_top")):
        np.testing.assert_array_equal(
            open_capture(files[hologram], TWELVE_BIT_RIG, flat=files[other]).flat, flat
        )


def test_a_quiet_dark_frame_stays_in_counts(tmp_path):
    dark = speckle(highest=3) + 63
    capture = open_capture(rig=TWELVE_BIT_RIG, **saved(tmp_path, path=GREY12, dark=dark))
    np.testing.assert_array_equal(capture.dark, dark)


def test_values_beyond_the_bit_depth_are_refused(tmp_path):
    with pytest.raises(InputError, match="bit_depth = 12 allows only 4095"):
        open_capture(rig=TWELVE_BIT_RIG, **saved(tmp_path, path=speckle(highest=16383)))


def test_a_stack_is_never_cut_to_its_first_page(tmp_path):
    stack = speckle(shape=(5, *SHAPE))
    files = saved(tmp_path, stack=stack, pair=PLANES, one=GREY12)
    with pytest.raises(NeedsPage, match="5 pages") as raised:
        open_capture(files["stack"], MONO_RIG)
    assert raised.value.pages == 5
    for rig in (MONO_RIG, replace(RIG, bayer_pattern="RGGB")):
        with pytest.raises(NeedsPage):
            open_capture(files["pair"], rig)
    with pytest.raises(InputError, match="no page 6"):
        open_capture(files["stack"], MONO_RIG, page=6)
    np.testing.assert_array_equal(open_capture(files["stack"], MONO_RIG, page=2).frames[0].pixels, stack[1])

    notes = []
    capture = open_capture(files["one"], MONO_RIG, flat=files["stack"], tell=notes.append)
    np.testing.assert_allclose(capture.flat, stack.mean(axis=0), rtol=1e-6)
    assert notes == ["The 5 pages of stack.tif were averaged."]


def test_an_animated_png_is_a_stack(tmp_path):
    Image.fromarray(GREY8).save(tmp_path / "a.png", save_all=True, append_images=[Image.fromarray(~GREY8)])
    np.testing.assert_array_equal(read_image(tmp_path / "a.png").pages, [GREY8, ~GREY8])


def test_a_jpeg_opens_with_a_note(tmp_path):
    Image.fromarray(GREY8).save(tmp_path / "a.JPG", quality=98)
    notes = []
    capture = open_capture(tmp_path / "a.JPG", MONO_RIG, tell=notes.append)
    np.testing.assert_allclose(capture.frames[0].pixels, GREY8, atol=8)
    assert "lossy" in notes[0]


def test_a_mat_file_with_two_pictures_asks_which(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"holo": GREY12, "ref": FLOAT})
    with pytest.raises(InputError, match="holo, ref"):
        read_image(tmp_path / "a.mat")
    np.testing.assert_array_equal(read_image(tmp_path / "a.mat", variable="ref").pages[0], FLOAT)


def test_the_size_limit_is_read_from_the_header(tmp_path):
    png, tif, npy = (tmp_path / f"huge.{ending}" for ending in ("png", "tif", "npy"))
    Image.fromarray(GREY8).save(png)
    content = png.read_bytes()
    header = b"IHDR" + struct.pack(">II", 60_000, 50_000) + content[24:29]
    png.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    tifffile.imwrite(tif, GREY8, metadata=None)
    with tifffile.TiffFile(tif, mode="r+") as file:
        file.pages[0].tags["ImageWidth"].overwrite(60_000)
    np.save(npy, np.zeros((16, 60_000), np.uint8))
    for path in (png, tif, npy):
        with pytest.raises(InputError, match=r"60000 × .* from 16 to 8192"):
            read_image(path)


def test_what_is_no_picture_is_named(tmp_path):
    np.save(tmp_path / "complex.npy", FLOAT * 1j)
    np.save(tmp_path / "row.npy", FLOAT[0])
    (tmp_path / "notes.txt").write_text("hello")
    (tmp_path / "folder.tif").mkdir()
    causes = {"complex.npy": "complex", "row.npy": "not a picture", "notes.txt": "not an image"}
    for name, cause in (causes | {"folder.tif": "is a folder", "gone.tif": "does not exist"}).items():
        with pytest.raises(InputError, match=f"{name} .*{cause}"):
            read_image(tmp_path / name)


def test_an_image_needs_a_rig_and_a_capture_file_does_not(tmp_path):
    files = saved(tmp_path, planes=PLANES)
    with pytest.raises(NeedsRig):
        open_capture(files["planes"])
    write_capture(tmp_path / "a.H5", make_capture())
    assert open_capture(tmp_path / "a.H5").rig == RIG
    further = replace(RIG, distance_m=3e-3)
    assert open_capture(tmp_path / "a.H5", further, also=[(files["planes"], 4e-3)]).distances_m == (
        3e-3,
        4e-3,
    )
    with pytest.raises(InputError, match=r"distance_mm = 0\.004"):
        open_capture(tmp_path / "a.H5", also=[(files["planes"], 4e-6)])


def test_a_missing_library_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    tifffile.imwrite(path := tmp_path / "a.tif", speckle())
    monkeypatch.setitem(sys.modules, "tifffile", None)
    with pytest.raises(DuoHoloError, match=r"library did not load.*tifffile"):
        read_image(path)
