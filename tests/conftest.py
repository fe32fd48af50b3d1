import os
from pathlib import Path

import pytest

from recon.compute.process import tune_process

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["WAKEPY_FAKE_SUCCESS"] = "1"  # a recording then leaves the desktop's own services alone
# Sums, and so the fringe search's choices, are then the same on any number of cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
tune_process()  # as the program does for itself


@pytest.fixture(scope="session")
def holograms():
    """The folder of real holograms, which lies outside the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "holograms"
    if not folder.is_dir():
        pytest.skip("the real holograms are not in ../shared/holograms")
    return folder


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """Keep profiles, settings, logs and captures out of the user's own folders."""
    monkeypatch.setenv("DUOHOLO_HOME", str(tmp_path_factory.mktemp("home")))
