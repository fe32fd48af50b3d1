import re
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from app.calibration.conditions import conditions_of
from app.instrument import Instrument
from app.profiles import load_profile, make_capture, save_profile, simulated_profile
from app.profiles.store import profile_file
from app.qt.wizard import CalibrationWizard
from app.qt.wizard.wizard import PAGES
from drivers.setup import SIMULATED_FLAWS
from recon.calibration.findings import findings
from recon.optics import Measured
from recon.settings import Settings
from tests.calibration.rigs import HIDDEN_CROSSTALK
from tests.qt.fixtures import *  # noqa: F403
from tests.qt.fixtures import PATIENCE_MS, answer_yes, click, type_into
from tests.wizard.driving import calibrate_by_clicking, do_step, hidden_profile


@pytest.fixture
def open_wizard(qtbot, tidy):
    instruments = []

    def opened(profile, live=True, **options):
        save_profile(profile)
        instruments.append(instrument := Instrument(profile.devices, live=live))
        instrument.connect().result()
        wizard = CalibrationWizard(instrument, profile, **options)
        qtbot.addWidget(wizard)
        wizard.open()
        return wizard, instrument

    yield opened
    for instrument in instruments:
        instrument.close()


def calibrated_profile(arm=False, **bench):
    return simulated_profile(hidden_profile(arm, shape=(128, 128), **bench).devices, "Known bench")


@pytest.mark.parametrize("arm", [False, True], ids=["gabor", "arm"])
def test_the_wizard_finds_what_is_hidden_and_the_step_then_measures_180_nm(qtbot, open_wizard, arm):
    from recon.methods import reconstruct

    hidden = hidden_profile(arm, flaws=SIMULATED_FLAWS, flaw_seed=11 + arm)
    wizard, instrument = open_wizard(hidden, live=False)  # live frames would draw from the seed
    truth = instrument.bench.setup
    requests = []
    calibrate_by_clicking(qtbot, wizard, on_requests=requests.extend)
    moves = [request[:14] for request in requests if "view" in request or "nudge" in request]
    assert moves == ["Put a thin, cl", "Move the sampl", "Put a stage mi"]
    profile = load_profile("Hidden bench")
    assert not wizard.isVisible()
    assert profile.calibration.focus_position_m == pytest.approx(truth.focus_position_m, abs=50e-6)
    assert profile.calibration.home_offset_m == 0
    assert profile.calibration.stage_sign == truth.stage_direction
    assert profile.rig.bayer_pattern == truth.bayer_pattern
    np.testing.assert_allclose(profile.rig.crosstalk, HIDDEN_CROSSTALK, rtol=0.01)
    assert profile.rig.reference_ratio == pytest.approx(truth.reference_ratio, rel=0.01)
    assert profile.rig.magnification == pytest.approx(truth.magnification, rel=1e-3)
    assert [found.summary for found in profile.calibration.steps.values() if found.warning] == []
    assert profile.devices.camera.exposure_s == instrument.camera.info.exposure_s
    found, true = profile.rig.optics.measured, instrument.bench.true_rig().optics.measured
    assert set(found) == set(true)
    within = {
        "colour_focus_m": 50e-6,
        "aberrations_waves": 0.01,
        "colour_shift_px": 0.05,
        "nonlinearity": 0.005,
    }
    for name, tolerance in (within | ({"visibility": 0.02} if arm else {})).items():
        assert found[name].values == pytest.approx(true[name].values, abs=tolerance), name
    assert re.match(r"The noise floor is [\d.]+ nm. Nothing is worth", wizard.summary.verdict.text())

    capture = make_capture(profile, [instrument.camera.fresh_frame().result()], conditions_of(instrument))
    assert capture.metadata["calibration"]["stale"] == []
    across_m = reconstruct(capture, Settings()).optical_thickness_m[70:122].mean(axis=0)
    ground_m = np.r_[across_m[30:58], across_m[134:162]].mean()
    assert across_m[89:103].mean() - ground_m == pytest.approx(180e-9, abs=2e-9)


