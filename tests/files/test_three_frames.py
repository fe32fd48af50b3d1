"""Three frames and the three colours of one picture can lie in a file in the very same way."""

from dataclasses import replace

import h5py
import numpy as np
import pytest
import scipy.io
import tifffile

from app.batch.jobs import Batch
from recon.files.opening import NeedsPage, open_capture
from tests.files.samples import MONO_RIG, RIG, SHAPE

BAYER_RIG = replace(RIG, bayer_pattern="RGGB")


def matlab_73(path, frames):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["I"] = frames.transpose(0, 2, 1)


WRITERS = {
    "a.mat": lambda path, frames: scipy.io.savemat(path, {"I": frames.transpose(1, 2, 0)}),
    "v73.mat": matlab_73,
    "a.npy": lambda path, frames: np.save(path, frames.transpose(1, 2, 0)),
    "planar.tif": lambda path, frames: tifffile.imwrite(
        path, frames, photometric="rgb", planarconfig="separate"
    ),
    "channels.tif": lambda path, frames: tifffile.imwrite(
        path, frames, imagej=True, metadata={"axes": "CYX"}
    ),
}


def rings(shifts_px=(0, 4, 8), gains=1.0):
    """Noisy frames of one ring pattern, which moves."""
    y, x = np.indices(SHAPE)
    fringes = np.array([np.cos(((x - 30 - shift) ** 2 + (y - 24) ** 2) / 90) for shift in shifts_px])
    return np.random.default_rng(0).poisson((1200 + 300 * fringes) * gains).astype(np.uint16)


def saved(folder, name, frames):
    WRITERS[name](folder / name, frames)
    return folder / name


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("rig", [MONO_RIG, BAYER_RIG])
def test_three_frames_are_a_stack(tmp_path, name, rig):
    frames = rings(gains=np.tile([[1, 0.6], [0.6, 0.9]], (24, 40)) if rig.bayer_pattern else 1)
    path = saved(tmp_path, name, frames)
    with pytest.raises(NeedsPage, match="a stack of 3 pages"):
        open_capture(path, rig)
    np.testing.assert_array_equal(open_capture(path, rig, page=2).frames[0].pixels, frames[1], strict=True)
    jobs = Batch(path, rig=rig).jobs([path], print)
    np.testing.assert_array_equal([job.open().frames[0].pixels for job in jobs], frames)


@pytest.mark.parametrize(("name", "shifts_px"), [("a.mat", (0, 0, 0)), ("a.npy", (0, 4, 8, 12))])
def test_a_still_scene_in_matlab_and_four_frames_in_numpy_are_stacks_too(tmp_path, name, shifts_px):
    with pytest.raises(NeedsPage, match=f"{len(shifts_px)} pages"):
        open_capture(saved(tmp_path, name, rings(shifts_px)), MONO_RIG)


@pytest.mark.parametrize("name", WRITERS)
def test_a_colour_picture_stays_one(tmp_path, name):
    one_laser = rings((0, 0, 0), np.reshape([0.1, 1, 0.3], (3, 1, 1)))
    for rig, colours in ((MONO_RIG, one_laser), (RIG, rings()), (BAYER_RIG, rings())):
        notes = []
        capture = open_capture(saved(tmp_path, name, colours), rig, tell=notes.append)
        np.testing.assert_array_equal(capture.frames[0].pixels, colours.transpose(1, 2, 0), strict=True)
        assert ["one RGB picture" in note for note in notes] == [True] * name.endswith(".mat")


def test_three_calibration_frames_are_averaged(tmp_path):
    np.save(tmp_path / "one.npy", rings()[0])
    capture = open_capture(tmp_path / "one.npy", MONO_RIG, flat=saved(tmp_path, "a.mat", rings()))
    np.testing.assert_allclose(capture.flat, rings().mean(axis=0), rtol=1e-6)
