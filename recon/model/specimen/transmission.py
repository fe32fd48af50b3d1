"""The field behind a thin specimen, and its gradient."""

import torch
from torch import Tensor

from recon.compute.waves import phasor
from recon.model.instrument.parameters import Terms


def transmission(phase: Tensor, terms: Terms) -> Tensor:
    """Return exp((i·delay − extinction)·phase) as (wavelength, y, x), after Beer and Lambert.

    `phase` is the (y, x) optical thickness in radians of the longest wavelength.
    """
    return phasor(terms.delay[:, None, None] * phase, (-terms.extinction[:, None, None] * phase).exp())


def transmission_gradient(
    by_fields: Tensor, fields: Tensor, phase: Tensor, terms: Terms
) -> tuple[Tensor, dict[str, Tensor]]:
    """Turn a gradient by `fields`, which it overwrites, into those by the phase and by the terms."""
    turned = by_fields.mul_(fields.conj_physical())
    parts = torch.cat([turned.imag, turned.real]).flatten(1)
    by_delay, by_modulus = (parts @ phase.flatten()).chunk(2)
    by_phase = torch.cat([terms.delay, -terms.extinction]) @ parts
    return by_phase.view_as(phase), {"delay": by_delay, "extinction": -by_modulus}