@pytest.mark.parametrize("page", PAGES)
def test_cancel_on_any_page_keeps_the_old_calibration_and_stops_the_stage(qtbot, open_wizard, page):
    profile = calibrated_profile(arm=True, sample="lens", stage_speedup=0.01)
    wizard, instrument = open_wizard(profile)
    saved = profile_file(profile.name).read_bytes()
    before = conditions_of(instrument)
    type_into(wizard.exposure.powers[1], "24")
    do_step(qtbot, wizard)
    assert instrument.bench.powers_w[1] == 24e-3
    assert instrument.camera.info.exposure_s != before.exposure_s
    while wizard.page != page:
        click(wizard.next_button)
    carriage = instrument.bench.carriage
    if page == "distance":
        type_into(wizard.options["distance"].distance, "10")
    if page in ("scan", "distance", "optics", "magnification"):
        click(wizard.start_button)
    else:
        instrument.stage.move_to(1e-3)
        if page != "summary":
            click(wizard.start_button)
    qtbot.waitUntil(lambda: carriage.moving, timeout=PATIENCE_MS)

    with qtbot.assertNotEmitted(wizard.calibrated):
        click(wizard.cancel_button)
        qtbot.waitUntil(lambda: not carriage.moving, timeout=PATIENCE_MS)  # before the question is answered
        assert wizard.isVisible()
        assert "discard the steps" in answer_yes(qtbot)
        qtbot.waitUntil(lambda: not wizard.isVisible(), timeout=PATIENCE_MS)
    instrument.camera.fresh_frame().result()
    assert not carriage.moving and not carriage.arrived
    assert profile_file(profile.name).read_bytes() == saved
    assert set(conditions_of(instrument).changes_since(before)) <= {"distance"}
    assert instrument.bench.setup.sample == "lens"
    assert instrument.bench.reference_arm_open and instrument.bench.object_arm_open


def test_escape_at_a_request_cancels(qtbot, open_wizard):
    wizard, _ = open_wizard(calibrated_profile(arm=True), page="background")
    click(wizard.start_button)
    qtbot.waitUntil(wizard.done_button.isVisible, timeout=PATIENCE_MS)
    assert "Move the sample out of view" in wizard.message.text()
    assert "Block the reference arm" in wizard.message.text()
    QTest.keyClick(wizard, Qt.Key.Key_Escape)
    qtbot.waitUntil(lambda: not wizard.isVisible(), timeout=PATIENCE_MS)
    assert wizard.result() == wizard.DialogCode.Rejected


def test_one_step_is_redone_alone(qtbot, open_wizard):
    profile = calibrated_profile()
    wizard, instrument = open_wizard(profile, page="background")
    assert not wizard.save_button.isEnabled()
    instrument.lasers[0].set_power(25e-3).result()
    assert profile.calibration.stale(conditions_of(instrument))
    do_step(qtbot, wizard)
    with qtbot.waitSignal(wizard.calibrated, timeout=PATIENCE_MS) as saved:
        click(wizard.save_button)
    (new,) = saved.args
    assert new.calibration.stale(conditions_of(instrument)) == []
    assert (new.rig, new.working_position_m) == (profile.rig, profile.working_position_m)
    assert new.calibration.dark is profile.calibration.dark


def test_a_refused_scan_shows_its_curve_and_can_be_tried_again(qtbot, open_wizard):
    wizard, _ = open_wizard(calibrated_profile(), page="scan")
    type_into(wizard.options["scan"].start, "9")
    type_into(wizard.options["scan"].end, "14")
    do_step(qtbot, wizard)
    assert "at the scan's end" in wizard.message.text()
    assert not wizard.save_button.isEnabled()
    curves = wizard.evidence.plot.listDataItems()
    assert [(curve.name(), len(curve.xData)) for curve in curves] == [("647 nm", 26), ("485 nm", 26)]
    type_into(wizard.options["scan"].start, "4")
    do_step(qtbot, wizard)
    assert "The focus is at 7.4" in wizard.message.text()


