"""Figures of what was found: histograms with a scatter plot, and dry mass against time."""

import numpy as np

from recon.files.disk import AnyPath, suffix_among, writing
from recon.files.export.figures import FIGURE_SUFFIXES, figure_saved, title
from recon.files.export.objects.tables import census_of
from recon.measure.study import Study
from recon.measure.tracking.growth import masses_of, population_growth
from recon.measure.tracking.tracks import TrackedFrame, Tracks

PLOTTED = {
    "cells": ("dry_mass_pg", "area_um2"),
    "lenses": ("optical_sag_nm", "diameter_um"),
    "plateaus": ("optical_step_nm", "area_um2"),
}
"""The two columns that say most about each kind."""


def export_histograms(study: Study, path: AnyPath, *, overwrite: bool = False) -> None:
    suffix_among(path, FIGURE_SUFFIXES, "a plot")
    census = census_of(study)
    columns = {key: census.shown(key) for key in PLOTTED[census.kind]}
    with writing(path, overwrite=overwrite) as scratch, figure_saved(scratch, study, (11, 3.8)) as figure:
        figure.suptitle(
            f"{title(study)}: {len(census.counted)} of {len(census.objects)} {census.kind} counted"
        )
        *histograms, scatter = figure.subplots(1, 3)
        for axes, (key, values) in zip(histograms, columns.items(), strict=True):
            axes.hist(values[np.isfinite(values)], "sqrt", edgecolor="white")
            axes.set(xlabel=key, ylabel=census.kind)
        (y_key, y), (x_key, x) = columns.items()
        scatter.plot(x, y, ".")
        scatter.set(xlabel=x_key, ylabel=y_key)


def export_growth_plot(tracks: Tracks, first: Study, path: AnyPath, *, overwrite: bool = False) -> None:
    """Plot each cell's dry mass and the population's. `first` is the frame that the figure is named for."""
    suffix_among(path, FIGURE_SUFFIXES, "a plot")
    timed = all(frame.time_s is not None for frame in tracks.frames)

    def when(frame: TrackedFrame) -> float:
        return (frame.time_s or 0) / 3600 if timed else frame.number

    with writing(path, overwrite=overwrite) as scratch, figure_saved(scratch, first, (11, 4.2)) as figure:
        figure.suptitle(title(first))
        each, total = figure.subplots(1, 2, sharex=True)
        for masses in map(masses_of, tracks.tracks):
            each.plot([when(frame) for frame, _ in masses], [mass.shown[0] for _, mass in masses], ".-", ms=2)
        totals = [(when(frame), frame.total) for frame in tracks.frames if frame.total]
        bars = [one.shown_uncertainty or 0 for _, one in totals]
        total.errorbar([at for at, _ in totals], [one.shown[0] for _, one in totals], bars, fmt=".-")
        growth = population_growth(tracks)
        total.set_title(", ".join(f"{one.name} {one}" for one in growth.quantities) or growth.note, size=9)
        for axes, label in (
            (each, "dry mass of each cell (pg)"),
            (total, "dry mass of the counted cells (pg)"),
        ):
            axes.set(xlabel="time (h)" if timed else "frame", ylabel=label)
            axes.grid(alpha=0.3)
