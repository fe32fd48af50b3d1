"""Every kind of start, each settled on the hologram."""

from dataclasses import replace

from torch import Tensor

from recon.model.grid.filters import blur
from recon.model.specimen.edges import STEP_RAD, jumps
from recon.solvers.fields import fit_fields
from recon.solvers.joint import tuning
from recon.solvers.joint.candidate import Candidate, Patches
from recon.solvers.joint.fitting.descent import descend
from recon.solvers.joint.fitting.levelling import levelled_on_substrate
from recon.solvers.joint.freedom import Freedom
from recon.solvers.joint.search.dirt import dark_patches
from recon.solvers.joint.search.fusion import local_misfit, unexplained
from recon.solvers.joint.search.plateaus import plateau_start
from recon.solvers.joint.search.smooth import dome_start, path_start, ray_start, reread
from recon.solvers.joint.search.stepped import labelled_start, nodal_fields, substrate_between
from recon.solvers.steps import Work


def all_starts(empty: Candidate, freedom: Freedom) -> Work[tuple[list[Candidate], Patches | None]]:
    """Return no starts for an absorber. Also return the places that may be dark, but were fitted as clear."""
    smooth = yield from smooth_starts(empty, freedom)
    if _is_plainly_smooth(smooth[-1]):
        return smooth, None
    fields = yield from fit_fields(empty.model, tuning.STEPPED_FIELDS)
    bare, crop = substrate_between(fields, empty.model), empty.model.canvas.crop
    if float(crop(bare).sum()) > 2 * float(crop(empty.bare).sum()):
        empty = replace(empty, bare=bare)
        smooth = yield from smooth_starts(empty, freedom)
    patches = (yield from dark_patches(smooth[0], fields)) if freedom.absorbs else None
    if patches and not empty.observation.rig.has_arm:  # With one, dirt harms only its own place.
        empty, patches = replace(empty, patches=patches), None
        if empty.patched_share > tuning.MOSTLY:
            return [], None
        smooth = yield from smooth_starts(empty, freedom)
    stepped = yield from _from_fields(empty, fields, "fields", freedom, tuning.FIRST_OUTLINE)
    if not (empty.observation.rig.has_arm or bool(empty.bare.any())):
        fields = yield from fit_fields(empty.model, tuning.STEPPED_FIELDS, nodal_fields(empty.model))
        stepped += yield from _from_fields(empty, fields, "nodal lines", freedom, tuning.FIRST_OUTLINE)
    if not bool(unexplained(smooth[0]).any()):  # Without edges, a stepped start is only a poorer smooth one.
        stepped = [candidate for candidate in stepped if candidate.has_edges]
    return smooth + stepped, patches


def smooth_starts(empty: Candidate, freedom: Freedom) -> Work[list[Candidate]]:
    seen, found = empty.observation, []
    if not seen.rig.has_arm:
        rays = yield from ray_start(empty, freedom.rough)
        rays = rays if bool(empty.bare.any()) else levelled_on_substrate(rays)
        return [(yield from settled(rays, "rays", freedom))]
    for name, start in (("dome", dome_start), ("path", path_start)):
        rough = yield from start(empty, freedom.rough, tuning.SHARPENING[:2])
        rough = yield from reread(
            rough.with_phase(blur(rough.phase, 0.4 * seen.fresnel_px)), tuning.EXACT_PATH
        )
        rough = yield from descend(rough, tuning.SHARPENING[1:], freedom.rough)
        found.append((yield from settled(rough, name, freedom)))
        if len(seen.wavenumbers) == 2 and _is_plainly_smooth(found[-1]):
            break
    return found


def stepped_starts(best: Candidate, freedom: Freedom) -> Work[list[Candidate]]:
    """Go on from the fields of a candidate whose optics have been fitted, which sharpens the outlines."""
    fields = yield from fit_fields(best.model, replace(tuning.STEPPED_FIELDS, steps=100), best.fields)
    return (yield from _from_fields(best, fields, "fields", freedom, tuning.FAINT_OUTLINE))


def from_valleys(best: Candidate, freedom: Freedom) -> Work[list[Candidate]]:
    """Count the arm's fringes again, now that the map shows its lowest places and the arm is fitted."""
    seen = best.observation
    if not seen.rig.has_arm or bool(best.bare.any()):
        return []
    low = (blur(best.phase, 1).abs() < tuning.VALLEY_RAD) & ~unexplained(best)
    valleys = seen.canvas.embed(seen.canvas.crop(low).float())
    if not bool(valleys.any()):
        return []
    empty = Candidate(best.model.with_values({"extinction": 0.0}), 0 * best.phase, valleys)
    rough = yield from dome_start(empty, (), tuning.SHARPENING)
    return [(yield from settled(replace(rough, bare=best.bare), "valleys", freedom))]


def next_order(best: Candidate, freedom: Freedom) -> Work[list[Candidate]]:
    """Return the rival whose plateaus each lie on their next best fringe order, if there are plateaus."""
    if not bool(best.bare.any()) or not best.has_edges:
        return []
    rival = yield from plateau_start(best, freedom.absorbs, tuning.FAINT_OUTLINE, best.phase)
    if not bool(rival.phase.any()):
        return []
    return [(yield from descend(replace(rival, starts=("next order",)), tuning.SETTLING))]


def settled(start: Candidate, name: str, freedom: Freedom) -> Work[Candidate]:
    first = yield from descend(replace(start, starts=(name,)), tuning.SETTLING[:1], freedom.light)
    return (yield from descend(first, tuning.SETTLING[1:], freedom.optics))


def _from_fields(
    blank: Candidate, fields: Tensor, name: str, freedom: Freedom, outline: float
) -> Work[list[Candidate]]:
    labelled = yield from labelled_start(blank, fields)
    flat = yield from plateau_start(labelled, freedom.absorbs, outline)
    return [(yield from settled(labelled, name, freedom)), (yield from settled(flat, "plateaus", freedom))]


def _is_plainly_smooth(candidate: Candidate) -> bool:
    """Whether a clean frame is explained all over, by a map with nothing like an edge in it."""
    if candidate.observation.is_noisy or float(jumps(candidate.phase).abs().max()) > STEP_RAD / 8:
        return False
    return float(local_misfit(candidate, tuning.CHOICE).max()) < tuning.UNEXPLAINED