@pytest.mark.parametrize(("page", "field"), [("scan", "end"), ("distance", "distance")])
def test_a_mistyped_entry_does_not_send_the_stage_to_the_value_before_it(open_wizard, page, field):
    wizard, _ = open_wizard(calibrated_profile(), page=page)
    type_into(getattr(wizard.options[page], field), "1o")
    click(wizard.start_button)
    assert not wizard.busy
    assert "could not be read" in wizard.message.text()


def test_stop_ends_the_scan_and_leaves_the_wizard_open(qtbot, open_wizard):
    wizard, instrument = open_wizard(calibrated_profile(stage_speedup=0.01), page="scan")
    click(wizard.start_button)
    qtbot.waitUntil(wizard.done_button.isVisible, timeout=PATIENCE_MS)
    click(wizard.done_button)
    qtbot.waitUntil(lambda: instrument.bench.carriage.moving, timeout=PATIENCE_MS)
    click(wizard.stop_button)
    qtbot.waitUntil(lambda: not wizard.busy and not instrument.bench.carriage.moving, timeout=PATIENCE_MS)
    assert wizard.isVisible() and wizard.start_button.isEnabled()
    assert "Stopped" in wizard.message.text()


def test_a_lost_camera_and_a_missing_stage_are_told_on_the_page(qtbot, open_wizard):
    profile = calibrated_profile()
    wizard, instrument = open_wizard(
        replace(profile, devices=replace(profile.devices, stage=None)), page="scan"
    )
    assert "no motorised stage" in wizard.message.text()
    assert not wizard.start_button.isEnabled()
    click(wizard.next_button)
    instrument.bench.unplugged.add("camera")
    do_step(qtbot, wizard)
    assert "unplugged" in wizard.message.text()


def test_the_summary_has_a_picture_of_each_finding_and_opens_on_what_is_worth_realigning(open_wizard):
    profile = calibrated_profile(arm=True, flaws=SIMULATED_FLAWS, distance_m=10e-3)
    optics = replace(profile.rig.optics, aberrations_waves=Measured((0, 0, 0, 0.2, 0), 0.002))
    wizard, _ = open_wizard(replace(profile, rig=replace(profile.rig, optics=optics)), page="summary")
    view = wizard.summary.findings
    assert wizard.summary.verdict.text() == "Worth realigning: coma across."
    assert view.list.currentItem().text(1) == "0.2000 ± 0.0020 waves"
    assert "Level the slide" in view.advice.text()
    assert view.list.topLevelItemCount() == len(findings(profile.rig)) == 14
    for index in range(14):
        view.list.setCurrentItem(view.list.topLevelItem(index))
        assert view.evidence.plot.isVisible() != view.evidence.views[0].isVisible()


def test_stop_ends_the_fit_of_the_optics_and_keeps_the_old_ones(qtbot, open_wizard):
    profile = calibrated_profile(flaws=SIMULATED_FLAWS, distance_m=6e-3)
    wizard, _ = open_wizard(profile, live=False, page="optics")
    click(wizard.start_button)
    for _ in ("sample in", "sample out"):
        qtbot.waitUntil(wizard.done_button.isVisible, timeout=PATIENCE_MS)
        click(wizard.done_button)
    qtbot.waitUntil(lambda: wizard.progress.value() > 26, timeout=PATIENCE_MS)
    assert wizard.message.text() == "Fitting the optics…"
    click(wizard.stop_button)
    qtbot.waitUntil(lambda: not wizard.busy, timeout=PATIENCE_MS)
    assert "Stopped" in wizard.message.text()
    assert wizard.progress.value() < 90
    assert wizard.session.profile is profile


def test_changing_the_geometry_drops_the_background(qtbot, open_wizard):
    wizard, _ = open_wizard(calibrated_profile())
    QTest.keyClick(wizard.exposure.arm, Qt.Key.Key_Down)
    assert wizard.session.profile.rig.has_arm
    assert wizard.session.profile.calibration.background is None
