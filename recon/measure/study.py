"""A result with its measurements: what the window, the command line and every exporter work from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recon.errors import InputError
from recon.measure.errors.propagation import Propagation
from recon.measure.kinds.lens import fit_lens
from recon.measure.kinds.profile import Profile, cursor_reading, line_profile
from recon.measure.kinds.region import region_statistics
from recon.measure.kinds.step_height import step_height
from recon.measure.levelling import level
from recon.measure.objects.census import Census
from recon.measure.objects.edits import Edit
from recon.measure.objects.outlines import Outlines
from recon.measure.plan import Measurement, Plan
from recon.measure.reading import Reading
from recon.measure.shapes import Line, Point
from recon.measure.surface import Surface
from recon.measure.tolerances import Inspection, inspect
from recon.result import Map, Result

PREVIEW_WARNING = "This result is a preview, and its numbers are not measurements."


def solver_choices(result: Result) -> dict[str, str]:
    """The model of the specimen and the starts that the solver used, where it recorded them."""
    choices = {
        "specimen": result.details.get("specimen"),
        "starts": ", ".join(result.details.get("starts", ())),
    }
    return {key: text for key, text in choices.items() if text}


class _Levelled(NamedTuple):
    whole_m: Map
    trusted_m: Map
    """NaN where untrusted."""
    flatness: Reading | None
    errors: Propagation | None


@dataclass(frozen=True, eq=False)
class Study:
    result: Result
    plan: Plan = field(default_factory=Plan)
    name: str = ""
    """The capture's name."""
    file: str = ""
    """The capture file's name, without its folder."""
    time: datetime | None = None
    simulated: bool = False
    place: int | None = field(default=None, kw_only=True)
    """In its time-lapse, counted from 1."""
    elapsed_s: float | None = field(default=None, kw_only=True)
    """Since the start of its time-lapse, where an interval is given in the place of recorded times."""
    standard: str = ""
    """The dated outcome of the rig's last step standard before the capture."""
    _readings: dict[tuple[str, object], Reading] = field(default_factory=dict, init=False, repr=False)
    _profiles: dict[Line, Profile] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def _levelled(self) -> _Levelled:
        thickness_m, flatness, form = self.result.optical_thickness_m, None, None
        trusted = self.result.trusted & np.isfinite(thickness_m)
        if self.plan.levelling.zones:
            thickness_m, flatness, form = level(thickness_m, trusted, self.plan.levelling)
        model = self.result.errors
        errors = None if model is None else Propagation(model, thickness_m, trusted, form)
        return _Levelled(thickness_m, np.where(trusted, thickness_m, np.float32(np.nan)), flatness, errors)

    @property
    def levelled_m(self) -> Map:
        """Optical thickness after levelling, untrusted pixels included."""
        return self._levelled.whole_m

    @property
    def uncertainty_m(self) -> Map | None:
        """The standard uncertainty of `levelled_m`; None without an error model."""
        errors = self._levelled.errors
        return errors.map_m if errors and errors.form else self.result.uncertainty_m

    @property
    def surface(self) -> Surface:
        levelled = self._levelled
        return Surface(
            levelled.trusted_m, self.result.rig.sample_pitch_m, self.plan.material, levelled.errors
        )

    @property
    def flatness(self) -> Reading | None:
        """How flat the levelling left its zones."""
        return self._levelled.flatness

    def with_plan(self, plan: Plan) -> "Study":
        """The same result under another plan, keeping the work that the change does not touch."""
        study = replace(self, plan=plan)
        if plan.levelling == self.plan.levelling and "_levelled" in vars(self):
            vars(study)["_levelled"] = self._levelled
            study._profiles.update(
                {line: one for line, one in self._profiles.copy().items() if line in plan.shapes}
            )
            if plan.find == self.plan.find and "_outlines" in vars(self):
                vars(study)["_outlines"] = self._outlines
                if (plan.material, study._edits) == (self.plan.material, self._edits) and "census" in vars(
                    self
                ):
                    vars(study)["census"] = self.census
            if (plan.material, plan.filters) == (self.plan.material, self.plan.filters):
                keys = {(one.kind, one.shape) for one in plan.measurements}
                study._readings.update({key: self._readings[key] for key in keys & set(self._readings)})
        return study

    @property
    def frame(self) -> str:
        """What tells this frame from the others of its time-lapse, whatever its file is called."""
        return f"{self.name} {self.time.isoformat()}" if self.time else self.name

    def seconds_since(self, start: datetime | None) -> float | None:
        """Return the time on a time-lapse's axis, given when its first frame was recorded."""
        if self.elapsed_s is not None:
            return self.elapsed_s
        return (self.time - start).total_seconds() if self.time and start else None

    @property
    def _edits(self) -> list[Edit]:
        return [edit for edit in self.plan.edits if edit.frame in ("", self.frame)]

    @property
    def _surface_of_objects(self) -> Surface:
        """Objects are found on a preview too, but not measured."""
        if self.result.quantitative:
            return self.surface
        return replace(self.surface, optical_thickness_m=np.full_like(self.levelled_m, np.nan))

    @cached_property
    def _outlines(self) -> Outlines:
        return Outlines.on(self.plan.find, self._surface_of_objects, self.levelled_m, self.result.intensity)

    @cached_property
    def census(self) -> Census | None:
        """The cells, lenses or plateaus, if the plan says to find any."""
        if not self.plan.find:
            return None
        census = self._outlines.census(self._surface_of_objects, self._edits)
        return replace(census, summary=self._warned(census.summary))

    def editing(self, action: str, points: Sequence[Point]) -> Plan:
        """Return the plan with one more `Edit` of this frame's cells, or raise InputError."""
        if self.plan.find != "cells":
            raise InputError("Only cells can be merged, split, added or deleted; find the cells first.")
        edit = Edit(action, tuple((float(x), float(y)) for x, y in points), self.frame)
        self._outlines.check(self._edits, edit)
        return replace(self.plan, edits=(*self.plan.edits, edit))

    @cached_property
    def inspection(self) -> Inspection:
        """The verdict of each tolerance on each reading and object that has its quantity."""
        if not self.plan.tolerances:
            return Inspection(())
        return inspect(self.plan.tolerances, self.readings(), self.census, self.result.quantitative)

    def _warned(self, reading: Reading) -> Reading:
        if self.result.is_preview:
            return replace(reading, note=f"{PREVIEW_WARNING} {reading.note}".strip())
        return reading

    def profile(self, line: Line) -> Profile:
        """Raises InputError for a line that leaves the map."""
        if line not in self._profiles:
            self._profiles[line] = line_profile(self.surface, line)
        return self._profiles[line]

    def measure(self, measurement: Measurement) -> Reading:
        """Raises InputError where the measurement cannot be made."""
        kind, shape = key = measurement.kind, measurement.shape
        if key not in self._readings:
            if isinstance(shape, Line):
                reading = (step_height if kind == "step" else cursor_reading)(self.surface, shape)
            elif kind == "lens":
                reading = fit_lens(self.surface, shape).reading
            else:
                reading = region_statistics(self.surface, shape, self.plan.filters)
            self._readings[key] = self._warned(reading)
        return self._readings[key]

    def reading(self, measurement: Measurement) -> Reading:
        """As `measure`, but one that cannot be made has no quantities and a note that says why."""
        try:
            return self.measure(measurement)
        except InputError as error:
            return Reading((), note=str(error))

    def readings(self) -> list[tuple[str, Reading]]:
        """Every reading by name: the levelling's flatness, what was drawn, then what was found."""
        named = [(one.name, self.reading(one)) for one in self.plan.measurements]
        if self.census:
            named.append((self.census.kind.capitalize(), self.census.summary))
        return [("Levelling", self.flatness), *named] if self.flatness else named

    @property
    def provenance(self) -> dict[str, str]:
        """What every export says about itself."""
        result, plan, settings = self.result, self.plan, self.result.settings
        caveat = " (preview, not quantitative)" if result.is_preview else " (not quantitative)"
        about = {
            "capture": self.name,
            "file": self.file,
            "recorded": self.time.isoformat(timespec="seconds") if self.time else "",
            "data": "simulated" if self.simulated else "",
            "method": settings.method + ("" if result.quantitative else caveat),
            "settings": f"preset {settings.preset}, sample {settings.sample}, seed {settings.seed}",
            **solver_choices(result),
            "region": ",".join(map(str, settings.region or ())),
            "wavelengths": " and ".join(f"{one_m * 1e9:g} nm" for one_m in result.rig.wavelengths_m),
            "distance": f"{result.rig.distance_m * 1e3:.5g} mm",
            "pixel": f"{result.rig.sample_pitch_m * 1e6:.5g} um on the sample",
            "levelling": plan.levelling.form if plan.levelling.zones else "",
            "verdict": result.verdict,
            "step standard": self.standard,
            "software": f"DuoHolo {result.version}",
        }
        if plan.material.index_step is not None:
            about["indices"] = f"sample {plan.material.sample_index:g}, medium {plan.material.medium_index:g}"
        for name, index_m in (("S filter", plan.filters.s_m), ("L filter", plan.filters.l_m)):
            about[name] = f"{index_m * 1e6:g} um, for Sa and Sq" if index_m else ""
        if plan.tolerances:
            about["tolerances"] = "; ".join(map(str, plan.tolerances))
        if plan.find == "cells":
            about["refractive increment"] = f"{plan.material.increment_m3_per_kg * 1e3:g} mL/g"
        # Control characters are not allowed in XML, and would end a line of a text header.
        return {
            key: "".join(c if c.isprintable() else " " for c in text) for key, text in about.items() if text
        }
