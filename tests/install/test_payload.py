"""What the installers put in and leave out, checked without building one."""

import os
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path, PurePath

import distlib
import PySide6
import pytest

import run
from installer import build, notices
from installer.linux.contents import required_packages, unneeded_modules
from installer.qt_parts import is_shipped
from installer.windows import imports

LAUNCHER = Path(distlib.__file__).with_name("t64.exe")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's links and packages")


def test_a_cpp_runtime_counts_only_beside_python_or_its_user(tmp_path):
    assert imports.imports_of(LAUNCHER) == {"kernel32.dll", "shlwapi.dll"}
    runtime, cpp = tmp_path / "runtime", tmp_path / "cpp"
    packages = runtime / "Lib" / "site-packages"
    deep = packages / "torch-2.dist-info" / "licenses" / "third_party"
    for folder in (packages / "torch", packages / "other", deep, cpp):
        folder.mkdir(parents=True)
    (deep / "LICENSE").write_text("Leave granted.")
    (deep.parents[1] / "METADATA").write_text("Name: torch\nVersion: 2\n")
    (deep.parents[1] / "RECORD").write_text("torch-2.dist-info/licenses/third_party/LICENSE,,\n")
    (packages / "torch" / "c10.dll").write_bytes(
        LAUNCHER.read_bytes().replace(b"KERNEL32.dll", b"MSVCP140.dll")
    )
    shutil.copy(LAUNCHER, packages / "other" / "msvcp140.dll")
    assert imports.missing_imports(runtime) == {"msvcp140.dll": packages / "torch" / "c10.dll"}

    shutil.copy(LAUNCHER, cpp / "msvcp140.dll")
    build.finish_runtime(runtime, cpp)
    assert "Leave granted." in (tmp_path / notices.NAME).read_text("utf-8") and not deep.exists()
    (packages / "a.pyd").write_bytes(LAUNCHER.read_bytes().replace(b"SHLWAPI.dll", b"UNKNOWN.dll"))
    with pytest.raises(SystemExit, match=r"unknown\.dll is missing; .*a\.pyd imports it"):
        build.finish_runtime(runtime, cpp)


@pytest.mark.parametrize(
    "name",
    [
        "PySide6/Qt6Lottie.dll",
        "PySide6/Qt6QuickTimeline.dll",
        "PySide6/designer.exe",
        "PySide6/qml/QtQuick/VirtualKeyboard/qtvkbplugin.dll",
        "PySide6/Qt/plugins/platforminputcontexts/libqtvirtualkeyboardplugin.so",
        "PySide6/Qt/lib/libQt6WaylandCompositor.so.6",
        "libQt6QmlCompiler.so.6",
    ],
)
def test_what_qt_offers_only_under_the_gpl_is_left_out(name):
    assert not is_shipped(PurePath(name))


@on_linux
def test_the_window_opens_on_what_is_left_of_qt(tmp_path):
    home = Path(PySide6.__file__).parents[1]
    for path in (home / "PySide6").rglob("*"):
        if path.is_file() and is_shipped(name := path.relative_to(home)):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            # Qt finds its libraries and plugins from where these really lie.
            (shutil.copy if ".so" in path.name else os.symlink)(path, tmp_path / name)
    script = """
import sys
from app.qt import launch
application, window = launch.make_application(), launch.open_window()
assert not window.grab().isNull()
window.shut_down()
loaded = [line for line in open("/proc/self/maps") if "libQt6" in line]
assert loaded and all(sys.argv[1] in line for line in loaded)
"""
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script, tmp_path], env=environment, cwd=run.ROOT, check=True)


def test_the_bundle_keeps_what_tracking_needs_and_nothing_of_the_tests():
    left_out = set(unneeded_modules())
    assert {"av", "dask", "pytest", "SurfaceTopography"} <= left_out
    assert not left_out & {"app", "cv2", "laptrack", "pandas", "PySide6", "resources", "sklearn", "torch"}


def test_no_required_package_declares_the_gpl_as_its_only_licence():
    for name in required_packages():
        about = metadata.metadata(name)
        declared = [line for line in about.get_all("Classifier", []) if line.startswith("License")]
        declared += [about.get(key, "").partition("\n")[0] for key in ("License-Expression", "License")]
        choices = [choice for line in filter(None, declared) for choice in line.split(" OR ")]
        assert any("GPL" not in choice or "LGPL" in choice for choice in choices), name


def test_the_wheel_holds_the_manual_where_the_window_looks():
    hatch = tomllib.loads((run.ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["hatch"]
    assert hatch["build"]["targets"]["wheel"]["force-include"]["docs"] == "resources/manual"


@on_linux
def test_python_itself_gets_a_notice():
    assert "Python Software Foundation" in notices.of_python()[1]


def test_the_notices_hold_each_licence_and_the_lgpl(tmp_path):
    notices.write_notices(tmp_path, notices.of_packages(map(metadata.distribution, ("shiboken6", "h5py"))))
    text = (tmp_path / notices.NAME).read_text("utf-8")
    for words in (
        "LGPL-3.0-only",
        "The HDF Group",
        "GNU LESSER GENERAL PUBLIC",
        "GNU GENERAL PUBLIC LICENSE",
    ):
        assert words in text


@pytest.mark.skipif(not Path("/usr/share/doc/zlib1g/copyright").is_file(), reason="needs Debian's records")
def test_a_system_library_gets_its_packages_notice():
    assert "Mark Adler" in dict(notices.of_system_libraries(["libz.so.1", "libnone.so"]))["zlib1g"]


def test_the_installed_command_ignores_a_stray_app_module(tmp_path):
    script = run.ROOT / "installer" / "windows" / "make_command.py"
    subprocess.run([sys.executable, "-I", script, tmp_path], check=True)
    (tmp_path / "app.py").write_text("raise SystemExit(9)")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    ended = subprocess.run([tmp_path / "duoholo", "--version"], env=environment, capture_output=True)
    assert ended.stdout.startswith(b"DuoHolo")
