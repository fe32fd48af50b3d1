"""Objects, recipes and time-lapses on the command line, with each export read by another's reader."""

import json
import os
from pathlib import Path

import av
import numpy as np
import ome_types
import pandas
import pytest
import tifffile
from PIL import Image
from python_calamine import CalamineWorkbook

import recon
from app.batch.importing import import_time_lapse
from app.batch.jobs import Batch
from app.batch.recipes import load_recipe, recipe_names, save_recipe
from app.work.series import read_series
from benchmarks.objects.specimens import Array, as_map
from recon.errors import InputError
from recon.files.capture_file import read_contents
from recon.files.studies import read_history
from tests.cli.running import *  # noqa: F403
from tests.files.samples import MONO_RIG, PITCH_M, speckle
from tests.objects.maps import THREE, growing, map_of, mass_kg, save

RECIPE = """\
name = "Wafer Ü"
find = "lenses"
exports = ["thickness.tif", "outlines.png"]

[material]
sample_index = 1.5
medium_index = 1

[[tolerance]]
quantity = "sag_deviation_percent"
low = -2.5
high = 2.5
"""


@pytest.fixture
def lapse(tmp_path):
    """Its names sort wrongly as text, and the last frame came late."""
    (tmp_path / "lapse").mkdir()
    for i, cells in enumerate(growing(4)):
        save(tmp_path / "lapse" / f"t{i + 8}.h5", map_of(cells), (0, 10, 20, 35)[i], "=dish <&>", seed=i)


def pages_of(path):
    with Image.open(path) as image:
        return np.array([image.seek(page) or np.array(image) for page in range(image.n_frames)])


def test_a_folders_cells_are_tracked_into_tables(duoholo, lapse):
    out = duoholo(
        "measure lapse --cells --out cells.csv --growth growth.csv --population all.csv --plot p.png"
    ).out
    assert "Tracks: 3. Divisions: 0." in out and "doubling time" in out
    assert (
        Path("cells.csv").read_text().startswith("frame,track,x_px,y_px,dry_mass_pg,dry_mass_uncertainty_pg,")
    )
    track = pandas.read_csv("cells.csv").query("track == 3")
    assert list(track.frame) == [1, 2, 3, 4] and list(track.time_s) == [0, 600, 1200, 2100]
    assert list(track.dry_mass_pg) == pytest.approx(
        1e15 * mass_kg(THREE[2]) * 1.02 ** np.arange(4), rel=0.005
    )
    assert set(track.capture) == {"'=dish <&>"}
    assert list(pandas.read_csv("growth.csv").track) == ["population", "1", "2", "3"]
    assert list(pandas.read_csv("all.csv").counted) == [3] * 4
    with Image.open("p.png") as plot:
        assert plot.width > 1000
    duoholo("measure lapse --cells --interval 3600 --out all.xlsx")
    book = CalamineWorkbook.from_path("all.xlsx")
    assert book.sheet_names == ["Cells", "Growth", "Population", "Measurements", "About"]
    population = dict(
        zip(*book.get_sheet_by_name("Growth", load_merged_cells=False).to_python()[:2], strict=True)
    )
    assert population["growth_rate_per_h"] == pytest.approx(np.log(1.02), rel=0.03)


def test_a_correction_is_saved_for_one_frame_and_undone(duoholo, lapse):
    def counts(options):
        rows = pandas.DataFrame(json.loads(duoholo(f"measure lapse --cells --json {options}").out))
        return list(rows.groupby("frame").size())

    assert counts("--frame 2 --delete 91,90 --save") == counts("") == [3, 2, 3, 3]
    duoholo("measure lapse --undo")
    assert counts("") == [3] * 4


def test_an_empty_map_gives_an_empty_table_and_a_sentence(duoholo):
    save("empty.h5", np.zeros((64, 64)))
    for kind, start in (
        ("cells", "frame,track,x_px"),
        ("lenses", "lens,x_px,y_px,optical_sag_nm,optical_sag_unc"),
    ):
        assert (
            "were found on this map."
            in duoholo(f"measure empty.h5 --{kind} --out {kind}.csv --plot {kind}.svg").out
        )
        assert Path(f"{kind}.csv").read_text().startswith(start) and pandas.read_csv(f"{kind}.csv").empty


