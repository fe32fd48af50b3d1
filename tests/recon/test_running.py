import numpy as np
import pytest

import recon
from recon.errors import InputError
from recon.settings import Region, Settings
from tests.recon.scenes import GEOMETRIES, dome, rms_nm, scene, scene_of


@pytest.fixture(scope="module")
def lens():
    return scene("lens", shape=(96, 96), distance_m=3e-3)[0]


def test_progress_rises_shows_pictures_and_ends_in_the_result(lens):
    reports = list(recon.solve(lens))
    fractions = [report.fraction for report in reports]
    assert fractions == sorted(fractions)
    assert fractions.index(1) == len(reports) - 1
    assert reports[1].result.optical_thickness_m.shape == (96, 96)
    assert not reports[1].result.trusted.any()
    assert reports[-1].misfit < 1.2 < reports[1].misfit


def test_the_same_frame_gives_the_same_map_and_is_left_unaltered(lens):
    before = lens.frames[0].pixels.copy()
    first, second = (recon.reconstruct(lens).optical_thickness_m for _ in range(2))
    assert np.array_equal(first, second)
    assert np.array_equal(lens.frames[0].pixels, before)


def test_a_run_stopped_early_is_kept_but_not_as_a_measurement(lens):
    asked = iter(range(10**6))
    *earlier, last = recon.solve(lens, should_finish=lambda: next(asked) > 20)
    assert len(earlier) < 25
    assert last.fraction == 1
    assert not last.result.quantitative
    assert "Stopped early" in last.result.verdict


@pytest.mark.parametrize(("shift_px", "follows"), [(2, True), (55, False)])
def test_a_warm_start_follows_a_moving_sample_and_survives_a_jump(shift_px, follows):
    before, after = (dome((128, 176), (64, 60 + shift), 36, 700) for shift in (0, shift_px))
    reports = list(recon.solve(scene_of(after), start=recon.reconstruct(scene_of(before))))
    assert rms_nm(reports[-1].result, after) < 8
    assert all(report.stage != "Searching" for report in reports) or not follows
    fractions = [report.fraction for report in reports]
    assert fractions == sorted(fractions)


@pytest.mark.parametrize("bench", GEOMETRIES.values(), ids=GEOMETRIES)
@pytest.mark.parametrize("shift_px", [0, 4], ids=["static", "moving"])
def test_a_frame_solved_from_the_last_has_the_volume_that_it_has_alone(shift_px, bench):
    result = None
    for number in range(3):
        truth_nm = dome((112, 128), (56, 56 + number * shift_px), 32, 700)
        capture = scene_of(truth_nm, distance_m=3e-3, seed=number, **bench)
        *_, last = recon.solve(capture, start=result, pictures=False)
        result = last.result
    followed, alone = (
        one.optical_thickness_m[truth_nm > 0].sum() for one in (result, recon.reconstruct(capture))
    )
    assert followed == pytest.approx(alone, rel=0.005)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [(Settings(region=Region(50, 0, 60, 60)), "beyond"), (Settings(device="tpu"), "tpu")],
)
def test_a_bad_setting_names_its_cause(lens, settings, cause):
    with pytest.raises(InputError, match=cause):
        recon.reconstruct(lens, settings)


def test_every_public_name_loads():
    assert all(callable(getattr(recon, name)) for name in recon.__all__)
