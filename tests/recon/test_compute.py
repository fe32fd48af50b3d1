import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

from recon.compute import planes, waves
from recon.model.grid import filters
from recon.model.grid.polynomials import legendre
from recon.solvers.labels import semi_global
from recon.solvers.lbfgs import Lbfgs
from recon.solvers.steps import finish

ROUTINES = {
    "fft2": lambda field, real: waves.fft2(field) / 30,
    "ifft2": lambda field, real: waves.ifft2(field.conj()),
    "filter": lambda field, real: waves.filter_in_place(field.clone(), field),
    "phasor": lambda field, real: waves.phasor(40 * real, real[:1]),
    "modulus": lambda field, real: waves.squared_modulus(field.conj()),
    "blur": lambda field, real: filters.blur(field, 3.4),
    "convolve": lambda field, real: filters.convolve(real, (0.2, 0.6, 0.2), "replicate"),
    "padded": lambda field, real: filters.padded(real, 2, "circular"),
    "bilinear": lambda field, real: filters.resize(real, (31, 44)),
    "bicubic": lambda field, real: filters.resize(field, tuple(2 * n for n in real.shape[1:]), "bicubic"),
    "transposed": lambda field, real: filters.blur(real.mT, 1),
}


@pytest.mark.parametrize("name", ROUTINES)
@settings(max_examples=10, deadline=None, derandomize=True)
@given(rows=st.integers(8, 50), columns=st.integers(8, 50))
def test_opencv_and_torch_give_the_same_maps_even_of_views(name, rows, columns):
    whole = torch.randn(2, 60, 60, dtype=torch.complex64, generator=torch.Generator().manual_seed(rows))
    field = whole[:, 3 : 3 + rows, 5 : 5 + columns]
    found = ROUTINES[name](field, field.imag)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(planes, "_HAS_IPP", False)
        torch.testing.assert_close(found, ROUTINES[name](field, field.imag), atol=1e-4, rtol=1e-4)


def test_large_planes_are_shared_among_threads(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    fields = torch.randn(3, 480, 480, dtype=torch.complex64, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(waves.ifft2(fields), torch.fft.ifft2(fields))


def test_a_surface_is_its_terms_times_the_basis_and_moments_are_its_adjoint():
    noise = torch.Generator().manual_seed(0)
    terms, maps = torch.randn(3, 3, generator=noise), torch.randn(9, 14, generator=noise)
    centres = ((2 * torch.arange(n) + 1) / n - 1 for n in maps.shape)
    down, across = (torch.stack([u**0, u, 1.5 * u**2 - 0.5]) for u in centres)
    basis, polynomials = torch.einsum("jy,ix->jiyx", down, across), legendre((9, 14), 2, maps.device)
    torch.testing.assert_close(polynomials.surface(terms), torch.tensordot(terms, basis, 2))
    torch.testing.assert_close(polynomials.moments(maps), (basis * maps).sum((2, 3)))


def test_lbfgs_follows_rosenbrock_s_valley_to_its_end():
    def objective(point):
        x = point.numpy()
        return 1e6 * torch.tensor(optimize.rosen(x)), 1e6 * torch.tensor(optimize.rosen_der(x))

    search = Lbfgs(objective, lambda gradient: 1e-9 * gradient, torch.full((8,), 0.2))
    assert len(list(search.descend(500))) < 150
    assert search.point.numpy() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("beyond", [np.nan, np.inf])
def test_lbfgs_steps_back_from_where_the_objective_fails(beyond):
    def objective(point):
        failed = float(point.abs().max()) > 3
        return 1e4 * (point - 1).square().sum() * (beyond if failed else 1), 2e4 * (point - 1) * (
            beyond if failed else 1
        )

    search = Lbfgs(objective, lambda gradient: gradient / 100, torch.zeros(4))
    list(search.descend(20))
    assert search.point.numpy() == pytest.approx(1, abs=0.01)


def test_matching_keeps_a_step_and_overrules_single_pixels():
    truth = torch.full((30, 41), 3)
    truth[8:20, 10:30] = 17
    noisy = torch.where(torch.rand(30, 41, generator=torch.Generator().manual_seed(0)) < 0.03, 10, truth)
    costs = 2.0 * (torch.arange(24)[:, None] != noisy[:, None]) + 0 * truth[:, None]
    assert (finish(semi_global(costs, 0.5, 4)) != truth).float().mean() < 0.01