def test_a_time_lapse_is_one_ome_tiff_with_its_times_and_its_tracks_as_labels(duoholo, lapse):
    duoholo("export lapse --to series.tif")
    duoholo("export lapse --map phase --to phase.tif")
    duoholo("export lapse --cells --map labels --to labels.tif")
    for name, channels in (("series", 1), ("phase", 2), ("labels", 1)):
        (image,) = ome_types.from_tiff(f"{name}.tif", validate=False).images
        pixels = image.pixels
        assert (image.name, pixels.size_t, pixels.size_c, pixels.time_increment) == (
            "=dish <&>",
            4,
            channels,
            600,
        )
        assert {one.the_t: one.delta_t for one in pixels.planes} == {0: 0, 1: 600, 2: 1200, 3: 2100}
        assert pixels.physical_size_x == pytest.approx(PITCH_M * 1e6)
    assert pages_of("series.tif") == pytest.approx(1e9 * np.array([*map(map_of, growing(4))]), abs=6)
    assert pages_of("labels.tif")[:, 90, [5, 91]].tolist() == [[0, 3]] * 4
    duoholo("export lapse/t8.h5 --cells --map labels --to one.tif")
    assert np.array_equal(pages_of("one.tif")[0], pages_of("labels.tif")[0])


@pytest.mark.parametrize("name", ["film.mp4", "filmé.avi"])
def test_a_movie_has_every_frame_a_true_scale_bar_and_a_changing_stamp(duoholo, lapse, name):
    duoholo(f"export lapse --cells --map outlines --fps 5 --to {name}")
    with av.open(name) as movie:
        assert movie.streams.video[0].average_rate == 5
        frames = np.array([frame.to_ndarray(format="gray") for frame in movie.decode(video=0)], float)
    zoom = 6
    assert len(frames) == 4 and frames[0, 93 * zoom, 90 * zoom] > 200 > 30 > frames[0, 110 * zoom, 20 * zoom]
    strips = frames[:, 128 * zoom :]
    assert (strips[0, 16, 560:] > 128).sum() == pytest.approx(5e-6 / PITCH_M * zoom, abs=2)
    assert (abs(strips[1] - strips[0]) > 128)[:, :200].any() and not (abs(strips[1] - strips[0]) > 128)[
        :, 200:
    ].any()


def test_profiles_bend_and_go_round(duoholo):
    save("dish.h5", map_of(THREE))
    duoholo("profile dish.h5 --from 90,90 --radius 20 --out round.csv")
    duoholo("profile dish.h5 --from 30,30 --via 90,30 --to 90,90 --out bent.csv")
    assert pandas.read_csv("round.csv").optical_thickness_nm[[0, 20]].tolist() == pytest.approx(
        [400, 0], abs=4
    )
    assert pandas.read_csv("bent.csv").optical_thickness_nm[[0, 60, 120]].tolist() == pytest.approx(
        [400, 0, 400], abs=4
    )


def test_a_recipe_inspects_a_lot_in_one_table_and_resumes(duoholo, tmp_path):
    (tmp_path / "lot").mkdir()
    for name, odd in (("good", 1), ("low", 0.95)):
        save(f"lot/{name}.h5", as_map(Array(160, 44, 19, shift=0, odd=odd), 160), name=name)
    Path("wafer.toml").write_bytes(RECIPE.replace("\n", "\r\n").encode("utf-8-sig"))
    assert "1 pass, 0 undecided, 1 fail." in duoholo("batch lot --recipe wafer.toml").out
    table = pandas.read_csv("lot/batch-table.csv")
    assert len(table) == 18 and table.query("verdict != 'pass'")[["capture", "lens"]].values.tolist() == [
        ["low", 5]
    ]
    assert list(pandas.read_csv("lot/batch-summary.csv").inspection) == ["pass", "fail"]
    assert "pitch" in set(pandas.read_csv("lot/batch-table-measurements.csv").quantity)
    with Image.open("lot/low outlines.png") as picture:
        assert (np.array(picture) == (255, 77, 46)).all(axis=-1).any()
    assert read_history("lot/low.h5").plan == recon.read_recipe("wafer.toml").plan

    duoholo("measure lot/low.h5 --region 0,0,20,20 --save")
    again = duoholo("batch lot --recipe wafer.toml --table lot.xlsx")
    assert "keeps them" in again.err and "left as they were" in again.err
    assert len(read_history("lot/low.h5").plan.measurements) == 1
    assert CalamineWorkbook.from_path("lot.xlsx").sheet_names == [
        "Lenses",
        "Measurements",
    ]


