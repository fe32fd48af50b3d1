"""One over the loss's curvature along each unknown, roughly, from the transfer function of a weak object."""

import math

import torch
from torch import Tensor

from recon.compute.waves import squared_modulus
from recon.model.grid.filters import blur
from recon.model.instrument.sensitivity import every, pupil_rates, sensor_rates
from recon.model.losses import coherent_excess, coherent_px
from recon.model.observation import Tolerance
from recon.model.specimen.edges import Edges
from recon.solvers.joint.candidate import Candidate
from recon.solvers.joint.fitting.multiscale import SPLINE_BEND, Islands, Multiscale
from recon.solvers.joint.fitting.priors import Prior

_SAMPLES = 48  # The parameters' curvature is summed over about this many pixels each way.


class Curvature:
    def __init__(self, candidate: Candidate, weights: Tensor, tolerance: Tolerance) -> None:
        self._candidate, seen = candidate, candidate.observation
        self._fields = candidate.fields
        self._weights = seen.per_wavelength(weights) * candidate.model.power.square()
        self._excess = float(coherent_excess(seen, weights, tolerance).mean())
        # The scattered light beats with the unscattered light, and with the arm's if there is one.
        self._waves = 1 if candidate.model.arm is None else 2

    def _kept(self, width_px: float) -> float:
        """Return the share of the data's weight that coherent noise leaves to a bump this wide."""
        return 1 / (
            1 + self._excess / (1 + (2 * coherent_px(self._candidate.observation) / width_px) ** 2) ** 3
        )

    def map_steps(self, prior: Prior, edges: Edges) -> tuple[Multiscale, Islands | None]:
        model, seen = self._candidate.model, self._candidate.observation
        canvas, each, k2 = seen.canvas, self._weights.sum(0), seen.wavenumbers**2
        spread = canvas.extend(each) * (0.2 + 0.8 * canvas.embed(torch.ones_like(each[0])))
        diffracted = self._waves * (spread * k2).sum(0)
        direct = 4 * model.terms.extinction[:, None, None] ** 2
        if model.arm is not None:
            beat = (canvas.crop(self._fields).conj() * model.arm[0]).imag
            direct = direct + k2 * (4 * blur(beat.square(), 4) + 0.1)
        direct = canvas.embed((each * direct).sum(0))

        def shares(width: int) -> tuple[float, float]:
            """The first holds 4·sin²χ, averaged over a bump this wide."""
            chi_squared = (seen.fresnel_px**2 / (4 * math.pi)) ** 2 * SPLINE_BEND / width**4
            return self._kept(width) * 4 * chi_squared / (1 + 2 * chi_squared), self._kept(width)

        level = prior.level + 0.2 * prior.pit * blur((self._candidate.phase < 0.1).float(), 2)
        levels = Multiscale(torch.stack([diffracted, direct]), shares, level, prior.slope, prior.bend)
        if not len(edges.pixels):
            return levels, None
        # Edge pixels and slopes take up most of what a plateau's rim would otherwise resist.
        rim, kept = edges.cuts.sum(0) * (seen.fresnel_px / 25) * diffracted, self._kept(math.inf)
        return levels, Islands(*edges.islands(), level + kept * direct + kept**0.5 * blur(rim, 1))

    def share_steps(self, edges: Edges) -> Tensor:
        passed = min(1, 3 * self._candidate.observation.pupil_per_px**2)
        contrast = squared_modulus(edges.contrast(self._candidate.unmixed())).sum(0)
        return 1 / (2 * self._waves * passed * self._weights.sum(0).mean() * contrast + edges.precision)

    def parameter_steps(self, moving: Tensor, overcount: float) -> Tensor:
        """Return the inverse Gauss-Newton Hessian of the parameters marked `moving`; the rest get zeros."""
        model, chosen = self._candidate.model, moving.nonzero()[:, 0]
        steps = moving.new_zeros(len(moving), len(moving))
        if not len(chosen):
            return steps
        canvas, weights = model.canvas, self._weights
        stride = max(1, min(canvas.seen) // _SAMPLES) | 1  # odd, so that it meets every colour of a mosaic
        phase, total = canvas.crop(self._candidate.phase), model.at_sensor(self._fields)
        at_sensor = sensor_rates(model, total, phase, chosen, stride)
        at_sensor *= (weights[every(stride)] * self._kept(math.inf)).sqrt() * stride
        in_pupil = pupil_rates(model, self._fields, chosen, max(1, min(canvas.shape) // _SAMPLES))
        in_pupil *= (self._waves * weights.mean((2, 3), keepdim=True)).sqrt()
        rows = torch.cat([at_sensor.flatten(1), in_pupil.flatten(1)], 1).double()
        hessian = rows @ rows.T
        # Where two parameters look alike on these few pixels, the others may still part them.
        hessian += (0.01 * hessian.diag() + overcount).diag()
        steps[chosen[:, None], chosen] = hessian.inverse().float()
        return steps
