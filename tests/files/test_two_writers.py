"""Windows and commands that save to one file at once."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from app.cli import main
from app.qt.measure.desk import Desk
from recon.files.capture_file import read_contents, read_result, write_capture
from recon.files.merging import merged
from recon.files.studies import read_history
from recon.measure.levelling import Levelling
from recon.measure.plan import Plan
from recon.measure.shapes import Zone
from recon.measure.surface import Material
from tests.files.samples import bar_m, make_capture, make_result

A, B, C, D = (Zone(x, 5, 20, 20) for x in (0, 10, 20, 30))


@pytest.fixture
def path(tmp_path):
    write_capture(tmp_path / "a.h5", make_capture(), [make_result(bar_m())])
    return tmp_path / "a.h5"


def named(plan):
    return [(one.name, one.shape) for one in plan.measurements]


def test_a_merge_keeps_the_changes_of_both():
    base = Plan(Levelling("plane", (A,))).adding("region", A).adding("region", B)
    theirs = replace(
        base.adding("region", C), material=Material(1.5, 1), levelling=Levelling("plane", (A, B))
    )
    mine = replace(base.with_shape(0, D).adding("region", A), levelling=Levelling("offset", (C,)))
    both = merged(base, mine, theirs)
    assert named(both) == [("Region 1", D), ("Region 2", B), ("Region 3", C), ("Region 4", A)]
    assert (both.material, both.levelling) == (theirs.material, Levelling("offset", (B, C)))
    assert named(merged(base, base.with_shape(1, None), theirs)) == [("Region 1", A), ("Region 3", C)]
    assert named(merged(base, base.with_shape(0, None), mine))[0] == ("Region 1", D)


def test_six_commands_at_once_all_save(path):
    def measure(x):
        return main(["measure", str(path), "--region", f"{x},5,20,20", "--save"])

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(measure, range(6))) == [0] * 6
    names, zones = zip(*named(read_history(path).plan), strict=True)
    assert (len(set(names)), sorted(zone.x for zone in zones)) == (6, list(range(6)))


def test_the_window_keeps_and_shows_what_a_command_saved(path, qtbot):
    desk = Desk(None)
    desk.open(path, 0, read_result(path))
    assert main(["measure", str(path), "--region", "0,5,20,20", "--save"]) == 0
    desk.commit(desk.plan.adding("region", B))
    qtbot.waitUntil(lambda: len(desk.plan.measurements) == 2)
    assert named(desk.plan) == named(read_history(path).plan) == [("Region 1", A), ("Region 2", B)]
    desk.undo()
    desk.flush()
    assert named(read_history(path).plan) == [("Region 1", A)]
    qtbot.waitUntil(lambda: not desk.busy)


def test_processes_with_different_temporary_folders_take_turns(path, tmp_path_factory):
    script = """
import sys
from recon.files.capture_file import add_result, read_result
result = read_result(sys.argv[1])
print(flush=True), input()
for _ in range(10):
    add_result(sys.argv[1], result)
"""
    writers = [
        subprocess.Popen(
            [sys.executable, "-c", script, path],
            env=os.environ | {"TMPDIR": str(tmp_path_factory.mktemp("temporary"))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        for _ in range(3)
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
    for writer in writers:
        writer.communicate()
    assert len(read_contents(path).results) == 31
    assert list(path.parent.iterdir()) == [path]
