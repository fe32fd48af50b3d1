"""The report, read back with pypdf, and the short verdict that it shares with the window."""

from dataclasses import replace

import numpy as np
import pypdf
import pytest

from recon.capture import Labels
from recon.colour_scales import levels_for
from recon.files.capture_file import read_capture, read_result, write_capture
from recon.files.export.report import export_report
from recon.files.studies import open_study
from recon.measure.plan import Plan
from recon.measure.shapes import Line, Zone
from recon.measure.tolerances import Tolerance
from recon.result import Reasons
from recon.status import status_of, why_untrusted
from tests.files.samples import bar_m, make_capture, make_result, make_study, make_uncertain_result

LABELS = Labels("Wafer $3$ <b>", "L-17", "Ada")


def pages_of(study, folder):
    export_report(study, folder / "a.pdf")
    return pypdf.PdfReader(folder / "a.pdf").pages


def test_it_says_whose_sample_it_is_and_how_each_reading_fares(tmp_path):
    steps = {name: {"time": f"2026-02-{day}T12:00:00+00:00"} for name, day in (("dark", 20), ("scan", 11))}
    calibration = {"profile": "Bench 2", "steps": steps, "stale": ["The background is stale."]}
    capture = make_capture(
        labels=LABELS, notes="Etched twice.\nRinsed.", metadata={"calibration": calibration}
    )
    write_capture(tmp_path / "a.h5", capture, [make_uncertain_result(0)])
    plan = (
        Plan()
        .adding("step", Line((20, 32), (180, 32)))
        .adding("region", Zone.polygon([(5, 5), (60, 5), (5, 40)]))
    )
    limits = (
        Tolerance("optical_step_nm", 150, 185),
        Tolerance("width_um", 10, 12),
        Tolerance("area_um2", high=1),
    )
    pages = pages_of(open_study(tmp_path / "a.h5", plan=replace(plan, tolerances=limits)), tmp_path)
    text = " ".join(" ".join(page.extract_text() for page in pages).split())
    parts = (
        *LABELS,
        "Etched twice. Rinsed.",
        "Bench 2",
        "2026-02-11 to 2026-02-20",
        "Trusted, with a caution",
        "The background is stale.",
        "180.0 ± 3.6 nm from 150 to 185 undecided",
        "from 10 to 12 pass",
        "at most 1 fail",
        "Against the tolerances: fail",
    )
    assert [part for part in parts if part not in text] == []


def test_no_reading_is_left_out_however_many_there_are(tmp_path):
    plan = Plan()
    for _ in range(12):
        plan = plan.adding("region", Zone(0, 0, 10, 10))
    texts = [page.extract_text() for page in pages_of(make_study(plan=plan), tmp_path)]
    assert "".join(texts).count("µm²") == 12
    assert "Quantity" in texts[1] and f"Page 2 of {len(texts)}" in texts[1]


def test_a_flat_intensity_is_drawn_flat(tmp_path):
    noise = np.random.default_rng(0).normal(1, 1e-7, (2, 64, 200)).astype(np.float32)
    study = replace(make_study(), result=replace(make_result(bar_m()), intensity=noise))
    pictures = [np.asarray(one.image.convert("L")) for one in pages_of(study, tmp_path)[0].images]
    maps = [picture[2:-2, 2:-2] for picture in pictures if picture.shape[1] > 300]
    assert sorted(np.ptp(picture) > 1 for picture in maps) == [False, True]
    assert levels_for("thickness", noise[0] - 1) == pytest.approx((-0.5, 0.5), abs=1e-3)


def test_labels_and_reasons_come_back_from_the_file(tmp_path):
    codes = np.zeros((64, 200), np.uint8)
    codes[:4] = 1
    result = replace(make_uncertain_result(), reasons={"trusted": Reasons(codes, ("is dark",))})
    write_capture(tmp_path / "a.h5", make_capture(labels=LABELS), [result])
    assert read_capture(tmp_path / "a.h5").labels == LABELS
    assert why_untrusted(read_result(tmp_path / "a.h5"), "thickness", 2, 7) == "This place is dark."


def test_a_result_without_reasons_answers_with_its_verdict():
    verdict = "Untrusted in part: 100% does not fit the hologram. The distance was refined to 2.1 mm."
    trusted = np.zeros((64, 200), bool)
    trusted[0, :20] = True
    result = replace(make_uncertain_result(), trusted=trusted, verdict=verdict)
    assert why_untrusted(result, "thickness", 9, 9) == "100% does not fit the hologram."
    assert (
        str(status_of(result))
        == "Over 99% untrusted  ·  optical thickness typically ± 4.8 nm on the substrate"
    )


def test_a_solver_gives_a_reason_for_each_pixel_that_it_does_not_trust():
    from drivers.simulated import simulate_capture
    from recon.methods import reconstruct
    from recon.settings import Region, Settings

    capture = simulate_capture("step", shape=(96, 96), distance_m=3e-3)
    capture.frames[0].pixels[:20, :24] = 4095
    result = reconstruct(capture, Settings(region=Region(4, 2, 80, 90)))
    np.testing.assert_array_equal(result.reasons["trusted"].codes > 0, ~result.trusted)
    assert "clipped" in why_untrusted(result, "thickness", 5, 5)
