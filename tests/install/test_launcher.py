import os
import shutil
import subprocess
from pathlib import Path

import pytest

import run


@pytest.mark.parametrize(
    ("cards", "build"),
    [
        ("", "cpu"),
        ("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n", "cpu"),
        ("470.256.02, 7.5\n", "cpu"),
        ("535.183.01, 8.6\n", "cu126"),
        ("580.65.06, 7.0\n580.65.06, 7.0\n", "cu126"),
        ("580.65.06, 9.0\n", "cu130"),
    ],
)
def test_the_torch_build_suits_the_card_and_its_driver(cards, build, monkeypatch):
    monkeypatch.delenv("DUOHOLO_TORCH", raising=False)
    monkeypatch.setattr(run, "output", lambda *command: cards)
    assert run.torch_build() == build


def test_a_package_counts_if_it_is_installed_or_provided(monkeypatch):
    listing = (
        "installed libglib2.0-0t64 libglib2.0-0 (= 2.80), other\nconfig-files libegl1 \ninstalled libgl1 \n"
    )
    monkeypatch.setattr(run, "output", lambda *command: listing)
    assert run.missing_packages(["libglib2.0-0", "libegl1", "libgl1", "xvfb"]) == ["libegl1", "xvfb"]


def test_without_the_rights_one_line_installs_what_is_missing(monkeypatch):
    monkeypatch.setattr(run.shutil, "which", lambda name: name == "apt-get")
    monkeypatch.setattr(run.os, "geteuid", lambda: 1000, raising=False)
    monkeypatch.setattr(run, "missing_packages", lambda wanted: ["libegl1", "xvfb"])
    line = run.install_system_packages("test")
    assert line == "sudo apt-get update && sudo apt-get install --yes --no-install-recommends libegl1 xvfb"


def test_the_set_up_is_repeated_only_when_the_requirements_change(tmp_path, monkeypatch):
    installs = []
    monkeypatch.setattr(run, "ROOT", tmp_path)
    monkeypatch.setattr(run, "create_environment", lambda environment: ["pip"])
    monkeypatch.setattr(run.subprocess, "run", lambda command, **_: installs.append(command[-1]))
    for requirements, extra in (("a", None), ("a", None), ("a", "test"), ("a", "test"), ("b", "test")):
        (tmp_path / "pyproject.toml").write_text(requirements)
        run.set_up(tmp_path, extra)
    assert installs == [".", ".[test]", ".[test]"]


@pytest.mark.skipif(os.name == "nt", reason="the bundle is for Linux")
def test_the_bundle_installs_and_uninstalls_for_one_user(tmp_path):
    bundle, home = tmp_path / "unpacked here", tmp_path / "a user's 100% $HOME"
    shutil.copytree(run.ROOT / "installer" / "linux", bundle)
    shutil.copy(run.ROOT / "resources" / "icons" / "duoholo.svg", bundle)
    shutil.copy(shutil.which("true"), bundle / "duoholo")
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
    for _ in range(2):
        subprocess.run(["sh", bundle / "install.sh"], env=environment, check=True)
    subprocess.run([home / ".local/bin/duoholo"], check=True)
    entry = (home / ".local/share/applications/duoholo.desktop").read_text().splitlines()
    assert rf'''Exec="{tmp_path}/a user's 100%% \\$HOME/.local/lib/duoholo/duoholo"''' in entry
    subprocess.run(["sh", home / ".local/lib/duoholo/install.sh", "--uninstall"], env=environment, check=True)
    assert [name for _, _, names in os.walk(home) for name in names] == []
    assert Path(bundle / "duoholo").exists()
