"""Finding, weighing and correcting cells."""

import json
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.objects.specimens import cell_of, roughness_m
from recon.errors import InputError
from recon.files.merging import merged
from recon.measure.levelling import Levelling
from recon.measure.plan import History, Plan
from recon.measure.shapes import Line, Zone
from recon.measure.study import Study
from recon.measure.tolerances import Tolerance
from tests.files.samples import PITCH_M, make_errors, make_result
from tests.measure.test_uncertainty import mountings, smooth_modes_nm
from tests.objects.maps import THREE, found, map_of, mass_kg

Y, X = np.indices((160, 160))


def masses(census, cells):
    return [census.at(cell.x, cell.y)["dry mass"].value / mass_kg(cell) for cell in cells]


@pytest.mark.parametrize("tilt_nm", [0, 0.5])
def test_touching_cells_are_parted_and_weighed_against_the_substrate_around_them(tilt_nm):
    census = found("cells", map_of(THREE, 160) + (tilt_nm * X - 30) * 1e-9).census
    assert census.sentence == "Found 3 cells."
    assert masses(census, THREE) == pytest.approx([1, 1, 1], abs=0.01)
    alone = census.at(90, 90)
    assert (alone.x_px, alone.y_px) == pytest.approx((90, 90), abs=0.05)
    assert alone["optical_peak_nm"].value == pytest.approx(400e-9, rel=0.02)
    assert alone["area"].value == pytest.approx(np.pi * (12 * PITCH_M) ** 2, rel=0.06)
    assert alone["circularity"].value > 0.95


def test_an_elongated_cell_has_its_length_and_width():
    (cell,) = found("cells", map_of([cell_of(24, 64, 64, stretch=1.4, angle_rad=0.6)])).census.objects
    outlined_px = 48 * (1 - 0.05 ** (1 / 1.2)) ** 0.5  # at a twentieth of its height
    lengths_px = [cell[name].value / PITCH_M for name in ("length", "width")]
    assert lengths_px == pytest.approx([outlined_px * 1.4, outlined_px / 1.4], rel=0.02)


def test_a_dimple_or_a_thin_margin_belongs_to_its_cell():
    r2 = [((X - x) ** 2 + (Y - 80) ** 2) / 30**2 for x in (50, 108)]
    red_cells_m = sum(np.sqrt((1 - one).clip(0)) * (81 + 783 * one - 439 * one**2) for one in r2) * 1e-9
    r2 = ((X - 80) ** 2 + (Y - 80) ** 2) / 55**2
    spread_m = 40e-9 * np.sqrt((1 - r2).clip(0)) + 300e-9 * (1 - 9 * r2).clip(0)
    for thickness_m, count in ((red_cells_m, 2), (spread_m, 1)):
        volumes_um3 = found("cells", thickness_m).census.shown("optical_volume_um3")
        assert volumes_um3 == pytest.approx([thickness_m.sum() * PITCH_M**2 * 1e18 / count] * count, rel=0.02)


def test_cut_and_untrusted_cells_are_marked_and_have_no_mass():
    trusted = np.ones((128, 128), bool)
    trusted[95, 95] = False
    census = found("cells", map_of([*THREE, cell_of(14, 5, 90)]), trusted).census
    assert [census.at(*at).flags for at in ((5, 90), (90, 90))] == [("cut by the edge",), ("untrusted",)]
    assert census.at(90, 90).get("dry mass") is None and np.isnan(census.shown("area_um2")).sum() == 2
    assert census.summary["total dry mass"].value == pytest.approx(sum(map(mass_kg, THREE[:2])), rel=0.005)


def test_the_cells_of_a_preview_are_counted_but_not_weighed():
    census = Study(make_result(map_of(THREE), quantitative=False), Plan(find="cells")).census
    assert [cell.get("dry mass") for cell in census.objects] == [None] * 3 and "preview" in census.sentence


def test_on_an_untrusted_map_a_cell_is_found_by_its_shadow():
    result = found("cells", map_of(THREE[:2]), np.zeros((128, 128), bool)).result
    dark = np.float32([np.exp(-map_of(THREE) / 300e-9)] * 2)
    census = Study(replace(result, intensity=dark), Plan(find="cells")).census
    assert len(census.objects) == 3 and not census.counted and "shadows" in census.sentence


