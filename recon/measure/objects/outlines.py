"""What has been found on a map, kept so that an edit or another index needs no new search."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recon.errors import InputError
from recon.measure.objects.cells import measure_cells
from recon.measure.objects.census import Census
from recon.measure.objects.edits import Edit, edited
from recon.measure.objects.finding.domes import find_domes, with_shadows
from recon.measure.objects.finding.labels import Labels
from recon.measure.objects.finding.relief import relief_of
from recon.measure.objects.lenses import find_lenses, measure_lenses
from recon.measure.objects.plateaus import Plateaus, find_plateaus, measure_plateaus
from recon.measure.surface import Surface
from recon.result import Map


@dataclass(frozen=True, eq=False)
class Outlines:
    whole_m: Map
    """The levelled thickness, untrusted pixels included: an object is found there, though not measured."""
    found: Labels | Plateaus
    rise_m: Map | None = None
    """For cells, the relief on which they are edited."""
    note: str = ""

    @classmethod
    def on(cls, kind: str, surface: Surface, whole_m: Map, intensity: Map) -> "Outlines":
        if not (finite := np.isfinite(whole_m)).all():
            whole_m = np.where(finite, whole_m, np.float32(0))
        if kind == "lenses":
            return cls(whole_m, find_lenses(surface, whole_m))
        if kind == "plateaus":
            return cls(whole_m, find_plateaus(whole_m))
        relief, trusted = relief_of(surface, whole_m), np.isfinite(surface.optical_thickness_m)
        seen = relief if trusted.any() else with_shadows(relief, intensity.mean(axis=0))
        note = "" if seen is relief else "No thickness is trusted, so their shadows helped to find them."
        return cls(whole_m, find_domes(seen, trusted), seen.rise_m, note)

    def _edited(self, edits: Sequence[Edit]) -> tuple[Labels, int]:
        """Return the cells' labels, and how many edits no longer apply."""
        assert self.rise_m is not None and not isinstance(self.found, Plateaus)
        labels, stale = self.found, 0
        for edit in edits:
            try:
                labels = edited(labels, self.rise_m, edit)
            except InputError:
                stale += 1
        return labels, stale

    def check(self, edits: Sequence[Edit], edit: Edit) -> None:
        """Raise InputError if one more edit cannot follow these."""
        assert self.rise_m is not None
        edited(self._edited(edits)[0], self.rise_m, edit)

    def census(self, surface: Surface, edits: Sequence[Edit]) -> Census:
        if isinstance(self.found, Plateaus):
            return measure_plateaus(surface, self.found)
        if self.rise_m is None:
            return measure_lenses(surface, self.found)
        labels, stale = self._edited(edits)
        notes = [self.note, *[f"Edits that no longer apply: {stale}."] * bool(stale)]
        return measure_cells(surface, self.whole_m, labels, notes)
