"""The choices that the simulated rig offers."""

from dataclasses import replace

from PySide6.QtWidgets import QCheckBox

from app.qt.widgets.controls import Choice, Label, Section
from drivers.setup import (
    SIMULATED_FLAWS,
    SIMULATED_SAMPLES,
    SIMULATED_SPEED_PX_PER_S,
    Devices,
    LaserSetup,
    StageSetup,
)

SIDES_PX = (256, 512, 1024, 2048)


class SimulatedForm(Section):
    def __init__(self, devices: Devices) -> None:
        super().__init__("Simulated microscope")
        self._devices = devices
        self.setMinimumWidth(410)
        bench = devices.bench
        self.sample = Choice(SIMULATED_SAMPLES)
        self.arm = Choice({False: "One beam (Gabor)", True: "With a reference arm (Mach-Zehnder)"})
        shapes = sorted({bench.shape, *((side, side) for side in SIDES_PX)})
        self.shape = Choice({shape: f"{shape[1]} × {shape[0]} px" for shape in shapes})
        self.moving = QCheckBox("The sample moves")
        self.flawed = QCheckBox("The flaws of a real bench")
        self.flawed.setToolTip("Colour error, aberrations, dust, drift and more; the rig arrives calibrated")
        self.flawed.setChecked(bool(bench.flaws))
        self.stage = QCheckBox("Motorised stage")
        self.lasers = QCheckBox("Lasers switched by the app")
        self.sample.set_value(bench.sample)
        self.arm.set_value(any(bench.reference_ratio))
        self.shape.set_value(bench.shape)
        self.moving.setChecked(bench.speed_px_per_s > 0)
        self.stage.setChecked(devices.stage is not None)
        self.lasers.setChecked(bool(devices.lasers))
        for label, field in (("Sample", self.sample), ("Geometry", self.arm), ("Sensor", self.shape)):
            self.form.addRow(label, field)
        for box in (self.moving, self.flawed, self.stage, self.lasers):
            self.form.addRow("", box)
        self.form.addRow(Label("Whatever is captured here is marked as simulated.", "muted", wrap=True))

    def devices(self) -> Devices:
        old, bench = self._devices, self._devices.bench
        ratio = bench.reference_ratio if any(bench.reference_ratio) else (1.0,) * len(bench.wavelengths_m)
        bench = replace(
            bench,
            sample=self.sample.value(),
            shape=self.shape.value(),
            reference_ratio=ratio if self.arm.value() else (),
            flaws=(bench.flaws or SIMULATED_FLAWS) if self.flawed.isChecked() else (),
            speed_px_per_s=(bench.speed_px_per_s or SIMULATED_SPEED_PX_PER_S)
            if self.moving.isChecked()
            else 0.0,
        )
        return Devices(
            old.camera if bench.shape == old.bench.shape else replace(old.camera, region=None),
            (old.stage or StageSetup()) if self.stage.isChecked() else None,
            (old.lasers or tuple(map(LaserSetup, bench.wavelengths_m))) if self.lasers.isChecked() else (),
            bench,
        )