@pytest.mark.parametrize("kind", ["cells", "lenses", "plateaus"])
def test_an_empty_map_holds_nothing(kind):
    maps = np.zeros((16, 16)), np.full((40, 90), np.nan), roughness_m(4e-9, 6, 160, 1)
    for study in (*(found(kind, one) for one in maps), Study(make_result(maps[0]), Plan(find=kind))):
        assert study.census.objects == () and not study.census.labels.any()
        assert study.census.sentence.endswith(f"{kind} were found on this map.")


@pytest.mark.parametrize(
    "levelling", [Levelling(), Levelling("plane", (Zone(0, 0, 128, 8), Zone(0, 88, 128, 8)))]
)
def test_the_uncertainty_of_a_mass_and_of_their_sum_is_that_of_repeated_mountings(levelling):
    cells = [cell_of(12, x, 48, 200e-9) for x in (24, 64, 104)]
    errors = make_errors((96, 128), 0.02, smooth_modes_nm(1.5), 1, 1.2)
    plan = Plan(levelling, find="cells")
    every = [study.census for study in mountings(map_of(cells)[:96], errors, plan, count=40)]
    for column in (
        [one.at(64, 48)["dry mass"] for one in every],
        [one.summary["total dry mass"] for one in every],
    ):
        ratio = np.std([one.value for one in column]) / np.mean([one.uncertainty for one in column])
        assert 0.7 < ratio < 1.3


def test_cells_are_merged_split_added_and_deleted_and_each_step_is_undone():
    faint = cell_of(9, 30, 95, 40e-9)
    study = first = found("cells", map_of([*THREE, faint]))
    history, counts = History(study.plan), []
    steps = ("merge", [(30, 30), (58, 34)]), ("split", [(30, 30), (58, 34)]), ("add", [(30, 95)])
    for action, points in (
        *steps,
        ("delete", [(90, 90)]),
        ("add", [(70, 70), (110, 70), (110, 110), (70, 110)]),
    ):
        history = history.then(study.editing(action, points))
        study = study.with_plan(history.plan)
        counts.append(len(study.census.objects))
    assert counts == [2, 3, 4, 3, 4]
    assert masses(study.census, [*THREE, faint]) == pytest.approx([1] * 4, abs=0.03)
    history = History.from_json(json.loads(json.dumps(history.to_json())))
    for _ in counts:
        history = history.undo()
    assert np.array_equal(study.with_plan(history.plan).census.labels, first.census.labels)


@pytest.mark.parametrize(
    ("action", "points", "words"),
    [
        ("delete", [(5, 120)], "no cell at 5,120"),
        ("delete", [(500, 5)], "outside the map"),
        ("merge", [(30, 30), (31, 31)], "one cell"),
        ("split", [(30, 30), (90, 90)], "none in another"),
        ("add", [(30, 30)], "already"),
        ("paint", [(30, 30)], "not one of"),
    ],
)
def test_an_edit_that_cannot_be_made_is_refused(action, points, words):
    with pytest.raises(InputError, match=words):
        found("cells", map_of(THREE)).editing(action, points)


def test_an_edit_holds_for_its_own_frame_only_and_a_stale_one_is_reported():
    study = found("cells", map_of(THREE))
    plan = study.editing("delete", [(90, 90)])
    assert len(replace(study, plan=plan, name="next").census.objects) == 3
    assert "no longer apply: 1" in found("cells", map_of(THREE[:2]), edits=plan.edits).census.sentence


def test_a_plan_without_anything_new_is_saved_as_an_older_release_reads_it():
    plain = Plan().adding("step", Line((0, 0), (9, 9))).adding("lens", Zone(0, 0, 9, 9))
    stored = History(plain).to_json()
    assert stored["format_version"] == 1 and set(stored["plan"]) == {"levelling", "material", "measurements"}
    line, zone = (set(one["shape"]) for one in stored["plan"]["measurements"])
    assert (line, zone) == (
        {"start", "end", "width_px", "cursors"},
        {"x", "y", "width", "height", "elliptical"},
    )
    assert History(plain).then(replace(plain, find="cells")).undo().to_json()["format_version"] == 1
    assert History(replace(plain, find="cells")).to_json()["format_version"] == 2


def test_two_programs_keep_each_others_edits_and_tolerances():
    study = found("cells", map_of(THREE))
    mine = study.editing("delete", [(90, 90)]).limiting(Tolerance("area_um2", 1))
    theirs = study.editing("delete", [(30, 30)]).limiting(Tolerance("dry_mass_pg", 1))
    both = study.with_plan(merged(study.plan, mine, theirs))
    assert len(both.census.objects) == 1 and len(both.plan.tolerances) == 2
