"""What the error bars and the quality flags both read off an estimate."""

from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor

from recon.compute.device import as_array
from recon.compute.waves import squared_modulus
from recon.model.estimate import Estimate
from recon.model.grid.filters import blur, laplacian
from recon.model.specimen.edges import Edges, curvature, slopes
from recon.model.specimen.substrate import has_edges, shows_substrate, substrate_rad, uncurved
from recon.trust.objects import Mask, Objects, widened

_VALLEY_SPACING, _LEAST_VALLEYS = 0.2, 6  # The first is a share of the frame.
_RING = 2  # times the ripple
_LONE_WALL, _WALL_STEPS = 1.4, 3  # One straight edge gives 0.8 of the first, and two close together 1.6.


class Survey:
    """Maps are (y, x) within the frame, on the pixels of the estimate's observation."""

    def __init__(self, estimate: Estimate) -> None:
        self.estimate, self.model = estimate, estimate.model
        self.seen = seen = estimate.model.observation
        self.crop, self.fringe_px = seen.canvas.crop, seen.fresnel_px
        self.phase = self.crop(estimate.phase).contiguous()
        self.residual = (estimate.predicted() - seen.values) * (seen.weights > 0)
        """(frame, channel, y, x)."""

    @cached_property
    def border(self) -> Mask:
        """The frame's outermost pixels."""
        return np.pad(np.zeros([n - 2 for n in self.phase.shape], bool), 1, constant_values=True)

    @cached_property
    def edges(self) -> Edges:
        return Edges.of(self.estimate.phase)

    @cached_property
    def linked(self) -> Tensor:
        return (~self.edges.cuts).float()

    @cached_property
    def curvature(self) -> Tensor:
        return self.crop(curvature(self.estimate.phase, self.linked))

    @cached_property
    def slope(self) -> Tensor:
        """In radians per pixel, leaving out step edges."""
        return self.crop(torch.hypot(*slopes(self.estimate.phase, self.linked)))

    @cached_property
    def flat(self) -> Tensor:
        """Near 1 where the map neither bends nor slopes: the substrate, and the tops of plateaus."""
        level = 1 / (1 + (blur(self.slope, self.fringe_px / 4) * self.fringe_px / 0.05) ** 4)
        return self.crop(uncurved(self.estimate.phase, self.linked, self.seen)) * level

    @cached_property
    def substrate(self) -> Tensor:
        """Near 1 where the map stays at zero for some way around; all 0 if too little of it does."""
        kept = self.crop(self.linked).amin(0) * (self.phase.abs() < 1)
        kept = torch.maximum(
            kept, 1 - blur(self.crop(self.edges.cuts.any(0)).float(), self.fringe_px / 4).gt(1e-3).float()
        )
        width_px = max(self.fringe_px / 4, 1.5)
        level = torch.maximum(
            blur(self.phase.square() * kept, width_px) / (blur(kept, width_px) + 1e-6), self.phase.square()
        )
        found = 1 / (1 + (level / substrate_rad(self.seen) ** 2) ** 2) ** 2
        if self.estimate.bare is not None:
            found = found.maximum(
                self.crop(self.estimate.bare) * (self.phase.abs() < 3 * substrate_rad(self.seen))
            )
        return found * shows_substrate(self.estimate)

    @cached_property
    def valleys(self) -> Tensor:
        """True at the thinnest places of a layer that hides its substrate, if there are enough of them.

        Only a flat keeps the illumination out of their levels. A stain bends them, and it takes two colours
        to show that there is none.
        """
        smooth = as_array(blur(self.phase, self.fringe_px / 4))
        lowest = smooth == ndimage.minimum_filter(smooth, round(_VALLEY_SPACING * min(smooth.shape)))
        margin = round(self.fringe_px)
        lowest[:margin] = lowest[-margin:] = lowest[:, :margin] = lowest[:, -margin:] = False
        usable = self.seen.has_flat and not self.seen.rig.has_arm and not bool(self.substrate.any())
        usable &= self.estimate.specimen == "clear" and len(self.seen.wavenumbers) == 2
        usable &= not has_edges(self.estimate.phase, self.seen)
        return torch.from_numpy(lowest & (usable and lowest.sum() >= _LEAST_VALLEYS)).to(self.phase.device)

    @cached_property
    def plateaus(self) -> Tensor:
        """True where step edges cut off more than a square fringe from the rest."""
        pixels, numbers = self.edges.islands()
        marked = torch.zeros_like(self.estimate.phase, dtype=torch.bool)
        marked.view(-1)[pixels] = numbers.bincount()[numbers] > self.fringe_px**2
        return self.crop(marked)

    @cached_property
    def _smooth_relief(self) -> NDArray[np.float32]:
        return as_array(blur(self.phase.abs(), self.fringe_px / 2))

    @cached_property
    def summits(self) -> Objects:
        return Objects.of(as_array(self.phase.abs()), self._smooth_relief, 0.7 * self.fringe_px)

    @cached_property
    def objects(self) -> Objects:
        return self.summits.joined(self._smooth_relief)

    @cached_property
    def walled(self) -> Mask:
        """The objects that step edges enclose."""
        return self.objects.whole(self.objects.means(as_array(self.plateaus)) > 0.3)

    def with_objects(self, marks: Mask, share: float) -> Mask:
        """Add each object of which the marks cover this share: a wrong fringe order spoils all of it."""
        parted, joined = (each.whole(each.means(marks) > share) for each in (self.summits, self.objects))
        return widened(marks | parted | joined, 0.4 * self.fringe_px)

    @cached_property
    def thickness(self) -> Tensor:
        """The RMS phase over about a fringe."""
        return blur(self.phase.square(), self.fringe_px).sqrt()

    @cached_property
    def unfitted(self) -> Tensor:
        """The local RMS change of the fields, wider than a quarter fringe, that the residual asks for."""
        return self._local_power(self._asked, 4).sqrt()

    @cached_property
    def misfit(self) -> Tensor:
        """As `unfitted` with finer detail, and beyond what noise and dust account for.

        Carried back to the sample, the residual gathers on the object that causes it.
        """
        asked, broad = self._beyond_walls, blur(self._beyond_walls, self.fringe_px / 2)
        # The middle of a dust ring is broad and faint. A wrong fringe order leaves finer detail too.
        asked = asked - broad * (_RING * self.seen.ripple / (broad.abs() + 1e-9)).clamp_max_(1)
        return (self._local_power(asked, 10) - 2 * self.misfit_floor**2).clamp_min_(0).sqrt_()

    @cached_property
    def misfit_floor(self) -> float:
        """What noise and dust alone would leave in `misfit`."""
        seen = self.seen
        deviation = torch.where(seen.weights > 0, seen.weights.rsqrt(), 0)
        noise = torch.randn(seen.values.shape, generator=torch.Generator().manual_seed(0)).to(seen.device)
        white = self._local_power(self._carried_back(noise * deviation), 10).mean()
        # The noise was measured on the hologram, where fine fringes pass for some.
        grain = (laplacian(self.residual * seen.weights.sqrt()).square_().mean((0, 1)) / 20).median()
        return float((white * (grain / 0.45).clamp_max(1) + (0.6 * seen.ripple) ** 2).sqrt())

    @cached_property
    def _asked(self) -> Tensor:
        return self._carried_back(self.residual)

    @cached_property
    def _beyond_walls(self) -> Tensor:
        """As `_asked`, once the pixels on each lone step edge have taken whatever field fits.

        A real wall slopes and scatters. That leaves a thin line, whereas a wrong height leaves a step.
        """
        walls = torch.zeros_like(self.estimate.phase)
        walls.view(-1)[self.edges.pixels[: self.edges.beside]] = 1
        width_px = self.fringe_px / 2
        walls *= blur(walls, width_px) * width_px < _LONE_WALL
        asked, change = self._asked, torch.zeros_like(self.estimate.fields)
        for _ in range(_WALL_STEPS if bool(walls.any()) else 0):
            change -= self.seen.canvas.embed(asked) * walls
            predicted = self.model.predict(self.estimate.fields + change)
            asked = self._carried_back((predicted - self.seen.values) * (self.seen.weights > 0))
        return asked

    def _carried_back(self, errors: Tensor) -> Tensor:
        model, shares = self.model, self.seen.shares
        total = model.at_sensor(self.estimate.fields)
        if shares is not None:
            errors = errors * shares / shares.square().mean((1, 2), keepdim=True)
        change = errors / model.power * total / (model.intensities(total) + 0.3)
        return self.crop(model.to_sample(change)) / len(errors)

    def _local_power(self, changes: Tensor, per_fringe: float) -> Tensor:
        smooth = blur(changes, max(self.fringe_px / per_fringe, 0.8))
        return blur(squared_modulus(smooth).mean(0), max(self.fringe_px / 4, 2))