def test_a_recipe_comes_back_from_its_file_and_by_its_name(duoholo):
    plan = recon.Plan(
        recon.Levelling("quadratic", (recon.Zone(0, 0, 9, 9), recon.Zone(20, 20, 9, 9, True))),
        recon.Material(1.38, 1.335, 0.19e-3),
        find="cells",
        tolerances=(recon.Tolerance("optical_sq_nm", high=3, measurement="Region 1"),),
        filters=recon.Filters(2.5e-6, 80e-6),
    )
    plan = plan.adding("step", recon.Line((1, 2), (30, 4), 5, via=((9, 9),))).adding(
        "region", recon.Zone(1, 1, 8, 8)
    )
    settings = recon.Settings("cs", region=recon.Region(0, 0, 64, 64))
    save_recipe(recipe := recon.Recipe('../a "b": 50%', settings, plan, ("report.pdf",)))
    assert recipe_names() == [recipe.name] and load_recipe(recipe.name) == recipe
    save("dish.h5", map_of(THREE))
    duoholo("measure dish.h5 --cells --tolerance dry_mass_pg=:50 --save-recipe small")
    assert [row["verdict"] for row in json.loads(duoholo("measure dish.h5 --recipe small --json").out)] == [
        "pass"
    ] * 3


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('fnd = "cells"', "fnd is not a key"),
        ('find = "beads"', "not 'beads'"),
        ("[material]\nsample_index = 1,5", "decimal point"),
        ('[solve]\nmethd = "cs"', "solve.methd is not a key"),
        ('[[tolerance]]\nquantity = "x"\nhgh = 1\nlow = 0', "tolerance.1.hgh is not a key"),
        ('[[tolerance]]\nquantity = "x"\nlow = nan', "tolerance.1"),
        ('exports = ["../thickness.tif"]', "not one of"),
        ('exports = ["report.tif"]', "must end in .pdf"),
        ('[levelling]\nform = "plane"', "needs zones"),
        ("format_version = 2", "newer release"),
    ],
)
def test_a_faulty_recipe_is_refused_by_name(refused, text, words):
    Path("bad.toml").write_text(text)
    assert words in refused("batch . --recipe bad.toml")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("measure lapse --cells --tolerance mass=1:2", "dry_mass_pg"),
        ("measure lapse --cells --delete 90,90", "--frame"),
        ("measure lapse --cells --interval 0", "above 0"),
        ("measure lapse --recipe none", "no recipe named"),
        ("measure lapse/t8.h5 --cells --growth g.csv", "folder"),
        ("measure lapse/t8.h5 --lenses --delete 90,90", "Only cells"),
        ("export lapse --map labels --to l.tif", "Nothing has been found"),
        ("export lapse --cells --map labels --to l.mp4", "go in a .tif"),
        ("export lapse --to l.gsf", "must end in"),
    ],
)
def test_what_cannot_be_done_is_refused_in_one_sentence(refused, lapse, line, words):
    assert words in refused(line)


def test_frames_of_two_sizes_are_not_exported_as_one(refused, lapse):
    save("lapse/t99.h5", np.zeros((64, 64)))
    assert "differs from the first frame" in refused("export lapse --to l.tif")


def test_a_stack_or_a_folder_of_images_becomes_a_time_lapse(tmp_path):
    (images := tmp_path / "images").mkdir()
    frames = [speckle(seed=seed) for seed in range(5)]
    tifffile.imwrite(tmp_path / "stack.tif", np.array(frames))
    for number, frame in enumerate(frames, 8):
        tifffile.imwrite(images / f"f{number}.tif", frame)
    os.truncate(images / "f10.tif", 20)
    for source, kept in ((tmp_path / "stack.tif", [0, 1, 2, 3, 4]), (images, [0, 1, 3, 4])):
        folder = tmp_path / f"{source.stem} lapse"
        files = list(import_time_lapse(Batch(source, rig=MONO_RIG), folder, 30))
        assert read_series(folder).frames == tuple(files) and len(read_series(folder).missed) == 5 - len(kept)
        assert np.array_equal(
            [recon.read_capture(one).frames[0].pixels for one in files], np.array(frames)[kept]
        )
        times = [read_contents(one).time for one in files]
        assert [(time - times[0]).total_seconds() / 30 for time in times] == kept
        with pytest.raises(InputError, match="not empty"):
            list(import_time_lapse(Batch(source, rig=MONO_RIG), folder))
