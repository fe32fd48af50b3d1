"""Following a moving sample from one frame to the next."""

from dataclasses import replace

from recon.model.forward import ForwardModel
from recon.model.observation import Observation
from recon.settings import Settings
from recon.solvers.estimate import Estimate, Work
from recon.solvers.joint.fitting.descent import descend_roughly
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.joint.search import coarse
from recon.solvers.joint.search.misfit import unexplained
from recon.solvers.joint.search.repair import SUSPECT, settle
from recon.solvers.joint.search.smooth import SHARPENING

_SUNK_RAD = 0.5  # A new hollow this deep is the moat round an object that was not followed.


def follow_scene(start: Estimate, fine: Observation, settings: Settings) -> Work[Sample | None]:
    """Carry an earlier result over to this frame; return None if the scene has changed too much for that."""
    seen = coarse(fine)
    phase = start.phase[:: seen.binning, :: seen.binning].contiguous()
    stain = start.details.get("stain") if settings.sample == "mixed" else None
    sample = replace(
        Sample.blank(ForwardModel(seen, start.bench), False).with_phase(phase),
        dispersion=phase.new_tensor(start.details.get("dispersion", 1.0) - 1),
        stain=None if stain is None else phase.new_tensor(stain),
    )
    followed = yield from settle(sample, sample.unknowns())
    if bool(unexplained(followed, SUSPECT).any()):
        for plan in SHARPENING:
            sample = yield from descend_roughly(sample, plan)
        followed = yield from settle(sample, sample.unknowns())
    sunk = float(followed.phase.min()) < float(phase.min()) - _SUNK_RAD
    return None if sunk or float(unexplained(followed, SUSPECT).float().mean()) > 0.002 else followed
