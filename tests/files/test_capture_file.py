import errno
import json
import os
import re
import shutil
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from pathlib import Path

import h5py
import numpy as np
import pytest

from app.work.day import open_entry
from recon.errors import DuoHoloError, InputError
from recon.files import capture_file as cf
from recon.files.disk import AlreadyExists
from recon.files.opening import open_capture
from recon.files.results import find_result, keep_result
from recon.files.studies import open_study
from recon.settings import Region, Settings
from tests.files.samples import NOON, RIG, SHAPE, make_capture, make_errors, make_result, speckle

FORMAT_1 = Path(__file__).with_name("format-1.h5")
FREELY_FITTED = "Trusted: the whole map fits the hologram. Absorption was fitted freely, so wide, smooth..."
CALIBRATION = {"dark": speckle(highest=9, shape=(2, *SHAPE)), "flat": speckle(np.float32, shape=(2, *SHAPE))}


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "wafer é.h5"
    cf.write_capture(path, make_capture(**CALIBRATION), [make_result()])
    return path


def assert_same(found, expected):
    for field in fields(expected):
        one, other = getattr(found, field.name), getattr(expected, field.name)
        if field.name == "frames":
            for pair in zip(one, other, strict=True):
                assert_same(*pair)
        elif isinstance(other, np.ndarray):
            np.testing.assert_array_equal(one, other, strict=True)
        else:
            np.testing.assert_equal(one, other)


def test_everything_comes_back_as_it_was_saved(tmp_path):
    capture = make_capture(
        name="=1+1 <b>& 日本", notes="a\nb\0", simulated=True, metadata={"a": [1]}, **CALIBRATION
    )
    settings = Settings("paddh", "paper", "phase", 7, Region(1, 2, 30, 40), "cpu", "prior", 3)
    result = make_result(
        settings=settings, spread={"intensity": speckle(np.float32)}, details={"x": np.float32(2)}
    )
    cf.write_capture(tmp_path / "a.h5", capture, [result])
    assert_same(cf.read_capture(tmp_path / "a.h5"), capture)
    assert_same(cf.read_result(tmp_path / "a.h5"), result)
    contents = cf.read_contents(tmp_path / "a.h5")
    assert (contents.name, contents.time, contents.results) == (capture.name, NOON, (settings,))


def test_a_file_of_format_1_still_opens():
    assert cf.read_capture(FORMAT_1).rig == RIG
    study = open_study(FORMAT_1)
    assert (study.result.errors, study.result.field_trusted, study.result.quantitative) == (None, None, True)
    assert study.reading(study.plan.measurements[0])["step (height)"].value == pytest.approx(360e-9, rel=1e-4)


@pytest.mark.parametrize("modes_nm", [(), speckle(shape=(3, 6, 10))])
def test_a_file_of_format_1_gains_a_result_with_its_errors(tmp_path, modes_nm):
    path = shutil.copy(FORMAT_1, tmp_path)
    errors = make_errors(SHAPE, np.float32(0.25), modes_nm, speckle(), 1.5)
    result = make_result(errors=errors, field_trusted=speckle() > 2000)
    assert cf.add_result(path, result) == 1
    assert_same(cf.read_result(path, 0), cf.read_result(FORMAT_1))
    assert_same(cf.read_result(path).errors, errors)
    assert_same(replace(cf.read_result(path), errors=None), replace(result, errors=None))
    with h5py.File(path) as file:
        np.testing.assert_array_equal(file["results/1/uncertainty_m"][()], result.uncertainty_m, strict=True)


def test_a_file_that_claims_format_1_has_no_key_that_would_stop_its_first_reader(tmp_path):
    """That reader passes each key to a constructor. For a new one, raise `layout.FORMAT_VERSION`."""

    def keys(path):
        with h5py.File(path) as file:
            capture, frame, result = (
                json.loads(file[f"{at}/about"][()]) for at in ("", "frames/0", "results/0")
            )
            parts = capture, capture["rig"], frame, result, result["settings"]
            return file.attrs["format_version"], [set(part) for part in parts]

    result = make_result(errors=make_errors(), field_trusted=speckle() > 2000)
    cf.write_capture(tmp_path / "a.h5", make_capture(), [result])
    version, written = keys(tmp_path / "a.h5")
    assert version > 1 or written == keys(FORMAT_1)[1]


def test_a_result_with_freely_fitted_absorption_has_to_be_solved_again(tmp_path):
    path, copy, capture = tmp_path / "a.h5", tmp_path / "b.h5", make_capture()
    cf.write_capture(path, capture, [make_result(verdict=FREELY_FITTED)])
    cf.write_capture(copy, capture, [cf.read_result(path)])
    for one in (path, copy):
        result = cf.read_result(one)
        assert not result.quantitative and result.verdict.startswith("Not quantitative: solve it again.")
        assert find_result(one, capture, Settings()) is None
        assert not cf.read_contents(one).ends_with(Settings())

    cf.add_result(path, make_result(verdict=FREELY_FITTED, details={"specimen": "free"}))
    assert find_result(path, capture, Settings())[1].quantitative
    assert cf.read_contents(path).ends_with(Settings())
    with h5py.File(path) as file:
        stored = json.loads(file["results/0/about"][()])
    assert (stored["verdict"], stored["quantitative"]) == (FREELY_FITTED, True)


