"""Which parts of the model are fitted at each stage. A part freed too early makes a wrong map fit."""

from typing import NamedTuple

from recon.model.alignment.levels import light_is_missing
from recon.solvers.joint.candidate import Candidate

ARM = ("reference phase", "reference tilt", "wavefront")
_OPTICS = ("defocus", "colour focus", "colour shift", "aberrations", "power", "visibility")


class Freedom(NamedTuple):
    """Each stage fits the parts of those before it too. Parts that the rig lacks are passed over."""

    rough: tuple[str, ...]
    light: tuple[str, ...]
    blur: tuple[str, ...] = ("blur",)
    """Empty once it is calibrated: one frame trades it against the sharpness of the map's edges."""

    @classmethod
    def for_frame(cls, empty: Candidate, may_absorb: bool) -> "Freedom":
        """Without an arm, extinction stands in for curvature, so it is fitted only if light is missing."""
        seen, rough = empty.observation, ["walk", "stage"]
        in_view = not seen.rig.has_arm and bool(empty.bare.any())
        if may_absorb and not (
            in_view and not light_is_missing(empty.model, empty.fields, seen.canvas.crop(empty.bare))
        ):
            rough.append("extinction")
        if not in_view:
            rough.append("reference phase" if seen.rig.has_arm else "power")
        if seen.rig.has_arm and not seen.has_flat:  # The substrate's level then ties the two together.
            rough += ["reference phase", "power"]
        # On the substrate, the arm's phase and the power look alike.
        power = () if seen.rig.has_arm and seen.has_flat else ("power",)
        return cls(tuple(rough), (*rough, *power, "beam", *ARM), () if seen.optics.blur_px2 else ("blur",))

    @property
    def optics(self) -> tuple[str, ...]:
        return (*self.light, *_OPTICS, *self.blur)

    @property
    def exact(self) -> tuple[str, ...]:
        """Dispersion comes last: left free, it grows until it makes a wrong fringe order fit."""
        return (*self.optics, "dispersion")

    @property
    def absorbs(self) -> bool:
        return "extinction" in self.rough

    def clear(self) -> "Freedom":
        return Freedom(*(tuple(name for name in names if name != "extinction") for names in self))
