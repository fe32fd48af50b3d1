"""Cells, lenses and roughness against the truth, through the solver; and the time to find 500 objects."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

import recon
from benchmarks.objects import blood, specimens
from benchmarks.objects.scores import sag_errors, track_scores

BLOOD = Path(__file__).resolve().parents[3] / "shared" / "holograms" / "blood"
ARRAYS = {"convex": specimens.Array(320, odd=0.95), "concave": specimens.Array(320, sag_m=-500e-9, odd=0.95)}
ROUGH_SIDE, ROUGH_ZONE = 192, recon.Zone(32, 32, 128, 128)


def _study(specimen, side, arm, seed, plan):
    return recon.Study(recon.reconstruct(specimens.captured(specimen, side, arm, seed)), plan)


def _cultures():
    for name, arm in (("arm", True), ("no arm", False)):
        series, tracks, side = specimens.culture(seed=1), recon.Tracks(), 256
        for frame, cells in enumerate(series):
            study = _study(partial(specimens.cells_m, cells), side, arm, frame, recon.Plan(find="cells"))
            tracks = tracks.adding(study)
        whole, errors, constant = track_scores(series, tracks, study.surface.pitch_m)
        figures = {
            "tracks whole": whole,
            "cells weighed": len(errors) / sum(map(len, series)),
            "RMS error of mass": np.sqrt(np.mean(errors**2)),
            "worst error of mass": abs(errors).max(),
            "standard deviation of a constant mass, the worst": constant.max(),
        }
        yield from ((f"culture, {name}: {what}", f"{side}²", 100 * one, "%") for what, one in figures.items())


def _arrays():
    plan = recon.Plan(find="lenses", tolerances=(recon.Tolerance("sag_deviation_percent", -2.5, 2.5),))
    for name, array in ARRAYS.items():
        for arm in (True, False):
            study, what = _study(array, array.side, arm, 1, plan), f"{name}, {'arm' if arm else 'no arm'}"
            found = f"{len(study.census.objects)} of {len(array.whole)}, {study.inspection.sentence}"
            yield (
                f"{what}: {found}",
                f"{array.side}²",
                100 * np.nanmax(abs(sag_errors(array, study.census))),
                "%",
            )


def _roughness():
    for rms_nm, sigma_px in ((2, 3), (5, 3), (3, 2), (3, 5)):
        true_m = specimens.roughness_m(rms_nm * 1e-9, sigma_px, ROUGH_SIDE, rms_nm + sigma_px)

        def specimen(y, x, true_m=true_m):
            return ndimage.map_coordinates(true_m, np.broadcast_arrays(y[:, None], x), mode="grid-wrap")

        for arm in (True, False):
            study = _study(specimen, ROUGH_SIDE, arm, 2, recon.Plan().adding("region", ROUGH_ZONE))
            truth = replace(study, result=replace(study.result, optical_thickness_m=np.float32(true_m)))
            for name, filters in (
                ("no filter", recon.Filters()),
                ("S 5 µm, L 25 µm", recon.Filters(5e-6, 25e-6)),
            ):
                plan = replace(study.plan, filters=filters)
                found, true = (
                    one.with_plan(plan).readings()[0][1]["Sq (optical thickness)"] for one in (study, truth)
                )
                what = (
                    f"Sq of {rms_nm} nm, grain {sigma_px} px, {'arm' if arm else 'no arm'}, {name}: {found}"
                )
                yield what, f"{ROUGH_SIDE}²", 100 * (found.value / true.value - 1), "%"


def _blood():
    if not BLOOD.is_dir():
        return
    rig = recon.Rig((532e-9,), 1.12e-6, 0.315e-3)
    capture = recon.open_capture(BLOOD / "hologram.tif", rig, background=BLOOD / "background.tif")
    census = recon.Study(recon.reconstruct(capture), recon.Plan(find="cells")).census
    for labelled, found, matched in blood.counts(census):
        yield (
            f"blood: {found} found for {labelled} model-labelled, {matched} match",
            "512²",
            100 * (found / labelled - 1),
            "%",
        )


def _times():
    rng, array = np.random.default_rng(0), specimens.Array(2048, 88, 39)
    cells = [
        specimens.cell_of(rng.uniform(28, 40), at.real + rng.uniform(-12, 12), at.imag + rng.uniform(-12, 12))
        for at in array.whole
    ]
    maps_m = {
        "cells": specimens.as_map(partial(specimens.cells_m, cells), 2048),
        "lenses": specimens.as_map(array, 2048),
    }
    maps_m["plateaus"] = 300e-9 * (maps_m["lenses"] > 200e-9)
    modes_m, everywhere = np.float32(rng.normal(0, 5e-11, (65, 128, 128))), np.ones((2048, 2048), np.float32)
    errors = recon.ErrorModel(0.007, modes_m, everywhere * np.float32(2e-9), 3.0)
    rig = recon.Rig((647e-9,), 5.5e-6, 10e-3, magnification=20)
    for kind, map_m in maps_m.items():
        noisy_m = np.float32(map_m + rng.normal(0, 2e-9, map_m.shape))
        result = recon.Result(
            noisy_m,
            everywhere[None],
            everywhere[None],
            everywhere > 0,
            "",
            rig,
            recon.Settings(),
            errors=errors,
        )
        study, start = (
            recon.Study(result, recon.Plan(material=recon.Material(1.5, 1), find=kind)),
            time.perf_counter(),
        )
        count = len(study.census.objects)
        yield f"find and measure {count} {kind}", "2048²", time.perf_counter() - start, "s"


def rows():
    for part in (_times, _blood, _arrays, _roughness, _cultures):
        yield from part()
