"""Which parts of a result can be measured, and one line that says why."""

from typing import NamedTuple

import torch
from torch import Tensor

from recon.model.filters import blur
from recon.settings import Region, Settings
from recon.solvers.estimate import Estimate


class Judgement(NamedTuple):
    trusted: Tensor | None
    """On the estimate's canvas; None trusts nothing."""
    verdict: str
    quantitative: bool = True


UNFINISHED = Judgement(None, "Still working.", False)


def judge(estimate: Estimate, settings: Settings, wanted: Region, stopped: bool) -> Judgement:
    seen = estimate.model.observation
    if settings.method == "backprop":
        verdict = "Preview only, not quantitative: back-propagation leaves the twin image in."
        return Judgement(torch.ones_like(estimate.phase, dtype=torch.bool), verdict, False)
    errors = (estimate.predicted() - seen.values).square() * seen.tolerant(0.1)
    trusted = seen.canvas.extend(blur(errors.mean((0, 1)), 5)) < 2
    return Judgement(trusted, f"{float(trusted.float().mean()):.0%} of the map fits the hologram.")