def test_results_and_notes_are_added_and_raw_stays(path):
    for seed in range(1, 12):
        assert cf.add_result(path, make_result(settings=Settings(seed=seed))) == seed
    cf.write_notes(path, "scratched")
    assert [settings.seed for settings in cf.read_contents(path).results] == list(range(12))
    assert cf.read_result(path).settings.seed == 11
    assert_same(cf.read_capture(path), make_capture(notes="scratched", **CALIBRATION))
    with pytest.raises(InputError, match="holds 12"):
        cf.read_result(path, 12)


def test_saves_from_several_threads_all_arrive(path):
    with ThreadPoolExecutor(4) as pool:
        indices = pool.map(
            lambda seed: cf.add_result(path, make_result(settings=Settings(seed=seed))), range(1, 9)
        )
        assert sorted(indices) == list(range(1, 9))
    assert sorted(settings.seed for settings in cf.read_contents(path).results) == list(range(9))


def test_a_result_joins_only_its_own_frames(path):
    same, further = make_capture(**CALIBRATION), replace(RIG, distance_m=3e-3)
    assert find_result(path, same, Settings(device="cpu"))[0] == 0
    assert find_result(path, same, Settings(seed=1)) is None
    assert find_result(path, replace(same, rig=further), Settings()) is None
    assert keep_result(path, replace(same, rig=further), make_result(rig=further)) == 1
    assert [find_result(path, replace(same, rig=rig), Settings())[0] for rig in (RIG, further)] == [0, 1]
    for other in (make_capture(seed=1, **CALIBRATION), make_capture()):
        with pytest.raises(AlreadyExists):
            keep_result(path, other, make_result())


def test_a_time_lapse_stores_its_calibration_once_and_outside_its_frames(tmp_path):
    first, second = tmp_path / "1.h5", tmp_path / "2.h5"
    capture = make_capture(seed=1, dark=CALIBRATION["dark"] + 1, flat=CALIBRATION["flat"])
    cf.write_capture(first, make_capture(**CALIBRATION), calibration_in=tmp_path)
    cf.write_capture(second, capture, calibration_in=first)
    assert sorted(path.name[:4] for path in tmp_path.glob("*.calibration")) == ["dark", "dark", "flat"]
    assert second.stat().st_size < capture.frames[0].pixels.nbytes + 0.9 * CALIBRATION["flat"].nbytes
    assert cf.captures_in(tmp_path) == [first, second]
    first.unlink()
    assert_same(cf.read_capture(second), capture)


def test_a_frame_that_borrows_from_the_first_opens_whole_or_with_a_note(tmp_path):
    first, second, notes = tmp_path / "1.h5", tmp_path / "2.h5", []
    cf.write_capture(first, make_capture(**CALIBRATION))
    cf.write_capture(second, make_capture(seed=1, dark=CALIBRATION["dark"]))
    with h5py.File(second, "r+") as file:
        del file["calibration_elsewhere"]
        file["calibration_elsewhere"] = json.dumps({"flat": ["1.h5", zlib.crc32(CALIBRATION["flat"])]})
    assert_same(open_capture(second, tell=notes.append), make_capture(seed=1, **CALIBRATION))
    assert not notes
    other = make_capture(flat=CALIBRATION["flat"] + 1)
    for lose in (lambda: cf.write_capture(first, other, overwrite=True), first.unlink):
        lose()
        assert open_capture(second, tell=notes.append).flat is None
        assert re.search(r"lacks its calibration \(flat\).* 1\.h5", notes.pop())
        assert "lacks its calibration" in open_entry(second).caution


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_file_that_h5py_holds_open_is_read(path, mode):
    with h5py.File(path, mode):
        assert_same(cf.read_capture(path), make_capture(**CALIBRATION))


@pytest.mark.parametrize("moment", ["Path.write_bytes", "os.fsync", "Path.replace"])
def test_a_process_killed_while_saving_leaves_the_file_whole(path, moment):
    before = path.read_bytes()
    script = f"""
import os, sys
from pathlib import Path
from recon.files.capture_file import add_result, read_result
def die(target, content=None):
    if isinstance(content, memoryview):
        os.write(os.open(target, os.O_CREAT | os.O_WRONLY), content[:5000])
    os._exit(9)
{moment} = die
add_result(sys.argv[1], read_result(sys.argv[1]))
"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert path.read_bytes() == before
    assert cf.captures_in(path.parent) == [path]
    assert cf.add_result(path, make_result()) == 1  # and the lock died with it


def test_a_full_disk_gives_a_message_and_damages_nothing(path, monkeypatch):
    def fill(target, content):
        with target.open("wb") as file:
            file.write(content[:5000])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = path.read_bytes()
    monkeypatch.setattr(Path, "write_bytes", fill)
    for save in (
        lambda: cf.add_result(path, make_result()),
        lambda: cf.write_capture(path.with_stem("b"), make_capture()),
    ):
        with pytest.raises(DuoHoloError, match="no space left"):
            save()
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_damage_and_foreign_files_are_named(path):
    whole = path.read_bytes()
    at = whole.index(make_capture().frames[0].pixels.tobytes()) + 100
    for content in (whole[: len(whole) // 2], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            cf.read_capture(path)
    with h5py.File(path, "w"):
        pass
    with pytest.raises(InputError, match="not a DuoHolo capture"):
        cf.read_capture(path)
    with h5py.File(path, "w") as file:
        file.attrs.update(format="DuoHolo capture", format_version=3, version="9.0")
    with pytest.raises(InputError, match=r"DuoHolo 9\.0; update"):
        cf.read_capture(path)
