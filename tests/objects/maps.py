"""Studies of known thickness maps, with no solver involved."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

import numpy as np

from benchmarks.objects.specimens import INTERVAL_S, as_map, cell_of, cells_m
from recon.files.capture_file import write_capture
from recon.measure.plan import Plan
from recon.measure.study import Study
from recon.measure.surface import Material
from tests.files.samples import NOON, PITCH_M, make_capture, make_errors, make_result

GLASS = Material(1.5, 1.0)
THREE = [cell_of(14, 30, 30), cell_of(16, 58, 34, 300e-9), cell_of(12, 90, 90)]
"""The first two touch."""


def map_of(cells, side=128):
    return as_map(partial(cells_m, cells), side)


def mass_kg(cell):
    return cell.volume * PITCH_M**2 / 0.18e-3


def result_of(thickness_m, trusted=None, noise_nm=1.0, scale=0.007, seed=0, **fields):
    noise_m = np.random.default_rng(seed).normal(0, noise_nm * 1e-9, thickness_m.shape)
    errors = make_errors(thickness_m.shape, scale, local_nm=noise_nm)
    return make_result(thickness_m + noise_m, trusted, errors=errors, **fields)


def found(kind, thickness_m, trusted=None, noise_nm=1.0, scale=0.007, **plan):
    return Study(result_of(thickness_m, trusted, noise_nm, scale), Plan(find=kind, **plan), "dish")


def frames_of(series, side=128):
    return [
        Study(
            result_of(map_of(cells, side), seed=i),
            Plan(find="cells"),
            time=NOON + timedelta(0, INTERVAL_S * i),
        )
        for i, cells in enumerate(series)
    ]


def growing(count):
    """The three cells drift to the right, and gain 2% in each frame."""
    return [[replace(one, x=one.x + i, volume=one.volume * 1.02**i) for one in THREE] for i in range(count)]


def save(path, thickness_m, minutes=0, name="dish", **options):
    time = None if minutes is None else NOON + timedelta(minutes=minutes)
    write_capture(path, make_capture(time=time, name=name), [result_of(thickness_m, **options)])
