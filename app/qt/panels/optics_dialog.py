"""Ask for the optics, with a unit in every field."""

from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QDialog, QHBoxLayout, QVBoxLayout, QWidget

from app.profiles.dependence import carried_over
from app.qt.widgets.choosing import choose_path
from app.qt.widgets.controls import Choice, Label, Section, button, row
from app.qt.widgets.fields import QuantityField, require_typing
from recon.errors import InputError
from recon.files.rig_file import read_rig
from recon.rig import BAYER_PATTERNS, Rig

_REQUIRED = "required"


class OpticsDialog(QDialog):
    """It stays open, with everything that was typed, until the values make a rig."""

    def __init__(self, parent: QWidget, title: str, rig: Rig | None) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self._base: Rig | None = None
        self.first, self.second = (
            QuantityField("nm", 200e-9, 2500e-9, decimals=2, blank=blank) for blank in (_REQUIRED, "none")
        )
        self.pixel = QuantityField("µm", 0.01e-6, 100e-6, decimals=5, blank=_REQUIRED)
        self.distance = QuantityField(
            "mm",
            -1,
            1,
            decimals=6,
            blank=_REQUIRED,
            tip="From the sample's image to the sensor; may be negative",
        )
        self.magnification = QuantityField("×", 0.01, 1000, value=1)
        self.aperture = QuantityField("", 0.001, 1.7, step=0.05, blank="not given")
        self.index = QuantityField("", 1, 4, value=1, decimals=4, step=0.01, tip="Over the distance above")
        self.source = QuantityField(
            "mm", 1e-5, 1e3, blank="collimated", tip="From a point source, or a beam's focus, to the sample"
        )
        self.defocused = QCheckBox("The sample")
        self.defocused.setToolTip("Not the camera. The distance is still given on the camera's side.")
        arm_tip = "Amplitude of the reference arm over the object arm, for each wavelength"
        self.ratios = [QuantityField("", 0, 100, step=0.1, blank="no arm", tip=arm_tip) for _ in range(2)]
        self.range = [
            QuantityField(
                "nm", -1e-3, 1e-3, decimals=1, blank="auto", tip="Where step edges are taken to lie"
            )
            for _ in range(2)
        ]
        self.bayer = Choice({"": "None: mono or RGB", **{pattern: pattern for pattern in BAYER_PATTERNS}})
        self.bits = QuantityField("bit", 8, 32, decimals=0, blank="from the file")
        self.crosstalk = Label("Not given", "muted", wrap=True)
        self.message = Label(role="danger", wrap=True)
        self.ok = button("OK", self.accept, role="primary")
        self.ok.setDefault(True)
        self._lay_out(title)
        if rig:
            self.show_rig(rig)

    def _lay_out(self, title: str) -> None:
        needed, more = Section("Recording"), Section("Optional")
        needed.form.addRow("Wavelength", self.first)
        needed.form.addRow("Second wavelength", self.second)
        needed.form.addRow("Camera pixel", self.pixel)
        needed.form.addRow("Distance", self.distance)
        for label, field in (
            ("Magnification", self.magnification),
            ("Numerical aperture", self.aperture),
            ("Index of the medium", self.index),
            ("Source distance", self.source),
            ("Out of focus is", self.defocused),
            ("Reference arm", row(*self.ratios)),
            ("Thickness range", row(*self.range)),
            ("Bayer order", self.bayer),
            ("Bit depth", self.bits),
            ("Calibration", self.crosstalk),
        ):
            more.form.addRow(label, field)
        self.recording = needed.form
        halves = QHBoxLayout()
        halves.addWidget(needed, 1)
        halves.addWidget(more, 1)
        heading = Label(title, "title", wrap=True)
        for label_widget in (heading, self.message):
            label_widget.setContentsMargins(10, 4, 10, 0)
        load = button(
            "Load a rig file…", lambda: choose_path(self, "Rig file", self.load, kinds="Rig (*.toml)")
        )
        layout = QVBoxLayout(self)
        layout.addWidget(heading)
        layout.addLayout(halves)
        layout.addWidget(self.message)
        layout.addWidget(row(load, None, button("Cancel", self.reject), self.ok, margin=8))
        self.ok.setMinimumWidth(80)
        self.setMinimumWidth(760)

    def load(self, path: Path) -> None:
        try:
            self.show_rig(read_rig(path))
        except InputError as error:
            self.message.setText(str(error))

    def show_rig(self, rig: Rig) -> None:
        self._base = rig
        for fields, values in (
            ([self.first, self.second], rig.wavelengths_m),
            (self.ratios, rig.reference_ratio if rig.has_arm else ()),
            (self.range, rig.thickness_range_m or ()),
            ([self.pixel, self.distance], (rig.sensor_pitch_m, rig.distance_m)),
            ([self.magnification, self.index], (rig.magnification, rig.medium_index)),
            ([self.aperture, self.bits], (rig.numerical_aperture, rig.bit_depth)),
            ([self.source], (rig.source_distance_m,)),
        ):
            for field, value in zip(fields, (*values, None, None), strict=False):
                field.set_si(value)
        self.bayer.set_value(rig.bayer_pattern or "")
        self.defocused.setChecked(rig.sample_defocused)
        kept = " and ".join(["crosstalk"] * bool(rig.crosstalk) + ["measured optics"] * bool(rig.optics))
        self.crosstalk.setText(f"Its {kept}, until a wavelength changes" if kept else "Not given")
        self.message.clear()

    def rig(self) -> Rig:
        required = {"wavelength": self.first, "camera pixel": self.pixel, "distance": self.distance}
        if missing := [name for name, field in required.items() if field.optional_si() is None]:
            raise InputError(f"Still to give: {', '.join(missing)}.")
        wavelengths_m = _given(self.first, self.second)
        ratios, ends_m = _given(*self.ratios[: len(wavelengths_m)]), _given(*self.range)
        if len(ratios) not in (0, len(wavelengths_m)):
            raise InputError("Give the reference arm's ratio for both wavelengths, or for neither.")
        if len(ends_m) == 1:
            raise InputError("Give both ends of the thickness range, or neither.")
        base = self._base if self._base and self._base.wavelengths_m == wavelengths_m else None
        depth = self.bits.optional_si()
        rig = Rig(
            wavelengths_m,
            self.pixel.si(),
            self.distance.si(),
            magnification=self.magnification.si(),
            numerical_aperture=self.aperture.optional_si(),
            medium_index=self.index.si(),
            reference_ratio=ratios,
            thickness_range_m=(ends_m[0], ends_m[1]) if ends_m else None,
            bayer_pattern=self.bayer.value() or None,
            bit_depth=None if depth is None else round(depth),
            crosstalk=base.crosstalk if base else None,
            source_distance_m=self.source.optional_si(),
            sample_defocused=self.defocused.isChecked(),
        )
        return carried_over(self._base, rig) if self._base else rig

    def accept(self) -> None:
        try:
            require_typing(self)
            self.use(self.rig())
        except InputError as error:
            self.message.setText(str(error))

    def use(self, rig: Rig) -> None:
        """Close the dialog, as the values are good."""
        super().accept()


def _given(*fields: QuantityField) -> tuple[float, ...]:
    return tuple(value for field in fields if (value := field.optional_si()) is not None)
