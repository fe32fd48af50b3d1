"""Following cells through a time-lapse."""

import math
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.objects.scores import track_scores
from benchmarks.objects.specimens import DOUBLING_S, INTERVAL_S, cell_of, culture
from recon.measure.tracking.growth import population_growth, track_growth
from recon.measure.tracking.tracks import JOINED, Tracks, track_cells
from tests.files.samples import PITCH_M
from tests.objects.maps import frames_of, growing


def test_twenty_cells_that_touch_grow_and_divide_are_tracked_and_weighed():
    series = culture(seed=11)
    tracks = track_cells(frames_of(series, 256))
    whole, errors, constant = track_scores(series, tracks, PITCH_M)
    assert whole >= 0.95 and abs(errors).max() < 0.03 and constant.max() < 0.01
    assert tracks.sentence == "Frames: 30. Tracks: 30. Divisions: 5."
    growths = [track_growth(track) for track in tracks.tracks if len(track.sightings) == 30]
    doublings_s = [one["doubling time"].value for one in growths if len(one.quantities) == 2]
    assert doublings_s == pytest.approx([DOUBLING_S] * 10, rel=0.06)
    true_rate = np.polyfit(
        np.arange(30) * INTERVAL_S, np.log([sum(c.volume for c in one) for one in series]), 1
    )
    assert population_growth(tracks)["growth rate"].value == pytest.approx(true_rate[0], rel=0.02)


def test_tracks_and_the_populations_rate_survive_a_missed_cell_and_an_empty_frame():
    series = growing(8)
    series[2], series[5] = series[2][:2], []
    tracks = track_cells(frames_of(series))
    assert [len(track.sightings) for track in tracks.tracks] == [7, 7, 6]
    assert population_growth(tracks)["growth rate"].value == pytest.approx(
        math.log(1.02) / INTERVAL_S, rel=0.03
    )


def test_two_cells_that_cross_are_left_out_while_they_are_one_and_then_go_on():
    series = [[cell_of(13, 64 - gap, 64), cell_of(11, 64 + gap, 64)] for gap in (22, 13, 3, 13, 22)]
    tracks = track_cells(frames_of(series))
    assert tracks.parents == (None, None) and [len(one.sightings) for one in tracks.tracks] == [4, 4]
    assert (tracks.frames[2].tracks, tracks.frames[2].cells[0].flags) == ((0,), (JOINED,))
    assert all(len({cell.x_px > 64 for _, cell in one.sightings}) == 1 for one in tracks.tracks)


def test_a_newcomer_is_no_daughter_and_adding_a_frame_changes_no_earlier_value():
    first, second = frames_of([[cell_of(13, 40, 64)], [cell_of(13, 42, 64), cell_of(10, 70, 64)]])
    before = Tracks().adding(first)
    assert before.adding(second).parents == (None, None)
    assert (len(before.frames), before.parents) == (1, (None,))


def test_the_scales_error_cancels_in_a_growth_rate_which_needs_times():
    frames = frames_of(growing(5))
    unsure = [
        replace(one, result=replace(one.result, errors=replace(one.result.errors, scale=0.2)))
        for one in frames
    ]
    rates = [track_growth(track_cells(one).tracks[2])["growth rate"] for one in (frames, unsure)]
    assert rates[1].uncertainty == pytest.approx(rates[0].uncertainty, rel=0.01)
    untimed = population_growth(track_cells(replace(one, time=None) for one in frames))
    assert not untimed.quantities and "no times" in untimed.note
