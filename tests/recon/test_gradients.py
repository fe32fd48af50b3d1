"""The hand-written adjoints against autograd, and the limits of the declared parameters."""

from dataclasses import replace

import pytest
import torch

from recon.model.instrument.microscope import Microscope
from recon.model.instrument.parameters import MOST_WIDTHS, Parameters, Part, Terms
from recon.model.losses import Whitening, amplitude_loss, robust_loss
from recon.model.observation import Tolerance, observe
from recon.model.specimen.transmission import transmission, transmission_gradient
from recon.optics import Measured, Optics
from recon.settings import Region
from tests.recon.scenes import GEOMETRIES, scene

SPECIMEN_TERMS = {"delay", "extinction"}
ARM_TERMS = {"reference_rad", "coherent", "reference_power"}


def flawed_microscope(sensor="mosaic", **bench):
    """Return a microscope of two frames with every parameter off its stated value."""
    capture = scene("lens", shape=(48, 56), also_at_m=(4e-3,), **bench)[0]
    optics = Optics(colour_scale=Measured((0.004,), 0.002), frame_px=(48, 56))
    capture = replace(capture, rig=replace(capture.rig, optics=optics))
    seen = observe(capture, Region(0, 0, 56, 48), torch.device("cpu"))
    seen = replace(seen, axis_px=(60.0, -20.0))
    if sensor == "planes":
        seen = replace(seen, values=seen.planes, weights=seen.per_wavelength(seen.weights), shares=None)
    model = Microscope(seen.binned(2 if sensor == "binned" else 1))
    noise = torch.Generator().manual_seed(1)
    return model.with_deviations(torch.randn(model.parameters.deviations.shape, generator=noise))


def assert_alike(found, expected, name):
    assert found.shape == expected.shape, name
    assert float((found - expected).norm()) < 1e-3 * float(expected.norm()), name


@pytest.mark.parametrize("geometry", GEOMETRIES)
@pytest.mark.parametrize("sensor", ["mosaic", "planes", "binned"])
def test_the_adjoint_is_autograd_s_gradient_by_the_fields_and_every_term(sensor, geometry):
    model = flawed_microscope(sensor, **GEOMETRIES[geometry])
    seen, noise = model.observation, torch.Generator().manual_seed(2)
    assert (seen.shares is not None) == (sensor == "mosaic")
    fields = 1 + 0.2 * torch.randn(2, *seen.canvas.shape, dtype=torch.complex64, generator=noise)
    names = sorted(set(Terms._fields) - SPECIMEN_TERMS - (set() if seen.rig.has_arm else ARM_TERMS))
    loss = robust_loss(seen.values, torch.ones_like(seen.values))

    traced = model.with_deviations(model.parameters.deviations.clone().requires_grad_())
    inputs = [fields.clone().requires_grad_(), *(getattr(traced.terms, name) for name in names)]
    predicted = traced.predict(inputs[0])
    value, by_values = loss(predicted.detach())
    by_fields, *by_terms = torch.autograd.grad(predicted, inputs, by_values)

    found = model.gradient(fields, loss, names)
    assert float(found.loss) == pytest.approx(float(value), rel=1e-4)
    assert_alike(found.fields, by_fields, "fields")
    for name, expected in zip(names, by_terms, strict=True):
        assert_alike(found.terms[name], expected, name)
        assert_alike(model.gradient(fields, loss, [name]).terms[name], expected, f"{name} alone")


def test_the_specimen_s_adjoint_is_autograd_s_gradient():
    model, noise = flawed_microscope(), torch.Generator().manual_seed(2)
    phase = 3 * torch.rand(20, 30, generator=noise)
    by_fields = torch.randn(2, 20, 30, dtype=torch.complex64, generator=noise)
    terms = model.with_deviations(model.parameters.deviations.clone().requires_grad_()).terms
    inputs = phase.clone().requires_grad_(), terms.delay, terms.extinction
    expected = torch.autograd.grad(transmission(inputs[0], terms), inputs, by_fields)
    by_phase, by = transmission_gradient(by_fields, transmission(phase, model.terms), phase, model.terms)
    found = {"phase": by_phase, "delay": by["delay"], "extinction": by["extinction"]}
    for (name, gradient), reference in zip(found.items(), expected, strict=True):
        assert_alike(gradient, reference, name)


def test_a_gradient_by_the_terms_gives_that_by_the_parameters():
    parameters, noise = flawed_microscope(**GEOMETRIES["arm"]).parameters, torch.Generator().manual_seed(2)
    traced = replace(parameters, deviations=parameters.deviations.clone().requires_grad_())
    for name, term in traced.terms._asdict().items():
        by_term = torch.randn(term.shape, generator=noise)
        [expected] = torch.autograd.grad(term, traced.deviations, by_term, retain_graph=True)
        assert_alike(parameters.gradient({name: by_term}), expected, name)


@pytest.mark.parametrize("kind", ["robust", "whitened", "amplitude"])
@pytest.mark.parametrize("sensor", ["mosaic", "planes"])
def test_a_loss_returns_its_own_slope(sensor, kind):
    seen = flawed_microscope(sensor).observation
    loss = {
        "robust": robust_loss(seen.values, seen.weights),
        "whitened": robust_loss(
            seen.values, seen.weights, Whitening(seen, seen.weights, Tolerance(0, 0, 50))
        ),
        "amplitude": amplitude_loss(seen.values, seen.weights, 0.1),
    }[kind]
    predicted = 1.05 * seen.values + 0.02
    slope = loss(predicted.clone())[1]
    move = 0.02 * slope / slope.norm()
    rise = float(loss(predicted + move)[0] - loss(predicted - move)[0]) / 2
    assert rise == pytest.approx(float((slope * move).sum()), rel=0.03)


def test_parameters_keep_to_their_sign_and_to_five_widths():
    one = torch.ones(1, 1)
    parts = {
        name: Part("blur_px2", one, 0.1, sign=sign) for name, sign in (("any", 0), ("up", 1), ("down", -1))
    }
    parameters = Parameters.of(parts, 1, 1)
    for pushed, expected in ((100, [0.5, 0.5, 0]), (-100, [-0.5, 0, -0.5])):
        held = replace(parameters, deviations=parameters.bounded(torch.full((3,), float(pushed))))
        assert [float(held[name]) for name in parts] == pytest.approx(expected)
        assert held.blocked(torch.full((3,), float(-pushed))).all()
        assert not held.blocked(torch.full((3,), float(pushed))).any()


@pytest.mark.parametrize("pushed", [-100.0, 100.0])
def test_no_fit_can_give_a_specimen_gain_or_fringes_a_visibility_above_one(pushed):
    model = flawed_microscope(**GEOMETRIES["arm"])
    deviations = model.parameters.bounded(torch.full_like(model.parameters.deviations, pushed))
    terms = model.with_deviations(deviations).terms
    assert float(deviations.abs().max()) == MOST_WIDTHS
    assert (terms.extinction >= 0).all()
    assert (terms.coherent <= torch.tensor(GEOMETRIES["arm"]["reference_ratio"])).all()
    assert float(terms.blur_px2) > 0
