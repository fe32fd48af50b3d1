import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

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
        ("576.88, 12.0\n", "cpu"),
        ("581.15, 12.0\n", "cu130"),
    ],
)
def test_the_torch_build_suits_the_card_and_its_driver(cards, build, monkeypatch):
    monkeypatch.delenv("DUOHOLO_TORCH", raising=False)
    monkeypatch.setattr(run, "output", lambda *command: cards)
    assert run.torch_build() == build


def test_on_windows_the_environments_python_is_found_by_its_full_name(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "WINDOWS", True)
    (tmp_path / "Scripts").mkdir()
    (tmp_path / "Scripts" / "python.exe").touch(0o755)
    monkeypatch.setattr(run, "output", lambda *command: "3.11")
    monkeypatch.setattr(run.subprocess, "run", lambda command, **_: pytest.fail("it was cleared"))
    assert Path(run.bare_environment(tmp_path)[0]).name == "python.exe"


@pytest.mark.skipif(sys.platform == "darwin", reason="its PyTorch has no builds")
def test_on_windows_torch_is_installed_without_long_paths(tmp_path, monkeypatch):
    version = f"{run.TORCH_VERSION}+cpu"
    with zipfile.ZipFile(tmp_path / f"torch-{version}-py3-none-any.whl", "w") as wheel:
        for name, text in {
            "METADATA": f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "RECORD": "",
            f"licenses/third_party/{'deep/' * 20}LICENSE": "Leave granted.",
        }.items():
            wheel.writestr(f"torch-{version}.dist-info/{name}", text)
    monkeypatch.setattr(run, "WINDOWS", True)
    for name, value in {
        "DUOHOLO_TORCH": "cpu",
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": tmp_path.as_uri(),
    }.items():
        monkeypatch.setenv(name, value)
    run.install_torch([sys.executable, "-m", "pip", "install", "--target", str(tmp_path / "site")])
    (licence,) = (tmp_path / "site").glob("*/licenses/**/*")
    assert licence.read_text().endswith("LICENSE\n\nLeave granted.")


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


@pytest.mark.parametrize("changing", ["pyproject.toml", run.LOCK])
def test_the_set_up_is_repeated_only_when_the_requirements_change(changing, tmp_path, monkeypatch):
    installs = []
    monkeypatch.setattr(run, "ROOT", tmp_path)
    monkeypatch.setattr(run, "create_environment", lambda environment: ["pip"])
    monkeypatch.setattr(run.subprocess, "run", lambda command, **_: installs.append(command[-1]))
    for name in ("pyproject.toml", run.LOCK):
        (tmp_path / name).touch()

    def installed_for(requirements, *extras):
        installs.clear()
        (tmp_path / changing).write_text(requirements)
        for extra in extras:
            run.set_up(tmp_path, extra)
        return installs

    assert installed_for("a", None, None, "test", "test", None) == [".", ".[test]"]
    assert installed_for("b", None) == ["."]
    assert installed_for("a", "test") == [".[test]"]  # back again, but the packages are b's


@pytest.fixture
def commands_for(tmp_path, monkeypatch):
    """What create_environment runs, then what it returns, with the given Python and PyTorch."""

    def create(python, torch):
        commands = []
        monkeypatch.delenv("DUOHOLO_TORCH", raising=False)
        monkeypatch.setattr(run.shutil, "which", lambda name: name)
        monkeypatch.setattr(run, "output", lambda *command: torch if "torch" in command[-1] else python)
        monkeypatch.setattr(run, "install_torch", lambda pip: commands.append(["torch"]))
        monkeypatch.setattr(run.subprocess, "run", lambda command, **_: commands.append(command))
        commands.append(run.create_environment(tmp_path))
        return commands

    return create


def test_pip_installs_and_builds_with_the_lock(commands_for):
    pip = commands_for("3.11\n", "")[-1]
    for option in ("--constraint", "--build-constraint"):
        assert Path(pip[pip.index(option) + 1]) == run.ROOT / run.LOCK


@pytest.mark.parametrize(
    ("torch", "replaced"), [("", True), ("2.6.0+cpu\n", True), (f"{run.TORCH_VERSION}+cu126\n", False)]
)
def test_only_another_version_of_torch_is_replaced(torch, replaced, commands_for):
    assert (["torch"] in commands_for("3.11\n", torch)) == replaced


@pytest.mark.parametrize(("python", "remade"), [("", True), ("3.99\n", True), ("3.11\n", False)])
def test_an_environment_of_a_refused_python_is_made_again(python, remade, commands_for):
    assert any("venv" in command for command in commands_for(python, "")) == remade


@pytest.mark.parametrize("minor", [10, int(run.PYTHONS[-1].removeprefix("3.")) + 1])
def test_another_python_is_refused_before_anything_is_installed(minor, monkeypatch):
    monkeypatch.setattr(run, "sys", SimpleNamespace(version_info=(3, minor, 0), exit=sys.exit))
    monkeypatch.setattr(run, "subprocess", None)
    with pytest.raises(SystemExit, match=f"needs Python 3.11 to {run.PYTHONS[-1]}; this is 3.{minor}"):
        run.main(["test"])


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
