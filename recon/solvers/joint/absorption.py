"""Fields with a free modulus at every pixel: for absorbers, and for the fine detail of real samples."""

import math
from dataclasses import replace

from torch import Tensor

from recon.model.estimate import Estimate
from recon.model.grid.filters import blur
from recon.model.instrument.microscope import Microscope
from recon.model.specimen.substrate import shows_substrate
from recon.solvers.fields import FieldSettings, fit_fields
from recon.solvers.joint import tuning
from recon.solvers.steps import Work
from recon.solvers.thickness import levelled, with_thickness


def _free_fields(
    model: Microscope, steps: int, absorbing: bool = False, start: Tensor | None = None
) -> Work[Tensor]:
    """Fit each colour's field under a total variation whose weight follows the noise."""
    noise = float(model.observation.weights.mean()) ** -0.5
    weight = math.hypot(0.009, 0.6 * noise)
    settings = FieldSettings(steps, weight, max(0.07, noise), 1.5, absorbing=absorbing, momentum=0.9)
    start = yield from fit_fields(
        model, replace(settings, steps=2 * steps // 5, weight=max(weight, 0.03)), start
    )
    return (yield from fit_fields(model, settings, start))


def free_specimen(model: Microscope, absorbing: bool) -> Work[Estimate]:
    return (yield from with_thickness(model, (yield from _free_fields(model, 150, absorbing)), absorbing))


def with_picture(found: Estimate) -> Work[Estimate]:
    """Where the thickness map leaves fringes over, fit them as fine detail of the phase and the intensity.

    The map stays as it is, and so does the residual by which it is judged. So does the broad part of the
    fields, which a free modulus would hollow out. With neither arm nor substrate nothing holds that part, and
    the fields are fitted afresh.
    """
    seen = found.model.observation
    errors = (found.predicted() - seen.values).square_() * seen.tolerant(tuning.PICTURE)
    if float((blur(errors.mean((0, 1)), 2.5) > 2 * tuning.UNEXPLAINED).float().mean()) < 0.002:
        return found
    if not (seen.rig.has_arm or shows_substrate(found)):
        afresh = yield from _free_fields(found.model, 150)
        return replace(levelled(replace(found, fields=afresh)), start=found)
    model = found.model.with_values({"blur": 0.0})  # The map's fit has put much of that detail down to blur.
    fields = yield from _free_fields(model, 80, start=found.fields)
    turn = blur(fields * found.fields.conj(), 3 * seen.fresnel_px).sgn()
    return replace(found, model=model, fields=fields * turn.conj(), start=found)
