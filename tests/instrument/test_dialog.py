from dataclasses import replace

import pytest
from PySide6.QtWidgets import QDialog

from app.instrument import Instrument, State
from app.qt.devices import DeviceDialog
from drivers.setup import BenchSetup, CameraSetup, Devices, LaserSetup, StageSetup
from recon.settings import Region
from tests.instrument.whole_rig import whole_rig
from tests.qt.fixtures import *  # noqa: F403
from tests.qt.fixtures import PATIENCE_MS, click, type_into

REAL = Devices(
    CameraSetup("ueye", "41", "", 10, 2e-3, 1.5, Region(2, 4, 64, 32), 60e6),
    StageSetup("kdc101", "27250001", "COM7", 34304.0, (1e-3, 20e-3), 1.23456e-3, 30e-6),
    (LaserSetup(647e-9, "obis", "R1", "COM3", 2, 0.01), LaserSetup(488e-9, "obis")),
)
STEPPER = replace(REAL, stage=StageSetup("kinesis", "26000001", limits_m=(0, 9e-3), model="ZFS13"))
SIMULATED = Devices(
    CameraSetup(exposure_s=1e-3), bench=BenchSetup("cells", (60, 90), reference_ratio=(1.0, 0.7))
)


def shown(qtbot, devices):
    dialog = DeviceDialog(devices, None, (647e-9, 485e-9))
    qtbot.addWidget(dialog)
    dialog.open()
    return dialog


def search(qtbot, dialog):
    click(dialog.search)
    qtbot.waitUntil(dialog.search.isEnabled, timeout=PATIENCE_MS)


@pytest.mark.parametrize(
    "devices", [Devices(), SIMULATED, REAL, STEPPER, replace(REAL, stage=None, lasers=())]
)
def test_accepting_without_a_change_changes_nothing(qtbot, devices):
    dialog = shown(qtbot, devices)
    click(dialog.ok)
    assert (dialog.result(), dialog.devices()) == (QDialog.DialogCode.Accepted, devices)


def test_the_simulated_rig_s_sample_geometry_and_size_are_chosen(qtbot):
    dialog = shown(qtbot, Devices())
    form = dialog.simulated_form
    form.sample.set_value("step")
    form.arm.set_value(True)
    form.shape.set_value((256, 256))
    click(form.moving)
    click(form.stage)
    assert form.flawed.isChecked()
    click(form.flawed)
    click(dialog.ok)
    bench = BenchSetup("step", (256, 256), reference_ratio=(1.0, 1.0), speed_px_per_s=4.0)
    assert dialog.devices() == Devices(stage=None, bench=bench)


def test_a_search_fills_in_devices_that_then_connect(qtbot, rigs, usb):
    rig = whole_rig(rigs, usb)
    dialog = shown(qtbot, Devices())
    click(dialog.use_real)
    type_into(dialog.camera_form.producer, f'"{rig.devices.camera.producer}"')
    search(qtbot, dialog)
    assert "Found 3 cameras, 1 stage, 2 lasers." in dialog.message.text()
    assert dialog.camera_form.serial.text() == ""  # between several it does not guess
    dialog.camera_form.found.setCurrentIndex(2)
    click(dialog.ok)
    assert dialog.isVisible()
    assert "Say which stage" in dialog.message.text()
    dialog.stage_form.model.set_value("MTS25-Z8")
    type_into(dialog.stage_form.high, "20,5")
    click(dialog.ok)
    with Instrument(dialog.devices(), live=False) as instrument:
        assert [health.state for health in instrument.health] == [State.READY] * 4
        assert (instrument.camera.info.serial, instrument.stage.info.limits_m) == ("1", (0, 20.5e-3))
    assert not (rig.stage.ever_moved or rig.lasers[0].head.on)


def test_a_search_that_finds_nothing_says_what_to_install_and_keeps_the_form(qtbot):
    dialog = shown(qtbot, REAL)
    search(qtbot, dialog)
    assert "Found no camera, no stage, no laser." in dialog.message.text()
    assert "Install the camera maker's software" in dialog.message.text()
    click(dialog.ok)
    assert dialog.devices() == REAL


def test_crossed_limits_keep_the_dialog_open_and_cancel_keeps_the_old_devices(qtbot):
    dialog = shown(qtbot, REAL)
    type_into(dialog.stage_form.low, "22")
    click(dialog.ok)
    assert dialog.isVisible()
    assert "lower one first" in dialog.message.text()
    click(dialog.cancel)
    assert dialog.devices() == REAL


def test_another_camera_does_not_inherit_the_last_one_s_region(qtbot):
    dialog = shown(qtbot, REAL)
    dialog.camera_form.driver.set_value("genicam")
    click(dialog.ok)
    assert dialog.devices().camera == CameraSetup("genicam", "41", bit_depth=10)


def test_a_mistyped_limit_keeps_the_dialog_open(qtbot):
    dialog = shown(qtbot, REAL)
    type_into(dialog.stage_form.high, "155")
    click(dialog.ok)
    assert dialog.isVisible()
    assert "could not be read" in dialog.message.text()


def test_another_model_of_stage_brings_its_own_scale_and_travel(qtbot):
    dialog = shown(qtbot, REAL)
    type_into(dialog.stage_form.serial, "26000001")
    dialog.stage_form.model.set_value("ZST206")
    click(dialog.ok)
    assert dialog.devices().stage == StageSetup("kinesis", "26000001", "COM7", model="ZST206")


def test_a_search_that_finds_a_ueye_only_through_ids_peak_keeps_its_driver(qtbot, rigs):
    rig = rigs.genicam()
    rigs.ueye(cameras=0)
    devices = replace(REAL, camera=replace(REAL.camera, serial="1"))
    dialog = shown(qtbot, devices)
    dialog.camera_form.producer.setText(rig.setup.producer)
    search(qtbot, dialog)
    assert "Found 3 cameras" in dialog.message.text()
    click(dialog.ok)
    assert dialog.devices() == devices
